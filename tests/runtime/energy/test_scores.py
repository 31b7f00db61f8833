import pytest

from grammarc_runtime.energy.scores import metric_for, score


@pytest.mark.parametrize(
    ("tags", "metric"), [("O B-PER I-PER", "F1"), ("B-X", "F1"), ("N V O", "accuracy"), ("O", "accuracy")]
)
def test_metric_follows_the_tags(tags, metric):
    assert metric_for(tags.split()) == metric


@pytest.mark.parametrize(
    ("metric", "predicted", "gold", "expected"),
    [
        ("accuracy", "N V|N N", "N V|N D", 75),
        ("F1", "B-A I-A O B-B", "B-A I-A O B-B", 100),
        ("F1", "B-A O O B-B", "B-A I-A O B-B", 50),
        ("F1", "O I-A I-A", "O B-A I-A", 100),
        ("F1", "B-A I-B", "B-A I-A", 0),
        ("F1", "B-A B-A", "B-A O", 200 / 3),
        ("F1", "B-A|O", "O|B-A", 0),
        ("F1", "O", "O", 100),
    ],
)
def test_score(metric, predicted, gold, expected):
    rows = [[sentence.split() for sentence in text.split("|")] for text in (predicted, gold)]
    assert score(metric, *rows) == pytest.approx(expected)

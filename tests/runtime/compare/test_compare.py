import math
from statistics import fmean

import pytest

import grammarc
import grammarc_runtime as rt
from examples.azbz.run import TASK, generate
from grammarc_runtime.compare import compare
from grammarc_runtime.compare.metrics import named_metric
from grammarc_runtime.compare.scoring import Attempt, interval, summarize


@pytest.fixture(scope="module")
def azbz():
    return rt.from_pretrained(TASK.model_name), grammarc.load("azbz")


@pytest.mark.parametrize(
    ("name", "unit", "output", "target", "score"),
    [
        ("exact", "words", "a  b ", "a b", 1),
        ("exact", "chars", "a  b", "a b", 0),
        ("token-accuracy", "chars", "abxd", "abcde", 3 / 5),
        ("token-accuracy", "words", "a b c", "a", 1 / 3),
        ("token-accuracy", "words", "", "", 1),
        ("token-f1", "chars", "two two owls", "two owls", 4 / 5),
        ("token-f1", "words", "", "a", 0),
        ("token-f1", "words", "", "", 1),
    ],
)
def test_metrics(name, unit, output, target, score):
    assert named_metric(name, unit)(output, target) == pytest.approx(score)


def test_the_interval_agrees_with_the_normal_approximation():
    half = 1.96 * math.sqrt(0.3 * 0.7 / 1000)
    assert interval([1] * 300 + [0] * 700) == pytest.approx((0.3 - half, 0.3 + half), abs=0.003)


def test_a_row_worked_by_hand():
    examples = [{"target": "a"}, {"target": ["x", "b"]}, {"target": "c"}, {}]
    plain = {0: Attempt("a", True), 1: Attempt("?", False), 2: Attempt("?", False), 3: Attempt("?", False)}
    redone = {1: Attempt("b", True, 2), 2: Attempt("?", False, error="no"), 3: Attempt("d", True, 7)}
    row = summarize("m", examples, plain, redone, named_metric("exact", "chars"), 1.0)
    assert (row.valid, row.converted, row.accuracy_invalid, row.accuracy) == (3 / 4, 2 / 3, 1 / 2, 2 / 3)
    assert (row.steps, row.failed, row.interval) == (3, 1, (0, 1))


def test_rows_equal_running_each_method_on_everything(azbz):
    examples = generate(None)["dev"][:120]
    comparison = compare(*azbz, examples, ["repair", "mask:3", "nudge"], max_length=64)
    assert 0 < comparison.initially_invalid < comparison.examples == 120
    settings = [("none", 1), ("repair", 1), ("mask", 3), ("nudge", 1)]
    for row, (method, beams) in zip(comparison.rows, settings, strict=True):
        results = rt.enforce(*azbz, examples, method, beams=beams, max_length=64)
        assert row.valid == fmean(result.valid for result in results)
        assert row.accuracy == fmean(r.output == e["target"] for r, e in zip(results, examples, strict=True))


def test_an_own_metric_and_bad_examples(azbz):
    def length_ratio(output, target):
        return len(output) / len(target)

    examples = [{"input": "azbz", "target": "x" * 10}, {"input": "az", "target": 3}, {"text": "az"}, 7, "bz"]
    comparison = compare(*azbz, examples, ["auto"], length_ratio)
    assert list(comparison.left_out) == [1, 2, 3]
    assert (comparison.examples, comparison.rows[1].accuracy, comparison.rows[1].converted) == (2, 0.5, None)
    assert "length_ratio" in str(comparison)


def test_a_method_that_fails_counts_as_invalid(azbz):
    comparison = compare(*azbz, ["azaz"], ["mask", "repair"], max_length=3)
    assert [(row.valid, row.failed) for row in comparison.rows] == [(0, 0), (0, 1), (1, 0)]
    assert list(comparison.errors) == ["mask"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"methods": ["maks"]}, "maks"),
        ({"methods": ["mask:0"]}, "beam width"),
        ({"metric": "bleu"}, "bleu"),
        ({"weights": "attention"}, "attention"),
    ],
)
def test_bad_options_are_refused_before_any_decoding(azbz, options, message):
    with pytest.raises(grammarc.InputError, match=message):
        compare(*azbz, ["az"], progress=lambda *_: pytest.fail("decoding began"), **options)

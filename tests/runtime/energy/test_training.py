import json
import math
import shutil
from pathlib import Path

import pytest
import torch

from grammarc import InputError
from grammarc_runtime import energy
from grammarc_runtime.energy.scores import score
from grammarc_runtime.energy.steps import Labelled, Tuning
from tests.runtime.energy.toy import FORMS, batch_of, random_tagger, sentences

FIXTURES = Path(__file__).parents[2] / "fixtures" / "tagger-format-1"
TRAIN, DEV = sentences(48), sentences(12, seed=1)
WORDS, TAGS = (list(column) for column in zip(*DEV, strict=True))


def settings(**options):
    return energy.Settings(**{"epochs": 16, "units": 12, "batch_size": 12, "rate": 0.01} | options)


@pytest.mark.parametrize("form", FORMS)
def test_each_form_learns_and_comes_back_from_disk(form, tmp_path):
    energy.train([*TRAIN, ("", "")], DEV, settings(form=form)).save(tmp_path)
    tagger = energy.load(tmp_path)
    for inference in ["network"] if form == "blstm" else ["network", "viterbi", "gradient"]:
        assert tagger.tag(WORDS, inference) == TAGS


def test_descending_a_trained_energy_teaches_a_new_network():
    tagger = energy.train(TRAIN, DEV, settings(form="baseline"))
    torch.manual_seed(0)
    tagger.module.head.reset_parameters()
    assert tagger.tag(WORDS) != TAGS
    step, batch = Tuning(tagger.parts, settings(rate=1.0), 60), batch_of(tagger, map(" ".join, WORDS))
    for _ in range(60):
        step.updater.descend(step.loss(Labelled(batch, None, lambda logits: 0.0)))
    assert score("accuracy", tagger.tag(WORDS), TAGS) > 90


def test_best_epoch_is_kept():
    """The development tags are wrong on purpose, so that learning makes the score worse."""
    wrong = [(words, ["O"] * len(words)) for words in WORDS]
    epochs = []
    tagger = energy.train(TRAIN, wrong, settings(), on_epoch=epochs.append)
    scores = [epoch.score for epoch in epochs]
    assert [epoch.number for epoch in epochs] == list(range(1, 17))
    assert scores[-1] < max(scores) == [epoch.score for epoch in epochs if epoch.best][-1]
    assert score("F1", tagger.tag([words for words, _ in wrong]), [tags for _, tags in wrong]) == max(scores)


def test_seed_decides_the_result_and_the_callers_state_is_kept():
    vectors = energy.VectorFeatures(["we", "ana", "oslo"], torch.eye(3))
    state = torch.get_rng_state()
    with torch.no_grad():
        taggers = [energy.train(TRAIN, DEV, settings(epochs=1, seed=seed), features=vectors) for seed in (3, 3, 4)]
    first, same, other = (tagger("we Ana", "O B-PER") for tagger in taggers)
    assert first == same != other
    assert torch.get_rng_state().equal(state) and not vectors.mean.any()


@pytest.mark.parametrize(
    ("examples", "message"),
    [
        ([], "there are no training sentences"),
        ([("a b", "O O"), ("a b", "O")], "training sentence 2 has 2 words but 1 tags"),
        ([(["a"], ["B PER"])], "holds 'B PER'"),
        ([(["a"], [3])], "holds 3"),
        ([{"input": "a"}], "neither a pair"),
    ],
)
def test_bad_examples(examples, message):
    with pytest.raises(InputError, match=message):
        energy.train(examples, DEV)


@pytest.mark.parametrize(
    "options",
    [{"form": "stack"}, {"epochs": 0}, {"inner_steps": 1.5}, {"rate": math.nan}, {"perceptron": -1}, {"seed": -1}],
)
def test_bad_settings(options):
    with pytest.raises(InputError, match=next(iter(options))):
        energy.Settings(**options)


def test_divergence_is_reported():
    with pytest.raises(InputError, match="diverged"):
        energy.train(TRAIN, DEV, settings(rate=1e37))


def test_energy_of_tags_that_do_not_fit():
    tagger = random_tagger()
    assert tagger("saw Ana", "O") == tagger("saw Ana", "O B-CAT") == math.inf
    assert tagger("", "") == 0
    with pytest.raises(InputError, match="has no energy"):
        random_tagger("blstm")("Ana", "O")
    with pytest.raises(InputError, match="a list of sentences"):
        tagger.tag("saw Ana")


@pytest.mark.parametrize("features", ["learned", "vectors"])
def test_stored_format_1_still_opens(features):
    tagger = energy.load(FIXTURES / features)
    assert tagger.tag(WORDS) == tagger.tag(WORDS, "viterbi") == TAGS


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda manifest: manifest.update(format=2), "upgrade grammarc"),
        (lambda manifest: manifest["config"].update(form="tower"), "form must be one of"),
        (lambda manifest: manifest["config"].update(tags="OOOOO"), "not a list of texts"),
        (lambda manifest: manifest["config"]["features"].update(kind="audio"), "unknown kind, 'audio'"),
        (lambda manifest: manifest["config"]["features"]["words"].pop(), "does not fit"),
    ],
)
def test_damaged_folder(change, message, tmp_path):
    path = shutil.copytree(FIXTURES / "learned", tmp_path / "tagger") / "grammarc.json"
    manifest = json.loads(path.read_text())
    change(manifest)
    path.write_text(json.dumps(manifest))
    with pytest.raises(InputError, match=message):
        energy.load(path.parent)

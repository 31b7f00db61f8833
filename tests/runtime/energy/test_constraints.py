"""A spec as a term of the energy, and the energy as a soft constraint."""

import itertools

import pytest
import torch

import grammarc
import grammarc_runtime as rt
from grammarc_runtime import energy
from tests.runtime.energy.toy import random_tagger, sentences

BIO = grammarc.load("bio")
TEXTS = ["saw Bo Lind", "Ana", "in New York", "we the"]


def settings(**options):
    return energy.Settings(**{"epochs": 8, "units": 8, "batch_size": 8, "rate": 0.01} | options)


@pytest.mark.parametrize("form", ["stacked", "baseline", "blstm"])
def test_network_learns_a_rule_that_only_the_spec_states(form):
    """The tags say A three times in four; the spec, through a param, rules A out for the sentences it is given."""
    spec = grammarc.compile("param allowed: list\nrequire one_of(allowed)*")
    records = [{"input": "x", "target": "A", "allowed": ["A", "B"]}] * 3
    records += [{"input": "x", "target": "B", "allowed": ["B"]}]
    found = []
    for given in (None, spec):
        epochs = []
        energy.train(
            records * 8,
            records,
            settings(form=form, spec_weight=50),
            spec=given,
            on_epoch=lambda epoch, epochs=epochs: epochs.append(epoch.tagger.tag(["x"])),
        )
        found.append(epochs[7])
    assert found == [[["A"]], [["B"]]]


def test_sentences_that_break_the_spec_get_no_spec_term():
    spec = grammarc.compile('require ("A" | "B"){2}')
    examples = [("x y", "A B"), ("z", "B")]
    with pytest.warns(UserWarning, match="1 of the training sentences .the first is sentence 2"):
        tagger = energy.train(examples, examples, settings(epochs=30), spec=spec)
    assert tagger.tag(["x y", "z"]) == [["A", "B"], ["B"]]


@pytest.mark.parametrize("method", ["auto", "mask", "repair", "nudge"])
@pytest.mark.parametrize("weights", ["all", "encoder", "output"])
def test_enforce_makes_the_tags_valid_and_leaves_the_tagger_alone(method, weights):
    tagger = random_tagger()
    with torch.no_grad():
        tagger.module.head.bias[tagger.tags.index("I-PER")] += 3
    before = tagger.tag(TEXTS)
    results = rt.enforce(tagger, BIO, [*TEXTS, ""], method=method, weights=weights)
    assert [result.initial_output.split() for result in results] == [*before, []]
    assert any(result.initial_g for result in results) and all(result.valid for result in results)
    assert tagger.tag(TEXTS) == before


def test_soft_energy_reaches_its_least_valid_output():
    scorer = energy.train(sentences(48), sentences(8, seed=1), settings(epochs=12))
    tagger = random_tagger(tags=scorer.tags)
    plain, softened = (rt.enforce(tagger, BIO, TEXTS, soft=soft) for soft in (None, scorer))
    assert sum(result.energy for result in softened) < sum(map(scorer, TEXTS, (result.output for result in plain)))
    for text, result in zip(TEXTS, softened, strict=True):
        valid = [
            tags
            for tags in itertools.product(scorer.tags, repeat=len(text.split()))
            if BIO.bind(text).accepts(list(tags))
        ]
        assert result.valid and result.energy == min(scorer(text, tags) for tags in valid)


def test_lower_precision(tmp_path):
    vectors = energy.VectorFeatures(["we", "ana", "oslo"], torch.eye(3))
    energy.train(sentences(8), sentences(2), settings(epochs=1), features=vectors).save(tmp_path)
    [result] = rt.enforce(rt.from_pretrained(tmp_path, dtype="bfloat16"), BIO, ["we saw Ana"])
    assert result.valid and len(result.output.split()) == 3


def test_listed_word_with_whitespace_is_one_word():
    examples = [(["\xa0", "New York", ""], ["O", "B-LOC", "O"])]
    tagger = energy.train(examples, examples, settings(epochs=40), spec=BIO)
    assert tagger.tag([examples[0][0]]) == [examples[0][1]]

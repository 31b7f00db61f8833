"""An output never depends on what was guessed: on every family, under a mask, and in a sample."""

import random
import warnings
from collections import Counter

import pytest

import grammarc
import grammarc_runtime as rt
from grammarc_runtime.decoders.pace import Pace
from tests.runtime.backends.families import FAMILIES, SYMBOLS, letters, tiny
from tests.runtime.small_models import pretrained

WORDS = grammarc.from_regex("([a-m]{2,3} ){3}[n-z]{2}")
INPUTS = ["one", "a rather longer input", "two, three"]


def outputs(model, method, drafts, monkeypatch, **options):
    """With `drafts(row)` in place of each row's guesses."""
    monkeypatch.setattr(Pace, "drafts", lambda self, drafters, count: {row: drafts(row) for row in drafters})
    results = rt.enforce(model, WORDS, INPUTS, method, max_length=16, **options)
    return [result.output for result in results], [result.log_probability for result in results]


def check_drafts_change_nothing(model, method, monkeypatch, **options):
    rows, rng = {}, random.Random(0)

    def none(row):
        rows[row.example.request.input] = row
        return []

    def partly_right(row):
        draft = rows[row.example.request.input].tokens[len(row.tokens) :][: min(4, row.room_for_a_draft)]
        return [token if rng.random() < 0.7 else rng.randrange(4, len(SYMBOLS)) for token in draft]

    texts, scores = outputs(model, method, none, monkeypatch, **options)
    assert outputs(model, method, partly_right, monkeypatch, **options) == (texts, pytest.approx(scores, abs=2e-3))


@pytest.mark.parametrize("family", sorted(FAMILIES))
def test_a_family_decodes_the_same_with_drafts(family, monkeypatch):
    with warnings.catch_warnings(action="ignore"):  # some are decoded slowly
        model = rt.from_transformers(tiny(family), letters())
    if model.takes_back is rt.TakesBack.NOTHING:
        assert family not in ("llama", "gpt2", "qwen2", "t5", "bart")
    else:
        check_drafts_change_nothing(model, "mask", monkeypatch)


@pytest.mark.parametrize("family", ["llama", "gemma2", "t5"])
@pytest.mark.parametrize("method", ["none", "mask"])
@pytest.mark.parametrize("options", [{}, {"temperature": 1.5, "seed": 3}, {"top_p": 0.8, "seed": 4}])
def test_plain_decoding_and_samples_are_the_same_with_drafts(family, method, options, monkeypatch):
    check_drafts_change_nothing(rt.from_transformers(tiny(family), letters()), method, monkeypatch, **options)


def test_mask_decodes_once_and_in_far_fewer_passes_than_tokens():
    model, calls = pretrained("HuggingFaceTB/SmolLM2-135M-Instruct"), Counter()
    keys = ["name_of_the_customer", "city_of_residence"]
    schema = {"properties": {key: {"const": "Ada Lovelace of London"} for key in keys}, "required": keys}
    constraint = grammarc.from_json_schema(schema | {"type": "object", "additionalProperties": False})
    with model.module.register_forward_hook(lambda *_: calls.update(["passes"])):
        results = rt.enforce(model, constraint, ["Say hello."] * 3, "mask", whitespace=0, batch_size=1)
    tokens = sum(len(model.vocabulary("chars").encode(result.output)) for result in results)
    assert all(result.valid for result in results) and calls["passes"] < 0.6 * tokens
    assert len(model.vocabulary("chars").encode(results[0].initial_output)) == 1  # it ends at the first barred token

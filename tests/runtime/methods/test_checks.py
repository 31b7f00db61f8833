"""Checks and names hold in every method."""

from unittest import mock

import pytest

import grammarc
import grammarc_runtime as rt
from tests.runtime.meaning.models import served
from tests.runtime.servers.scripted import in_turn
from tests.runtime.small_models import chars, pretrained, table, tiny_transformer

NUMBERS = {"13": 0.5, "15": 0.3, "24": 0.15, "26": 0.05}


def is_even(text, record):
    return int(text) % 2 == 0 or f"{text} is odd"


EVEN = chars("Number -> [0-9]+").where(is_even)


@pytest.mark.parametrize("method", rt.METHODS)
@pytest.mark.parametrize("rule", [None, "Number"])
def test_no_method_calls_an_output_valid_that_fails_a_check(method, rule):
    [result] = rt.enforce(table(NUMBERS), chars("Number -> [0-9]{2}").where(is_even, rule=rule), ["x"], method)
    assert result.valid == (is_even(result.output, {}) is True)
    assert result.valid or "is odd" in result.refusal


def test_auto_takes_the_likeliest_further_output_that_passes():
    [result] = rt.enforce(table(NUMBERS), EVEN, ["x"])
    assert (result.output, result.method, result.steps) == ("24", "guided", 0)


def test_a_check_that_raises_fails_its_own_record():
    checked = EVEN.where(lambda text, record: record["fine"])
    good, bad = rt.enforce(table(NUMBERS), checked, [{"input": "x", "fine": True}, {"input": "x"}], errors="return")
    assert good.output == "24" and isinstance(bad, grammarc.InputError) and "KeyError" in str(bad)


def test_a_chat_model_is_told_the_checks_sentence():
    pytest.importorskip("openai", reason="needs the server extra")
    result, bodies = served(in_turn("13", "14"), EVEN, "Name an even number.")
    assert (result.output, result.method) == ("14", "retry")
    assert "13 is odd" in bodies[-1]["messages"][-1]["content"]


def test_an_answer_that_runs_out_of_room_is_not_checked_with_every_last_token():
    spec = grammarc.compile('%output chars\nList -> "[" declare(seen, [a-z]) [^\\]]* "]"\n%data [a-z]')
    asked, model = [], rt.from_transformers(*tiny_transformer("gpt2"))
    with mock.patch.object(grammarc.Language, "accepts", lambda _, text: bool(asked.append(text))):
        rt.enforce(model, spec, ["a"], max_length=6)
    assert 0 < len(asked) < 200


def test_a_search_backs_out_of_a_dead_end():
    """After "a,b," no name is left, though the mask cannot tell."""
    spec = chars('List -> declare(seen, [ab]) ("," declare(seen, [ab]))* "."')
    [result] = rt.enforce(table({"a,b,a.": 0.9, "b.": 0.1}), spec, ["x"], "mask", max_length=8)
    assert result.valid


@pytest.mark.parametrize(
    ("spec", "prompt", "text"),
    [
        ("xml", "Write one short XML element for this person, and nothing else: {input}", "Ada Lovelace, born 1815"),
        ("penman", "Write the AMR graph of: {input}", "The boy wants to go."),
        ("placeholders", "Translate into German: {input}", "Hello <b>{name}</b>!"),
    ],
)
def test_a_real_model_keeps_to_the_names(spec, prompt, text):
    pytest.importorskip("transformers", reason="needs the hf extra")
    model, constraint = pretrained("HuggingFaceTB/SmolLM2-135M-Instruct"), grammarc.load(spec)
    [result] = rt.enforce(model, constraint, [text], "mask", prompt=prompt, max_length=32)
    assert result.valid and constraint.bind(text).accepts(result.output)

"""What published models make of `auto`."""

import pytest

import grammarc
import grammarc_runtime as rt
from tests.runtime.meaning.models import DOSE, SPAN
from tests.runtime.meaning.test_statuses import ASKED, QUESTION, weather
from tests.runtime.small_models import pretrained

pytest.importorskip("transformers", reason="needs the hf extra")

GRANITE, FLAN = "ibm-granite/granite-4.0-350m", "google/flan-t5-small"


def test_a_tool_trained_model_may_decline():
    inputs = ["What is the weather in Oslo?", "Book me a table for two."]
    called, declined = rt.enforce(pretrained(GRANITE), grammarc.from_tools([weather]), inputs, max_length=32)
    assert (called.value["arguments"], declined.status) == ({"city": "Oslo"}, "no_answer")


def test_a_dose_is_read_or_in_conflict():
    notes = [f"Give {amount} mg of metformin, oral." for amount in (500, 1500)]
    within, beyond = rt.enforce(pretrained(GRANITE), DOSE, notes)
    assert within.value == {"drug": "metformin", "dose_mg": 500, "route": "oral"}
    assert within.confidence["/dose_mg"] > 0.5
    assert (beyond.status, "1500" in beyond.output) == ("conflict", True)


def test_a_chat_models_sentence_gives_its_span():
    [result] = rt.enforce(pretrained(GRANITE), SPAN, [ASKED], prompt=QUESTION, max_length=32)
    assert result.valid and result.output.endswith("silver") and result.output != result.initial_output


def test_a_word_that_loses_a_letter_to_the_unknown_token_is_not_valid():
    [result] = rt.enforce(pretrained(FLAN), grammarc.from_regex(".*"), ["Repeat the word: Ängelholm"], max_length=12)
    assert (result.valid, "unknown token" in result.refusal) == (False, True)

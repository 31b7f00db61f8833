"""A value that a mask drew out, or that recovery took from a sentence, stands only if something speaks for it."""

import json

import pytest

import grammarc
import grammarc_runtime as rt
from tests.runtime.meaning.models import SPAN, Says, one_key, served
from tests.runtime.servers.scripted import in_turn
from tests.runtime.small_models import table

pytest.importorskip("openai", reason="needs the server extra")

INTEGER, STATUS = {"type": "integer"}, {"enum": ["paid", "refunded"]}


def masked(own, forced, *, confirms):
    """A script that keeps to its own reply, writes `forced` under a mask, and confirms either anything or nothing."""

    def script(body):
        question = body["messages"][-1]["content"]
        if "yes or no" in question:
            return "Yes" if confirms and "Is that right" in question else "No"
        return json.dumps(forced) if "grammar" in body else own

    return script


@pytest.mark.parametrize(
    ("record", "own", "forced", "status"),
    [
        ("Flight 370 left late.", "Flight 370 left late.", {"passengers": 100}, "no_answer"),
        ("Flight 370 left late.", "Flight 370 left late.", {"passengers": 370}, "no_answer"),
        ("Flight 370 left late.", '- "passengers": 1', {"passengers": 100}, "no_answer"),
        ("The parcel weighs 500 g.", '"500 g"', {"weight_kg": 500}, "conflict"),
        ("The film lasts 2 hours.", "2 hours", {"minutes": 2}, "conflict"),
        ("The film lasts 2 hours.", "The film lasts 2 hours.", {"minutes": 2}, "no_answer"),
        ("The parcel weighs 5 kg.", "5 kg", {"weight_kg": 5}, "ok"),
        ("The film lasts 90 minutes.", "The film lasts 90 minutes.", {"minutes": 90}, "ok"),
        ("The film lasts 2 hours.", "In minutes, that makes 120.", {"minutes": 120}, "ok"),
    ],
)
def test_a_masked_number_needs_support_whatever_the_model_confirms(record, own, forced, status):
    result, _ = served(masked(own, forced, confirms=True), one_key(**dict.fromkeys(forced, INTEGER)), record)
    assert result.status == status


@pytest.mark.parametrize(
    ("own", "confirms", "is_valid"),
    [("The invoice is not paid.", False, False), ("I am glad.", True, True), ("Its status is paid.", False, True)],
)
def test_a_masked_choice_is_named_or_confirmed_by_the_model(own, confirms, is_valid):
    script = masked(own, {"status": "paid"}, confirms=confirms)
    assert served(script, one_key(status=STATUS), "The invoice is not paid.")[0].valid == is_valid


@pytest.mark.parametrize(
    ("schema", "record", "own", "value"),
    [
        (INTEGER, "Flight 370 left late.", "I do not know how many were on flight 370.", None),
        (INTEGER, "It was minus 5 degrees.", "It was minus 5.", None),
        (STATUS, "The invoice is not paid.", 'The invoice is not "paid".', None),
        (INTEGER, "Book 12 seats.", "The number of seats is 12.", 12),
        (INTEGER, "Flight 370 left late.", "Flight: 370", 370),
    ],
)
def test_a_lone_value_in_a_sentence_is_no_repeat_of_the_request(schema, record, own, value):
    assert rt.enforce(Says(own), grammarc.from_json_schema(schema), [record])[0].value == value


def test_a_chat_model_is_asked_for_a_lone_value_without_its_sentence():
    result, _ = served(in_turn("It is certainly not 42.", "NO_ANSWER"), grammarc.from_json_schema(INTEGER), "How old?")
    assert result.status == "no_answer"


@pytest.mark.parametrize(("unit", "status"), [("hours", "conflict"), ("minutes", "ok")])
def test_a_number_does_not_lose_a_unit_that_has_a_key_of_its_own(unit, status):
    closed = grammarc.from_json_schema({"properties": {"minutes": INTEGER}, "additionalProperties": False})
    own = json.dumps({"minutes": 2, "unit": unit})
    for script in (in_turn(own), in_turn(own, '{"minutes": 2}')):
        assert served(script, closed, f"It lasts 2 {unit}.")[0].status == status


def test_a_default_does_not_replace_a_value_under_another_key():
    fields = {"item": {"type": "string"}, "qty": INTEGER | {"default": 1}}
    order = grammarc.from_json_schema({"properties": fields, "required": list(fields), "additionalProperties": False})
    assert not rt.enforce(Says('{"item": "eggs", "count": "a dozen"}'), order, ["A dozen eggs."])[0].valid


def test_a_name_from_the_models_memory_points_to_no_quote():
    record = {"input": "The tower was not designed by Victor Hugo.", "question": "Who designed the tower?"}
    [result] = rt.enforce(
        Says("The tower was designed by Gustave Eiffel."), SPAN, [record], prompt="{input} {question}"
    )
    assert result.status == "no_answer"


def test_a_number_that_the_model_has_worked_out_points_to_no_quote():
    record = {"input": "Ben had 12 apples and ate 5.", "question": "How many are left?"}
    [result] = rt.enforce(
        Says("Ben had 12 apples and ate 5, so 7 are left."), SPAN, [record], prompt="{input} {question}"
    )
    assert result.status == "no_answer"


@pytest.mark.parametrize(("schema", "forced"), [(INTEGER, "-2"), ({"type": "boolean"}, "true")])
def test_a_model_that_is_no_chat_model_needs_support_too(schema, forced):
    model = table({"La dose est 250 mg.": 0.9, forced: 0.1})
    [result] = rt.enforce(model, grammarc.from_json_schema(schema), ["x"], max_length=40)
    assert result.status == "no_answer"

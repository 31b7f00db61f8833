"""Fields whose values come from the example: the keyword x-grammarc, `Matching` and `Quote`."""

import json
import pickle
import subprocess
import sys
from typing import Annotated

import pydantic
import pytest

import grammarc

PASSAGE = 'Ada Lovelace met "Bo" in Zürich.'
TEAMS = ["red", "blue"]
QUOTE = {"type": "string", "x-grammarc": "span(input)"}


class Person(pydantic.BaseModel):
    name: grammarc.Quote
    team: Annotated[str, grammarc.Matching("one_of(teams)")]
    evidence: list[grammarc.Quote] = []
    city: grammarc.Quote | None = None
    short: Annotated[grammarc.Quote, pydantic.Field(max_length=3), grammarc.Matching("[A-Z] .*")] = "Bo"


@pytest.fixture(scope="module")
def person():
    return grammarc.from_json_schema(Person).bind(PASSAGE, teams=TEAMS)


@pytest.mark.parametrize(
    ("fields", "valid"),
    [
        ({}, True),
        ({"evidence": ["met", '"Bo" in Zürich'], "city": None, "short": "Ada"}, True),
        ({"evidence": ["met", "Paris"]}, False),
        ({"name": "Ada Love"}, False),
        ({"team": "green"}, False),
        ({"city": "Paris"}, False),
        ({"short": "met"}, False),
        ({"short": "Lovelace"}, False),
    ],
)
def test_a_field_is_grounded_wherever_it_occurs_and_in_any_spelling(person, fields, valid):
    for ensure_ascii in (True, False):
        text = json.dumps({"name": "Ada Lovelace", "team": "red"} | fields, ensure_ascii=ensure_ascii)
        assert person.accepts(text) is valid
        assert pickle.loads(pickle.dumps(person)).accepts(text) is valid
        assert (person.distance(text) == 0) is valid


@pytest.mark.parametrize(
    ("schema", "valid", "invalid"),
    [
        (QUOTE | {"enum": ["Ada", "Eve"]}, ["Ada"], ["Eve", "met"]),
        (QUOTE | {"pattern": "^[a-z]+$", "minLength": 3}, ["met"], ["in", "Ada", "abc"]),
        ({"not": QUOTE}, ["Eve", 3], ["Ada"]),
        ({"oneOf": [QUOTE, {"maxLength": 2}]}, ["Ada", "zz"], ["in", "Eve"]),
        ({"propertyNames": QUOTE, "properties": {"Eve": {}, "Bo": {}}}, [{"Ada": 1, "Bo": 2}], [{"Eve": 1}, {"x": 1}]),
    ],
)
def test_the_keyword_combines_with_the_others(schema, valid, invalid):
    language = grammarc.from_json_schema(schema).bind(PASSAGE)
    assert [value for value in valid + invalid if language.accepts(json.dumps(value))] == valid


@pytest.mark.parametrize(
    ("expression", "kinds"),
    [
        ("span(input)", {}),
        ("one_of(teams) | span(title)", {"teams": "list", "title": "text"}),
        ("one_of(words) | span(words)", {"words": "text"}),
        ('any(copy(item + end) for item in items) "!"{n + 1}', {"items": "list", "end": "text", "n": "int"}),
    ],
)
def test_unknown_names_become_params(expression, kinds):
    params = grammarc.from_json_schema({"x-grammarc": expression}).params
    assert {name: param.kind for name, param in params.items()} == kinds


@pytest.mark.parametrize(
    ("field", "message"),
    [
        ({"x-grammarc": "span(input"}, r"\("),
        ({"x-grammarc": " "}, "one expression"),
        ({"x-grammarc": 3}, "must be a string"),
        ({"x-grammarc": "spam(input)"}, "'spam' is no built-in"),
        ({"x-grammarc": "span(3)"}, "needs a text"),
        ({"x-grammarc": "span(a){a}"}, "kind int here, but text elsewhere"),
        ({"x-grammarc": "len(output) < 3"}, "one expression"),
        ({"x-grammarc": "span(target)"}, "reserved"),
        ({"x-grammarc": '"a"\n%import "other.cfg" (Start)'}, "one expression"),
        ({"x-grammarc": "span(input)", "type": "array"}, "put it on the items"),
    ],
)
def test_a_mistake_names_the_field(field, message):
    with pytest.raises(grammarc.SpecError, match=f"(?s)#/properties/name.*{message}"):
        grammarc.from_json_schema({"properties": {"name": field}})


def test_pydantic_sees_a_plain_string():
    assert Person(name="Eve", team="green").name == "Eve"
    assert Person.model_json_schema()["properties"]["name"] == QUOTE | {"title": "Name"}


def test_grammarc_does_not_import_pydantic():
    subprocess.run([sys.executable, "-c", "import grammarc, sys; assert 'pydantic' not in sys.modules"], check=True)

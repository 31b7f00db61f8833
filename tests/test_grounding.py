"""Fields whose values come from the example: the keyword x-grammarc, `Matching` and `Quote`."""

import itertools
import json
import pickle
import random
import re
import runpy
import subprocess
import sys
from typing import Annotated

import pydantic
import pytest

import grammarc
from grammarc.codegen import module_source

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
        ("one_of(teams[city])", {"teams": "map", "city": "text"}),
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
        ({"x-grammarc": 'permutation(ids, " ")'}, "must be regular"),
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


def test_masks_offer_only_the_plain_spelling_within_the_length():
    language = grammarc.from_json_schema(QUOTE | {"maxLength": 4}).bind('Zoë "B" Zeta Zebra')
    tokens = [text.encode() for text in ("Zoë", "Zo\\u00eb", '\\"B\\"', "Zeta", "Zeb", '"')]
    matcher = language.matcher(tokens)
    assert matcher.advance(5)
    assert [matcher.fork().advance(token) for token in range(6)] == [True, False, True, True, False, False]


def test_every_spelling_is_judged_by_its_value():
    rng = random.Random(0)
    for _ in range(30):
        passage, longest = "".join(rng.choices('ab "/é😀\n', k=12)), rng.choice([2, 5, 300])
        language = grammarc.from_json_schema({"x-grammarc": "substring(input)", "maxLength": longest}).bind(passage)
        for _ in range(10):
            start = rng.randrange(len(passage))
            value = passage[start : start + rng.randint(1, 6)] + rng.choice(["", "", "a"])
            text = "".join(json.dumps(char, ensure_ascii=rng.random() < 0.5)[1:-1] for char in value)
            text = '"' + text.replace("/", "\\/") + '"'
            valid = value in passage and len(value) <= longest
            assert language.accepts(text) == valid == bool(language.prefix().extend(text)), (passage, text)


@pytest.mark.parametrize("text", ['\\u0022Ada"', '"Ada\\u0022', '"Ad\\a"', '"\\ud83d"', '"Ada\\', '"\\u0041da\n"'])
def test_an_escape_is_no_punctuation(text):
    assert not grammarc.from_json_schema(QUOTE).bind("Ada\n\ud83d").accepts(text)


def test_the_index_holds_just_the_spans():
    rng, quotes, spans = random.Random(0), grammarc.from_json_schema(QUOTE), grammarc.load("span")
    for _ in range(40):
        passage = "a" + "".join(rng.choices("aab  .北", k=rng.randint(0, 14)))
        cuts = [at for at in range(len(passage) + 1) if not re.fullmatch("[ab]{2}", passage[max(at - 1, 0) : at + 1])]
        valid = {passage[start:end] for start, end in itertools.combinations(cuts, 2)}
        valid = {text for text in valid if text == text.strip()}
        tried = {passage[start:end] for start, end in itertools.combinations(range(len(passage) + 1), 2)}
        tried |= {one + other for one, other in zip(sorted(tried), sorted(tried, key=len), strict=True)}
        language, chain = quotes.bind(passage), spans.bind(passage)
        assert {text for text in tried if language.accepts(f'"{text}"')} == valid == set(filter(chain.accepts, tried))


@pytest.mark.parametrize(
    ("passage", "valid", "invalid"),
    [
        ("他住在北京市海淀区，今年30岁。", ["北京市", "30", "30岁"], ["北市", "3"]),
        ("私はiPhoneを東京タワーで買った", ["iPhone", "東京", "タワー"], ["Phone"]),
        ("เขาอยู่ที่Bangkokปี๒๕๖๗", ["อยู่", "ที่", "Bangkok", "๒๕๖๗"], ["อยู", "ู่ที่", "๒๕"]),
        ("서울에 नमस्ते cafe\u0301s", ["서울에", "서울", "नमस्ते"], ["नमस्", "cafe", "cafe\u0301"]),
    ],
)
def test_spans_in_scripts_with_and_without_spaces(passage, valid, invalid):
    assert list(filter(grammarc.load("span").bind(passage).accepts, valid + invalid)) == valid


def test_recovery_keeps_a_true_quote_and_names_a_wrong_one(person):
    assert person.recover("Sure: {'name': 'Ada', team: 'red',}").value == Person(name="Ada", team="red")
    wrong = '{"name": "ada", "team": "green", "evidence": ["met", "Paris"], "city": "Rome"}'
    assert [problem.message for problem in person.explain(wrong)] == [
        '/name: "ada" is not a quote from the input',
        '/team: "green" is not allowed by "one_of(teams)"',
        '/evidence/1: "Paris" is not a quote from the input',
        '/city: "Rome" is not a quote from the input',
    ]
    with pytest.raises(grammarc.RecoveryError, match="/evidence/1"):
        person.recover(wrong)


def test_citations_are_the_first_places_between_words(person):
    output = '{"evidence": ["\\"Bo\\"", "Z\\u00fcrich"], "team": "red", "city": "in", "name": "Ada"}'
    assert person.citations(output) == [
        grammarc.Citation("/evidence/0", '"Bo"', 17, 21),
        grammarc.Citation("/evidence/1", "Zürich", 25, 31),
        grammarc.Citation("/city", "in", 22, 24),
        grammarc.Citation("/name", "Ada", 0, 3),
    ]
    assert grammarc.load("span").bind("cart art").citations("art") == [grammarc.Citation("", "art", 5, 8)]
    with pytest.raises(grammarc.InputError, match="only a valid output"):
        person.citations("{}")


def test_only_the_alternative_that_fits_cites():
    cited = {"properties": {"kind": {"const": 1}, "text": {"x-grammarc": "substring(title)"}}}
    schema = {"items": {"anyOf": [cited, {"properties": {"kind": {"const": 2}}}]}}
    language = grammarc.from_json_schema(schema).bind(title="cart")
    output = '[{"kind": 2, "text": "art"}, {"kind": 1, "text": "art"}]'
    assert language.citations(output) == [grammarc.Citation("/1/text", "art", 1, 4, "title")]


def test_a_grounded_schema_can_be_imported_and_compiled_to_a_module(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "person.json").write_text(json.dumps(Person.model_json_schema()))
    constraint = grammarc.compile('%output chars\n%import "person.json" (Start)\nrequire "P" Start')
    (tmp_path / "people.py").write_text(module_source(grammarc.load("person.json")))
    compiled = runpy.run_path("people.py")["constraint"]
    for short, valid in (("Ada", True), ("Lovelace", False), ("Eve", False)):
        text = json.dumps({"name": "Zürich", "team": "red", "short": short})
        assert constraint.bind(PASSAGE, teams=TEAMS).accepts("P" + text) is valid
        assert compiled.bind(PASSAGE, teams=TEAMS).accepts(text) is valid

"""JSON Schemas, against tables and against the `jsonschema` validator."""

import datetime
import enum
import itertools
import json
import operator
import pickle
import uuid
from decimal import Decimal
from typing import Annotated, Literal

import jsonschema
import pydantic
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import grammarc
from grammarc import EmptyLanguageError, InputError, LimitError, SpecError
from grammarc.json.schemas import as_text
from tests.fuzz.schemas import disagreements
from tests.spec.syntax.tables import check


def language_of(schema):
    return grammarc.from_json_schema(schema).bind()


@pytest.mark.parametrize(
    ("schema", "valid", "invalid"),
    [
        (True, [' {"a" : [1e5, null] }\n'], ["", "{a:1}", "01"]),
        ({"type": "integer"}, ["-0", "12", "1.0"], ["1.5", "1e-1", "+1"]),
        ({"type": "number", "exclusiveMinimum": 0}, ["1e-07", "0.1"], ["0", "0e5", "-1e3"]),
        ({"minimum": 5, "exclusiveMinimum": True}, ["5.1"], ["5"]),
        ({"type": "integer", "format": "int32"}, ["2147483647", "-2147483648"], ["2147483648"]),
        ({"enum": [1, 2.5, True, "a"], "type": ["integer", "string"]}, ["1", '"\\u0061"'], ["2.5", "true"]),
        ({"type": "string", "minLength": 2, "maxLength": 2}, [r'"\n\ud83e\udd8a"', '"🦊é"'], [r'"\ud83e\udd8a"']),
        ({"pattern": "^a|b$"}, ['"ax"', '"xb"'], ['"xa"', '"b\\n"']),
        ({"pattern": r"^\d\w\s$"}, ['"1a\u00a0"'], ['"٣a "', '"1é "']),
        ({"pattern": r"^(?=.*\d)(?!.*x).{3,}$"}, ['"ab1"'], ['"abc"', '"ax1"', '"a1"']),
        ({"pattern": r"^(?<n>[\p{Lu}_])\P{L}[^]\u{1F98A}$"}, ['"É1\\n🦊"'], ['"é1\\n🦊"', '"Éa\\n🦊"']),
        ({"format": "date"}, ['"2024-02-29"', '"2000-02-29"', "1"], ['"1900-02-29"', '"2023-04-31"', '"0000-01-01"']),
        ({"format": "date-time"}, ['"2024-01-31T23:59:01.5+05:30"'], ['"2024-01-31T24:00:00Z"', '"2024-01-31"']),
        ({"format": "duration"}, ['"P1DT2H"', '"P3W"'], ['"P"', '"PT"']),
        ({"format": "email"}, ['"a.b+c@example.org"'], ['"a..b@example.org"', '"a@"']),
        ({"format": "ipv4"}, ['"10.0.255.1"'], ['"10.0.256.1"', '"1.1.1"']),
        ({"format": "uri"}, ['"https://example.org:80/a%20b?c=d#e"', '"urn:a:b"'], ['"example.org"', '"a:b c"']),
        ({"items": [{"type": "null"}], "additionalItems": False}, ["[]", "[null]"], ["[1]", "[null,null]"]),
        ({"properties": {"a": {"type": "null"}}}, ['{"b":1,"a":null}'], ['{"\\u0061":1}', '{"a":null,"a":null}']),
        ({"minProperties": 1, "maxProperties": 2}, ['{"a":1}', '{"a":1,"b":1}'], ["{}", '{"a":1,"b":1,"c":1}']),
        ({"propertyNames": {"enum": ["a", "b"]}}, ['{"a":1}'], ['{"c":1}']),
        ({"oneOf": [{"type": "string"}, {"const": 1}, {"const": 2}]}, ['"a"', "2"], ["3"]),
        ({"type": "array", "items": {"$ref": "#"}, "uniqueItems": False}, ["[[],[[]]]"], ["[[1]]"]),
        ({"type": "integer", "multipleOf": 5}, ["35", "-0", "10.0"], ["36", "3.5"]),
        ({"multipleOf": 0.01, "maximum": 20}, ["19.99", "0.070", '"a"'], ["0.075", "20.01"]),
        ({"not": {"type": ["integer", "string"]}}, ["1.5", "[]"], ["1", "1.0", '""']),
        ({"oneOf": [{"type": "integer"}, {"minimum": 2}]}, ["1", "2.5"], ["3", "1.5"]),
        ({"if": {"minimum": 5}, "then": {"const": 7}, "else": {"const": 1}}, ["7", "1"], ["5", "2"]),
        (
            {"dependencies": {"a": ["b"], "b": {"maxProperties": 2}}},
            ['{"b":1,"a":1}'],
            ['{"a":1}', '{"b":1,"c":1,"d":1}'],
        ),
        ({"contains": {"const": 1}, "maxContains": 2}, ["[0,1,1]"], ["[]", "[0]", "[1,1,1]"]),
        ({"items": {"enum": [1, "a", True]}, "uniqueItems": True}, ['[true,1,"a"]'], ["[1,1.0]", '["a","\\u0061"]']),
        ({"items": {"type": "integer", "minimum": 1, "maximum": 20}, "uniqueItems": True}, ["[20,1]"], ["[7,1,7]"]),
        ({"propertyNames": {"enum": [*"abc"]}, "minProperties": 2}, ['{"c":1,"a":1}'], ['{"a":1,"a":1}']),
        ({"patternProperties": {f"^{n}": {"const": n} for n in range(10)}}, ['{"9":9,"1x":1}'], ['{"9":1}']),
        ({"format": "uri-reference"}, ['"../a?b"', '""', '"//me@[::1]:8/"'], ['"a b"', '"%x"']),
        ({"format": "json-pointer"}, ['"/a~0/"'], ['"a"', '"/~2"']),
        ({"format": "uri-template"}, ['"/a/{b}{?c,d*}"'], ['"/{a"']),
        ({"maxLength": 2_147_483_647, "items": {"maxLength": 65_535}}, ['["a"]'], [f'["{"a" * 65_536}"]']),
        ({"$schema": "draft-07", "items": {"$ref": "#", "type": "null"}}, ["[1]"], []),
        ({"items": {"$ref": "#", "type": "null"}}, ["[null]"], ["[1]"]),
        ({"$schema": "draft-04", "type": "integer"}, ["1"], ["1.0"]),
        ({"$defs": {"unused": {"not": {}}}, "type": "null"}, ["null"], ["1"]),
    ],
)
def test_keywords(schema, valid, invalid):
    check(language_of(schema), valid, invalid)


@pytest.mark.parametrize("bound", ["0", "7", "-7", "10", "99", "-0.5", "9.09", "1e2", "-0.09"])
def test_bounds_on_every_short_numeral(bound):
    wholes, fractions = (
        ["0", "6", "7", "8", "9", "10", "98", "99", "100", "101"],
        ["", ".0", ".09", ".091", ".5", ".50"],
    )
    numerals = ["".join(parts) for parts in itertools.product(["", "-"], wholes, fractions)]
    numerals += map(
        "".join, itertools.product(["", "-"], ["1", "5.0", "7", "9", "9.09"], ["e-2", "e-01", "e0", "E+1", "e2"])
    )
    comparisons = {"minimum": "ge", "maximum": "le", "exclusiveMinimum": "gt", "exclusiveMaximum": "lt"}
    for keyword, name in comparisons.items():
        expected = [text for text in numerals if getattr(operator, name)(Decimal(text), Decimal(bound))]
        assert list(filter(language_of(f'{{"type": "number", "{keyword}": {bound}}}').accepts, numerals)) == expected


@pytest.mark.parametrize(("required", "optional"), [(3, 3), (8, 12), (9, 3), (70, 0)])
def test_keys_come_in_any_order(required, optional):
    names = [f"k{number}" for number in range(required + optional)]
    language = language_of({"properties": {name: {"type": "null"} for name in names}, "required": names[:required]})
    valid = [names, names[::-1], [*names[required:][::-1], "extra", *names[:required]]]
    check(language, [json.dumps(dict.fromkeys(keys)) for keys in valid], [json.dumps(dict.fromkeys(names[1:]))])


class Size(enum.Enum):
    SMALL = "small"
    LARGE = "large"


class Cat(pydantic.BaseModel):
    kind: Literal["cat"] = "cat"
    lives: int = pydantic.Field(ge=1, le=9)


class Dog(pydantic.BaseModel):
    kind: Literal["dog"] = "dog"
    size: Size | None = None


class Owner(pydantic.BaseModel, extra="forbid"):
    id: uuid.UUID
    born: datetime.date
    pet: Annotated[Cat | Dog, pydantic.Field(discriminator="kind")]
    place: tuple[float, float] = (0, 0)
    friends: list["Owner"] = pydantic.Field(default=[], max_length=2)


def test_a_pydantic_model_validates_every_sample_and_repair():
    language = language_of(Owner)
    friend = Owner(id=uuid.UUID(int=1), born="2001-02-03", pet=Dog(size="small"))
    text = Owner(id=uuid.UUID(int=2), born="1999-12-31", pet=Cat(lives=9), friends=[friend]).model_dump_json()
    assert language.accepts(text)
    fix = language.repair(text.replace('"lives":9', '"lives":0').replace("12-31", "11-31"))
    assert fix.cost == 2
    for output in [fix.output, *language.sample(20)]:
        assert isinstance(Owner.model_validate_json(output), Owner)
    check(language_of(pydantic.TypeAdapter(dict[str, int])), ['{"a": 1}'], ['{"a": "1"}'])


SCALARS = [None, True, 0, 1, -2, 2.5, "", "a", "ab"]
INSTANCES = [*SCALARS, *([value] for value in SCALARS), *({key: value} for key in "ac" for value in SCALARS)]
INSTANCES += [[], {}, [1, "a"], [[], 0, 0], {"b": 1, "a": "a"}, {"a": {"a": 1}, "b": []}]
LEAVES = st.booleans() | st.fixed_dictionaries(
    {},
    optional={
        "type": st.lists(st.sampled_from(["integer", "number", "string", "array", "object"]), min_size=1, unique=True),
        "minimum": st.integers(-2, 2),
        "maxLength": st.integers(0, 2),
        "minItems": st.integers(0, 2),
        "maxItems": st.integers(0, 3),
        "required": st.lists(st.sampled_from("ab"), unique=True),
    },
)
LEAVES |= st.lists(st.sampled_from(INSTANCES), max_size=4).map(lambda values: {"enum": values})


def _nest(inner):
    several = st.lists(inner, min_size=1, max_size=2)
    named = st.dictionaries(st.sampled_from("ab"), inner)
    keywords = dict.fromkeys(["items", "additionalProperties"], inner)
    keywords |= dict.fromkeys(["prefixItems", "anyOf", "allOf"], several)
    keywords |= dict.fromkeys(["properties", "patternProperties"], named)
    return st.fixed_dictionaries({}, optional=keywords)


@settings(max_examples=60)
@given(st.recursive(LEAVES, _nest, max_leaves=6))
def test_random_schemas_agree_with_a_validator(schema):
    expected = [json.dumps(value) for value in INSTANCES if jsonschema.Draft202012Validator(schema).is_valid(value)]
    try:
        accepted = list(filter(language_of(schema).accepts, map(json.dumps, INSTANCES)))
    except EmptyLanguageError:
        accepted = []
    assert accepted == expected


@pytest.mark.parametrize(
    ("schema", "message"),
    [
        ({"properties": {"a": {"$recursiveRef": "#"}}}, "at #/properties/a: the keyword '[$]recursiveRef'"),
        ({"multipleOf": 0}, "above 0"),
        ({"patternProperties": dict.fromkeys("abcdefghi", True)}, "'patternProperties'"),
        ({"not": {"$ref": "#"}}, "leads back"),
        ({"format": "idn-email"}, "format 'idn-email'"),
        ({"$ref": "other.json"}, "not in this document"),
        ({"$ref": "#/$defs/persn", "$defs": {"person": {}}}, "did you mean 'person'"),
        ({"$ref": "#"}, "leads back"),
        ({"$ref": "#nobody"}, "names no [$]anchor"),
        ({"$ref": "#/allOf/first", "allOf": [{}]}, "leads nowhere"),
        ({"$ref": "#/minimum/0", "minimum": 1}, "leads nowhere"),
        ({"$ref": "#/title", "title": "T"}, "does not lead to a schema"),
        ({"$ref": "http://["}, "leads nowhere"),
        ({"$ref": "n", "examples": [{"$id": "n"}]}, "not in this document"),
        ({"type": "str"}, "'type' must be one of"),
        ({"required": True}, "'required' must be a list"),
        ({"minLength": -1}, "non-negative"),
        ({"maximum": float("inf")}, "must be a number"),
        ('{"maximum": 1e999999}', "digits"),
        ('{\n"type": "null",}', ":2:16: not JSON"),
        ("[1]", "an object or a boolean"),
    ],
)
def test_what_cannot_be_expressed_is_refused_by_name(schema, message):
    with pytest.raises(SpecError, match=message):
        grammarc.from_json_schema(schema)


DRAFT_4 = {"$schema": "http://json-schema.org/draft-04/schema#"}
NULL = {"type": "null"}
SHADOWING = {"id": "inner", "definitions": {"n": NULL}, "allOf": [{"$ref": "#/definitions/n"}]}


@pytest.mark.parametrize(
    "schema",
    [
        {"$ref": "#/$defs/a~1b%20c", "$defs": {"a/b c": NULL}},
        {"$ref": "#n", "$defs": {"default": {"$anchor": "n", **NULL}}},
        {"$id": "urn:a", "$ref": "#n", "definitions": {"a": {"$id": "#n", **NULL}}},
        {"$id": "a/b.json", "$ref": "n.json", "components": {"schemas": {"a": {"$id": "n.json", **NULL}}}},
        {"$ref": "n", "$defs": {"a": {"$id": "n", **NULL}, "unused": {**DRAFT_4, "properties": 3, "id": 4}}},
        {**DRAFT_4, "allOf": [{"$ref": "#n"}], "definitions": {"a": {"id": "#n", **NULL}}},
        {"id": "urn:a", "allOf": [{"$ref": "urn:a#/definitions/n"}], "definitions": {"n": NULL}},
        {**DRAFT_4, "allOf": [SHADOWING], "definitions": {"n": {"type": "integer"}}},
        {"allOf": [SHADOWING | {"definitions": {"n": {"type": "integer"}}}], "definitions": {"n": NULL}},
        {**DRAFT_4, "allOf": [SHADOWING | {"definitions": {}}], "definitions": {"n": NULL}},
    ],
)
def test_references_resolve_in_every_draft(schema):
    check(language_of(schema), ["null"], ["1"])


@pytest.mark.parametrize("step", ["1", "7", "20", "300", "0.5", "0.04", "1.25", "2.5"])
def test_multiples_on_every_short_numeral(step):
    numerals = [
        f"{whole}{part}" for whole in [*range(-21, 41), 300, 600, 610] for part in ("", ".0", ".2", ".25", ".500")
    ]
    expected = [text for text in numerals if Decimal(text) % Decimal(step) == 0]
    assert list(filter(language_of(f'{{"multipleOf": {step}}}').accepts, numerals)) == expected


def test_random_schemas_with_every_keyword_agree_with_a_validator():
    verdicts = [disagreements(seed, repairs=seed % 10 == 0) for seed in range(120)]
    assert verdicts.count(None) < 30 and not any(verdicts)


def test_many_conditions_on_one_tag_do_not_multiply():
    branches = [{"if": {"properties": {"tag": {"const": n}}}, "then": {"required": [f"k{n}"]}} for n in range(25)]
    language = language_of({"type": "object", "allOf": branches})
    check(language, ['{"k7":0,"tag":7}', '{"tag":25}'], ['{"tag":7,"k8":0}', "{}"])


def test_too_many_cases_are_left_to_a_check(monkeypatch):
    monkeypatch.setattr("grammarc.json.schemas.shapes._MOST_CASES", 10)
    schema = {"required": ["z"], "dependentRequired": {key: [key * 2] for key in "abcde"}}
    assert list(map(language_of(schema).accepts, ['{"z":0,"a":0,"aa":0}', '{"z":0,"a":0}'])) == [True, False]
    check(language_of(as_text(schema, ["dependentRequired"])), ['{"z":0,"a":0}'], ["{}"])


def test_an_ignored_keyword_warns_and_is_still_enforced_where_it_can_be():
    unique = {"type": "array", "uniqueItems": True}
    schema = {"properties": {"a": unique, "b": unique | {"items": {"type": "boolean"}}}}
    for form in (schema | {"x-grammarc-ignore": ["uniqueItems"]}, as_text(schema, ["uniqueItems"])):
        constraint = pickle.loads(pickle.dumps(grammarc.from_json_schema(form)))
        (warning,) = constraint.warnings
        assert "#/properties/a: no grammar can state the keyword 'uniqueItems'" in warning
        check(constraint.bind(), ['{"a":[1,1]}'], ['{"b":[true,true]}'])


def test_an_unknown_format_gets_a_warning():
    constraint = grammarc.from_json_schema({"format": "colour"})
    assert "'colour'" in constraint.warnings[0] and constraint.bind().accepts('"any"')


def test_a_misspelt_keyword_gets_a_warning():
    (warning,) = grammarc.from_json_schema({"requried": ["a"], "x-note": 1, "title": "T"}).warnings
    assert "did you mean 'required'" in warning


@pytest.mark.parametrize("schema", [3, int, {"const": {1, 2}}, pydantic.BaseModel])
def test_what_is_no_schema(schema):
    with pytest.raises(InputError):
        grammarc.from_json_schema(schema)


@pytest.mark.parametrize(
    "schema",
    [
        '{"items":' * 5000 + "{}" + "}" * 5000,
        '{"items":' * 150 + "{}" + "}" * 150,
        json.dumps({"allOf": [{"anyOf": [{"minimum": n}, {"maximum": n}]} for n in range(40)]}),
    ],
    ids=["very deep", "deep", "wide"],
)
def test_what_explodes_meets_a_limit(schema):
    with pytest.raises(LimitError):
        grammarc.from_json_schema(schema, limits=grammarc.Limits(spec_size=100_000))

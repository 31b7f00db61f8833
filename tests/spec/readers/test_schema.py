"""JSON Schemas, against tables and against the `jsonschema` validator."""

import datetime
import enum
import itertools
import json
import operator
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
        ({"$defs": {"unused": {"not": {}}}, "type": "null"}, ["null"], ["1"]),
    ],
)
def test_keywords(schema, valid, invalid):
    check(language_of(schema), valid, invalid)


@pytest.mark.parametrize("bound", ["0", "7", "-7", "10", "99", "-0.5", "9.09", "1e2"])
def test_bounds_on_every_short_numeral(bound):
    wholes, fractions = (
        ["0", "6", "7", "8", "9", "10", "98", "99", "100", "101"],
        ["", ".0", ".09", ".091", ".5", ".50"],
    )
    numerals = ["".join(parts) for parts in itertools.product(["", "-"], wholes, fractions)]
    comparisons = {"minimum": "ge", "maximum": "le", "exclusiveMinimum": "gt", "exclusiveMaximum": "lt"}
    for keyword, name in comparisons.items():
        expected = [text for text in numerals if getattr(operator, name)(Decimal(text), Decimal(bound))]
        assert list(filter(language_of(f'{{"type": "number", "{keyword}": {bound}}}').accepts, numerals)) == expected


@pytest.mark.parametrize(("required", "optional", "any_order"), [(3, 3, True), (8, 12, True), (9, 3, False)])
def test_the_order_of_keys(required, optional, any_order):
    names = [f"k{number}" for number in range(required + optional)]
    constraint = grammarc.from_json_schema(
        {"properties": {name: {"type": "null"} for name in names}, "required": names[:required]}
    )

    def accepts(keys):
        return constraint.bind().accepts(json.dumps(dict.fromkeys(keys)))

    assert accepts(names) and accepts([*names[required:][::-1], "extra", *names[:required]])
    assert not accepts(names[1:])
    assert accepts(names[::-1]) == any_order
    assert any("schema's order" in warning for warning in constraint.warnings) != any_order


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
        ({"properties": {"a": {"uniqueItems": True}}}, "at #/properties/a: the keyword 'uniqueItems'"),
        ({"multipleOf": 2}, "'multipleOf'"),
        ({"not": {"type": "null"}}, "'not'"),
        ({"if": True, "then": False}, "'if'"),
        ({"oneOf": [{"type": "integer"}, {"minimum": 2}]}, "'oneOf'"),
        ({"oneOf": [{"properties": {"k": {"const": k}}, "type": "object"} for k in "ab"]}, "'oneOf'"),
        ({"minProperties": 2}, "'minProperties'"),
        ({"maxProperties": 2, "required": ["a"]}, "'maxProperties'"),
        ({"format": "regex"}, "format 'regex'"),
        ({"pattern": r"(a)\1"}, "backreference"),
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

"""The schema that a server is sent."""

import json
import re

import jsonschema
import pytest

from grammarc.sending import portable

SCHEMAS_AND_VALUES = [
    ({"type": "object", "patternProperties": {"^x": {"type": "integer"}}, "additionalProperties": False}, {"x1": 1}),
    ({"prefixItems": [{"type": "string"}], "items": {"type": "integer"}}, ["a", 1]),
    ({"oneOf": [{"type": "string", "maxLength": 5000}, {"const": 3}]}, 3),
    ({"allOf": [{"properties": {"a": {"type": "string"}}}, {"required": ["b"]}]}, {"a": "x", "b": 1}),
    ({"properties": {"a": {"$ref": "#"}, "b": False}, "required": ["c"]}, {"a": {"c": 1}, "c": 2}),
    ({"$ref": "#/definitions/a", "definitions": {"a": {"enum": [1, "b", None]}}}, None),
    ({"type": "string", "pattern": r"^[\d-]+\s\d$"}, "1-2 3"),
    ({"type": "string", "pattern": r"^[A-Z]{2}-\d{1,4}$"}, "AB-12"),
    ({"type": "number", "minimum": 0.5, "not": {"const": 1}, "if": {"minimum": 2}, "then": {"multipleOf": 2}}, 4),
    (
        {
            "anyOf": [
                {"$id": f"urn:{kind}", "items": {"$ref": "#/$defs/x"}, "type": "array", "$defs": {"x": {"type": kind}}}
                for kind in ("string", "integer")
            ]
        },
        [1],
    ),
]


@pytest.mark.parametrize(("schema", "value"), SCHEMAS_AND_VALUES)
@pytest.mark.parametrize("limits_values", [True, False])
def test_it_bars_no_valid_value_and_has_only_plain_keywords(schema, value, limits_values):
    sent = portable(schema, limits_values=limits_values)
    jsonschema.validate(value, schema)
    jsonschema.validate(value, sent)
    assert not re.search(
        r'"(\$id|allOf|oneOf|not|if|patternProperties)"|"maxLength": 5000|"pattern": "[^"]*\\', json.dumps(sent)
    )


def test_it_keeps_what_is_plain_and_describes_the_rest():
    field = {"type": "string", "pattern": r"^\d{3}$", "maxLength": 5000, "description": "A code."}
    assert portable(field) == {"type": "string", "pattern": "^[0-9]{3}$", "description": "A code. (maxLength 5000)"}
    assert not jsonschema.Draft202012Validator(portable(SCHEMAS_AND_VALUES[-1][0])).is_valid([1, "a"])


def test_it_bars_no_valid_instance_of_real_schemas(shared):
    cases = map(json.loads, shared("grammars/maskbench/sample.jsonl").read_text(encoding="utf-8").splitlines())
    valid = [(case, [test["data"] for test in case["tests"] if test["valid"]]) for case in cases]
    validators = ((case["name"], jsonschema.Draft202012Validator(portable(case["schema"])), own) for case, own in valid)
    assert [name for name, validator, own in validators if not all(map(validator.is_valid, own))] == []


def test_the_keys_of_all_parts_are_listed():
    base = {"properties": {"a": {"type": "string"}}, "required": ["a"]}
    sent = portable(
        {
            "allOf": [{"$ref": "#/$defs/base"}],
            "properties": {"b": {"type": ["integer", "null"]}},
            "$defs": {"base": base},
        },
        limits_values=False,
    )
    assert (sent["required"], sent["properties"]) == (
        ["a"],
        {"a": {"type": "string"}, "b": {"type": ["number", "null"]}},
    )

"""The shape of a schema: its keys, its nesting and the kind of each value, which is otherwise left free.

Under a mask of the shape, a model that cannot keep to a format is held to one, and still writes each value as it likes.
It may write null, a fraction or a number that is out of range, and that is then seen for what it is.
"""

from __future__ import annotations

import json
from typing import Any

import grammarc
from grammarc.per_record import constraint_for
from grammarc_runtime.outline import by_first_names

_KINDS = {str: "string", int: "number", float: "number", bool: "boolean", type(None): "null"}
_KEPT = ("required", "$ref", "$id", "$anchor", "$schema")
_SCHEMAS_BY_NAME = ("properties", "patternProperties", "$defs", "definitions")
_SCHEMAS = ("items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf")
_COMBINING = {"$ref", "anyOf", "oneOf", "allOf"}
_NESTING = {"properties", "items", "prefixItems", *_COMBINING}


def shape_of(language: grammarc.Language) -> grammarc.Language | None:
    """None if the spec is no schema, or its shape cannot be compiled."""
    schema = language.constraint.json_schema
    if schema is None:
        return language
    schema = by_first_names(schema)
    shape = _shape(schema, is_closed='"allOf"' not in json.dumps(schema))  # its parts list keys together
    try:
        return constraint_for(lambda _: grammarc.from_json_schema(shape), "").bind()
    except grammarc.GrammarcError:
        return None


def _shape(schema: Any, is_closed: bool, is_optional: bool = False) -> Any:
    """If it `is_closed`, an object has only the keys that it lists, so that a weak model does not wander off. A value
    that `is_optional` can be left out, and so needs no null."""
    if isinstance(schema, list):
        return [_shape(part, is_closed) for part in schema]
    if not isinstance(schema, dict):
        return schema
    if "const" in schema or len(schema.get("enum", ())) == 1:  # such as a tool's name, which says what keys follow
        return {key: schema[key] for key in ("const", "enum") if key in schema}
    shape, required = {key: schema[key] for key in _KEPT if key in schema}, schema.get("required", ())
    for key in filter(schema.__contains__, _SCHEMAS_BY_NAME):
        shape[key] = {
            name: _shape(inner, is_closed, key == "properties" and name not in required)
            for name, inner in schema[key].items()
        }
    for key in filter(schema.__contains__, _SCHEMAS):
        shape[key.replace("oneOf", "anyOf")] = _shape(schema[key], is_closed, key == "items")
    lists_all = set(required) <= set(schema.get("properties", ())) and not _COMBINING & schema.keys()
    if is_closed and schema.get("properties") and lists_all:
        shape = {"type": "object", "additionalProperties": False} | shape
    kinds = _kinds(schema)
    is_scalar = not (kinds & {"object", "array"} or _NESTING & schema.keys())
    return shape | {"type": sorted(kinds | {"null"} if is_scalar and not is_optional else kinds)} if kinds else shape


def _kinds(schema: dict[str, Any]) -> set[str]:
    """An integer is any number, so that 0.5 need not become 0."""
    listed = schema.get("type") or [_KINDS.get(type(choice), "") for choice in schema.get("enum", ())]
    kinds = {"number" if kind == "integer" else kind for kind in ([listed] if isinstance(listed, str) else listed)}
    return set() if "" in kinds else kinds

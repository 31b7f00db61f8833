"""The shape of a schema: its keys and its nesting, with every value left free.

Under a mask of the shape, a model that cannot keep to a format is held to one, and still writes each value as it likes.
It may write null, or a number that is out of range, and that is then seen for what it is.
"""

from __future__ import annotations

from typing import Any

import grammarc
from grammarc.per_record import constraint_for

_ANY_SCALAR = {"type": ["string", "number", "boolean", "null"]}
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
    shape = _shape(schema, is_closed='"allOf"' not in language.constraint.source)  # its parts list keys together
    try:
        return constraint_for(lambda _: grammarc.from_json_schema(shape), "").bind()
    except grammarc.GrammarcError:
        return None


def _shape(schema: Any, is_closed: bool) -> Any:
    """If it `is_closed`, an object has only the keys that it lists, so that a weak model does not wander off."""
    if isinstance(schema, list):
        return [_shape(part, is_closed) for part in schema]
    if not isinstance(schema, dict):
        return schema
    if "const" in schema or len(schema.get("enum", ())) == 1:  # such as a tool's name, which says what keys follow
        return {key: schema[key] for key in ("const", "enum") if key in schema}
    shape = {key: schema[key] for key in _KEPT if key in schema}
    shape |= {
        key: {name: _shape(it, is_closed) for name, it in schema[key].items()}
        for key in _SCHEMAS_BY_NAME
        if key in schema
    }
    shape |= {key.replace("oneOf", "anyOf"): _shape(schema[key], is_closed) for key in _SCHEMAS if key in schema}
    lists_all = set(schema.get("required", ())) <= set(schema.get("properties", ())) and not _COMBINING & schema.keys()
    if is_closed and schema.get("properties") and lists_all:
        shape = {"type": "object", "additionalProperties": False} | shape
    kinds = schema.get("type", ())
    if "object" in kinds or "array" in kinds:
        return shape | {"type": kinds}
    is_scalar = (kinds or "enum" in schema) and not any(key in schema for key in _NESTING)
    return shape | _ANY_SCALAR if is_scalar else shape

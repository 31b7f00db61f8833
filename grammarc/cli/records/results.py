"""The result format: one JSON line per record. docs/jobs.md describes its fields."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import Any

from cachetools import LRUCache, cached

from grammarc.cli.escaping import json_line
from grammarc.cli.records.record import Record
from grammarc.errors import InputError

VERSION = 1
LINE_START = b'{"format": '
FAILURES = ("no_answer", "conflict", "cut_off", "invalid")
"""Every `status` other than "ok". A line without a status is "ok" if it is valid, and otherwise "invalid"."""

_CAUSE_WIDTH = 100  # jsonschema's message starts with the faulty value, which may be a whole document
_SHAPES_KEPT = 1024  # a file has some tens of shapes, unless its records' field names vary


def _object(required: dict[str, Any], optional: dict[str, Any] | None = None) -> dict[str, Any]:
    return {"type": "object", "required": list(required), "properties": required | (optional or {})}


def _list_of(**fields: Any) -> dict[str, Any]:
    return {"type": "array", "items": _object(fields)}


_TEXT, _INTEGER, _NUMBER = {"type": "string"}, {"type": "integer"}, {"type": "number"}
_BOOLEAN, _OBJECT = {"type": "boolean"}, {"type": "object"}
_JOB = _object({}, dict.fromkeys(("options", "fields", "params", "limits"), _OBJECT))
_ANSWER = _object(
    {
        "record": _OBJECT,
        "output": _TEXT,
        "valid": _BOOLEAN,
        "g": _NUMBER,
        "steps": _INTEGER,
        "method": _TEXT,
        "unit": {"enum": ["chars", "words"]},
        "initial_output": _TEXT,
        "initial_g": _NUMBER,
        "initial_broken": {"type": "array", "items": _TEXT},
        "over_length": _BOOLEAN,
        "trace": _list_of(step=_INTEGER, output=_TEXT, g=_NUMBER),
    },
    optional={
        "refusal": {"type": ["string", "null"]},
        "confidence": {"type": ["object", "null"], "additionalProperties": _NUMBER},
        "fixes": _list_of(kind=_TEXT, position=_INTEGER, old=_TEXT, new=_TEXT),
        "problems": _list_of(line=_INTEGER, column=_INTEGER, message=_TEXT),
        "citations": _list_of(path=_TEXT, text=_TEXT, start=_INTEGER, end=_INTEGER, source=_TEXT),
        "failures": _list_of(start=_INTEGER, end=_INTEGER, status=_TEXT, refusal=_TEXT),
    },
)
_STATUS_AGREES_WITH_VALID = {
    "if": _object({"valid": {"const": True}}),
    "then": _object({}, {"status": {"const": "ok"}}),
    "else": _object({}, {"status": {"enum": list(FAILURES)}}),
}
_LINE = _object({"format": _INTEGER, "index": _INTEGER, "record": {}}, {"job": _JOB, "error": _TEXT}) | {
    "if": {"required": ["error"]},
    "else": _ANSWER | _STATUS_AGREES_WITH_VALID,
}
_SCHEMA_DEPTH = 3  # `_LINE` looks no deeper than a field of an item of a list
_CHECKED_BY_VALUE = ("valid", "status", "unit")  # of any other field, `_LINE` checks only the type


def result_line(record: Record, result: Mapping[str, Any] | None, job: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the line for `record` in `job`. `result` has a result's fields or an `error`; None means unreadable."""
    fields = {"error": record.error} if result is None else result
    return {"format": VERSION, "index": record.index, "record": record.raw, **fields, "job": job}


def encode(line: Mapping[str, Any]) -> bytes:
    """Returns the bytes that stand for `line` in a result file."""
    return f"{json_line(line)}\n".encode()


def is_result(value: Any) -> bool:
    """Returns whether the parsed `value` is meant as a result. It may still have `damage`."""
    return isinstance(value, dict) and type(value.get("format")) is int and "index" in value and "record" in value


def damage(line: Any) -> str | None:
    """Says why the parsed `line` is not a complete result, naming the field at fault. Returns None if it is one."""
    if _fits_schema(line):
        return None
    error = next(_validator().iter_errors(line))
    place = f"{error.json_path.removeprefix('$.')}: " if error.path else ""
    return place + (error.message if len(error.message) <= _CAUSE_WIDTH else f"…{error.message[-_CAUSE_WIDTH:]}")


@functools.cache
def _validator() -> Any:
    """Imports jsonschema only when it is needed. By default it takes 1.0 for an integer, which cannot index a text."""
    from jsonschema import Draft202012Validator, validators

    types = Draft202012Validator.TYPE_CHECKER.redefine("integer", lambda _, value: type(value) is int)
    return validators.extend(Draft202012Validator, type_checker=types)(_LINE)


def _shape(value: Any, name: str = "", depth: int = _SCHEMA_DEPTH) -> Any:
    """Returns all that the schema can see of `value`, so that two lines of one shape both fit it or both do not."""
    if isinstance(value, dict) and depth:
        return dict, frozenset((key, _shape(item, key, depth - 1)) for key, item in value.items())
    if isinstance(value, list) and depth:
        return list, frozenset(_shape(item, "", depth - 1) for item in value)
    return repr(value) if name in _CHECKED_BY_VALUE else type(value)


@cached(LRUCache(_SHAPES_KEPT), key=_shape)  # jsonschema takes longer for a line than all else that a report does
def _fits_schema(line: Any) -> bool:
    return bool(_validator().is_valid(line))


def check_version(line: Mapping[str, Any]) -> None:
    """Raises `InputError` if the result `line` is in a newer format than this release reads."""
    if line["format"] > VERSION:
        raise InputError(
            f"these results are in format {line['format']}, and this grammarc reads up to {VERSION}; upgrade grammarc"
        )

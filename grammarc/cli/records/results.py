"""The result format: one JSON line per record. docs/jobs.md describes its fields."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from grammarc.cli.escaping import json_line
from grammarc.cli.records.record import Record
from grammarc.errors import InputError

VERSION = 1
LINE_START = b'{"format": '
FAILURES = ("no_answer", "conflict", "cut_off", "invalid")
"""Each `status` but "ok". A line without one is "ok" if it is valid, and else "invalid"."""

_STEP = {"step": int, "output": str, "g": int | float}
_FIX = {"kind": str, "position": int, "old": str, "new": str}
_PROBLEM = {"line": int, "column": int, "message": str}
_CITATION = {"path": str, "text": str, "start": int, "end": int, "source": str}
_LISTS = {"fixes": _FIX, "problems": _PROBLEM, "citations": _CITATION}
_RESULT: dict[str, Any] = {
    "record": dict,
    "output": str,
    "valid": bool,
    "g": int | float,
    "steps": int,
    "method": str,
    "unit": str,
}
_RESULT |= {"initial_output": str, "initial_g": int | float, "initial_broken": list, "over_length": bool, "trace": list}


def result_line(record: Record, result: Mapping[str, Any] | None, job: Mapping[str, Any]) -> dict[str, Any]:
    """`result` is the result's fields, or an `error`, or None for a record that could not be read."""
    fields = {"error": record.error} if result is None else result
    return {"format": VERSION, "index": record.index, "record": record.raw, **fields, "job": job}


def encode(line: Mapping[str, Any]) -> bytes:
    return f"{json_line(line)}\n".encode()


def is_result(value: Any) -> bool:
    return isinstance(value, dict) and type(value.get("format")) is int and "index" in value and "record" in value


def is_whole(line: Any) -> bool:
    """Whether a line has every field that a result must have, each of the right type."""
    if not is_result(line) or type(line["index"]) is not int or not _has(line.get("job", {}), {}):
        return False
    if not all(
        isinstance(line.get("job", {}).get(part, {}), dict) for part in ("options", "fields", "params", "limits")
    ):
        return False
    if "error" in line:
        return isinstance(line["error"], str)
    return (
        _has(line, _RESULT)
        and line["unit"] in ("chars", "words")
        and ("status" not in line or line["status"] in (("ok",) if line["valid"] else FAILURES))
        and isinstance(line.get("refusal") or "", str)
        and _has(confidence := line.get("confidence") or {}, {})
        and all(isinstance(probability, int | float) for probability in confidence.values())
        and all(isinstance(broken, str) for broken in line["initial_broken"])
        and all(_has(step, _STEP) for step in line["trace"])
        and all(_lists(line.get(field, []), item) for field, item in _LISTS.items())
    )


def _has(value: Any, fields: Mapping[str, Any]) -> bool:
    return isinstance(value, dict) and all(isinstance(value.get(name), kind) for name, kind in fields.items())


def _lists(value: Any, fields: Mapping[str, Any]) -> bool:
    return isinstance(value, list) and all(_has(item, fields) for item in value)


def check_version(line: Mapping[str, Any]) -> None:
    if line["format"] > VERSION:
        raise InputError(
            f"these results are in format {line['format']}, and this grammarc reads up to {VERSION}; upgrade grammarc"
        )

"""The lines that `check --json` and `recover --json` print, read as results for the report."""

from __future__ import annotations

from typing import Any

from grammarc.cli.records.results import VERSION

_COMMANDS = {"repair": "check", "recovered": "recover"}  # each command, by a field that only its lines have


def as_result(line: Any) -> dict[str, Any] | None:
    """Returns the parsed `line` as a result that also names its `command`, or None if the line is not a verdict."""
    fields = line if isinstance(line, dict) and "valid" in line else {}
    command = next((command for field, command in _COMMANDS.items() if field in fields), None)
    if command is None:
        return None
    record = {"input": line["input"]} if isinstance(line.get("input"), str) else {}
    result = {"format": VERSION, "index": line.get("index"), "record": record, "command": command}
    return result | ({"error": line["error"]} if "error" in line else _outcome(line, command))


def _outcome(line: dict[str, Any], command: str) -> dict[str, Any]:
    unit = line.get("unit", "chars")
    given, after = (
        _text(line.get(field), unit) for field in ("output", "repair" if command == "check" else "recovered")
    )
    was_valid = line["valid"] and not line.get("fixes")
    return {
        **{field: line[field] for field in ("fixes", "problems", "refusal", "truncated") if field in line},
        **{"output": given if after is None else after, "initial_output": given, "unit": unit, "valid": line["valid"]},
        **{"g": 0, "initial_g": line.get("g", int(not was_valid)), "initial_broken": line.get("broken", [])},
        **{"method": command, "steps": 0, "over_length": False, "trace": []},
    }


def _text(output: Any, unit: Any) -> Any:
    return (" " if unit == "words" else "").join(map(str, output)) if isinstance(output, list) else output

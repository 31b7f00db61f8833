"""Checks on the arguments that users pass and the numbers that their functions return, and the prompt template."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable, Mapping
from numbers import Integral, Real
from typing import Any

from grammarc import InputError
from grammarc.chat import input_of, is_chat

Record = str | Mapping[str, Any]

_FIELD = r"\{([^\W\d][\w-]*)\}"


def whole_number(name: str, value: Any, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number, at least {least}, not {value!r}")
    return int(value)


def real_number(name: str, value: Any, rule: str, holds: Callable[[float], bool]) -> float:
    """`value`, if it is a number for which `holds` is true. `rule` says the same in words, for the error."""
    if isinstance(value, bool) or not isinstance(value, Real) or not holds(float(value)):
        raise InputError(f"{name} must be {rule}, not {value!r}")
    return float(value)


def returned_number(value: Any, name: str) -> float:
    """What the user's function `name` returned, as a plain number."""
    if getattr(value, "shape", None) in ((), (1,)):
        value = value.item()
    if not isinstance(value, Real) or math.isnan(value):
        raise InputError(f"{name} must return a number, not {value!r}")
    return int(value) if isinstance(value, int) else float(value)


def first_line(error: BaseException) -> str:
    """A library's error, short enough to quote in one of ours."""
    return next(iter(str(error).strip().splitlines()), type(error).__name__)


def as_inputs(inputs: Iterable[Record]) -> list[Record]:
    if isinstance(inputs, str | bytes | Mapping) or not isinstance(inputs, Iterable):
        raise InputError(f"inputs must be a list of texts or records, not a {type(inputs).__name__}; try [input]")
    return list(inputs)


def targets_of(example: Mapping[str, Any]) -> list[str]:
    """The acceptable answers: none, one or several."""
    target = example.get("target")
    targets = [] if target is None else list(target) if isinstance(target, list | tuple) else [target]
    if not all(isinstance(answer, str) for answer in targets):
        raise InputError("'target' must be a text or a list of texts")
    return targets


def _template(prompt: str) -> re.Pattern[str]:
    return re.compile(r"\{\{|\}\}|" + _FIELD if "{{" in prompt else _FIELD)


def prompt_fields(prompt: str) -> list[str]:
    """The fields that `prompt` reads, in order."""
    return list(dict.fromkeys(filter(None, _template(prompt).findall(prompt))))


def fill_prompt(prompt: str | None, record: Record, *, needs_input: bool = True) -> tuple[str, str]:
    """A record's input, and the text that the model reads.

    In `prompt`, `{name}` is a field. Other braces stand for themselves, so JSON needs no escaping; a prompt with `{{`
    in it is read as `str.format` would, with each doubled brace for a single one.
    """
    if not isinstance(record, str | Mapping):
        raise InputError(f"an input must be a text or a record with an 'input' field, not a {type(record).__name__}")
    fields = {"input": record} if isinstance(record, str) else record
    if is_chat(fields):
        fields = {**fields, "input": input_of(fields)}
    text = fields.get("input", None if needs_input and prompt is None else "")
    if not isinstance(text, str):
        found = f"it is {text!r}" if "input" in fields else f"its fields are {', '.join(map(str, fields)) or 'none'}"
        raise InputError(f"the record needs a text in its 'input' field, or 'messages'; {found}")

    def value(match: re.Match[str]) -> str:
        if match[1] is None:
            return match[0][0]
        if fields.get(match[1]) is None:
            raise InputError(f"the prompt needs the field {match[1]!r}; the record has {', '.join(map(str, fields))}")
        found = fields[match[1]]
        return ", ".join(map(str, found)) if isinstance(found, list | tuple) else str(found)

    return text, text if prompt is None else _template(prompt).sub(value, prompt)

"""A record, and the naming of its fields."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from grammarc.chat import input_of
from grammarc.errors import InputError, did_you_mean

MEDIA = ("audio", "image")
IN_PLACE_OF_INPUT = ("messages", *MEDIA)

_NAMES_SHOWN, _NAME_WIDTH = 12, 40  # keep a message short where a line of prose was taken for a header


class Row(NamedTuple):
    """What a format's parser yields: the value that starts on `line`, or why there is none."""

    line: int
    value: Any
    error: str | None = None


@dataclass(frozen=True)
class Record:
    """One example of a data file, found at `where`. `raw` is as read; `fields` adds the names that were asked for."""

    index: int
    where: str
    raw: Any
    fields: dict[str, Any] = field(default_factory=dict)
    error: str | None = None

    def checked(self) -> dict[str, Any]:
        """Returns the fields. Raises `InputError`, with the record's place, if the record has an error."""
        if self.error is not None:
            raise InputError(f"{self.where}: {self.error}")
        return self.fields


def input_to_show(fields: Mapping[str, Any]) -> str:
    """Returns the input in `fields`, or else the path of their audio or image, or else ""."""
    with suppress(InputError):
        return str(input_of(fields) or next((fields[it] for it in MEDIA if isinstance(fields.get(it), str)), ""))
    return ""


def fold(name: str) -> str:
    """Returns the field's `name` without what people vary: case, padding, and spaces or hyphens for underscores."""
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


def listed(names: Iterable[str]) -> str:
    """Returns `names` quoted for a message, shortened if they are many or long."""
    shown = [repr(name if len(name) <= _NAME_WIDTH else name[:_NAME_WIDTH] + "…") for name in names]
    return ", ".join(shown[:_NAMES_SHOWN] + ["…"] * (len(shown) > _NAMES_SHOWN)) or "none"


@dataclass(frozen=True)
class Wanted:
    """The fields that a caller reads. A line of plain text fills the first required one."""

    required: tuple[str, ...]
    optional: tuple[str, ...]
    renamed: Mapping[str, str]  # our name -> the file's name
    json_outputs: bool = False

    def source(self, name: str) -> str:
        """Returns the file's name for the field that we call `name`."""
        return self.renamed.get(name, name)

    @property
    def names(self) -> list[str]:
        """Our names for all the fields that are read."""
        return list(dict.fromkeys([*self.required, *self.optional, *self.renamed, "input", "output", "target"]))

    def matches(self, names: Iterable[str]) -> int:
        """Returns how many of a file's `names` the caller reads."""
        return len({fold(name) for name in names} & {fold(self.source(name)) for name in self.names})

    def missing(self, name: str, present: Iterable[str]) -> str:
        """Returns the message for a record that lacks the field `name`, and has the fields `present`."""
        source, present = self.source(name), list(present)
        shared = "" if name in ("input", "output", "target") else f"give it with --param {name}=VALUE, or "
        advice = did_you_mean(source, present) or f"; {shared}say which one to read with --field {name}=NAME"
        return f"no field {source!r} (the fields are {listed(present)}){advice}"

    def select(self, raw: Mapping[str, Any]) -> dict[str, Any]:
        """Returns `raw` with the wanted fields under our names. Raises `InputError` if one is missing or unusable."""
        fields = dict(raw)
        for name in self.names:
            value = _look_up(raw, self.source(name))
            if name == "output" and self.json_outputs and not isinstance(value, str | None):
                value = json.dumps(value, ensure_ascii=False)
            if value is not None and not (name == "target" and value == "" and name not in self.required):
                fields[name] = _as_text(name, value, name in self.required)
            elif name not in self.required or (name == "input" and self._has_other_input(raw)):
                fields.pop(name, None)
            elif self.source(name) in raw:
                raise InputError(f"the field {self.source(name)!r} is null")
            else:
                raise InputError(self.missing(name, raw))
        return fields

    def _has_other_input(self, raw: Mapping[str, Any]) -> bool:
        """Whether the record has a field that the caller takes in place of `input`."""
        taken = () if "input" in self.renamed else (name for name in IN_PLACE_OF_INPUT if name in self.optional)
        return any(_look_up(raw, self.source(name)) is not None for name in taken)


def _look_up(raw: Mapping[str, Any], name: str) -> Any:
    if name in raw:
        return raw[name]
    alike = [key for key in raw if fold(key) == fold(name)]
    if len(alike) > 1:
        raise InputError(f"the fields {listed(alike)} could each be {name!r}; choose one with --field")
    if alike:
        return raw[alike[0]]
    for dot in re.finditer(r"\.", name):
        inner = _look_up(raw, name[: dot.start()]) if "." not in name[: dot.start()] else raw.get(name[: dot.start()])
        if isinstance(inner, list):
            inner = {str(position): item for position, item in enumerate(inner)}
        if isinstance(inner, dict):
            return _look_up(inner, name[dot.end() :])
    return None


def _as_text(name: str, value: Any, required: bool) -> Any:
    """The three standard fields hold text; an output may be a list of symbols, and a target a list of answers."""
    if name not in ("input", "output", "target") or isinstance(value, str):
        return value
    if type(value) is int:
        return str(value)
    if name != "input" and isinstance(value, list) and all(isinstance(item, str) for item in value):
        return value
    if required or name == "input":
        kind = {dict: "an object", list: "a list", bool: "true or false"}.get(type(value), "a number")
        raise InputError(f"the field {name!r} must be text, not {kind}")
    return value

"""What `stream` shows of an answer while the model writes it."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import jiter

from grammarc import Constraint
from grammarc_runtime.meaning.corrections import WAY_OUT
from grammarc_runtime.result import Result

_OPENING = re.compile(r'[\[{]|\A\s*"')
_ESCAPE = re.compile(r"\\.", re.S)
_OPEN_TAG = re.compile(r"\s*<[^>]{0,12}\Z")  # it may turn out to open the thinking


@dataclass(frozen=True)
class Update:
    """An answer so far. It has not been checked: only the `Result` that ends the stream has."""

    value: Any
    """Under a JSON spec, the plain data so far, or None before there is any. Under any other spec, the text."""
    text: str
    """What the model has written, after any thinking."""
    takes_back: bool = False
    """Whether it replaces what earlier updates said, and does not only add to it."""


class Updates:
    """Turns the growing texts of one record's attempts into updates."""

    def __init__(self, constraint: Constraint) -> None:
        self._constraint, self._shown = constraint, Update(None, "")

    def after(self, written: str) -> Update | None:
        """None where there is nothing new: as while an attempt repeats the one before, or may be the way out."""
        text, shown = self._constraint.thinking.after(written), self._shown
        text = text if text == written else text.lstrip()
        if shown.text.startswith(text) or WAY_OUT.startswith(text.strip()) or _OPEN_TAG.match(text):
            return None
        goes_on = text.startswith(shown.text)
        value = self._data_in(text) if self._constraint.is_json else text
        value = shown.value if value is None and goes_on else value
        self._shown = Update(value, text, takes_back=not (goes_on and _extends(value, shown.value)))
        return self._shown

    def before(self, result: Result) -> Update | None:
        """An update that takes back what was shown, if `result` does not bear that out."""
        is_data = result.valid and self._constraint.is_json
        value = json.loads(result.output) if is_data else result.value
        return None if _extends(value, self._shown.value) else Update(value, result.output, takes_back=True)

    def _data_in(self, text: str) -> Any:
        with suppress(ValueError):
            if opening := _OPENING.search(text):
                data = _without_open_number(text[opening.start() :]).encode(errors="replace")
                value = jiter.from_json(data, partial_mode="trailing-strings", allow_inf_nan=False)
                return [value] if self._constraint.many_calls and isinstance(value, dict) else value
        return None


def _without_open_number(data: str) -> str:
    """15 may be the start of 1500."""
    is_in_string, bare = _ESCAPE.sub("", data).count('"') % 2, data.rstrip("0123456789.eE+-")
    return data if is_in_string or bare[-1:].isalpha() else bare


def _extends(new: Any, old: Any) -> bool:
    if isinstance(old, dict):
        return isinstance(new, dict) and all(key in new and _extends(new[key], it) for key, it in old.items())
    if isinstance(old, list):
        return isinstance(new, list) and len(new) >= len(old) and all(map(_extends, new, old))
    return isinstance(new, str) and new.startswith(old) if isinstance(old, str) else old is None or new == old

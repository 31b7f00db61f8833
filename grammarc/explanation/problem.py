"""One fault of an output."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from grammarc.recovery.result import either, line_and_column, quoted

_MOST_LISTED = 8


@dataclass(frozen=True)
class Problem:
    """`position` counts the output's characters from 0; `line` and `column` count from 1. `expected` has what could
    stand there. Under a schema, `path` is the JSON Pointer of the value, and `message` starts with it."""

    position: int
    line: int
    column: int
    message: str
    expected: tuple[str, ...] = ()
    path: str | None = None

    def __str__(self) -> str:
        return f"line {self.line}, column {self.column}: {self.message}"


class Fault(NamedTuple):
    """A problem before it has its line and column."""

    position: int
    what: str
    expected: Sequence[str] = ()
    path: str | None = None

    def in_text(self, text: str) -> Problem:
        message = f"{self.path}: {self.what}" if self.path else self.what
        return Problem(self.position, *line_and_column(text, self.position), message, tuple(self.expected), self.path)


def found_and_expected(found: str, expected: Sequence[str]) -> str:
    return f"found {quoted(found) if found else 'the end'}, expected {alternatives(expected)}"


def alternatives(names: Sequence[str]) -> str:
    return either([*names[:_MOST_LISTED], "…"] if len(names) > _MOST_LISTED else names)

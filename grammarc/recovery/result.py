"""A recovered answer, and the fixes that make it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from grammarc.diff import marked_html

_SHOWN = 40  # characters of the user's text that a message quotes


class Fix(NamedTuple):
    """The characters `old`, which start at `position` in the text, became `new`.

    `kind` is "surroundings", "close", "default", "quote", or that of an error production: "respell", "insert", "drop"
    or "escape".
    """

    kind: str
    position: int
    old: str
    new: str

    @property
    def end(self) -> int:
        return self.position + len(self.old)


@dataclass(frozen=True)
class Recovery:
    """`fixes` are in order and do not overlap; applied to `original`, they give `output`."""

    output: str
    value: Any
    fixes: tuple[Fix, ...]
    truncated: bool
    original: str = field(repr=False)

    def _repr_html_(self) -> str:
        changes = [(fix.position, fix.end, [fix.new] if fix.new else []) for fix in self.fixes]
        note = " <small>cut off</small>" if self.truncated else ""
        return f"<div>{marked_html(self.original, changes, 'chars')}{note}</div>"


def fixed(text: str, fixes: Iterable[Fix], start: int = 0, end: int | None = None) -> str:
    """`text[start:end]` with the fixes made."""
    pieces: list[str] = []
    for _, position, old, new in fixes:
        pieces += (text[start:position], new)
        start = position + len(old)
    return "".join([*pieces, text[start:end]])


def moved(fixes: Iterable[Fix], by: int) -> list[Fix]:
    return [Fix(kind, position + by, old, new) for kind, position, old, new in fixes]


def composed(text: str, first: Iterable[Fix], later: Iterable[Fix]) -> list[Fix]:
    """The fixes of `text` that do what `first` does, and then what `later` does to the result."""
    waiting, result = list(first)[::-1], []
    growth = 0  # by the first fixes that have been passed
    for fix in later:
        while waiting and waiting[-1].position + growth + len(waiting[-1].new) <= fix.position:
            result.append(waiting.pop())
            growth += len(result[-1].new) - len(result[-1].old)
        start, kept_before = fix.position - growth, ""
        while waiting and (at := waiting[-1].position + growth) < fix.end:
            inner = waiting.pop()
            if at < fix.position:
                start, kept_before = inner.position, inner.new[: fix.position - at]
            kept_after = inner.new[fix.end - at :]
            if kept_after:  # the rest of it stays a fix of its own, which a later one may meet
                waiting.append(Fix(inner.kind, inner.end, "", kept_after))
            growth += len(inner.new) - len(kept_after) - len(inner.old)
        result.append(Fix(fix.kind, start, text[start : fix.end - growth], kept_before + fix.new))
    return [fix for fix in (*result, *waiting[::-1]) if fix.old != fix.new]


def origin_of(position: int, fixes: Iterable[Fix]) -> int:
    """Where a position of the fixed text was in the original."""
    for fix in fixes:
        if position < fix.position + len(fix.new):
            return min(position, fix.position)
        position -= len(fix.new) - len(fix.old)
    return position


def line_and_column(text: str, position: int) -> tuple[int, int]:
    """Both count from 1."""
    return text.count("\n", 0, position) + 1, position - text.rfind("\n", 0, position)


def shortened(text: str) -> str:
    return text if len(text) <= _SHOWN else text[: _SHOWN - 1] + "…"


def either(names: Sequence[str]) -> str:
    """As in "a, b or c"."""
    *others, last = names or ["nothing"]
    return f"{', '.join(others)} or {last}" if others else last


def quoted(text: str) -> str:
    return repr(shortened(text))

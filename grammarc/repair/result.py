"""A repair, and the edits that make it."""

from __future__ import annotations

import typing
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from grammarc.diff import marked_html
from grammarc.spec.tree import Unit
from grammarc.units import symbols_of

Output = TypeVar("Output", str, list[str])
EditKind = typing.Literal["insert", "delete", "substitute"]


@dataclass(frozen=True)
class Edit:
    """`position` indexes the original's symbols; an insertion goes before that symbol."""

    kind: EditKind
    position: int
    old: str | None
    new: str | None


@dataclass(frozen=True)
class Repair(Generic[Output]):
    """A valid `output`, `cost` away from `original`. No repair costs less than `lower_bound`."""

    output: Output
    cost: int
    edits: tuple[Edit, ...]
    exact: bool
    lower_bound: int
    original: Output
    _unit: Unit = field(repr=False)

    def _repr_html_(self) -> str:
        symbols = symbols_of(self.original, self._unit) if isinstance(self.original, str) else self.original
        changes = [(it.position, it.position + (it.old is not None), [it.new] if it.new else []) for it in self.edits]
        cost = f"g = {self.cost}" if self.exact else f"{self.lower_bound} ≤ g ≤ {self.cost}"
        return f"<div>{marked_html(symbols, changes, self._unit)} <small>{cost}</small></div>"


def edited(symbols: Sequence[str], edits: Iterable[Edit]) -> list[Sequence[str]]:
    """The result of `edits`, as slices of `symbols` and new symbols."""
    pieces: list[Sequence[str]] = []
    done = 0
    for edit in edits:
        pieces.append(symbols[done : edit.position])
        if edit.new is not None:
            pieces.append(edit.new if isinstance(symbols, str) else [edit.new])
        done = edit.position + (edit.old is not None)
    return [*pieces, symbols[done:]]

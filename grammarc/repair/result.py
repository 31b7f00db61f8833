"""A repair, and the edits that make it."""

from __future__ import annotations

import itertools
import typing
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, TypeVar

from grammarc.diff import marked_html
from grammarc.engine import INSERT
from grammarc.units import Unit, symbols_of

Output = TypeVar("Output", str, list[str])
EditKind = typing.Literal["insert", "delete", "substitute"]
Change = tuple[int, int, str | None]
"""A row of the cost table, a position, and the symbol written."""

_KINDS: tuple[EditKind, ...] = ("insert", "delete", "substitute")


@dataclass(frozen=True)
class Edit:
    """`position` indexes the original's symbols; an insertion goes before that symbol."""

    kind: EditKind
    position: int
    old: str | None
    new: str | None


class Script(NamedTuple):
    """What a repair does to `symbols`: the `changes`, and then it deletes the last `cut` of them."""

    symbols: Sequence[str]
    changes: Sequence[Change]
    cut: int = 0

    def edits(self) -> Iterator[Edit]:
        symbols = self.symbols
        for edit, at, new in self.changes:
            yield Edit(_KINDS[edit], at, None if edit == INSERT else symbols[at], new)
        yield from (Edit("delete", at, symbols[at], None) for at in range(len(symbols) - self.cut, len(symbols)))

    def result(self) -> Sequence[str]:
        """The symbols afterwards; a text, if `symbols` is one."""
        symbols, pieces, done = self.symbols, list[Iterable[str]](), 0
        for edit, at, new in self.changes:
            pieces.append(symbols[done:at])
            if new is not None:
                pieces.append(new if isinstance(symbols, str) else [new])
            done = at + (edit != INSERT)
        pieces.append(symbols[done : len(symbols) - self.cut])
        if isinstance(symbols, str):
            return "".join(typing.cast(list[str], pieces))
        return list(itertools.chain.from_iterable(pieces))


class _Edits:
    """The field `Repair.edits`. A script is spelled out when first read, as a million edits take seconds to make."""

    def __set__(self, repair: Any, edits: tuple[Edit, ...] | Script) -> None:
        vars(repair)["edits"] = edits

    def __get__(self, repair: Any, owner: object = None) -> tuple[Edit, ...]:
        if repair is None:
            raise AttributeError("edits")  # which tells `dataclass` that the field has no default
        fields = vars(repair)
        if isinstance(fields["edits"], Script):
            fields["edits"] = tuple(fields["edits"].edits())
        return typing.cast(tuple[Edit, ...], fields["edits"])


@dataclass(frozen=True)
class Repair(Generic[Output]):
    """A valid `output`, `cost` away from `original`. No repair costs less than `lower_bound`."""

    output: Output
    cost: int
    edits: _Edits = _Edits()
    exact: bool  # type: ignore[misc]
    lower_bound: int  # type: ignore[misc]
    original: Output  # type: ignore[misc]
    _unit: Unit = field(repr=False)  # type: ignore[misc]

    def _repr_html_(self) -> str:
        symbols = symbols_of(self.original, self._unit) if isinstance(self.original, str) else self.original
        changes = [(it.position, it.position + (it.old is not None), [it.new] if it.new else []) for it in self.edits]
        cost = f"g = {self.cost}" if self.exact else f"{self.lower_bound} ≤ g ≤ {self.cost}"
        return f"<div>{marked_html(symbols, changes, self._unit)} <small>{cost}</small></div>"

"""Long lists, which many examples may share. What is worked out from one is worked out once."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

from grammarc.spec import tree
from grammarc.units import Unit, join, symbols_of

T = TypeVar("T")

LONG = 200
"""A list or a map with fewer items takes less time to work on than the rest of a `bind` does."""


class LongList(tuple[tree.Item, ...]):
    """A list that can have things derived from it."""

    def __hash__(self) -> int:
        return derived(self, hash, super().__hash__)

    def __eq__(self, other: object) -> bool:
        return self is other or super().__eq__(other)

    def __reduce__(self) -> tuple[Any, ...]:
        return LongList, (tuple(self),)


def as_list(items: Sequence[tree.Item]) -> tuple[tree.Item, ...]:
    return items if isinstance(items, LongList) else LongList(items) if len(items) >= LONG else tuple(items)


def derived(source: object, key: Hashable, make: Callable[[], T]) -> T:
    """What `make` gives. If `source` is a long list or a map, that is kept with it, under `key`."""
    if not isinstance(source, LongList | tree.Map):
        return make()
    kept = vars(source)
    if key not in kept:
        kept[key] = make()  # type: ignore[index]
    return kept[key]  # type: ignore[index,no-any-return]


def symbols_in(texts: Sequence[str], unit: Unit) -> frozenset[str]:
    return derived(texts, (symbols_in, unit), lambda: frozenset(symbols_of(join(texts, unit), unit)))

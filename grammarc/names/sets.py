"""Texts and sets of names that never change, so that the ways of reading an output can share them."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cached_property
from operator import itemgetter
from typing import Any

from grammarc.units import Unit

Symbols = Sequence[str]
"""A text under `chars`, and a tuple of words under `words`."""


class Recording:
    """The symbols that have been read since some rule began. Equal recordings are one object."""

    __slots__ = ("_after", "_before", "_last", "length")

    def __init__(self, before: Recording | None = None, last: str = "") -> None:
        self._before, self._last, self._after = before, last, dict[str, Recording]()
        self.length: int = before.length + 1 if before else 0

    def then(self, symbol: str) -> Recording:
        return self._after.get(symbol) or self._after.setdefault(symbol, Recording(self, symbol))

    def since(self, length: int) -> tuple[str, ...]:
        """The symbols after the first so many."""
        backwards, recording = [], self
        while recording.length > length and recording._before:
            backwards.append(recording._last)
            recording = recording._before
        return tuple(reversed(backwards))


class Trie:
    """A set of names. `children[symbol]` is the set of what follows that symbol in the names that start with it."""

    def __init__(self, children: dict[str, Trie], is_end: bool) -> None:
        self.children, self.is_end = children, is_end
        self.shortest: int = 0 if is_end else 1 + min((child.shortest for child in children.values()), default=0)
        self.count: int = is_end + sum(child.count for child in children.values())

    def after(self, symbols: Symbols) -> Trie | None:
        trie: Trie | None = self
        for symbol in symbols:
            trie = trie and trie.children.get(symbol)
        return trie

    def has(self, name: Symbols) -> bool:
        rest = self.after(name)
        return rest is not None and rest.is_end

    def adding(self, name: Symbols) -> Trie:
        """A larger set, which shares all but the new name's path with this one."""
        path = [self]
        for symbol in name:
            path.append(path[-1].children.get(symbol, NO_NAMES))
        trie = Trie(path.pop().children, True)
        for symbol, parent in zip(reversed(name), reversed(path), strict=True):
            trie = Trie({**parent.children, symbol: trie}, parent.is_end)
        return trie

    def names(self) -> Sequence[Symbols]:
        return list(self._names())

    def _names(self) -> Iterator[Symbols]:
        waiting: list[tuple[tuple[str, ...], Trie]] = [((), self)]
        while waiting:
            start, trie = waiting.pop()
            yield from [start] * trie.is_end
            waiting += [((*start, symbol), child) for symbol, child in reversed(trie.children.items())]


NO_NAMES = Trie({}, False)


class Catalogue(Trie):
    """The trie of a sorted list, which is made only as far as it is read. This node has `items[first:end]`, which
    agree in their first `depth` symbols."""

    def __init__(self, items: Sequence[Symbols], first: int, end: int, depth: int) -> None:
        self._items, self._first, self._end, self._depth = items, first, end, depth
        self.is_end = first < end and len(items[first]) == depth
        self.shortest = int(not self.is_end)  # a lower bound serves
        self.count = end - first

    @staticmethod
    def of(texts: Sequence[str], unit: Unit) -> Catalogue:
        items: list[Any] = sorted(set(texts)) if unit == "chars" else sorted({tuple(text.split()) for text in texts})
        return Catalogue(items, 0, len(items), 0)

    @cached_property
    def children(self) -> dict[str, Trie]:  # type: ignore[override]
        children, first, symbol_of = dict[str, Trie](), self._first + self.is_end, itemgetter(self._depth)
        while first < self._end:
            symbol = symbol_of(self._items[first])
            end = bisect_left(self._items, symbol + "\0", first, self._end, key=symbol_of)
            children[symbol], first = Catalogue(self._items, first, end, self._depth + 1), end
        return children

    def names(self) -> Sequence[Symbols]:
        return [item[self._depth :] for item in self._items[self._first : self._end]] if self._depth else self._items

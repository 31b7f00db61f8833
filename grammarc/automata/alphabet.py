"""Classes of symbols, and their form for characters."""

from __future__ import annotations

import copy
import itertools
import string
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Self

import numpy as np

from grammarc.automata.labels import Labels
from grammarc.engine import Ints
from grammarc.units import MAX_CODE_POINT, Ranges, Unit

_PLAINEST = " " + string.digits + string.ascii_letters + string.punctuation + "\n\t\r"
_PLAINNESS = {ord(char): rank for rank, char in enumerate(_PLAINEST)}
# Where a repair has a free choice it writes from the earliest of these; controls and surrogates come last.
_TIERS = ((0xA1, 0xD7FF), (0xE000, MAX_CODE_POINT), (0, 8), (0xB, 0xC), (0xE, 0x1F), (0x7F, 0xA0), (0xD800, 0xDFFF))
_KEPT_CLASSES = 1024  # most classes are one character, and come in spec after spec


class Alphabet(ABC):
    """The classes that a spec tells apart. `refined` adds a class for each of one example's own symbols."""

    unit: Unit

    def __init__(self, sizes: list[int]) -> None:
        """`sizes` counts each class's symbols; any large number serves for an endless one."""
        self.sizes = sizes
        self.parents: Ints = np.arange(len(sizes), dtype=np.int32)
        self.own: dict[str, int] = {}
        self._own_symbols: list[str] = []
        self._plainest: dict[int, str] = {}
        self.labels = Labels(np.ones((1, len(sizes)), np.bool_), direct=np.array(sizes) == 1)

    @abstractmethod
    def shared_class(self, symbol: str) -> int:
        """The class of `symbol` before any example's symbols are split off."""

    @abstractmethod
    def shared_members(self, of_class: int) -> Iterator[str]:
        """The symbols of such a class, plainest first."""

    def class_of(self, symbol: str) -> int:
        return self.own[symbol] if symbol in self.own else self.shared_class(symbol)

    def classify(self, symbols: Sequence[str]) -> Ints:
        return np.array([self.class_of(symbol) for symbol in symbols], np.int32)

    def members(self, of_class: int) -> Iterator[str]:
        if of_class >= len(self.sizes):
            return iter([self._own_symbols[of_class - len(self.sizes)]])
        return (symbol for symbol in self.shared_members(of_class) if symbol not in self.own)

    def plainest(self, of_class: int) -> str:
        """The first of `members`."""
        if of_class >= len(self.sizes):
            return self._own_symbols[of_class - len(self.sizes)]
        if of_class not in self._plainest:
            self._plainest[of_class] = next(self.shared_members(of_class))
        shared = self._plainest[of_class]
        return next(self.members(of_class)) if shared in self.own else shared

    def refined(self, symbols: Iterable[str]) -> Self:
        """An alphabet with its own table of labels, in which each of `symbols` is a class."""
        finer = copy.copy(self)
        ordered = sorted(symbols)
        split = [it for it in zip(ordered, self.classify(ordered).tolist(), strict=True) if self.sizes[it[1]] > 1]
        finer.own = {symbol: number for number, (symbol, _) in enumerate(split, len(self.sizes))}
        finer._own_symbols = list(finer.own)
        parents = [parent for _, parent in split]
        if parents:
            finer.parents = np.concatenate([self.parents, np.array(parents, np.int32)])
        emptied = [parent for parent, count in Counter(parents).items() if count == self.sizes[parent]]
        finer.labels = self.labels.refined(finer.parents, emptied)
        return finer


def _plainest_first(ranges: Ranges) -> Iterator[int]:
    low_codes = [code for first, last in ranges if first < 128 for code in range(first, min(last, 127) + 1)]
    yield from sorted((code for code in low_codes if code in _PLAINNESS), key=_PLAINNESS.__getitem__)
    for (low, high), (first, last) in itertools.product(_TIERS, ranges):
        yield from range(max(first, low), min(last, high) + 1)


def plainness(char: str) -> int:
    """Orders characters as a repair prefers them."""
    code = ord(char)
    if code in _PLAINNESS:
        return _PLAINNESS[code]
    return next(tier for tier, (low, high) in enumerate(_TIERS, 1) if low <= code <= high) << 21 | code


@lru_cache(_KEPT_CLASSES)
def _least_plainness(ranges: Ranges) -> int:
    return plainness(chr(next(_plainest_first(ranges))))


class CharAlphabet(Alphabet):
    """Code points, grouped by the `sets` that hold them. Each of `chars` is a class of its own."""

    unit = "chars"

    def __init__(self, sets: Iterable[Ranges], chars: Iterable[str]) -> None:
        toggles: dict[int, int] = defaultdict(int, {0: 0})
        singles = {ord(char) for char in chars}
        for bit, ranges in enumerate(set(sets)):
            for first, last in ranges:
                toggles[first] ^= 1 << bit
                toggles[last + 1] ^= 1 << bit
        cuts = {*toggles, *singles, *(code + 1 for code in singles)} - {MAX_CODE_POINT + 1}
        self._starts = sorted(cuts)
        groups = defaultdict(list)
        inside = 0
        for first, after in itertools.pairwise([*self._starts, MAX_CODE_POINT + 1]):
            inside ^= toggles.get(first, 0)
            groups[~first if first in singles else inside].append((first, after - 1))
        self._ranges = sorted(map(tuple, groups.values()), key=_least_plainness)
        class_at = {first: number for number, ranges in enumerate(self._ranges) for first, _ in ranges}
        self._classes = [class_at[first] for first in self._starts]
        self._table = np.array([self._starts, self._classes], np.int32)
        self._ascii = self._lookup(np.arange(128))
        self._masks: dict[Ranges, int] = {}
        super().__init__([sum(last - first + 1 for first, last in ranges) for ranges in self._ranges])

    def shared_class(self, symbol: str) -> int:
        return self._classes[bisect_right(self._starts, ord(symbol)) - 1]

    def shared_members(self, of_class: int) -> Iterator[str]:
        return map(chr, _plainest_first(self._ranges[of_class]))

    def classify(self, symbols: Sequence[str]) -> Ints:
        text = symbols if isinstance(symbols, str) else "".join(symbols)
        if text.isascii():
            return self._ascii.take(np.frombuffer(text.encode(), np.uint8))
        return self._classify_codes(code_points(text))

    def intervals(self) -> tuple[Ints, Ints]:
        """The code points at which the class may change, in order, and the class from each on."""
        own = code_points("".join(self.own))
        starts = np.union1d(self._table[0], [own, np.minimum(own + 1, MAX_CODE_POINT)]) if self.own else self._table[0]
        return starts, self._classify_codes(starts)

    def _classify_codes(self, codes: Ints) -> Ints:
        classes = self._lookup(codes)
        if self.own:
            own = code_points("".join(self.own))
            places = np.minimum(own.searchsorted(codes), len(own) - 1)
            classes = np.where(own[places] == codes, places + len(self.sizes), classes).astype(np.int32)
        return classes

    def refined(self, symbols: Iterable[str]) -> Self:
        finer = super().refined(symbols)
        if own := [ord(char) for char in finer.own if char < "\x80"]:
            finer._ascii = self._ascii.copy()
            finer._ascii[own] = np.arange(len(self.sizes), len(self.sizes) + len(own))
        return finer

    def mask(self, ranges: Ranges) -> int:
        """The classes, before any example's are split off, that meet `ranges`."""
        if ranges not in self._masks:
            classes = set[int]()
            for first, last in ranges:
                start, end = bisect_right(self._starts, first) - 1, bisect_right(self._starts, last)
                classes.update(self._classes[start:end])
            self._masks[ranges] = sum(1 << of_class for of_class in classes)
        return self._masks[ranges]

    def ranges(self, mask: int) -> Ranges:
        """The code points of a set of classes."""
        starts, classes = (
            (column.tolist() for column in self.intervals()) if self.own else (self._starts, self._classes)
        )
        ranges: list[tuple[int, int]] = []
        for first, after, of_class in zip(starts, [*starts[1:], MAX_CODE_POINT + 1], classes, strict=True):
            if mask >> of_class & 1:
                joins = ranges and ranges[-1][1] + 1 == first
                ranges.append((ranges.pop()[0] if joins else first, after - 1))
        return tuple(ranges)

    def _lookup(self, codes: Ints) -> Ints:
        classes: Ints = self._table[1].take(self._table[0].searchsorted(codes, side="right") - 1)
        return classes


def code_points(text: str) -> Ints:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.int32)

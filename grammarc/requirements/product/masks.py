"""Masks from the prefixes of a product. The trie is walked in Python, as a new prefix may need a search."""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np

from grammarc.engine import DEAD, NO_BYTE, Ints
from grammarc.matching.foresight import code_points_from, split_off_partial
from grammarc.matching.masks import Point, Successors
from grammarc.matching.prefix import Prefix
from grammarc.matching.vocabulary import TokenTrie
from grammarc.requirements.product.prefix import ProductPrefix

SPACE_MAY_COME = b" "
"""In place of a half-written character: one space may come, and is no part of the text."""
_NOWHERE = Point(0, DEAD, False)
_KEPT_WALKS = 64
_REQUIREMENT_COST = 100  # a step of one requirement, with its share of the searches, beside a step of compiled masks


class ProductMasks:
    """A position numbers a prefix with the bytes of a half-written character. Its distance is a known ending's."""

    def __init__(self, start: ProductPrefix, vocabulary: TokenTrie) -> None:
        self.vocabulary, self._start = vocabulary, start
        self.point_cost = _REQUIREMENT_COST * len(start.states)
        self._places: list[tuple[Prefix, bytes]] = [(start, b"")]  # position 0 is no place
        self._endings, self._points = [b""], [_NOWHERE]
        self._numbers: dict[tuple[Prefix, bytes], int] = {}
        self._steps: list[dict[int, int]] = [{}]
        self._walks: dict[tuple[int, bool], Successors] = {}

    def start(self, strip_space: bool) -> Point:
        return self._points[self._position(self._start, SPACE_MAY_COME if strip_space else b"")]

    def after(self, position: int, token: int) -> Point:
        for byte in self.vocabulary.pieces[token]:
            position = position and self._after_byte(position, byte)
        return self._points[position]

    def mask(self, position: int) -> tuple[Ints, float]:
        points, leads_to = self.successors(position)
        allowed = leads_to > 0
        allowed[self.vocabulary.tables.stops] = self._points[position].valid
        return self.vocabulary.bitmask(allowed)[:-1], max(map(self.enough_tokens, points), default=0)

    def successors(self, position: int, *, nearing: bool = False) -> Successors:
        if (position, nearing) not in self._walks:
            if len(self._walks) == _KEPT_WALKS:
                self._walks = {}
            self._walks[position, nearing] = self._walk(position, nearing)
        return self._walks[position, nearing]

    def needed_bytes(self, point: Point) -> int:
        return point.distance - (self._places[point.position][1] == SPACE_MAY_COME)

    def least_bytes(self, point: Point) -> int:
        """The most symbols that one requirement needs, of which a half-written one may be the first."""
        prefix, partial = self._places[point.position]
        return prefix.fewest_symbols - bool(partial)

    def enough_tokens(self, point: Point) -> float:
        ending = self._endings[point.position]
        return math.inf if ending.translate(None, self.vocabulary.single_bytes) else point.distance

    def _walk(self, start: int, nearing: bool) -> Successors:
        """With `nearing`, only along the known ending."""
        ending = self._endings[start]
        trie, points, path = self._trie, self._points, [start] * (self.vocabulary.longest + 2)
        numbers: dict[int, int] = {}
        leads_to, node = [0] * (32 * self.vocabulary.words + 1), 0
        while node < len(trie):
            byte, depth, skip, token = trie[node]
            here = path[depth]
            if nearing and byte != NO_BYTE and ending[depth : depth + 1] != bytes([byte]):
                there = 0
            elif (there := self._steps[here].get(byte, -1)) < 0:
                there = self._after_byte(here, byte)
            if not there:
                node = skip
                continue
            path[depth + 1], node = there, node + 1
            if token < self.vocabulary.size:
                leads_to[token] = numbers.setdefault(there, len(numbers) + 1)
        return Successors(
            [points[position] for position in numbers], np.array(leads_to[: self.vocabulary.size], np.int32)
        )

    @cached_property
    def _trie(self) -> list[list[int]]:
        tables = self.vocabulary.tables
        return list(tables.tries[tables.starts[-2] :].tolist())

    def _after_byte(self, position: int, byte: int) -> int:
        if byte not in self._steps[position]:
            prefix, partial = self._places[position]
            data = b"" if byte == NO_BYTE else bytes([byte])
            data = data.removeprefix(b" ") if partial == SPACE_MAY_COME else partial + data
            text, rest = split_off_partial(data) or (None, b"")
            self._steps[position][byte] = 0 if text is None else self._position(prefix.extend(text), rest)
        return self._steps[position][byte]

    def _position(self, prefix: Prefix | None, partial: bytes) -> int:
        if prefix is None:
            return 0
        if (prefix, partial) not in self._numbers:
            ending = _ending(prefix, partial)
            if ending is None:
                return 0
            self._numbers[prefix, partial] = len(self._points)
            self._points.append(
                Point(len(self._points), len(ending), partial in (b"", SPACE_MAY_COME) and prefix.valid)
            )
            self._places.append((prefix, partial))
            self._endings.append(ending)
            self._steps.append({})
        return self._numbers[prefix, partial]


def _ending(prefix: Prefix, partial: bytes) -> bytes | None:
    """The prefix's own ending if that starts with the half-written character, or else another."""
    ending = prefix.completion().encode(errors="surrogatepass")
    if partial == SPACE_MAY_COME:
        return partial + ending
    if not ending.startswith(partial):
        char = prefix.first_in(*code_points_from(partial))
        after = char and prefix.extend(char)
        if not (char and after):
            return None
        ending = (char + after.completion()).encode(errors="surrogatepass")
    return ending[len(partial) :]

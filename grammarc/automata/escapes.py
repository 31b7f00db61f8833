"""A language written as the inside of a JSON string, in every spelling of RFC 8259, section 7.

A lone surrogate has no spelling here: were it allowed, the pair that spells one character could be read as two.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator

import numpy as np

from grammarc.automata.alphabet import CharAlphabet
from grammarc.automata.nfa import Nfa, links
from grammarc.automata.texts import trie
from grammarc.engine import CALL, EPSILON, Ints
from grammarc.limits import Limits
from grammarc.units import Ranges

_SHORT = {'"': '"', "\\": "\\", "/": "/", "\b": "b", "\f": "f", "\n": "n", "\r": "r", "\t": "t"}

NEVER_BARE: Ranges = ((0, 0x1F), (0x22, 0x22), (0x5C, 0x5C), (0xD800, 0xDFFF))
"""An alphabet that serves `escape` must have this set, and each of `SPELLING_CHARS` as a class."""
SPELLING_CHARS = "".join(_SHORT.values()) + "u0123456789abcdefABCDEF"
_NO_WAY = CALL  # in place of a label
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?', re.S)
_SURROGATE = re.compile("[\ud800-\udfff]")

Digits = tuple[tuple[int, int], ...]


def _blocks(first: int, last: int, base: int, places: int) -> Iterator[Digits]:
    """Cuts first..last into products of digit ranges."""
    if places == 0:
        yield ()
        return
    size = base ** (places - 1)
    while first <= last:
        lead = first // size
        if first % size == 0 and (whole := (last - first + 1) // size):
            yield ((lead, lead + whole - 1), *[(0, base - 1)] * (places - 1))
            first += whole * size
        else:
            end = min(last, (lead + 1) * size - 1)
            yield from (((lead, lead), *rest) for rest in _blocks(first % size, end % size, base, places - 1))
            first = end + 1


def _code_units(first: int, last: int) -> Iterator[list[Digits]]:
    """The hexadecimal digits of the one or two UTF-16 units that spell first..last."""
    for low, high in ((0, 0xD7FF), (0xE000, 0xFFFF)):
        yield from ([digits] for digits in _blocks(max(first, low), min(last, high), 16, 4))
    for lead, trail in _blocks(max(first - 0x10000, 0), last - 0x10000, 1024, 2):
        for upper in _blocks(0xD800 + lead[0], 0xD800 + lead[1], 16, 4):
            yield from ([upper, lower] for lower in _blocks(0xDC00 + trail[0], 0xDC00 + trail[1], 16, 4))


def plain_spelling(text: str) -> str | None:
    """`text` with only the escapes that it needs; None if it has no spelling."""
    return None if _SURROGATE.search(text) else json.dumps(text, ensure_ascii=False)[1:-1]


def plainly_spelled(text: str) -> str:
    """A JSON text with each string in its plain spelling. What is no valid string stays as it is."""

    def respelled(string: re.Match[str]) -> str:
        try:
            spelling = plain_spelling(json.loads(string[0])) if "\\" in string[0] else None
        except ValueError:
            return string[0]
        return string[0] if spelling is None or _SURROGATE.search(string[0]) else f'"{spelling}"'

    return _STRING.sub(respelled, text) if "\\" in text else text


class Escaper:
    """Spells languages over one alphabet. The states of the automaton that it is given keep their numbers."""

    def __init__(self, alphabet: CharAlphabet, limits: Limits) -> None:
        self._alphabet, self._labels, self._limits = alphabet, alphabet.labels, limits
        never_bare, parents = alphabet.mask(NEVER_BARE), alphabet.parents.tolist()
        self._never_bare = sum(1 << of_class for of_class, parent in enumerate(parents) if never_bare >> parent & 1)
        self._backslash = alphabet.class_of("\\")
        self._escapes: dict[int, Nfa] = {}
        self._digits: dict[tuple[int, int], int] = {}

    def escape(self, nfa: Nfa, *, plain: bool = False) -> Nfa:
        """With `plain`, a character that may stand bare has no other spelling. A backslash leads to a new state for
        each set of characters and each target, where the automaton of the rest of the escape is put in."""
        used, numbers = np.unique(nfa.edges[:, 1], return_inverse=True)
        ways = np.array([self._ways(label, plain) for label in used.tolist()], np.int32).reshape(-1, 2)
        (sources, _, targets), (bare, escaped) = nfa.edges.T, ways.take(numbers, axis=0).T
        is_bare, is_escaped = bare != _NO_WAY, escaped != _NO_WAY
        rests, rest_of = np.unique(
            escaped[is_escaped].astype(np.int64) << 32 | targets[is_escaped], return_inverse=True
        )
        inside, entries, states = self._rests(rests >> 32, rests.astype(np.int32), nfa.states)
        edges = [
            links(sources[is_bare], bare[is_bare], targets[is_bare]),
            links(sources[is_escaped], self._backslash, entries[rest_of]),
            *inside,
        ]
        return Nfa(np.concatenate(edges), np.concatenate([nfa.final, np.zeros(states - nfa.states, np.bool_)]))

    def _ways(self, label: int, plain: bool) -> tuple[int, int]:
        """The labels of its characters that may stand bare, and of those that may be escaped."""
        if label == EPSILON:
            return label, _NO_WAY
        mask = self._labels.mask(label)
        bare, escaped = mask & ~self._never_bare, mask & self._never_bare if plain else mask
        return self._labels.label(bare) if bare else _NO_WAY, self._labels.label(escaped) if escaped else _NO_WAY

    def _rests(self, labels: Ints, targets: Ints, states: int) -> tuple[list[Ints], Ints, int]:
        """For each of the sorted `labels`, a copy of what follows the backslash, which ends in its target. Returns the
        edges, where each copy starts, and the number of states with these."""
        edges, entries = [], np.empty(len(labels), np.int32)
        for label, first, copies in zip(*np.unique(labels, return_index=True, return_counts=True), strict=True):
            rest, mine = self._after_backslash(int(label)), slice(first, first + copies)
            self._limits.check("states", states + copies * (rest.states - 1), "an automaton")
            own = np.arange(states, states + copies * (rest.states - 1), dtype=np.int32).reshape(copies, -1)
            numbers = np.column_stack([own[:, 0], targets[mine], own[:, 1:]])  # a trie ends in its state 1
            edges.append(links(numbers[:, rest.edges[:, 0]], rest.edges[:, 1], numbers[:, rest.edges[:, 2]]))
            entries[mine], states = own[:, 0], states + own.size
        return edges, entries, states

    def _after_backslash(self, label: int) -> Nfa:
        if label not in self._escapes:
            self._escapes[label] = trie(self._spellings(label), self._labels, self._limits)
        return self._escapes[label]

    def _spellings(self, label: int) -> Iterator[list[int]]:
        alphabet, mask = self._alphabet, self._labels.mask(label)
        yield from ([alphabet.class_of(short)] for char, short in _SHORT.items() if mask >> alphabet.class_of(char) & 1)
        lead = self._backslash, alphabet.class_of("u")
        is_own = label >= len(alphabet.sizes)  # one character of the example, of which there may be thousands
        for first, last in [(ord(alphabet.plainest(label)),) * 2] if is_own else alphabet.ranges(mask):
            for units in _code_units(first, last):
                yield [step for digits in units for step in (*lead, *map(self._digit, digits))][1:]

    def _digit(self, span: tuple[int, int]) -> int:
        if span not in self._digits:
            chars = "".join(f"{value:x}{value:X}" for value in range(span[0], span[1] + 1))
            self._digits[span] = self._labels.union(map(self._alphabet.class_of, chars))
        return self._digits[span]

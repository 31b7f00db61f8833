"""A language written as the inside of a JSON string, in every spelling of RFC 8259, section 7.

A lone surrogate has no spelling here: were it allowed, the pair that spells one character could be read as two.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator

from grammarc.automata.alphabet import CharAlphabet
from grammarc.automata.labels import CALL, EPSILON
from grammarc.automata.nfa import Nfa, from_edges, splice
from grammarc.automata.texts import trie
from grammarc.limits import Limits
from grammarc.units import Ranges

_SHORT = {'"': '"', "\\": "\\", "/": "/", "\b": "b", "\f": "f", "\n": "n", "\r": "r", "\t": "t"}

NEVER_BARE: Ranges = ((0, 0x1F), (0x22, 0x22), (0x5C, 0x5C), (0xD800, 0xDFFF))
"""An alphabet that serves `escape` must have this set, and each of `SPELLING_CHARS` as a class."""
SPELLING_CHARS = "".join(_SHORT.values()) + "u0123456789abcdefABCDEF"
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
        labels, edges = self._labels, []
        rests: dict[tuple[int, int], int] = {}
        for source, label, target in nfa.edges.tolist():
            if label == EPSILON:
                edges.append((source, label, target))
                continue
            mask = labels.mask(label)
            if mask & ~self._never_bare:
                edges.append((source, labels.label(mask & ~self._never_bare), target))
            if escaped := mask & self._never_bare if plain else mask:
                rest = rests.setdefault((labels.label(escaped), target), nfa.states + len(rests))
                edges.append((source, self._backslash, rest))
        stand_ins = {label: CALL + number for number, label in enumerate({label for label, _ in rests})}
        edges += [(rest, stand_ins[label], target) for (label, target), rest in rests.items()]
        outline = from_edges(edges, nfa.states + len(rests), nfa.finals.tolist())
        return splice(outline, {stand_ins[label]: self._after_backslash(label) for label in stand_ins}, self._limits)

    def _after_backslash(self, label: int) -> Nfa:
        if label not in self._escapes:
            self._escapes[label] = trie(self._spellings(label), self._labels, self._limits)
        return self._escapes[label]

    def _spellings(self, label: int) -> Iterator[list[int]]:
        alphabet, mask = self._alphabet, self._labels.mask(label)
        yield from ([alphabet.class_of(short)] for char, short in _SHORT.items() if mask >> alphabet.class_of(char) & 1)
        lead = self._backslash, alphabet.class_of("u")
        for first, last in alphabet.ranges(mask):
            for units in _code_units(first, last):
                yield [step for digits in units for step in (*lead, *map(self._digit, digits))][1:]

    def _digit(self, span: tuple[int, int]) -> int:
        if span not in self._digits:
            chars = "".join(f"{value:x}{value:X}" for value in range(span[0], span[1] + 1))
            self._digits[span] = self._labels.union(map(self._alphabet.class_of, chars))
        return self._digits[span]

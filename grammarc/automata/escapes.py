"""A language written as the inside of a JSON string, in every spelling of RFC 8259, section 7.

A lone surrogate has no spelling here: were it allowed, the pair that spells one character could be read as two.
"""

from __future__ import annotations

from collections.abc import Iterator

from grammarc.automata.alphabet import CharAlphabet
from grammarc.automata.labels import ANY, EPSILON, mask_of
from grammarc.automata.nfa import Nfa, splice
from grammarc.automata.texts import trie
from grammarc.limits import Limits
from grammarc.units import Ranges

_SHORT = {'"': '"', "\\": "\\", "/": "/", "\b": "b", "\f": "f", "\n": "n", "\r": "r", "\t": "t"}

NEVER_BARE: Ranges = ((0, 0x1F), (0x22, 0x22), (0x5C, 0x5C), (0xD800, 0xDFFF))
"""An alphabet that serves `escape` must have this set, and each of `SPELLING_CHARS` as a class."""
SPELLING_CHARS = "".join(_SHORT.values()) + "u0123456789abcdefABCDEF"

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


def escape(nfa: Nfa, alphabet: CharAlphabet, limits: Limits) -> Nfa:
    labels = alphabet.labels
    never_bare = alphabet.mask(NEVER_BARE)
    bare = labels.mask(ANY) & ~sum(
        1 << c for c, parent in enumerate(alphabet.parents.tolist()) if never_bare >> parent & 1
    )
    backslash, u = alphabet.class_of("\\"), alphabet.class_of("u")
    digit_labels: dict[tuple[int, int], int] = {}

    def digit(span: tuple[int, int]) -> int:
        if span not in digit_labels:
            chars = "".join(f"{value:x}{value:X}" for value in range(span[0], span[1] + 1))
            digit_labels[span] = labels.union(map(alphabet.class_of, chars))
        return digit_labels[span]

    def spellings(label: int) -> Iterator[list[int]]:
        flags = labels.flags(label)
        if mask := mask_of(flags) & bare:
            yield [labels.label(mask)]
        yield from ([backslash, alphabet.class_of(b)] for a, b in _SHORT.items() if flags[alphabet.class_of(a)])
        merged: list[list[int]] = []
        for first, last in sorted(piece for c in flags.nonzero()[0].tolist() for piece in alphabet.ranges(c)):
            if merged and merged[-1][1] + 1 == first:
                merged[-1][1] = last
            else:
                merged.append([first, last])
        for first, last in merged:
            for units in _code_units(first, last):
                yield [step for digits in units for step in (backslash, u, *map(digit, digits))]

    used = sorted(set(nfa.edges[:, 1].tolist()) - {EPSILON})
    return splice(nfa, {label: trie(spellings(label), labels, limits) for label in used}, limits)

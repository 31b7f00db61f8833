"""The first misused name of a text, and what could stand in its place."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from grammarc.explanation.problem import alternatives, found_and_expected
from grammarc.names.automaton import Automaton, Kernel
from grammarc.names.sets import Symbols, Trie
from grammarc.recovery.result import quoted
from grammarc.spec.tree import Role
from grammarc.units import Unit, join

_LONGEST_NAME = 200  # symbols that are searched, on either side of a fault, for the ends of its name
_LOOKAHEAD = 12  # symbols after a name, over which its possible ends are compared
_NEAREST = 5
_OTHER_SYMBOLS = 60  # of one class, that are tried to make a name new


class Misuse(NamedTuple):
    """`symbols[start:end]` is at fault. Each of `others` might stand in its place, nearest first."""

    start: int
    end: int
    what: str
    expected: Sequence[str]
    others: Sequence[Symbols]


def first_misuse(automaton: Automaton, symbols: Symbols, why_not: Callable[[Role, Symbols], str]) -> Misuse | None:
    """None if the text is valid, or goes wrong in its syntax first. `why_not` tells why a text fails a check."""
    path, rules = list(automaton.path(symbols)), automaton.reader.rules
    stop, unit = len(path) - 1, rules.alphabet.unit
    if stop == len(symbols) and path[-1].accepting:
        return None
    closure, end = (
        path[-1].closure(rules.end if stop == len(symbols) else 1 << rules.alphabet.class_of(symbols[stop])),
        stop,
    )
    if stop < len(symbols) and (after := path[-1].scanned(symbols[stop])):
        closure, end = after.closure(), stop + 1
    for role, text in closure.refused[:1]:
        if role.function == "check":
            return Misuse(end - len(text), end, why_not(role, text), [], [])
        what = f"{quoted(join(text, unit))} is in {role.name} already"
        return Misuse(end - len(text), end, what, ["another name"], list(_variants(text, automaton)))
    for start in range(stop, max(stop - _LONGEST_NAME, 0) - 1, -1):
        for role, names in path[start].closure().recalled:
            if names.after(symbols[start:stop]):
                return _unknown(path[start], symbols, start, stop, role, names, unit)
    return None


def _unknown(before: Kernel, symbols: Symbols, start: int, stop: int, role: Role, names: Trie, unit: Unit) -> Misuse:
    """The name is taken to end where, with a known one in its place, the most of what follows can be read."""
    known = names.names()
    after = known and _read(before, known[0])[1]
    ends = range(stop, min(stop + _LONGEST_NAME, len(symbols)) + 1)

    def fit(end: int) -> int:
        count, last = _read(after, symbols[end : end + _LOOKAHEAD]) if after else (0, None)
        return _LOOKAHEAD if end + count == len(symbols) and last and last.accepting else count

    word_end = next(end for end in ends if unit == "words" or end == ends[-1] or not symbols[end].isalnum())
    end = max(ends, key=lambda end: (fit(end), end >= word_end)) if after else word_end
    end = max(end, start + 1) if unit == "words" and not after else end
    written = symbols[start:end]
    nearest = [name for name, _, _ in process.extract(written, known, scorer=Levenshtein.distance, limit=_NEAREST)]
    expected = [quoted(join(name, unit)) for name in nearest]
    if role.function == "copy":
        what = found_and_expected(join(written, unit), expected) + f" (the {role.name} that came before)"
    else:
        hint = f"; the nearest is {alternatives(expected[:1])}" if known else ", which is empty here"
        what = f"{quoted(join(written, unit))} is not in {role.name}{hint}"
    return Misuse(start, end, what, expected, nearest)


def _read(kernel: Kernel, symbols: Symbols) -> tuple[int, Kernel | None]:
    for count, symbol in enumerate(symbols):
        if (after := kernel.after(symbol)) is None:
            return count, None
        kernel = after
    return len(symbols), kernel


def _variants(name: Symbols, automaton: Automaton) -> Iterator[Symbols]:
    """The name with its last symbol replaced by another of that class, or with one more."""
    alphabet = automaton.reader.rules.alphabet
    own = [alphabet.parents[alphabet.class_of(symbol)] for symbol in name[-1:]]
    classes = dict.fromkeys([*own, *range(alphabet.labels.classes)])
    symbols = [it for of_class in classes for it in itertools.islice(alphabet.members(of_class), _OTHER_SYMBOLS)]
    return ((*kept, symbol) for kept in (name[:-1], name) for symbol in symbols)

"""The first misused name of a text, and what could stand in its place."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from operator import itemgetter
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
_LONGEST_MENDED = 20  # symbols of a text that fails a check; each edit of it is one more call of that check
_OTHER_SYMBOLS = 60  # of one class, that are tried to make a name new


class Misuse(NamedTuple):
    """`symbols[start:end]` is at fault. Each of `others` might stand in its place, nearest first."""

    start: int
    end: int
    what: str
    expected: Sequence[str]
    others: Sequence[Symbols]
    is_copy: bool = False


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
    for role, text, filler in closure.refused[:1]:
        start, end = end - filler - len(text), end - filler
        if role.function == "check":
            return Misuse(start, end, why_not(role, text), [], list(_one_edit_away(text, automaton)))
        what = f"{quoted(join(text, unit))} is in {role.name} already"
        return Misuse(start, end, what, ["another name"], list(_variants(text, automaton)))
    for start in range(stop, max(stop - _LONGEST_NAME, 0) - 1, -1):
        recalled = (it for it in path[start].closure().recalled if it[1].after(symbols[start:stop]))
        if found := [_unknown(path[start], symbols, start, stop, role, names, unit) for role, names in recalled]:
            return max(found, key=itemgetter(0))[1]
    return None


def _unknown(
    before: Kernel, symbols: Symbols, start: int, stop: int, role: Role, names: Trie, unit: Unit
) -> tuple[int, Misuse]:
    """The name is taken to end where, with a known one in its place, the most of what follows can be read. Gives how
    much that is, too."""
    known = names.names()
    after = known and _read(before, known[0])[1]
    ends = range(stop, min(stop + _LONGEST_NAME, len(symbols)) + 1)

    def fit(end: int) -> int:
        count, last = _read(after, symbols[end : end + _LOOKAHEAD]) if after else (0, None)
        return _LOOKAHEAD if end + count == len(symbols) and last and last.accepting else count

    if unit == "words":
        end, is_one_word = min(max(stop, start + 1), len(symbols)), all(len(it) == 1 for it in known)
    else:
        end = next(end for end in ends if end == ends[-1] or not _is_word(symbols[end]))
        is_one_word = all(map(_is_word, known))
    if after and not (is_one_word and fit(end)):  # else a second fault soon after would be taken for a part of it
        end = max(ends, key=lambda it: (fit(it), it >= end))
    written = symbols[start:end]
    nearest = [name for name, _, _ in process.extract(written, known, scorer=Levenshtein.distance, limit=_NEAREST)]
    expected = [quoted(join(name, unit)) for name in nearest]
    if role.function == "copy":
        what = found_and_expected(join(written, unit), expected) + f" (the {role.name} that came before)"
    else:
        hint = f"; the nearest is {alternatives(expected[:1])}" if known else ", which is empty here"
        what = f"{quoted(join(written, unit))} is not in {role.name}{hint}"
    return fit(end), Misuse(start, end, what, expected, nearest, role.function == "copy" and bool(known))


def _is_word(symbols: Symbols) -> bool:
    return "".join(symbols).replace("_", "a").isalnum()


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


def _one_edit_away(text: Symbols, automaton: Automaton) -> Iterator[Symbols]:
    """For a short text that fails a check: with one symbol dropped, or replaced by the plainest of its class; and then
    its starts."""
    alphabet = automaton.reader.rules.alphabet
    for at in reversed(range(len(text) if len(text) <= _LONGEST_MENDED else 0)):
        alike = itertools.islice(alphabet.members(alphabet.parents[alphabet.class_of(text[at])]), _NEAREST)
        yield from ((*text[:at], *new, *text[at + 1 :]) for new in ((), *zip(alike)))
    yield from (text[:end] for end in reversed(range(1, min(len(text) - 1, _LONGEST_MENDED))))

"""Repairs under a grammar whose strings quote a passage: first the shape, and then each value by itself.

A passage's index has many thousands of states, and a search with edits to spend visits most of them in every string.
So the output is first repaired with any text standing in for such a value, which also bounds g from below. Each value
that its own rule refuses is then replaced by the nearest one that it allows. The search starts from that repair, and
most often has only to prove it.
"""

from __future__ import annotations

import itertools
from bisect import bisect_right
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from grammarc.compiler.binding import Binding
from grammarc.compiler.grammar import UnrolledGrammar
from grammarc.engine import Ints
from grammarc.machine.intersection import Intersection
from grammarc.machine.tables import Machine
from grammarc.repair.edits import Alignment, Stretch, moved
from grammarc.repair.search import Solution, accepts, read_on, solve

_LARGE_RULE = 2_000  # edges, as for a passage of two sentences; the plain search deals with fewer
_GROWTH, _SHORT = 2, 100  # a value's nearest is no longer than twice the value, and the shortest one that is allowed


def solve_quoting(binding: Binding, output: Ints, *, keep_ties: bool, keeps_quotes: bool) -> Solution | None:
    """As `search.solve`. If it `keeps_quotes`, it neither splits a wrong quote nor moves it into a free string."""
    language, mender = binding.language, _Mender.of(binding, keeps_quotes)
    first = mender.mended(output) if mender else None
    best = solve(language, output, keep_ties=keep_ties, known=first)
    if not (mender and first and best):
        return best
    is_too_long = best.cost < first.cost and mender.breaks_a_bound(output, best.edits)
    if is_too_long or (keeps_quotes and mender.count(output, best.edits) != mender.count(output, first.edits)):
        return first._replace(lower_bound=max(first.lower_bound, best.lower_bound))
    return best


class _Value(NamedTuple):
    """The stretch of a text that a string's rule reads."""

    rule: int
    start: int
    end: int


class _Mender:
    def __init__(self, language: Intersection, grammar: UnrolledGrammar, strings: Collection[int]) -> None:
        """Any text stands in for the rules numbered `strings`."""
        self.language, self.grammar, self.strings = language, grammar, strings
        anything = grammar.any_string(None)
        rules = [anything if number in strings else rule for number, rule in enumerate(language.grammar.rules)]
        self.shapes = replace(language, grammar=Machine(rules, language.costs, left_recursive=grammar.left_recursive))
        self._machine = cache(lambda rule: Machine([language.grammar.rules[rule]], language.costs))
        self._at_most = cache(lambda longest: Machine([grammar.any_string(longest)], language.costs))

    @staticmethod
    def of(binding: Binding, every_string: bool) -> _Mender | None:
        """For the strings that are large or may lack their bound, or else for `every_string`. None if there is no such
        string, or if more is required than the grammar."""
        grammar, language = binding.program.grammar, binding.language
        if not (isinstance(grammar, UnrolledGrammar) and language.automaton.accepts_everything):
            return None
        sizes = {number: len(language.grammar.rules[number].edges) for number in grammar.strings}
        large = 0 if every_string else _LARGE_RULE
        strings = {it for it, longest in grammar.strings.items() if sizes[it] > (large if longest is None else 0)}
        return _Mender(language, grammar, strings) if strings else None

    def mended(self, output: Ints) -> Solution | None:
        """None where the shape or a value gets no repair but the last resort."""
        shape = solve(self.shapes, output)
        if shape is None or shape.cut:
            return None
        shaped = Alignment(output, shape.edits, self.language.costs)
        mended: list[tuple[Stretch, Ints]] = []
        for value in self._to_mend(shaped, lambda: self._reading_stops(output, _exchanged(shape.edits, mended))):
            stretch = shaped.origin(value.start, value.end)
            nearest = solve(self._allowed(value), output[stretch.symbols])
            if nearest is None or nearest.cut:
                return None
            mended.append((stretch, moved(nearest.edits, stretch.symbols.start)))
        edits = _exchanged(shape.edits, mended)
        faults = tuple(at for (symbols, _), _ in mended for at in range(symbols.start, symbols.stop))
        return Solution(Alignment(output, edits, self.language.costs).cost, shape.lower_bound, edits, faults=faults)

    def count(self, output: Ints, edits: Ints) -> int:
        """How many of the strings the edited output has."""
        return sum(1 for _ in self._values(Alignment(output, edits, self.language.costs).text))

    def breaks_a_bound(self, output: Ints, edits: Ints) -> bool:
        text = Alignment(output, edits, self.language.costs).text
        return any(self._is_too_long(value, text) for value in self._values(text))

    def _to_mend(self, shaped: Alignment, reading_stops: Callable[[], int | None]) -> Iterator[_Value]:
        """A value that its rule refuses is left as it is unless reading stops there, as another rule may allow it."""
        text, refused, starts = shaped.text, [], []
        for value in self._values(text):
            symbols, edits = shaped.origin(value.start, value.end)
            if edits.start < edits.stop or self._is_too_long(value, text):
                yield value
            elif not accepts(self._allowed(value), text[value.start : value.end]):
                refused.append(value)
                starts.append(symbols.start)
        while (stop := reading_stops()) is not None:
            last = max(bisect_right(starts, stop) - 1, 0)
            del starts[last]
            yield refused.pop(last)

    def _reading_stops(self, output: Ints, edits: Ints) -> int | None:
        """Where in `output`; None if the edits make it valid."""
        alignment = Alignment(output, edits, self.language.costs)
        reading = read_on(self.language, alignment.text, 0, keep_ties=False)
        return None if reading.found else int(alignment.origin(0, reading.last_position).symbols.stop)

    def _values(self, text: Ints) -> Iterator[_Value]:
        """Those of a text whose shape is right, in order."""
        positions, states, *_ = read_on(self.shapes, text, 0, keep_ties=False).path().T
        rules = np.searchsorted(self.shapes.grammar.entries, states, side="right") - 1
        for first, after in itertools.pairwise([0, *(np.diff(rules).nonzero()[0] + 1).tolist(), len(rules)]):
            if rules[first] in self.strings:
                yield _Value(int(rules[first]), int(positions[first]), int(positions[after - 1]))

    def _allowed(self, value: _Value) -> Intersection:
        """Its rule within its bound. A bound that it is far from is left out, as a high one has many states."""
        longest = self.grammar.strings[value.rule]
        is_near = longest is not None and longest <= _GROWTH * (value.end - value.start) + _SHORT
        bound = self._at_most(longest) if is_near else self.language.automaton
        return replace(self.language, grammar=self._machine(value.rule), automaton=bound)

    def _is_too_long(self, value: _Value, text: Ints) -> bool:
        longest = self.grammar.strings[value.rule]
        if longest is None or value.end - value.start <= longest:
            return False
        return not accepts(replace(self.language, grammar=self._at_most(longest)), text[value.start : value.end])


def _exchanged(edits: Ints, others: list[tuple[Stretch, Ints]]) -> Ints:
    """`edits`, with those of some stretches replaced."""
    pieces, done = [], 0
    for stretch, own in sorted(others, key=lambda it: (it[0].symbols.start, it[0].edits.start)):
        pieces += [edits[done : stretch.edits.start], own]
        done = stretch.edits.stop
    return np.concatenate([*pieces, edits[done:]])

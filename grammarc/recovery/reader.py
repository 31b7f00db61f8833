"""Reads a text from one place on, as far as the grammar and its error productions allow. One read is one sweep."""

from __future__ import annotations

import json
import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from grammarc.compiler.binding import Binding
from grammarc.engine import (
    DEAD,
    INSERT,
    Ints,
    SweepChart,
    cheapest_last_item,
    edits_to,
    last_goals,
    position_of,
    tied_edits,
)
from grammarc.machine.intersection import Intersection
from grammarc.machine.tables import Costs, Machine
from grammarc.recovery.productions import FIRST_MARKER, LAST_MARKER, OPENING, Marker
from grammarc.recovery.result import Fix
from grammarc.repair.running import UNBOUNDED
from grammarc.repair.search import read_on

_MARKER = re.compile(f"[{chr(FIRST_MARKER)}-{chr(LAST_MARKER)}]")
_AROUND_A_WORD = "`\"'*.,!"


class Attempt(NamedTuple):
    """Reading stopped at `reached`, and the longest whole answer ends at `end`. `readings` are the cheapest sets of
    fixes that lead to `end`; or to `reached`, if the attempt was to read a prefix."""

    end: int | None
    reached: int
    readings: list[list[Fix]]
    work: int


class Reader:
    """`markers` are those in the binding's grammar."""

    def __init__(self, binding: Binding, markers: Mapping[str, Marker]) -> None:
        language, self.alphabet = binding.language, binding.alphabet
        self.markers = {self.alphabet.class_of(character): marker for character, marker in markers.items()}
        table = np.full_like(language.costs.table, DEAD)
        for of_class, marker in self.markers.items():
            table[INSERT, of_class] = marker.cost
        costs = Costs(table, language.costs.member, 1)
        self.language = Intersection(_unguided(language.grammar), _unguided(language.automaton), costs, language.limits)


class Scan:
    """A reader at work on one text. Positions count characters, whatever the spec's symbols are."""

    def __init__(self, reader: Reader, text: str) -> None:
        self.reader, self.text = reader, text
        self._words = list(self._word_spans()) if reader.alphabet.unit == "words" else None
        if self._words is None:
            self._classes = reader.alphabet.classify(text if text.isascii() else _MARKER.sub("\ufffd", text))
        else:
            self._classes = reader.alphabet.classify([text[start:end] for start, end in self._words])

    def read(self, start: int, limit: int, *, prefix: bool = False, mending: bool = True) -> Attempt:
        """Without `mending`, no error production is used, which is several times as fast."""
        first, reader = self._index(start), self.reader
        if self._words is not None and (first == len(self._words) or self._words[first][0] != start):
            return Attempt(None, start, [[]], 0)  # it is inside a word
        symbols = self._classes[first : self._index(limit)]
        mending = mending and bool(reader.markers)
        outcome = read_on(reader.language, symbols, UNBOUNDED if mending else 0, keep_ties=mending)
        chart, last = outcome.chart, outcome.last_position
        goals = last_goals(chart, reader.language.grammar.tables, reader.language.automaton.tables)
        end = self._after(first + position_of(chart, goals[0])) if goals else None
        goals = [cheapest_last_item(chart)] if prefix else goals
        paths = _tied_paths(chart, goals) if mending and goals else [np.empty((0, 4), np.int32)]
        stop = self._after(first + last) if last else start
        readings = [self._fixes(way, start, stop) for path in paths for way in self._marked(path)]
        return Attempt(end, stop, readings, outcome.work)

    def read_to_respelling(self, start: int, limit: int) -> list[Fix] | None:
        """The fixes of a prefix whose last characters are respelled, as a closing `'` or `None` is; else None.

        A mistake is paid for after its last character, so a prefix is cheapest with it unpaid. A space settles it.
        """
        if self._words is not None or not self.reader.markers:
            return None
        text = self.text[start:limit] + " "
        spaced = Scan(self.reader, text)
        if spaced.read(0, len(text), prefix=True, mending=False).reached == len(text):
            return None
        attempt = spaced.read(0, len(text), prefix=True)
        fixes = [fix._replace(position=start + fix.position) for fix in attempt.readings[0]]
        is_settled = attempt.reached == len(text) and fixes and (fixes[-1].kind, fixes[-1].end) == ("respell", limit)
        return fixes if is_settled else None

    def _index(self, position: int) -> int:
        return position if self._words is None else bisect_left(self._words, (position, 0))

    def _after(self, symbols: int) -> int:
        return int(symbols) if self._words is None else self._words[symbols - 1][1]

    def _word_spans(self) -> Iterator[tuple[int, int]]:
        """A word that the spec does not know loses the punctuation around it, if the spec knows what is left."""
        class_of = self.reader.alphabet.class_of
        unknown = class_of("\0")
        for found in re.finditer(r"\S+", self.text):
            (start, end), core = found.span(), found[0].strip(_AROUND_A_WORD)
            if core and core != found[0] and class_of(found[0]) == unknown != class_of(core):
                inner = start + found[0].index(core)
                spans = (start, inner), (inner, inner + len(core)), (inner + len(core), end)
                yield from (span for span in spans if span[0] < span[1])
            else:
                yield start, end

    def _marked(self, path: Ints) -> list[list[tuple[int, Marker]]]:
        """Each marker with its column. Equally cheap mistakes can share an edge, and then there are two ways."""
        markers, costs = self.reader.markers, self.reader.language.costs
        first, last = [], []
        for _, column, rule_label, label in path.tolist():
            classes = [rule_label] if rule_label >= 0 else costs.writable(rule_label, label, inserted=True)
            first.append((column, markers[classes[0]]))
            last.append((column, markers[classes[-1]]))
        return [first] if first == last else [first, last]

    def _fixes(self, way: list[tuple[int, Marker]], start: int, stop: int) -> list[Fix]:
        """A mistake that has begun at `stop` and not ended, such as a comment, is dropped."""
        fixes: list[Fix] = []
        text, opened = self.text, start
        for column, marker in way:
            end = start + column
            if marker is OPENING:
                opened = end
                continue
            kind, new, length, _ = marker
            position = opened if length is None else end - length
            old = text[position:end]
            if kind == "escape":
                new = json.dumps(old, ensure_ascii=False)[1:-1]
            if kind == "drop" and fixes and fixes[-1].kind == kind and fixes[-1].end == position:
                position, old = fixes[-1].position, fixes.pop().old + old
            if old != new:
                fixes.append(Fix(kind, position, old, new))
        if way and way[-1][1] is OPENING and opened < stop:
            fixes.append(Fix("drop", opened, text[opened:stop], ""))
        return fixes


def _unguided(machine: Machine) -> Machine:
    """The same, less its bounds on what is to come, since an answer may end before the text does, or after."""
    plain = machine.repriced(machine.costs)
    plain.tables.forget_bounds()
    return plain


def _tied_paths(chart: SweepChart, goals: list[int]) -> list[Ints]:
    """The distinct edits on the way to each goal, and on each way that leaves the first of these once at no cost."""
    paths = [*(edits_to(chart, goal) for goal in goals), *tied_edits(chart, goals[0])]
    return list({path.tobytes(): path for path in paths}.values())

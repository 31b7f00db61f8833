"""Reading an output one symbol at a time: the owner of a lazily built automaton (`states.py`)."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from grammarc import memory
from grammarc.automata.labels import ANY, CALL
from grammarc.errors import LimitError
from grammarc.forking import new_lock
from grammarc.jit import Flags, Ints, OutOfSpace, bytes_of, unchecked
from grammarc.machine.closure import MEASURED, ROOT, Machines, new_chart
from grammarc.machine.interning import GROWTH, extended, new_table, rows_in, with_room
from grammarc.machine.intersection import Intersection
from grammarc.machine.tables import DEAD, FINISH, INSERT, LABEL, Costs
from grammarc.matching.endings import NO_ENDINGS, find_endings
from grammarc.matching.states import (
    DISTANCE,
    JOINTLY,
    MOST_STATES,
    NOWHERE,
    ON_REQUEST,
    PARENT,
    READ,
    SEPARATELY,
    UNKNOWN,
    VALID,
    Dfa,
    Undecided,
    explore,
)
from grammarc.repair import search

T = TypeVar("T")

_FIRST_TRY, _LAST_TRY = 2, 2048  # the numbers of requests for a distance between which a table of endings is tried
_REQUEST_WORK = 20_000  # about what one request costs, in the steps that find endings


class Recogniser:
    """States are numbers, and `start` is NOWHERE if the language is empty. Threads may share it."""

    def __init__(self, language: Intersection, lengths: Ints | None = None, owner: object = None) -> None:
        """`lengths` says what a symbol of each class adds to a distance: by default 1, and DEAD if it is barred. Its
        growth is charged to `owner`, which is a value that `memory` keeps."""
        self.language = language = _measured(language, lengths)
        self._lock, self._owner = new_lock(), id(owner)
        self._checked: dict[object, Callable[..., Any]] = {}
        self._requests, self._next_try = 0, _FIRST_TRY
        classes = language.costs.member.shape[1]
        states = new_table(READ + 1)
        states[NOWHERE, DISTANCE] = DEAD
        self.dfa = Dfa(
            Machines.of(language.grammar, language.automaton, language.costs.member),
            new_chart(),
            NO_ENDINGS,
            states,
            np.full((1, classes + 1), UNKNOWN, np.int32),
            np.empty(classes, np.bool_),
            SEPARATELY if _is_separable(language) else ON_REQUEST,
        )
        self._grow()
        self.start = self.step(NOWHERE, 0)

    def run(self, kernel: Callable[..., T], *arguments: Any) -> T:
        """Calls `kernel(dfa, *arguments)`. If the kernel stops for more space or for a distance, this supplies it and
        calls the kernel again. The arguments of one kernel must always have the same types."""
        with self._lock:
            while True:
                try:
                    if kernel in self._checked:
                        return self._checked[kernel](self.dfa, *arguments)  # type: ignore[no-any-return]
                    result = kernel(self.dfa, *arguments)
                    self._checked[kernel] = unchecked(kernel)
                    return result
                except OutOfSpace:
                    self._grow()
                except Undecided:
                    self._decide()

    @property
    def nbytes(self) -> int:
        return bytes_of(self.dfa)

    def step(self, state: int, symbol: int) -> int:
        """The state after a symbol of this class; NOWHERE if no valid output goes on so."""
        if self.dfa.steps[state, symbol] == UNKNOWN:
            self.run(explore, state, state + 1, np.array([symbol], np.int32), 0)
        return int(self.dfa.steps[state, symbol])

    def expected(self, state: int) -> Flags:
        """The classes that are not known to lead NOWHERE."""
        flags: Flags = self.dfa.steps[state, :-1] != NOWHERE
        return flags

    def is_valid(self, state: int) -> bool:
        return bool(self.dfa.states[state, VALID])

    def distance(self, state: int) -> int:
        return int(self.dfa.states[state, DISTANCE])

    def ending(self, state: int) -> list[int]:
        """The classes of a shortest way to finish."""
        if self.dfa.distances != SEPARATELY:
            return self._search_ending(state) or []
        lengths, classes = self.language.costs.table[INSERT], list[int]()
        self.language.limits.check("output_length", self.distance(state), "the shortest valid output")
        while not self.is_valid(state):
            steps = ((symbol, self.step(state, symbol)) for symbol in self.expected(state).nonzero()[0].tolist())
            symbol, state = next(it for it in steps if self.distance(it[1]) + lengths[it[0]] <= self.distance(state))
            classes.append(symbol)
        return classes

    def _grow(self) -> None:
        old = self.dfa
        if rows_in(old.states) == MOST_STATES:
            raise LimitError(f"the prefixes of one language may have at most {MOST_STATES:,} states")
        chart, states, endings = old.chart.grown(), with_room(old.states), old.endings
        if old.distances == JOINTLY:
            endings = endings._replace(after=extended(endings.after, len(chart.contexts)))
        self.dfa = old._replace(chart=chart, endings=endings, states=states, steps=extended(old.steps, len(states)))
        memory.charge(self._owner, self.nbytes - bytes_of(old))

    def _decide(self) -> None:
        """Finds the unknown distances by a repair search, which reads the whole text again. A table of endings would
        make that needless, so one is tried from time to time, with as much work as these searches have cost so far."""
        states, lengths = self.dfa.states, self.language.costs.table[INSERT]
        for state in (states[: rows_in(states), DISTANCE] == UNKNOWN).nonzero()[0].tolist():
            ending = self._search_ending(state)
            states[state, DISTANCE] = DEAD if ending is None else lengths[ending].sum()
        self._requests += 1
        if self._requests == self._next_try <= _LAST_TRY:
            self._next_try *= GROWTH
            if endings := find_endings(self.language, _REQUEST_WORK * self._requests):
                self.dfa.chart.counts[MEASURED] = ROOT
                self.dfa = self.dfa._replace(endings=endings, distances=JOINTLY)
                memory.charge(self._owner, bytes_of(endings))
                self._grow()

    def _search_ending(self, state: int) -> list[int] | None:
        states, text = self.dfa.states, []
        while states[state, PARENT] != NOWHERE:
            text.append(states[state, READ])
            state = states[state, PARENT]
        edits = search.complete(self.language, np.array(text[::-1], np.int32))
        if edits is None:
            return None
        return [self.language.costs.writable(a, b, inserted=True)[0] for _, _, a, b in edits.tolist()]


def _measured(language: Intersection, lengths: Ints | None) -> Intersection:
    """The same language, with `lengths` in place of the spec's costs."""
    member = language.costs.member
    table = np.ones((3, member.shape[1]), np.int32)
    if lengths is not None:
        table[INSERT] = lengths
    table[INSERT, ~member[0]] = DEAD  # a class that an example's own symbols have emptied
    allowed = table[INSERT] < DEAD
    costs = Costs(table, member & allowed, int(table[INSERT].max(where=allowed, initial=1)))
    return Intersection(language.grammar.repriced(costs), language.automaton.repriced(costs), costs, language.limits)


def _is_separable(language: Intersection) -> bool:
    """Whether the machines' own tables give true distances: one allows anything, or only limits the length."""
    automaton, costs = language.automaton, language.costs
    if language.is_one_sided:
        return True
    labels = language.grammar.edges[:, LABEL]
    only_limits = np.isin(automaton.states[:, FINISH], (0, DEAD)).all() and (automaton.edges[:, LABEL] == ANY).all()
    return bool(only_limits and costs.prices[labels[labels < CALL] + costs.shift].max(initial=0) <= 1)

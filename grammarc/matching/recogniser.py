"""Reading an output one symbol at a time, with an automaton that is built on the way (`engine/states.py`)."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from grammarc import memory
from grammarc.engine import ANY, CALL, DEAD, INSERT, MOST_STATES, NOWHERE, Dfa, Endings, Flags, Ints
from grammarc.errors import LimitError
from grammarc.forking import new_lock
from grammarc.machine.intersection import Intersection
from grammarc.machine.tables import Costs, new_chart
from grammarc.repair import search

T = TypeVar("T")

_FIRST_TRY, _LAST_TRY = 2, 2048  # the numbers of requests for a distance between which a table of endings is tried
_TRY_GROWTH = 4
_REQUEST_WORK = 20_000  # about what one request costs, in the steps that find endings


class Recogniser:
    """States are numbers, and `start` is NOWHERE if the language is empty. Threads may share it."""

    def __init__(self, language: Intersection, lengths: Ints | None = None, owner: object = None) -> None:
        """`lengths` says what a symbol of each class adds to a distance: by default 1, and DEAD if it is barred. Its
        growth is charged to `owner`, which is a value that `memory` keeps."""
        self.language = language = _measured(language, lengths)
        self._lock, self._owner = new_lock(), id(owner)
        self._requests, self._next_try = 0, _FIRST_TRY
        self._is_separable, self._is_sound = _is_separable(language), True
        self.dfa = Dfa(new_chart(language.grammar, language.automaton, language.costs), self._is_separable)
        self.nbytes = self.dfa.nbytes()
        self.start = self.step(NOWHERE, 0)

    def run(self, function: Callable[..., T], *arguments: Any) -> T:
        """Calls a function of the engine that takes steps in `dfa`; and again, after telling it what it stops for."""
        with self._lock:
            while self._is_sound:
                try:
                    return function(*arguments)
                except InterruptedError:
                    self._decide(self.dfa.undecided)
                except MemoryError:
                    self._is_sound = False  # its tables may be half written
                finally:
                    if (size := self.dfa.nbytes()) != self.nbytes:
                        memory.charge(self._owner, size - self.nbytes)
                        self.nbytes = size
        raise MemoryError("the prefixes of this language have run out of memory")

    def step(self, state: int, symbol: int) -> int:
        """The state after a symbol of this class; NOWHERE if no valid output goes on so."""
        return self.run(self.dfa.step, state, symbol)

    def expected(self, state: int) -> Flags:
        """The classes that are not known to lead NOWHERE."""
        with self._lock:
            flags: Flags = self.dfa.known_steps(state, state + 1)[0] != NOWHERE
        return flags

    def is_valid(self, state: int) -> bool:
        with self._lock:
            return self.dfa.is_valid(state)

    def distance(self, state: int) -> int:
        with self._lock:
            return self.dfa.distance(state)

    def ending(self, state: int) -> list[int]:
        """The classes of a shortest way to finish."""
        if not self._is_separable:
            return self._search_ending(self.run(self.dfa.text_to, state)) or []
        lengths, classes = self.language.costs.table[INSERT], list[int]()
        self.language.limits.check("output_length", self.distance(state), "the shortest valid output")
        while not self.is_valid(state):
            steps = ((symbol, self.step(state, symbol)) for symbol in self.expected(state).nonzero()[0].tolist())
            symbol, state = next(it for it in steps if self.distance(it[1]) + lengths[it[0]] <= self.distance(state))
            classes.append(symbol)
        return classes

    def _decide(self, state: int) -> None:
        """Asks the sweep for the state's distance, which reads the whole text again. Whenever such requests have cost
        as much again as the last try at a table of endings, there is another try."""
        if state == NOWHERE:
            raise LimitError(f"the prefixes of one language may have at most {MOST_STATES:,} states")
        language, ending = self.language, self._search_ending(self.dfa.text_to(state))
        self.dfa.decide(state, DEAD if ending is None else int(language.costs.table[INSERT][ending].sum()))
        self._requests += 1
        if self._requests == self._next_try <= _LAST_TRY:
            self._next_try *= _TRY_GROWTH
            machines, endings = (language.grammar.tables, language.automaton.tables, language.costs.prices), Endings()
            if endings.find(*machines, language.grammar.rules[0].states, _REQUEST_WORK * self._requests):
                self.dfa.use(endings)
                memory.charge(self._owner, endings.nbytes())

    def _search_ending(self, text: list[int]) -> list[int] | None:
        edits = search.complete(self.language, np.array(text, np.int32))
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
    labels = language.grammar.edges[:, 1]
    only_limits = np.isin(automaton.tables.finishes(), (0, DEAD)).all() and (automaton.edges[:, 1] == ANY).all()
    return bool(only_limits and costs.prices.of_labels(labels[labels < CALL]).max(initial=0) <= 1)

"""A machine's rules as productions over classes of symbols.

Each state is a rule: p → a q for an edge, p → A q for a call, and p → ε if it is final. A rule that counts has one for
each value of its register, but only at its *stops*: its start, and its marked and final states. What lies between two
stops is written once, for all the values to share.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple, TypeAlias

from grammarc.automata.labels import Labels
from grammarc.automata.nfa import reachable
from grammarc.engine import CALL, EPSILON, NO_BOUND, REPEATED, REQUIRED
from grammarc.export.productions import Body, Naming, Productions, check_size, generated, tidied
from grammarc.limits import Limits
from grammarc.machine.counters import CountingMachine, Loop
from grammarc.machine.tables import Machine

Classes: TypeAlias = frozenset[int]
Edges: TypeAlias = list[list[tuple[int, int]]]
"""The (label, target) pairs of each state."""


class _Nonterminal(NamedTuple):
    """Derives the strings from `state` to the stop `until`, or to the end of its rule if that is None.

    `members` counts the members read so far, and `seen` has a bit for each of them that may come only once.
    """

    state: int
    until: int | None = None
    members: int = 0
    seen: int = 0


def edges_by_state(machine: Machine) -> Edges:
    edges: Edges = [[] for _ in range(machine.flat.states)]
    for source, label, target in machine.flat.edges.tolist():
        edges[source].append((label, target))
    return edges


def classes_read_by(labels: Labels, label: int) -> Classes:
    return frozenset([label] if label >= 0 else labels.flags(label).nonzero()[0].tolist())


def productions_of(machine: Machine, labels: Labels, limits: Limits) -> Productions[Classes]:
    return tidied(generated(_Nonterminal(0), _MachineRules(machine, labels, limits).bodies, limits), limits)


class _MachineRules:
    def __init__(self, machine: Machine, labels: Labels, limits: Limits) -> None:
        self._entries, self._limits = machine.entries, limits
        self._edges, self._final = edges_by_state(machine), machine.flat.final.tolist()
        self._classes = cache(lambda label: classes_read_by(labels, label))
        self._loop_at: dict[int, Loop] = {}  # by stop
        self._required: dict[int, int] = {}  # for each loop's rule, the bits of its required members
        self._marks: dict[int, int] = {}  # each marked state's bit in `seen`; 0 for a member that may repeat
        for loop in machine.loops if isinstance(machine, CountingMachine) else ():
            self._add(loop, machine.rules[loop.rule].finals.tolist())
        passed = {state: [to for _, to in edges if to not in self._loop_at] for state, edges in enumerate(self._edges)}
        self._next_stops = cache(
            lambda state: sorted(
                {to for it in reachable(passed, [state]) for _, to in self._edges[it] if to in self._loop_at}
            )
        )

    def _add(self, loop: Loop, finals: list[int]) -> None:
        start = self._entries[loop.rule]
        marks = {
            start + state: 0 if kind == REPEATED else 1 << number
            for number, (kind, states) in enumerate(loop.members)
            for state in states
        }
        self._marks |= marks
        self._loop_at |= dict.fromkeys([start, *marks, *(start + state for state in finals)], loop)
        self._required[loop.rule] = sum(1 << number for number, it in enumerate(loop.members) if it.kind == REQUIRED)

    def bodies(self, place: _Nonterminal, name: Naming[_Nonterminal]) -> Iterator[Body[Classes]]:
        if place.until is None and place.state in self._loop_at:
            yield from self._from_stop(place, self._loop_at[place.state], name)
            return
        if place.until is None and self._final[place.state]:
            yield ()
        for label, target in self._edges[place.state]:
            if target == place.until:
                yield self._read(label, name)
            elif target not in self._loop_at:
                yield *self._read(label, name), name(_Nonterminal(target, place.until))

    def _read(self, label: int, name: Naming[_Nonterminal]) -> Body[Classes]:
        if label >= CALL:
            return (name(_Nonterminal(self._entries[label - CALL])),)
        return () if label == EPSILON else (self._classes(label),)

    def _from_stop(self, place: _Nonterminal, loop: Loop, name: Naming[_Nonterminal]) -> Iterator[Body[Classes]]:
        if place == _Nonterminal(self._entries[loop.rule]):
            check_size(_fewest_values(loop), self._limits)
        if self._final[place.state] and place.members >= loop.low and not self._required[loop.rule] & ~place.seen:
            yield ()
        for stop in self._next_stops(place.state):
            members, bit = place.members + (stop in self._marks), self._marks.get(stop, 0)
            if members <= loop.high and not place.seen & bit:
                members = members if loop.high < NO_BOUND else min(members, loop.low)
                yield name(_Nonterminal(place.state, stop)), name(_Nonterminal(stop, None, members, place.seen | bit))


def _fewest_values(loop: Loop) -> int:
    """A lower bound on the values of the loop's register, so that an export that is far too large is refused early."""
    return 1 << min(sum(member.kind != REPEATED for member in loop.members), loop.high)

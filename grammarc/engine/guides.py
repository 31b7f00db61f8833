"""Regular over-approximations of a grammar, whose backward passes guide the sweep.

An approximation forgets part of the stack. What it keeps is an *abstract context*: always the rule being read, and by
its `Detail` the return state on top, the depth, and the frames at the bottom. Its automaton has a copy of the rule for
each abstract context, and returns to every context that could have made the call.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from grammarc.automata import kernels
from grammarc.automata.labels import CALL, EPSILON
from grammarc.automata.nfa import Nfa, links, shifted
from grammarc.engine.backward import Columns
from grammarc.engine.machine import HUGE, Costs, Machine
from grammarc.jit import Ints


class Detail(NamedTuple):
    top: bool
    depth: int = 0
    bottom: int = 0


class Guide(NamedTuple):
    """h at position i, in state p and abstract context a, is `columns[path[i, 0], base[a] + p] + path[i, 1]`.

    `push[a, site]` is the context that a call leads to; a single row serves every a.
    """

    columns: Ints
    path: Ints
    push: Ints
    base: Ints

    @property
    def at_start(self) -> int:
        return int(self.columns[self.path[0, 0], 0] + self.path[0, 1]) if len(self.path) else 0


NO_GUIDE = Guide(
    np.zeros((0, 0), np.int16), np.zeros((0, 2), np.int32), np.zeros((1, 1), np.int32), np.zeros(1, np.int32)
)


class Approximation:
    """An automaton, in the order that the backward pass needs, with the columns that past outputs left."""

    def __init__(self, nfa: Nfa, closing: Ints, costs: Costs, cap: int, push: Ints, base: Ints) -> None:
        self.size = len(nfa.edges) + nfa.states
        self.push, self.base = push, base
        self._arguments = nfa.edges, closing, nfa.final, costs, cap
        self._idle: deque[Columns] = deque(maxlen=16)

    def borrow(self) -> Columns:
        try:
            return self._idle.pop()
        except IndexError:
            return Columns(*self._arguments)

    def keep(self, columns: Columns) -> None:
        self._idle.append(columns)


def _closing(edges: Ints) -> Ints:
    return (edges[:, 2] < edges[:, 0]).nonzero()[0]


def exactly(machine: Machine, costs: Costs) -> Approximation:
    """A machine without calls is its own approximation."""
    return Approximation(machine.flat, _closing(machine.flat.edges), costs, 30_000, NO_GUIDE.push, NO_GUIDE.base)


def approximate(machine: Machine, costs: Costs, detail: Detail, most_size: int) -> Approximation | None:
    """None when it would have more than `most_size` states and edges."""
    if not machine.sites:
        return exactly(machine, costs)
    site_of = {site: number for number, site in enumerate(machine.sites)}
    contexts: list[tuple[int, tuple[int, ...], int]] = [(0, (), 0)]  # rule, bottom frames, depth
    numbers: dict[Hashable, int] = {}
    pushes = []
    size = 0
    for context, (rule, bottom, depth) in enumerate(contexts):
        body = machine.rules[rule]
        size += len(body.edges) + body.states
        if size > most_size:
            return None
        for source, label, target in body.edges[body.edges[:, 1] >= CALL].tolist():
            site = site_of[label - CALL, target + machine.entries[rule]]
            callee = label - CALL, (*bottom, site)[: detail.bottom], min(depth + 1, detail.depth)
            entered = numbers.setdefault((callee, site if detail.top else None), len(contexts))
            if entered == len(contexts):
                contexts.append(callee)
            pushes.append((context, site, entered, source, target))

    # Each copy of a rule ends with one more state, through which it returns.
    bodies = [machine.rules[rule] for rule, _, _ in contexts]
    starts = np.cumsum([0] + [body.states + 1 for body in bodies])
    exits = starts[1:] - 1
    caller, site, entered, source, target = np.array(pushes, np.int64).reshape(-1, 5).T
    edges = [
        links(starts[caller] + source, EPSILON, starts[entered]),
        links(exits[entered], EPSILON, starts[caller] + target),
    ]
    for body, start in zip(bodies, starts.tolist(), strict=False):
        edges += [
            shifted(body.edges[body.edges[:, 1] < CALL], start),
            links(body.finals + start, EPSILON, start + body.states),
        ]
    final = np.arange(starts[-1]) == exits[0]
    ordered, _, old = kernels.trim(np.concatenate(edges), final)

    push = np.zeros((len(contexts) if detail.depth else 1, len(machine.sites)), np.int32)
    push[caller if detail.depth else 0, site] = entered
    base = (starts[:-1] - [machine.entries[rule] for rule, _, _ in contexts]).astype(np.int32)
    nfa = Nfa(links(old[ordered[:, 0]], ordered[:, 1], old[ordered[:, 2]]), final)
    return Approximation(nfa, _closing(ordered), costs, (6 + detail.depth) * costs.dearest, push, base)


_LEVELS = (
    # Each level takes the first detail that fits its size.
    (3_000, [Detail(top=True)]),
    (20_000, [Detail(True, depth) for depth in (16, 8, 4)]),
    (60_000, [Detail(True, 12, bottom) for bottom in (8, 6, 5, 4, 3, 2)]),
)
LEVELS = len(_LEVELS)


class Ladder:
    """A grammar's approximations, each sharper and dearer than the last, built when a search first climbs to them."""

    def __init__(self, machine: Machine, costs: Costs) -> None:
        self.machine, self.costs = machine, costs
        self._rungs: dict[int, Approximation | None] = {}

    def at(self, level: int) -> Approximation | None:
        """None where this level adds nothing."""
        if level not in self._rungs:
            self._rungs[level] = self._build(level)
        return self._rungs[level]

    def _build(self, level: int) -> Approximation | None:
        machine = self.machine
        if machine.accepts_everything or (level and (machine.left_recursive or not machine.sites)):
            return None
        most_size, details = _LEVELS[level]
        for detail in details:
            if approximation := approximate(machine, self.costs, detail, most_size):
                return approximation
        return None if level else approximate(machine, self.costs, Detail(top=False), HUGE)

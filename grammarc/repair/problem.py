"""One example's language as the engine holds it, and one sweep over it."""

from __future__ import annotations

import threading
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from grammarc.jit import Ints
from grammarc.limits import Limits
from grammarc.machine.tables import HUGE, Costs, Machine
from grammarc.repair import sweep as kernel
from grammarc.repair.guides import NO_GUIDE, Approximation, Guide, Ladder, exactly

UNBOUNDED = HUGE - 1
_KEPT_ITEMS = 1 << 20  # a thread holds on to scratch space up to this size
_MOST_ITEMS = 1 << 27  # what a heap key can address
_NO_TIES = np.empty((0, kernel.ITEM_WIDTH), np.int32)


@dataclass(frozen=True)
class Problem:
    """`coarser` maps the classes of `costs` to those of the grammar's `ladder`, where every example shares that."""

    ladder: Ladder
    automaton: Machine
    costs: Costs
    limits: Limits
    coarser: Ints | None = None

    @property
    def grammar(self) -> Machine:
        return self.ladder.machine

    @cached_property
    def automaton_guide(self) -> Approximation:
        return exactly(self.automaton, self.costs)


class Mode(NamedTuple):
    """How to sweep: see `sweep.sweep`."""

    earley: bool
    rule_guide: Guide = NO_GUIDE
    guide: Guide = NO_GUIDE
    frozen: bool = False
    width: int = 0


class Outcome(NamedTuple):
    """`items` is scratch space: it holds until this thread's next sweep."""

    status: int
    value: int
    work: int
    items: Ints
    goal: int
    ties: Ints

    @property
    def found(self) -> bool:
        return self.status == kernel.FOUND

    def edits(self) -> Ints:
        return kernel.trace(self.items, self.goal)


def _scratch(items: int) -> tuple[Ints, ...]:
    """Pages are committed only when touched, so most of this is never paid for."""
    rows = [np.empty((items, width), np.int32) for width in (kernel.ITEM_WIDTH, kernel.ITEM_WIDTH, kernel.LINK_WIDTH)]
    return *rows, np.empty(items, np.int64), np.empty(items, np.int64), np.empty(4 * items + 64, np.int32)


_threads = threading.local()


def run(problem: Problem, output: Ints, mode: Mode, bound: int, allowance: int, *, keep_ties: bool = False) -> Outcome:
    """One sweep. It has room for an item per ten steps of `allowance`, and at least `_KEPT_ITEMS`."""
    if not hasattr(_threads, "scratch"):
        _threads.scratch = _scratch(_KEPT_ITEMS)
    room = min(allowance // 10, _MOST_ITEMS)
    items, moves, links, keys, heap, table = _threads.scratch
    grammar, automaton, costs = problem.grammar, problem.automaton, problem.costs
    while True:
        ties = np.empty_like(items) if keep_ties else _NO_TIES
        arguments: tuple[Any, ...] = (
            *(grammar.states, grammar.edges, automaton.states, automaton.edges),
            *(costs.member, costs.meet, costs.table, costs.dearest, output),
            *mode.rule_guide,
            *(mode.guide.columns, mode.guide.path),
            *(items, moves, links, ties, keys, heap, table),
            *(mode.earley, mode.frozen, min(bound, UNBOUNDED), mode.width, allowance),
        )
        status, value, goal, work, tie_count = kernel.sweep(*arguments)
        if status != kernel.OUT_OF_SPACE or len(items) >= room:
            return Outcome(status, value, work, items, goal, ties[:tie_count])
        items, moves, links, keys, heap, table = _scratch(min(16 * len(items), room))

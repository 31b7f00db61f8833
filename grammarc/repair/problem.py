"""One example's language as the engine holds it, and one sweep over it."""

from __future__ import annotations

import threading
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from grammarc.jit import Ints, OutOfSpace
from grammarc.limits import Limits
from grammarc.machine.tables import HUGE, Costs, Machine
from grammarc.repair import sweep
from grammarc.repair.chart import FIRST_GOAL, MOST_ITEMS, TIES, WORK, new_chart, trace
from grammarc.repair.guides import NO_GUIDE, Approximation, Guide, Ladder, exactly

UNBOUNDED = HUGE - 1
_KEPT_ITEMS = 1 << 20  # a thread holds on to a chart of this size
_WORK_PER_ITEM = 10  # a larger one may have an item for this many steps of the allowance, which bounds the memory
_GROWTH = 16  # a sweep starts again in a larger chart, so it should seldom need to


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
    """How to sweep: see `sweep.Task`."""

    earley: bool
    rule_guide: Guide = NO_GUIDE
    automaton_guide: Guide = NO_GUIDE
    frozen: bool = False
    width: int = 0


class Outcome(NamedTuple):
    """`value` is g, or a lower bound on it. `items` is scratch space: it holds until this thread's next sweep."""

    status: int
    value: int
    work: int
    items: Ints
    goal: int
    ties: Ints

    @property
    def found(self) -> bool:
        return self.status == sweep.FOUND

    @property
    def finished(self) -> bool:
        return self.status != sweep.OUT_OF_WORK

    def edits(self) -> Ints:
        return trace(self.items, self.goal)


class _Scratch(threading.local):
    def __init__(self) -> None:
        self.chart = new_chart(_KEPT_ITEMS)


_scratch = _Scratch()


def run(problem: Problem, output: Ints, mode: Mode, bound: int, allowance: int, *, keep_ties: bool = False) -> Outcome:
    """One sweep, of at most `allowance` steps."""
    machines = problem.grammar.tables, problem.automaton.tables, problem.costs.tables
    guides, settings = (mode.rule_guide, mode.automaton_guide), (mode.earley, mode.frozen, mode.width)
    task = sweep.Task(*machines, output, *guides, *settings, min(bound, UNBOUNDED), allowance)
    chart, room = _scratch.chart, min(allowance // _WORK_PER_ITEM, MOST_ITEMS)
    while True:
        if keep_ties:
            chart = chart._replace(ties=np.empty_like(chart.items))
        try:
            status, value = sweep.sweep(task, chart)
        except OutOfSpace:
            if len(chart.items) < room:
                chart = new_chart(min(_GROWTH * len(chart.items), room))
                continue
            status, value = sweep.OUT_OF_WORK, 0
        counts = chart.counts.tolist()
        return Outcome(status, value, counts[WORK], chart.items, counts[FIRST_GOAL], chart.ties[: counts[TIES]])

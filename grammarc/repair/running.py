"""Runs one sweep from Python, in a chart that grows as it needs."""

from __future__ import annotations

import threading
from typing import NamedTuple

import numpy as np

from grammarc.jit import Ints, OutOfSpace, unchecked
from grammarc.machine.intersection import Intersection
from grammarc.machine.tables import HUGE
from grammarc.repair import sweep
from grammarc.repair.chart import (
    COLUMN,
    FIRST_GOAL,
    HOW,
    ITEMS,
    MOST_ITEMS,
    PREDICT,
    PREVIOUS,
    RETURN,
    TIES,
    WORK,
    Chart,
    X,
    new_chart,
    trace,
)
from grammarc.repair.guides import NO_GUIDE, Guide

UNBOUNDED = HUGE - 1
_KEPT_ITEMS = 1 << 20  # a thread holds on to a chart of this size
_WORK_PER_ITEM = 10  # a larger one may have an item for this many steps of the allowance, which bounds the memory
_GROWTH = 16  # a sweep starts again in a larger chart, so it should seldom need to


class Mode(NamedTuple):
    """How to sweep: see `sweep.Task`."""

    earley: bool
    rule_guide: Guide = NO_GUIDE
    automaton_guide: Guide = NO_GUIDE
    frozen: bool = False
    width: int = 0


class Outcome(NamedTuple):
    """`value` is g, or a lower bound on it. Its arrays hold only until this thread's next sweep, unless `kept`."""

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

    @property
    def last_position(self) -> int:
        """The column of the last item."""
        return int(self.items[-1, COLUMN]) if len(self.items) else 0

    def kept(self) -> Outcome:
        """A copy that outlasts further sweeps."""
        return self._replace(items=self.items.copy(), ties=self.ties.copy())

    def path(self) -> Ints:
        """The rows of `items` that lead to the goal, in order."""
        how, previous, returned = (self.items[:, column].tolist() for column in (HOW, PREVIOUS, X))
        path, pending = [], [self.goal]
        while pending:
            path.append(item := pending.pop())
            if how[item] != PREDICT:
                pending += (previous[item], returned[item]) if how[item] == RETURN else (previous[item],)
        return self.items.take(path[::-1], axis=0)

    def edits(self) -> Ints:
        return trace(self.items, self.goal)


class _Scratch(threading.local):
    def __init__(self) -> None:
        self.chart = new_chart(_KEPT_ITEMS)
        self.ties = np.empty_like(self.chart.items)
        self.sweep = self._first_sweep

    def _first_sweep(self, task: sweep.Task, chart: Chart) -> tuple[int, int]:
        """Every task has the same types, so Numba need check only one."""
        result = sweep.sweep(task, chart)
        self.sweep = unchecked(sweep.sweep)
        return result


_scratch = _Scratch()


def run(
    language: Intersection, output: Ints, mode: Mode, bound: int, allowance: int, *, keep_ties: bool = False
) -> Outcome:
    """One sweep, of at most `allowance` steps."""
    grammar, automaton, prices = language.grammar.tables, language.automaton.tables, language.costs.tables
    task = sweep.Task(grammar, automaton, prices, output, *mode, min(bound, UNBOUNDED), allowance)
    chart, room = _scratch.chart, min(allowance // _WORK_PER_ITEM, MOST_ITEMS)
    while True:
        if keep_ties:
            chart = chart._replace(
                ties=_scratch.ties if len(chart.items) == _KEPT_ITEMS else np.empty_like(chart.items)
            )
        try:
            status, value = _scratch.sweep(task, chart)
        except OutOfSpace:
            if len(chart.items) < room:
                chart = new_chart(min(_GROWTH * len(chart.items), room))
                continue
            status, value = sweep.OUT_OF_WORK, 0
        counts = chart.counts.tolist()
        items, ties = chart.items[: counts[ITEMS]], chart.ties[: counts[TIES]]
        return Outcome(status, value, counts[WORK], items, counts[FIRST_GOAL], ties)

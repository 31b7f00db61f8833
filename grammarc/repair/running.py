"""Runs one sweep of `engine/sweep.py` from Python."""

from __future__ import annotations

import threading
from typing import NamedTuple

from grammarc.engine import FOUND, HUGE, MOST_ITEMS, OUT_OF_WORK, Ints, SweepChart, edits_to, path_to, sweep
from grammarc.machine.intersection import Intersection
from grammarc.repair.guides import NO_GUIDE, Guide

UNBOUNDED = HUGE - 1
_KEPT_ITEMS = 1 << 20  # a thread holds on to a chart of this size
_WORK_PER_ITEM = 10  # a larger one may have an item for this many steps of the allowance, which bounds the memory


class Mode(NamedTuple):
    """How to sweep: see `Task` in `engine/sweep_chart.py`."""

    earley: bool
    rule_guide: Guide = NO_GUIDE
    automaton_guide: Guide = NO_GUIDE
    frozen: bool = False
    width: int = 0


class Outcome(NamedTuple):
    """`value` is g, or a lower bound on it. The `chart` is this sweep's only until the thread's next, unless `kept`."""

    status: int
    value: int
    work: int
    chart: SweepChart

    @property
    def found(self) -> bool:
        return self.status == FOUND

    @property
    def finished(self) -> bool:
        return self.status != OUT_OF_WORK

    @property
    def last_position(self) -> int:
        """How far into the output it came."""
        return self.chart.last_position()

    def kept(self) -> Outcome:
        """The same, with a chart that no further sweep uses."""
        _scratch.chart = SweepChart()
        return self

    def path(self) -> Ints:
        """The items that lead to the goal, as `engine.path_to` gives them."""
        return path_to(self.chart, self.chart.goal)

    def edits(self) -> Ints:
        return edits_to(self.chart, self.chart.goal)


class _Scratch(threading.local):
    def __init__(self) -> None:
        self.chart = SweepChart()


_scratch = _Scratch()


def run(
    language: Intersection, output: Ints, mode: Mode, bound: int, allowance: int, *, keep_ties: bool = False
) -> Outcome:
    """One sweep, of at most `allowance` steps."""
    machines, chart = (language.grammar.tables, language.automaton.tables, language.costs.prices), _scratch.chart
    most_items = min(max(allowance // _WORK_PER_ITEM, _KEPT_ITEMS), MOST_ITEMS)
    status, value = sweep(chart, *machines, output, mode, min(bound, UNBOUNDED), allowance, most_items, keep_ties)
    outcome = Outcome(status, value, chart.work, chart)
    return outcome.kept() if chart.size() > _KEPT_ITEMS else outcome

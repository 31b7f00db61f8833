"""Whether a text is valid, by the closure alone. It serves grammars that count, which the sweep cannot read."""

from __future__ import annotations

import threading

from grammarc.jit import Ints, OutOfSpace, bytes_of, lean_kernel
from grammarc.machine.closure import (
    ONE,
    ROOT,
    SEEDS,
    Chart,
    Machines,
    can_read,
    close,
    is_goal,
    new_chart,
    restart,
    scan,
    seed,
)
from grammarc.machine.interning import empty, size
from grammarc.machine.intersection import Intersection

_KEPT_BYTES = 4 << 20  # a thread keeps its chart up to this size, since a parse starts again whenever the chart grows


class _Scratch(threading.local):
    def __init__(self) -> None:
        self.chart = new_chart()


_scratch = _Scratch()


def parses(language: Intersection, output: Ints) -> bool:
    machines, chart = Machines.of(language.grammar, language.automaton, language.costs.member), _scratch.chart
    while True:
        try:
            return _parse(machines, chart, output)
        except OutOfSpace:
            chart = chart.grown()
            _scratch.chart = chart if bytes_of(chart) <= _KEPT_BYTES else new_chart()


@lean_kernel
def _parse(machines: Machines, chart: Chart, output: Ints) -> bool:
    restart(chart)
    empty(chart.registers)
    seed(chart, 0, 0, ROOT, 0, ONE, ONE)
    for position in range(len(output) + 1):
        if not chart.counts[SEEDS]:
            break
        close(machines, chart)
        for item in range(1, size(chart.items)):
            if position == len(output):
                if is_goal(machines, chart, item):
                    return True
            elif can_read(machines, chart, item):
                scan(machines, chart, chart.items, item, output[position])
    return False

"""A guide whose backward pass runs only in windows around the faults of a long output, or under a large grammar.

Whatever a repair writes for a window leads from some state to some other, so it costs at least the window's least
*infix* cost. Inside a window, h is the backward pass from its end, with every state final; to that come the infix costs
of all later windows. Between windows h is constant. That is a consistent lower bound, and where the infix costs add up
to g, the sweep has no slack to spend in the clean text. Time and memory are O(approximation × symbols in windows).
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from grammarc.engine import Ints
from grammarc.machine.tables import Machine
from grammarc.repair.guides import Approximation, Detail, Guide, approximate

MARGINS = 16, 64, 256, 1024
"""Symbols on each side of an edit, in turn. The first shows which string it is in, and the last a whole object."""
_DETAILS = Detail(top=True, outer=True), Detail(top=True), Detail(top=False)


def windows_around(positions: Iterable[int], margin: int, length: int) -> list[range]:
    """Stretches of an output that hold the sorted `positions`, with `margin` symbols on each side. None touch."""
    windows: list[range] = []
    for position in positions:
        start = max(position - margin, 0)
        if windows and start <= windows[-1].stop:
            start = windows.pop().start
        windows.append(range(start, min(position + 1 + margin, length)))
    return windows


def sharpest(machine: Machine, most_size: int) -> Approximation | None:
    return next(filter(None, (approximate(machine, detail, most_size) for detail in _DETAILS)), None)


def windowed(approximation: Approximation, output: Ints, windows: Sequence[range]) -> Guide | None:
    """None if a window has more columns than memory allows. Row 0 of the guide's columns is the constant one."""
    rows, path = [np.zeros((1, approximation.nfa.states), np.int16)], np.zeros((len(output) + 1, 2), np.int32)
    for window in reversed(windows):
        columns = approximation.fresh_columns(ends_anywhere=window.stop < len(output))
        inside, _ = columns.follow(output[window.start : window.stop], len(window))
        if inside is None:
            return None
        path[window.start : window.stop + 1, 0] = sum(map(len, rows)) + inside[:, 0]
        path[window.start : window.stop + 1, 1] += inside[:, 1]
        path[: window.start, 1] += inside[0, 1]
        rows.append(columns.rows()[: inside[:, 0].max() + 1])
    return approximation.index._replace(columns=np.concatenate(rows), path=path)

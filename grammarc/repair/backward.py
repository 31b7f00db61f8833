"""The backward pass that gives the sweep its lower bounds.

For an automaton and an output y, column i holds, for each state s, the least cost of editing y[i:] into a string that
leads from s to a final state:

    h[i, s] = min(delete(y[i]) + h[i + 1, s], read or substitute on s → t + h[i + 1, t], insert on s → t + h[i, t])

A column is stored less its minimum and capped, which keeps it a consistent bound. Such columns recur, so they are the
states of a lazily built deterministic automaton that reads y backward: a step that is known costs one lookup.
A low cap makes far more of them recur. The last columns get a higher one, as the cost of closing a deep stack shows
there as a wide spread between states.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from grammarc.automata.labels import ANY, EPSILON
from grammarc.jit import Flags, Ints, kernel
from grammarc.machine.tables import DEAD, DELETE, SUBSTITUTE, Costs

_DONE, _OUT_OF_WORK, _OUT_OF_SPACE = range(3)
_NEXT, _GAIN, _USED_BY = range(3)
_MOST_CELLS = 1 << 27
_ROOMY_CELLS = 1 << 23  # for columns that every example shares; pages are committed only when touched
_TAIL = 128
_NO_ROWS = np.empty((0, 0), np.int16)
NO_CAP = 30_000


@kernel
def _backward(
    edges: Ints,
    closing: Ints,
    final: Flags,
    member: Flags,
    costs: Ints,
    prices: Ints,
    cap: int,
    tail_cap: int,
    output: Ints,
    columns: Ints,
    steps: Ints,
    table: Ints,
    counts: Ints,
    most_steps: int,
) -> tuple[int, int, Ints]:
    """Returns (status, distinct steps taken, path). The table's entries and `steps[..., _NEXT]` are rows plus one."""
    states, sets = len(final), len(member)
    shift = sets - 1 - ANY
    path = np.empty((len(output) + 1, 2), np.int32)
    old, new = np.empty(states, np.int32), np.empty(states, np.int32)
    reading = np.empty(len(prices), np.int32)
    far = DEAD >> 1
    counts[1] += 1
    row = offset = taken = 0
    for position in range(len(output), -1, -1):
        at_end = position == len(output)
        symbol = 0 if at_end else output[position]
        in_tail = position + _TAIL >= len(output)
        step = symbol + member.shape[1] * (in_tail and cap != tail_cap)
        if not at_end and steps[row, step, _USED_BY] != counts[1]:
            steps[row, step, _USED_BY] = counts[1]
            taken += 1
            if taken > most_steps:
                return _OUT_OF_WORK, taken, path
        if counts[0] == 0 if at_end else steps[row, step, _NEXT] == 0:
            if counts[0] == len(columns):
                return _OUT_OF_SPACE, taken, path
            if at_end:
                for state in range(states):
                    old[state], new[state] = far, 0 if final[state] else far
            else:
                for state in range(states):
                    old[state] = columns[row, state]
                    new[state] = old[state] + costs[DELETE, symbol]
            for label in range(len(reading)):
                reading[label] = costs[SUBSTITUTE, symbol]
            for number in range(sets):
                if member[number, symbol]:
                    reading[ANY - number + shift] = 0
            reading[EPSILON + shift], reading[symbol + shift] = far, 0

            unsettled = True
            while unsettled:
                for edge in range(len(edges) - 1, -1, -1):
                    source, target = np.uint32(edges[edge, 0]), np.uint32(edges[edge, 2])
                    kind = np.uint32(edges[edge, 1] + shift)
                    new[source] = min(new[source], old[target] + reading[kind], new[target] + prices[kind])
                unsettled = False
                for edge in closing:
                    if new[edges[edge, 2]] + prices[edges[edge, 1] + shift] < new[edges[edge, 0]]:
                        unsettled = True
                        break

            gain = far
            for state in range(states):
                gain = min(gain, new[state])
            fresh, code = counts[0], 0
            for state in range(states):
                value = min(new[state] - gain, tail_cap if in_tail else cap)
                columns[fresh, state] = value
                code += (value + 1) * (value + state) * (state * 40503 & 0xFFFF)
            slot = (code ^ code >> 17) & (len(table) - 1)
            while table[slot]:
                differences = 0
                for state in range(states):
                    differences |= columns[table[slot] - 1, state] ^ columns[fresh, state]
                if not differences:
                    break
                slot = (slot + 1) & (len(table) - 1)
            if not table[slot]:
                counts[0] += 1
                table[slot] = counts[0]
            if not at_end:
                steps[row, step, _NEXT], steps[row, step, _GAIN] = table[slot], gain
        if not at_end:
            row, offset = steps[row, step, _NEXT] - 1, min(offset + steps[row, step, _GAIN], DEAD >> 2)
        path[position, 0], path[position, 1] = row, offset
    return _DONE, taken, path


class Columns:
    """The columns met so far for one automaton and one set of costs. One thread at a time may use it."""

    def __init__(
        self, edges: Ints, closing: Ints, final: Flags, costs: Costs, caps: tuple[int, int], *, roomy: bool
    ) -> None:
        """`edges` come sources first, as far as cycles allow; `closing` lists the edges that break that order."""
        self._graph = (
            edges,
            closing,
            final,
            costs.member,
            costs.table,
            costs.prices,
            *(min(cap, NO_CAP) for cap in caps),
        )
        self._shape = len(final), costs.table.shape[1] * len(set(caps))
        self._most_rows = max(_MOST_CELLS // (len(final) + 6 * self._shape[1]), 2)
        self._least_rows = min(_ROOMY_CELLS // len(final) + 2, 1 << 15, self._most_rows) if roomy else 0
        self.rows = _NO_ROWS

    def follow(self, output: Ints, most_steps: int) -> tuple[Ints | None, int]:
        """The (row of `self.rows`, offset) of each position, or None past `most_steps`; and the steps taken.

        Steps count the same whether or not earlier outputs left them known, so results never depend on history.
        """
        most_steps = min(most_steps, self._most_rows - 2)
        rows = max(min(len(output), most_steps, 1024) + 2, self._least_rows, len(self.rows))
        while True:
            if len(self.rows):
                arguments: tuple[Any, ...] = (*self._graph, output, self.rows, *self._memory, most_steps)
                status, taken, path = _backward(*arguments)
                if status != _OUT_OF_SPACE:
                    return (path if status == _DONE else None), taken
            self._clear(min(rows, self._most_rows))
            rows *= 8

    def _clear(self, rows: int) -> None:
        states, classes = self._shape
        self.rows = np.empty((rows, states), np.int16)
        steps = np.zeros((rows, classes, 3), np.int32)
        self._memory = steps, np.zeros(2 << rows.bit_length(), np.int32), np.zeros(2, np.int32)

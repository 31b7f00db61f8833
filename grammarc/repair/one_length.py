"""Exact repairs for a regular language held to one length, such as a tag for each word, however many errors there are.

The sweep's guides see the language and the length apart, so with hundreds of errors it meets too many ties. Here

    cost[j, s, i] is the least cost of editing output[:i] into j symbols that lead to the state s.

A repair that costs at most c has |i - j| <= c, so only that band is filled (Ukkonen, 1985). Every √n-th row is kept,
and the rows between are filled again on the way back. Time O(edges · n · c), memory O(states · √n · c).
"""

from __future__ import annotations

import math

import numpy as np

from grammarc.automata.dfa import reduce
from grammarc.automata.labels import Labels
from grammarc.automata.nfa import Nfa
from grammarc.compiler.binding import Binding
from grammarc.engine import ANY, DELETE, EPSILON, INSERT, OUT_OF_BAND, SUBSTITUTE, Ints, fill_band
from grammarc.machine.tables import Costs
from grammarc.repair.search import Solution

Edit = tuple[int, int, int, int]
"""A row of `Solution.edits`."""

_CELLS_PER_STEP = 64  # of `Limits.work`; the inner loop runs on vectors
_MOST_CELLS = 1 << 26  # that are kept at one time, of 4 bytes each


def of_one_length(binding: Binding, output: Ints, bound: int) -> Solution | None:
    """An exact solution, if the language has this form and the limit on work allows. Some repair costs `bound`."""
    parts = [part for part in binding.parts if part is not None]
    if len(parts) != 2 or len(binding.parts) != 2:
        return None
    for counter, automaton in (parts, parts[::-1]):
        if length := _only_length(counter):
            costs = binding.language.costs
            minimal = reduce(automaton, labels := Labels(costs.member))
            band = _Band(minimal, Costs(costs.table, labels.matrix, costs.dearest), output, length, bound)
            return band.solve() if band.fits(binding.language.limits.work) else None
    return None


def _only_length(automaton: Nfa) -> int | None:
    """n, if the automaton is a chain that takes any n symbols and nothing else."""
    if len(automaton.finals) != 1:
        return None
    length = int(automaton.finals[0])
    sources, labels, targets = automaton.edges.T
    is_step = (labels == ANY) & (targets == sources + 1)
    is_chain = np.where(sources < length, is_step, targets > length).all()
    return length if is_chain and len(np.unique(sources[sources < length])) == length else None


class _Band:
    """Cell k of row j is for i = j + k - `inserted`, where `inserted` bounds the insertions so far."""

    def __init__(self, automaton: Nfa, costs: Costs, output: Ints, length: int, bound: int) -> None:
        self.automaton, self.costs, self.output, self.length = automaton, costs, output, length
        missing = length - len(output)
        self.inserted = min((bound + missing) // 2, length)
        self.width = self.inserted + min((bound - missing) // 2, len(output)) + 1
        self.stride = math.isqrt(length) + 1
        self.labels, numbers = np.unique(automaton.edges[:, 1], return_inverse=True)
        self.edges = automaton.edges.copy()
        self.edges[:, 1] = numbers
        self.prices = np.minimum(costs.prices.of_labels(self.labels), OUT_OF_BAND).astype(np.int32)

    def fits(self, work: int) -> bool:
        kept = 2 * self.stride * self.automaton.states * self.width + len(self.labels) * (self.length + self.width)
        filled = len(self.edges) * self.length * self.width
        return kept <= _MOST_CELLS and filled <= work * _CELLS_PER_STEP and EPSILON not in self.labels

    def solve(self) -> Solution:
        reading, deleting = self._padded_costs()

        def rows_from(row: Ints, written: int) -> Ints:
            rows = np.empty((min(self.stride, self.length - written) + 1, *row.shape), np.int32)
            rows[0] = row
            fill_band(rows, written, self.edges, self.prices, reading, deleting)
            return rows

        row = np.full((self.automaton.states, self.width), OUT_OF_BAND, np.int32)
        row[0, self.inserted :] = np.cumsum([0, *deleting[self.inserted + 1 : self.width]])
        kept = {}
        for written in range(0, self.length, self.stride):
            kept[written], row = row, rows_from(row, written)[-1].copy()

        cell, finals = len(self.output) - self.length + self.inserted, self.automaton.finals
        state = int(finals[row[finals, cell].argmin()])
        cost, edits = int(row[state, cell]), list[Edit]()
        for written in reversed(kept):
            rows = rows_from(kept[written], written)
            for row_number in range(len(rows) - 1, 0, -1):
                here = slice(written + row_number, written + row_number + self.width)
                old, new = rows[row_number - 1 : row_number + 1]
                state, cell = self._step_back(old, new, reading[:, here], written + row_number, state, cell, edits)
        edits += [(DELETE, at, ANY, ANY) for at in reversed(range(cell - self.inserted))]
        return Solution(cost, cost, np.array(edits[::-1], np.int32).reshape(-1, 4))

    def _padded_costs(self) -> tuple[Ints, Ints]:
        """The costs of reading under each label, and of deleting, the symbol that ends at each padded position."""
        table, output = self.costs.table, self.output
        reading = np.full((len(self.labels), self.length + self.width), OUT_OF_BAND, np.int32)
        deleting = np.full(self.length + self.width, OUT_OF_BAND, np.int32)
        inside = slice(self.inserted + 1, self.inserted + 1 + len(output))
        deleting[inside] = table[DELETE, output]
        for number, label in enumerate(self.labels.tolist()):
            matches = output == label if label >= 0 else self.costs.member[ANY - label, output]
            reading[number, inside] = np.where(matches, 0, table[SUBSTITUTE, output])
        return reading, deleting

    def _step_back(
        self, old: Ints, new: Ints, reading: Ints, written: int, state: int, cell: int, edits: list[Edit]
    ) -> tuple[int, int]:
        """The state and cell in `old` that this cell of `new` came from. The edits between go to `edits`."""
        entering = self.edges[self.edges[:, 2] == state].tolist()
        while True:
            cost, position = new[state, cell], written + cell - self.inserted
            for source, label, _ in entering:
                if old[source, cell] + reading[label, cell] == cost:
                    if reading[label, cell]:
                        edits.append(self._writing(SUBSTITUTE, position - 1, label))
                    return source, cell
            for source, label, _ in entering if cell + 1 < self.width else ():
                if old[source, cell + 1] + self.prices[label] == cost:
                    edits.append(self._writing(INSERT, position, label))
                    return source, cell + 1
            edits.append((DELETE, position - 1, ANY, ANY))
            cell -= 1

    def _writing(self, edit: int, position: int, label: int) -> Edit:
        """It names a class, since the example's language does not have the sets of the minimal automaton."""
        return edit, position, self.costs.writable(self.labels[label], ANY, inserted=edit == INSERT)[0], ANY

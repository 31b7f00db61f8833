"""Edits as `engine/paths.py` gives them, laid along the output, so that those of one stretch can be exchanged."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from grammarc.engine import DELETE, INSERT, Ints
from grammarc.machine.tables import Costs

EDIT, POSITION, RULE_LABEL, LABEL = range(4)
_KEEP = -1


class Stretch(NamedTuple):
    """Of the output's symbols, and of the edits that are made to them."""

    symbols: slice
    edits: slice


class Steps:
    """A step keeps one of the output's `length` symbols, or makes an edit. `edits` are the numbers of those that do."""

    def __init__(self, length: int, edits: Ints) -> None:
        inserts = edits[:, EDIT] == INSERT
        self.edits = edits[:, POSITION] + inserts.cumsum() - inserts
        self.kinds = np.full(length + inserts.sum(), _KEEP)
        self.kinds[self.edits] = edits[:, EDIT]
        self._read, self._written, self._edited = (_before(self.kinds != it) for it in (INSERT, DELETE, _KEEP))

    def image(self, position: int) -> int:
        """How much is written by the time that the output is read up to `position`."""
        return int(self._written[self._read.searchsorted(position)])

    def origin(self, start: int, end: int) -> Stretch:
        """What this stretch of the result is made from, with the deletions at both its ends."""
        first, last = self._written.searchsorted(start), self._written.searchsorted(end, side="right") - 1
        return Stretch(*(slice(int(counts[first]), int(counts[last])) for counts in (self._read, self._edited)))


class Alignment(Steps):
    """`text` has the classes that the steps write, and `cost` is theirs."""

    def __init__(self, output: Ints, edits: Ints, costs: Costs) -> None:
        super().__init__(len(output), edits)
        symbols, written = np.append(output, 0).take(self._read[:-1]).astype(np.int32), _written(edits, costs)
        priced = np.where(edits[:, EDIT] == INSERT, written, symbols[self.edits])
        self.cost = int(costs.table[edits[:, EDIT], priced].sum())
        symbols[self.edits] = written
        self.text: Ints = symbols[self.kinds != DELETE]


def moved(edits: Ints, by: int) -> Ints:
    return edits + np.array([0, by, 0, 0], np.int32)


def _before(flags: Ints) -> Ints:
    """How many are set before each place, the end included."""
    return np.concatenate([[0], flags.cumsum()])


def _written(edits: Ints, costs: Costs) -> Ints:
    """The class that each edit writes by default."""
    written: Ints = edits[:, RULE_LABEL:].max(axis=1)
    for row in (written < 0).nonzero()[0].tolist():
        edit, _, rule_label, label = edits[row].tolist()
        written[row] = costs.writable(rule_label, label, inserted=edit == INSERT)[0]
    return written

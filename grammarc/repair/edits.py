"""Edits as `chart.trace` gives them, laid along the output, so that those of one stretch can be exchanged."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from grammarc.jit import Ints
from grammarc.machine.tables import DELETE, INSERT, Costs

EDIT, POSITION, RULE_LABEL, LABEL = range(4)
_KEEP = -1


class Stretch(NamedTuple):
    """Of the output's symbols, and of the edits that are made to them."""

    symbols: slice
    edits: slice


class Alignment:
    """A *step* keeps a symbol or makes an edit. `text` has the classes that the steps write, and `cost` is theirs."""

    def __init__(self, output: Ints, edits: Ints, costs: Costs) -> None:
        inserts = edits[:, EDIT] == INSERT
        steps = edits[:, POSITION] + inserts.cumsum() - inserts
        kinds = np.full(len(output) + inserts.sum(), _KEEP)
        kinds[steps] = edits[:, EDIT]
        self._read, self._written, self._edited = (_before(kinds != it) for it in (INSERT, DELETE, _KEEP))
        self.written = _written(edits, costs)
        symbols = np.append(output, 0).take(self._read[:-1]).astype(np.int32)
        self.cost = int(costs.table[edits[:, EDIT], np.where(inserts, self.written, symbols[steps])].sum())
        symbols[steps] = self.written
        self.text: Ints = symbols[kinds != DELETE]

    def image(self, position: int) -> int:
        """How much is written by the time that the output is read up to `position`."""
        return int(self._written[self._read.searchsorted(position)])

    def origin(self, start: int, end: int) -> Stretch:
        """What `text[start:end]` is made from, with the deletions at both its ends."""
        first, last = self._written.searchsorted(start), self._written.searchsorted(end, side="right") - 1
        return Stretch(*(slice(int(counts[first]), int(counts[last])) for counts in (self._read, self._edited)))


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

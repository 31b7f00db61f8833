"""Edge labels.

Symbols that a spec cannot tell apart form a *class*. A label is one integer:

    label >= CALL         a call of rule `label - CALL`
    0 <= label < CALL     exactly that class
    label == EPSILON      no symbol
    label <= ANY          the set of classes in row `ANY - label` of a `Labels` table; row 0 holds every class

An example's own symbols split classes at `bind`. Sets follow such a split and plain classes would not, so before
`bind` only a class of one symbol labels an edge directly. That lets every automaton built at compile time serve
every example unchanged.
"""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from grammarc.engine import ANY, Flags, Ints


def mask_of(flags: Flags) -> int:
    """The bit mask of the true positions."""
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")


class Labels:
    """The sets of classes that label edges, both as bit masks and as a matrix [set, class]."""

    def __init__(self, matrix: Flags, direct: Flags | None = None) -> None:
        """`direct` marks the classes that may be labels themselves; None allows all."""
        self.classes: int = matrix.shape[1]
        self._matrix = matrix
        self._direct = direct
        self._masks: list[int] = []
        self._labels: dict[int, int] = {}

    @property
    def matrix(self) -> Flags:
        if len(self._masks) > len(self._matrix):
            size = (self.classes + 7) // 8
            packed = b"".join(mask.to_bytes(size, "little") for mask in self._masks[len(self._matrix) :])
            rows = np.unpackbits(np.frombuffer(packed, np.uint8).reshape(-1, size), axis=1, bitorder="little")
            self._matrix = np.concatenate([self._matrix, rows[:, : self.classes].astype(np.bool_)])
        return self._matrix

    def mask(self, label: int) -> int:
        """The classes of a terminal label."""
        return 1 << label if label >= 0 else self._all_masks()[ANY - label]

    def flags(self, label: int) -> Flags:
        """The classes of a terminal label, as a row."""
        row: Flags = np.arange(self.classes) == label if label >= 0 else self.matrix[ANY - label]
        return row

    def label(self, mask: int) -> int:
        """The label of a non-empty set of classes."""
        assert mask
        only = mask.bit_length() - 1
        if mask == 1 << only and (self._direct is None or self._direct[only]):
            return only
        masks = self._all_masks()
        if mask not in self._labels:
            self._labels[mask] = ANY - len(masks)
            masks.append(mask)
        return self._labels[mask]

    def union(self, labels: Iterable[int]) -> int:
        mask = 0
        for label in labels:
            mask |= self.mask(label)
        return self.label(mask)

    def refined(self, parents: Ints, emptied: list[int]) -> Labels:
        """The table after a split: new class i came from `parents[i]`, and the classes `emptied` lost every symbol."""
        matrix = self.matrix
        if len(parents) > self.classes:
            matrix = matrix.take(parents, axis=1)
            if emptied:
                matrix[:, emptied] = False
        return Labels(matrix)

    def _all_masks(self) -> list[int]:
        if not self._masks:
            masks = [mask_of(row) for row in self._matrix]
            self._labels = {mask: ANY - row for row, mask in enumerate(masks)}
            self._masks = masks
        return self._masks

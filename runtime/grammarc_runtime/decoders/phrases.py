"""What has followed each short run of tokens in some texts, and how often each kind of guess has been right."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence

ORDERS = 8, 4, 3, 2, 1
"""The lengths of the runs, longest first."""
START = -1
"""Stands before the first token of an output."""

_MOST_RUNS = 300_000  # some tens of megabytes; a long job then starts its memory afresh
_TRUST = 3  # a kind's usual chance counts as this many trials


class Phrases:
    def __init__(self) -> None:
        self._after: dict[tuple[Hashable, ...], dict[int, int]] = {}

    def add(self, keys: Sequence[Hashable], tokens: Sequence[int], first: int = 1) -> None:
        """Take note of `tokens[first:]`, each after the `keys` of the tokens before it."""
        if len(self._after) > _MOST_RUNS:
            self._after = {}
        for position in range(first, len(tokens)):
            for order in (order for order in ORDERS if order <= position):
                counts = self._after.setdefault(tuple(keys[position - order : position]), {})
                counts[tokens[position]] = counts.get(tokens[position], 0) + 1

    def after(self, keys: Sequence[Hashable]) -> Iterator[tuple[int, dict[int, int]]]:
        """For each run that `keys` end with, its length, and the count of each token that has followed it."""
        runs = ((order, self._after.get(tuple(keys[-order:]))) for order in ORDERS if order <= len(keys))
        return ((order, counts) for order, counts in runs if counts)


class Experience:
    """Of one job: the phrases of its outputs, and the record of each kind of guess."""

    def __init__(self) -> None:
        self.outputs = Phrases()
        self._trials = defaultdict[Hashable, Counter[bool]](Counter)

    def chance(self, kind: Hashable, usual: float) -> float:
        trials = self._trials[kind]
        return (trials[True] + _TRUST * usual) / (trials[True] + trials[False] + _TRUST)

    def note(self, kind: Hashable, was_right: bool) -> None:
        self._trials[kind][was_right] += 1

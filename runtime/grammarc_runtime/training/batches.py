"""Training batches that waste little on padding."""

from __future__ import annotations

import random
from collections.abc import Sequence

_BATCHES_PER_POOL = 20  # enough to find sentences of like length, and few enough that batches differ by epoch


def length_batches(lengths: Sequence[int], size: int, rng: random.Random) -> list[list[int]]:
    """One epoch of example indices: shuffled, then sorted by length within pools, so neighbours vary by epoch."""
    order = rng.sample(range(len(lengths)), len(lengths))
    batches: list[list[int]] = []
    for start in range(0, len(order), size * _BATCHES_PER_POOL):
        pool = sorted(order[start : start + size * _BATCHES_PER_POOL], key=lengths.__getitem__)
        batches += [pool[first : first + size] for first in range(0, len(pool), size)]
    rng.shuffle(batches)
    return batches

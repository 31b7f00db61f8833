"""Training batches that waste little on padding, and the learning rate of each."""

from __future__ import annotations

import random
from collections.abc import Sequence

import torch

_BATCHES_PER_POOL = 20  # enough to find sentences of like length, and few enough that batches differ by epoch
_WARM_UP_PARTS = 20  # the rate rises for one such part of the steps, while Adam's estimates are still poor


def length_batches(lengths: Sequence[int], size: int, rng: random.Random) -> list[list[int]]:
    """One epoch of example indices: shuffled, then sorted by length within pools, so neighbours vary by epoch."""
    order = rng.sample(range(len(lengths)), len(lengths))
    batches: list[list[int]] = []
    for start in range(0, len(order), size * _BATCHES_PER_POOL):
        pool = sorted(order[start : start + size * _BATCHES_PER_POOL], key=lengths.__getitem__)
        batches += [pool[first : first + size] for first in range(0, len(pool), size)]
    rng.shuffle(batches)
    return batches


def rate_schedule(optimizer: torch.optim.Optimizer, steps: int, done: int = 0) -> torch.optim.lr_scheduler.LambdaLR:
    """Rise over the first twentieth of the steps, hold until half way, then fall linearly to zero."""

    def factor(step: int) -> float:
        return min((step + 1) / (steps / _WARM_UP_PARTS), 1.0, 2 * (1 - step / steps))

    return torch.optim.lr_scheduler.LambdaLR(optimizer, lambda taken: factor(done + taken))

"""The two sides of the training game (Tu, Pang and Gimpel, 2020). Δ is the L1 distance, summed over words.

    energy:              minimise  [Δ(F, y) − E(F) + E(y)]₊ + λ [E(y) − E(A)]₊
    inference networks:  maximise  the same without the hinges [·]₊, minus a cross-entropy on the gold tags

Each function holds the other side constant, so its gradient reaches its own side's parameters alone.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from grammarc_runtime.energy.networks import Potentials


@dataclass(frozen=True)
class Guess:
    """An inference network's answer for a batch."""

    logits: Tensor  # [B, T, L]
    penalty: Tensor | float = 0.0  # [B]: the spec's term of the energy, which has no parameters

    def detach(self) -> Guess:
        return Guess(self.logits.detach(), self.penalty.detach() if isinstance(self.penalty, Tensor) else self.penalty)


def cross_entropy(logits: Tensor, gold: Tensor) -> Tensor:
    """Summed over words, as [B]. `gold` is one-hot [B, T, L], and zero at the padding."""
    return -(logits.log_softmax(-1) * gold).sum((1, 2))


def margins(
    potentials: Potentials,
    gold: Tensor,
    augmented: Guess | None,
    test_time: Guess | None,
    perceptron: float,
    hinge: Callable[[Tensor], Tensor],
) -> Tensor:
    """The margin-rescaled term of F plus the perceptron term of A, as [B]. A missing network has no term."""
    gold_energy = potentials.energy(gold)
    total = torch.zeros_like(gold_energy)
    if augmented is not None:
        labels = augmented.logits.softmax(-1)
        cost = ((labels - gold).abs().sum(-1) * potentials.mask).sum(1)
        total = total + hinge(cost - potentials.energy(labels) - augmented.penalty + gold_energy)
    if test_time is not None:
        energy = potentials.energy(test_time.logits.softmax(-1)) + test_time.penalty
        total = total + perceptron * hinge(gold_energy - energy)
    return total


def energy_loss(
    potentials: Potentials, gold: Tensor, augmented: Guess, test_time: Guess | None, perceptron: float
) -> Tensor:
    fixed = test_time.detach() if test_time else None
    return margins(potentials, gold, augmented.detach(), fixed, perceptron, torch.relu).mean()


def inference_loss(
    potentials: Potentials, gold: Tensor, augmented: Guess, test_time: Guess | None, perceptron: float, truncate: bool
) -> Tensor:
    """Without the cross-entropy. `truncate` keeps the hinges, which stop the gradient once the margin is met."""
    hinge = torch.relu if truncate else torch.positive
    return -margins(potentials.detach(), gold, augmented, test_time, perceptron, hinge).mean()

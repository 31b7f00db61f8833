"""The stages of training: what each updates, and its loss on one batch.

Departures from the authors' code: the inner steps all use the batch of the energy's step, and the energy's step
reuses the answers of the last of them. The energy's BLSTM thus runs once a batch, and no network runs just for it.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn

from grammarc_runtime.energy.batches import Batch
from grammarc_runtime.energy.objective import Guess, cross_entropy, energy_loss, inference_loss
from grammarc_runtime.energy.settings import Settings
from grammarc_runtime.energy.tagger import Parts
from grammarc_runtime.training.loop import Updater

_MAX_NORM = 5.0  # the usual clipping for BLSTM taggers, whose loss is summed over a sentence's words
_TUNING_RATE = 0.01  # of the learning rate: A starts as a trained network


class Labelled(NamedTuple):
    batch: Batch
    gold: Tensor  # one-hot [B, T, L]
    penalty: Callable[[Tensor], Tensor | float]  # the spec's term of the energy: logits [B, T, L] to [B]


def adam(module: nn.Module, rate: float, steps: int) -> Updater:
    optimizer = torch.optim.Adam(module.parameters(), rate, fused=True)
    return Updater.for_steps(optimizer, steps, _MAX_NORM)


class Local:
    """The plain BLSTM: cross-entropy alone."""

    def __init__(self, parts: Parts, settings: Settings, batches: int) -> None:
        self.network, self.weight = parts.networks.test_time, settings.cross_entropy
        self.updater = adam(self.network, settings.rate, batches)

    def loss(self, labelled: Labelled) -> Tensor:
        logits = self.network(labelled.batch)
        return (self.weight * cross_entropy(logits, labelled.gold) + labelled.penalty(logits)).mean()


class Alternating:
    """The inference networks' steps, then the energy's. In the baseline, F plays alone."""

    def __init__(self, parts: Parts, settings: Settings, batches: int) -> None:
        assert parts.energy is not None
        self.networks, self.energy, self.settings = parts.networks, parts.energy, settings
        self.inner_updater = adam(self.networks, settings.rate, batches * settings.inner_steps)
        self.updater = adam(self.energy, settings.rate, batches)

    def loss(self, labelled: Labelled) -> Tensor:
        """The energy's loss, against inference networks that have first taken their steps on this batch."""
        settings, gold, potentials = self.settings, labelled.gold, self.energy(labelled.batch)
        for _ in range(settings.inner_steps):
            augmented, test_time, local = self._guess(labelled)
            loss = inference_loss(potentials, gold, augmented, test_time, settings.perceptron, settings.truncate)
            self.inner_updater.descend(loss + settings.cross_entropy * local.mean())
        loss = energy_loss(potentials, gold, augmented, test_time, settings.perceptron)
        return loss + settings.energy_cross_entropy * cross_entropy(potentials.unary, gold).mean()

    def _guess(self, labelled: Labelled) -> tuple[Guess, Guess | None, Tensor]:
        """F's answer, A's, and the cross-entropy [B], which leaves out the stacked F because that one reads `gold`."""
        batch, gold, penalty = labelled
        if self.settings.form == "baseline":
            f = self.networks.augmented(batch)
            return Guess(f, penalty(f)), None, cross_entropy(f, gold)
        a, f = self.networks(batch, gold)
        local = cross_entropy(a, gold) + (0 if self.settings.form == "stacked" else cross_entropy(f, gold))
        return Guess(f, penalty(f)), Guess(a, penalty(a)), local


class Tuning:
    """The baseline's second stage: A, which starts as a copy of F, descends the finished energy."""

    def __init__(self, parts: Parts, settings: Settings, batches: int) -> None:
        assert parts.energy is not None
        self.network, self.energy = parts.networks.test_time, parts.energy
        self.updater = adam(self.network, settings.rate * _TUNING_RATE, batches)

    def loss(self, labelled: Labelled) -> Tensor:
        with torch.no_grad():
            potentials = self.energy.eval()(labelled.batch).detach()
        logits = self.network(labelled.batch)
        energies: Tensor = potentials.energy(logits.softmax(-1)) + labelled.penalty(logits)
        return energies.mean()

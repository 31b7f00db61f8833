"""One training step on one batch, for each way to train.

Departures from the authors' code: the inner steps all use the batch of the energy's step, and the energy's step
reuses the answers of the last of them. The energy's BLSTM thus runs once a batch, and no network runs just for it.
"""

from __future__ import annotations

from collections.abc import Callable

import torch
from torch import Tensor, nn

from grammarc import InputError
from grammarc_runtime.energy.batches import Batch
from grammarc_runtime.energy.objective import Guess, cross_entropy, energy_loss, inference_loss
from grammarc_runtime.energy.settings import Settings
from grammarc_runtime.energy.tagger import Parts
from grammarc_runtime.training.batches import rate_schedule

Penalty = Callable[[Tensor], Tensor | float]  # the spec's term of the energy: logits [B, T, L] to [B]

_CLIP = 5.0
_TUNING_RATE = 0.01  # of the learning rate


class _Adam:
    def __init__(self, module: nn.Module, rate: float, steps: int) -> None:
        self.parameters = list(module.parameters())
        self.optimiser = torch.optim.Adam(self.parameters, rate, fused=True)
        self.schedule = rate_schedule(self.optimiser, steps)

    def descend(self, loss: Tensor) -> None:
        if not loss.isfinite():
            raise InputError("training diverged: the loss is no longer finite; try a lower learning rate")
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(self.parameters, _CLIP, foreach=True)
        self.optimiser.step()
        self.optimiser.zero_grad()
        self.schedule.step()


class Local:
    """The plain BLSTM: cross-entropy alone."""

    def __init__(self, parts: Parts, settings: Settings, batches: int) -> None:
        self.network, self.weight = parts.networks.test_time, settings.cross_entropy
        self.adam = _Adam(self.network, settings.rate, batches)

    def __call__(self, batch: Batch, gold: Tensor, penalty: Penalty) -> None:
        logits = self.network(batch)
        self.adam.descend((self.weight * cross_entropy(logits, gold) + penalty(logits)).mean())


class Alternating:
    """The inference networks' steps, then the energy's. In the baseline, F plays alone."""

    def __init__(self, parts: Parts, settings: Settings, batches: int) -> None:
        assert parts.energy is not None
        self.networks, self.energy, self.settings = parts.networks, parts.energy, settings
        self.networks_adam = _Adam(self.networks, settings.rate, batches * settings.inner_steps)
        self.energy_adam = _Adam(self.energy, settings.rate, batches)

    def __call__(self, batch: Batch, gold: Tensor, penalty: Penalty) -> None:
        settings, potentials = self.settings, self.energy(batch)
        for _ in range(settings.inner_steps):
            augmented, test_time, local = self._guess(batch, gold, penalty)
            loss = inference_loss(potentials, gold, augmented, test_time, settings.perceptron, settings.truncate)
            self.networks_adam.descend(loss + settings.cross_entropy * local.mean())
        loss = energy_loss(potentials, gold, augmented, test_time, settings.perceptron)
        self.energy_adam.descend(loss + settings.energy_cross_entropy * cross_entropy(potentials.unary, gold).mean())

    def _guess(self, batch: Batch, gold: Tensor, penalty: Penalty) -> tuple[Guess, Guess | None, Tensor]:
        """F's answer, A's, and the cross-entropy [B], which leaves out the stacked F because that one reads `gold`."""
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
        self.adam = _Adam(self.network, settings.rate * _TUNING_RATE, batches)

    def __call__(self, batch: Batch, gold: Tensor, penalty: Penalty) -> None:
        with torch.no_grad():
            potentials = self.energy.eval()(batch).detach()
        logits = self.network(batch)
        self.adam.descend((potentials.energy(logits.softmax(-1)) + penalty(logits)).mean())

"""The training loop. A model supplies its batches and the loss on a batch."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TypeVar

import torch
from torch import Tensor, nn
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LambdaLR, LRScheduler

from grammarc import InputError

T = TypeVar("T")

_WARM_UP_PARTS = 20  # the rate rises for one such part of the steps, while Adam's estimates are still poor


def check_finite(loss: Tensor, step: int) -> None:
    if not loss.isfinite():
        raise InputError(f"training diverged at step {step}: the loss is no longer finite; try a lower learning rate")


class Updater:
    """An optimiser with its schedule. Gradients longer than `max_norm` are scaled down to it."""

    def __init__(self, optimizer: Optimizer, schedule: LRScheduler, max_norm: float | None = None) -> None:
        self.optimizer, self._schedule, self._max_norm = optimizer, schedule, max_norm
        self._weights = [weight for group in optimizer.param_groups for weight in group["params"]]
        self.steps = 0

    @classmethod
    def for_steps(cls, optimizer: Optimizer, total: int, max_norm: float, done: int = 0) -> Updater:
        """An updater for a run of `total` steps, of which `done` were taken earlier.

        The rate rises over the first twentieth of the steps, holds until half way, and then falls linearly to zero.
        """

        def factor(step: int) -> float:
            return min((step + 1) / (total / _WARM_UP_PARTS), 1.0, 2 * (1 - step / total))

        updater = cls(optimizer, LambdaLR(optimizer, lambda taken: factor(done + taken)), max_norm)
        updater.steps = done
        return updater

    def descend(self, loss: Tensor) -> None:
        """One step. A loss that is not finite is refused before it can reach the weights."""
        check_finite(loss, self.steps + 1)
        torch.autograd.backward(loss)
        if self._max_norm is not None:
            nn.utils.clip_grad_norm_(self._weights, self._max_norm)
        self.optimizer.step()
        self.optimizer.zero_grad()
        self._schedule.step()
        self.steps += 1


def fit(
    module: nn.Module,
    updater: Updater,
    batches: Callable[[], Iterable[T]],
    loss_of: Callable[[T], Tensor],
    *,
    epochs: int = 1,
    after_step: Callable[[T, float], None] | None = None,
    after_epoch: Callable[[], None] | None = None,
) -> None:
    """Take a step on each of `batches()`, for each epoch. `after_step` is given the batch and its loss.

    `module` is in training mode during an epoch, and in evaluation mode after it.
    """
    for _ in range(epochs):
        module.train()
        for batch in batches():
            loss = loss_of(batch)
            updater.descend(loss)
            if after_step:
                after_step(batch, loss.item())
        module.eval()
        if after_epoch:
            after_epoch()

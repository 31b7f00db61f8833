"""Each example's gradient of a weighted sum of its outputs' log-probabilities log Ψ, or of their log-odds.

The gradient at the logits is written out, since autograd's rounds to zero on a confident model. With p the chosen
token's probability and q the softmax over the other tokens, ∂ log Ψ / ∂ logits = (1 − p)(onehot − q). The log-odds
log Ψ − log(1 − Ψ) divide that by 1 − Ψ = Σₜ p₁ … pₜ₋₁ (1 − pₜ), a sum that is taken in log space.
Shapes: N examples, K outputs of each, T positions, V tokens, P numbers in a delta.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

from grammarc_runtime.decoders.cursor import IMPOSSIBLE, finite
from grammarc_runtime.example import Example
from grammarc_runtime.nudging.nudger import Nudger


class Objective(NamedTuple):
    """Σₖ weights[k] log Ψ(outputs[k]), or the same sum of log-odds."""

    outputs: Sequence[Sequence[int]]
    weights: Sequence[float]
    odds: bool = False


def gradients(nudger: Nudger, examples: Sequence[Example], objectives: Sequence[Objective]) -> tuple[Tensor, Tensor]:
    """The objectives' values [N] and gradients [N, P] at the examples' deltas. All must have the same K."""
    runner, count = nudger.runner, len(objectives[0].outputs)
    reads, targets, real = runner.forced([output for objective in objectives for output in objective.outputs])
    weights = torch.tensor([objective.weights for objective in objectives], device=runner.device).flatten().float()
    odds = torch.tensor([objective.odds for objective in objectives], device=runner.device).repeat_interleave(count)
    values = []

    def run(delta: Tensor) -> tuple[Tensor, Tensor]:
        cursor = nudger.open_at(examples, delta)
        if count > 1:
            cursor = cursor.select([row // count for row in range(len(reads))])
        logits = cursor.advance(reads)
        value, slope = slopes(logits.detach(), targets, real, odds)
        values.append((value * weights).view(-1, count).sum(1))
        return logits, slope.mul_(weights[:, None, None])

    gradient = nudger.deltas.gradient(nudger.stacked(examples), run)
    return values[0], gradient


def slopes(logits: Tensor, targets: Tensor, real: Tensor, odds: Tensor) -> tuple[Tensor, Tensor]:
    """Each row's log Ψ, or its log-odds where `odds` [B] says so, and the gradient [B, T, V] of that at the logits."""
    work, index = finite(logits), targets[..., None]  # `work` is the one tensor of this size, and is overwritten
    chosen = work.gather(2, index)
    runner_up = work.scatter_(2, index, 2 * IMPOSSIBLE).amax(2, keepdim=True)
    others = work.sub_(runner_up).exp_().sum(2, keepdim=True)  # q = work / others
    token_odds = (chosen - runner_up - others.log())[..., 0]  # log p − log(1 − p)
    log_p = logsigmoid(token_odds) * real
    log_not_p = logsigmoid(-token_odds).masked_fill(~real, -torch.inf)
    log_not_psi = (log_p.cumsum(1) - log_p + log_not_p).logsumexp(1)
    log_divisor = torch.where(odds, log_not_psi, 0.0)
    scale = (log_not_p - log_divisor[:, None]).exp()[..., None]
    return log_p.sum(1) - log_divisor, work.mul_(-scale / others).scatter_(2, index, scale)

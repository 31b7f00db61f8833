"""Two ways to minimise the energy without an inference network. Both give tag numbers [B, T]."""

from __future__ import annotations

import torch
from torch import Tensor

from grammarc_runtime.energy.networks import Potentials

DESCENT_STEPS = 20  # each is a pass forward and back over the labels, not over the BLSTM
DESCENT_RATE = 1.0  # large, since the gradient reaches the logits through a softmax
DESCENT_MOMENTUM = 0.9


def viterbi(potentials: Potentials) -> Tensor:
    """The exact minimum: best[t, j] = unary[t, j] + max_i (best[t−1, i] + W[i, j]). Time O(T L²)."""
    unary, mask = potentials.unary, potentials.mask
    best = potentials.start + unary[:, 0]
    stay = torch.arange(unary.shape[2], device=unary.device)
    pointers = []
    for t in range(1, unary.shape[1]):
        scores, previous = (best[:, :, None] + potentials.transitions).max(1)
        best = torch.where(mask[:, t, None], scores + unary[:, t], best)
        pointers.append(torch.where(mask[:, t, None], previous, stay))
    path = [(best + potentials.end).argmax(-1, keepdim=True)]
    for previous in reversed(pointers):
        path.append(previous.gather(1, path[-1]))
    return torch.cat(path[::-1], 1)


def descend(potentials: Potentials, steps: int = DESCENT_STEPS, rate: float = DESCENT_RATE) -> Tensor:
    """Gradient descent with momentum on the labels' logits, from uniform labels. Time O(steps T L²)."""
    fixed = potentials.detach()
    logits = torch.zeros_like(fixed.unary, requires_grad=True)
    optimiser = torch.optim.SGD([logits], lr=rate, momentum=DESCENT_MOMENTUM)
    with torch.enable_grad():
        for _ in range(steps):
            optimiser.zero_grad()
            torch.autograd.backward(fixed.energy(logits.softmax(-1)).sum())
            optimiser.step()
    return logits.argmax(-1)

"""The energy and its inference networks, after Tu, Pang and Gimpel (2020).

Labels are relaxed: y[B, T, L] holds a distribution over the L tags at each word. With b[t] from the energy's BLSTM,

    E(x, y) = −( Σ_t y[t]·U b[t]  +  Σ_t y[t−1]·W y[t]  +  start·y[first]  +  end·y[last] ).

A is the test-time inference network and F the cost-augmented one. Padding reaches no result.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn

from grammarc_runtime.energy.batches import Batch
from grammarc_runtime.energy.features import WIDTH, Features

Form = Literal["stacked", "shared", "separated", "baseline", "blstm"]

_DROPOUT = 0.3  # on the BLSTM's inputs and outputs
_ECHO = 8.0  # the logit that the stacked F first gives to a tag of which A is sure: 99% of the mass, among 25 tags


class Blstm(nn.Module):
    """A reader and a bidirectional LSTM, from a batch to states [B, T, 2 × units].

    Packed sequences lose the fused CPU kernel. So the backward LSTM runs forwards over each sentence reversed in
    place, and in both directions the padding comes after every word."""

    def __init__(self, features: Features, units: int) -> None:
        super().__init__()
        self.reader = features.reader()
        self.rightward = nn.LSTM(WIDTH, units, batch_first=True)
        self.leftward = nn.LSTM(WIDTH, units, batch_first=True)
        self.dropout = nn.Dropout(_DROPOUT)

    def forward(self, batch: Batch) -> Tensor:
        precision = next(self.parameters()).dtype
        encoded = batch.words.to(precision) if batch.words.is_floating_point() else batch.words
        words = self.dropout(self.reader(encoded))
        positions = torch.arange(words.shape[1], device=words.device)
        mirror = torch.where(batch.mask, batch.lengths[:, None] - 1 - positions, positions)[..., None]
        rightward = self.rightward(words)[0]
        leftward = self.leftward(words.gather(1, mirror.expand_as(words)))[0]
        states: Tensor = self.dropout(torch.cat([rightward, leftward.gather(1, mirror.expand_as(leftward))], -1))
        return states


class TagScorer(nn.Module):
    """A BLSTM and a linear layer, from a batch to a score for each tag at each word, [B, T, L]."""

    def __init__(self, features: Features, units: int, tags: int) -> None:
        super().__init__()
        self.blstm = Blstm(features, units)
        self.head = nn.Linear(2 * units, tags)

    def forward(self, batch: Batch) -> Tensor:
        scores: Tensor = self.head(self.blstm(batch))
        return scores


@dataclass(frozen=True)
class Potentials:
    """The energy of one batch as a function of the labels alone, so that its BLSTM runs once for any number of y."""

    unary: Tensor  # [B, T, L]
    transitions: Tensor  # [L from, L to]
    start: Tensor  # [L]
    end: Tensor  # [L]
    mask: Tensor  # [B, T]

    def energy(self, labels: Tensor) -> Tensor:
        """E for relaxed labels [B, T, L], as [B]."""
        labels = labels * self.mask[..., None]
        last = labels[torch.arange(len(labels), device=labels.device), self.mask.sum(1) - 1]
        pairs = ((labels[:, :-1] @ self.transitions) * labels[:, 1:]).sum((1, 2))
        return -((labels * self.unary).sum((1, 2)) + pairs + labels[:, 0] @ self.start + last @ self.end)

    def detach(self) -> Potentials:
        return Potentials(*(part.detach() for part in vars(self).values()))


class Energy(nn.Module):
    """The BLSTM-CRF energy."""

    def __init__(self, features: Features, units: int, tags: int) -> None:
        super().__init__()
        self.unary = TagScorer(features, units, tags)
        self.transitions = nn.Parameter(torch.zeros(tags, tags))
        self.start = nn.Parameter(torch.zeros(tags))
        self.end = nn.Parameter(torch.zeros(tags))

    def forward(self, batch: Batch) -> Potentials:
        return Potentials(self.unary(batch), self.transitions, self.start, self.end, batch.mask)


def _echo_of_a(tags: int) -> nn.Linear:
    """The stacked F, from A's answer and the gold tags to logits. It starts out repeating A.

    Its inputs are probabilities, so a confident answer needs weights of several units. Adam moves a weight by about
    the learning rate at each step: from the usual small start, F would stay near uniform for thousands of steps."""
    layer = nn.Linear(2 * tags, tags)
    with torch.no_grad():
        layer.weight.copy_(_ECHO * torch.eye(tags, 2 * tags))
        layer.bias.zero_()
    return layer


class InferenceNetworks(nn.Module):
    """A and F in one of the forms. The baseline's F is a whole network, as when separated; `blstm` has no F."""

    def __init__(self, form: Form, features: Features, units: int, tags: int) -> None:
        super().__init__()
        self.form = form
        self.test_time = TagScorer(features, units, tags)
        if form == "stacked":
            self.augmented: nn.Module = _echo_of_a(tags)
        elif form == "shared":
            self.augmented = nn.Linear(2 * units, tags)
        elif form != "blstm":
            self.augmented = TagScorer(features, units, tags)

    def forward(self, batch: Batch, gold: Tensor) -> tuple[Tensor, Tensor]:
        """The logits of A and of F, each [B, T, L]. Only the stacked F reads `gold`, one-hot [B, T, L]."""
        states = self.test_time.blstm(batch)
        logits = self.test_time.head(states)
        if self.form == "stacked":
            return logits, self.augmented(torch.cat([logits.detach().softmax(-1), gold], -1))
        return logits, self.augmented(states if self.form == "shared" else batch)

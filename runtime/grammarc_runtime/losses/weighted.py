"""Losses that weigh g by the probability of outputs that the model has already written.

g is a constant: the gradient flows only through `log_probs`, each output's summed log-probability, end token included.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor

import grammarc
from grammarc import InputError
from grammarc.chat import input_of
from grammarc.per_record import Constraints, constraint_for, distances
from grammarc_runtime.losses.base import ConstraintLoss, Reduction, batch_inputs, check_list, check_tensor, widened
from grammarc_runtime.options import Record

Text = str | Sequence[str]  # an output, as a string or as its symbols


class EnergyLoss(ConstraintLoss):
    """Ψ·g (Lee, Wick and Tristan), where Ψ = exp(log_probs): it lowers the probability of invalid outputs.

    Ψ underflows on long outputs, and `log=True` gives log Ψ·g in its place. `normalise=True` divides g by |x| + |y|,
    the symbols of the input and the output. `constraint` and `reduction` are as in `SemanticLoss`.
    """

    def __init__(
        self, constraint: Constraints, *, log: bool = False, normalise: bool = False, reduction: Reduction = "mean"
    ) -> None:
        super().__init__(constraint, reduction)
        self.log = log
        self.normalise = normalise

    def forward(self, log_probs: Tensor, outputs: Sequence[Text], inputs: Iterable[Record] | None = None) -> Tensor:
        """Return the loss for `log_probs` [B]. Raises `InputError` unless each row has one output and one input."""
        check_tensor("log_probs", log_probs, "B")
        check_list("outputs", outputs, len(log_probs))
        records = batch_inputs(inputs, self.constraint, len(log_probs))
        counts: Sequence[float] = distances(self.constraint, records, outputs)
        if self.normalise:
            counts = [g / self._size(x, y) for g, x, y in zip(counts, records, outputs, strict=True)]
        scores = widened(log_probs)
        g = scores.new_tensor(counts)
        scores = scores.masked_fill((g == 0) | scores.isneginf(), 0 if self.log else -torch.inf)
        return self._reduce((scores if self.log else scores.exp()) * g, log_probs)

    def _size(self, record: Record, output: Text) -> int:
        text = record if isinstance(record, str) else input_of(record) or ""
        constraint = constraint_for(self.constraint, record)
        symbols = grammarc.split(output, constraint.output_unit) if isinstance(output, str) else output
        return max(len(grammarc.split(text, constraint.input_unit)) + len(symbols), 1)


class RiskLoss(ConstraintLoss):
    """The expected g over K outputs for each input.

    By default their probabilities are renormalised, as in minimum risk training: the loss is Σ q_k·g_k for
    q = softmax(log_probs), and its gradient q_k·(g_k − loss) has the loss itself as the baseline.

    `sampled=True` is for independent draws from the model. The loss is then their mean g, and its gradient is
    REINFORCE's, with the mean g of the other draws as each one's baseline. Both estimates are unbiased.
    `constraint` and `reduction` are as in `SemanticLoss`.
    """

    def __init__(self, constraint: Constraints, *, sampled: bool = False, reduction: Reduction = "mean") -> None:
        super().__init__(constraint, reduction)
        self.sampled = sampled

    def forward(
        self, log_probs: Tensor, samples: Sequence[Sequence[Text]], inputs: Iterable[Record] | None = None
    ) -> Tensor:
        """Return the loss for `log_probs` [B, K], with K of at least 2. Raises `InputError` if the shapes disagree.

        Row b has one input and `len(samples[b])` outputs, at most K, and then padding of any value.
        """
        check_tensor("log_probs", log_probs, "BK")
        count, width = log_probs.shape
        if width < 2:
            raise InputError(f"RiskLoss compares an input's samples, so it needs K of at least 2, not {width}")
        check_list("samples", samples, count)
        for row, outputs in enumerate(samples):
            if not isinstance(outputs, list | tuple) or not 1 <= len(outputs) <= width:
                raise InputError(f"samples[{row}] must be a list of 1 to {width} outputs, not {outputs!r:.60}")
        records = batch_inputs(inputs, self.constraint, count)
        counts = distances(
            self.constraint,
            [record for record, outputs in zip(records, samples, strict=True) for _ in outputs],
            [output for outputs in samples for output in outputs],
        )
        scores = widened(log_probs)
        sizes = scores.new_tensor([len(outputs) for outputs in samples])[:, None]
        real = torch.arange(width, device=scores.device) < sizes
        g = torch.zeros_like(scores).masked_scatter(real, scores.new_tensor(counts))
        scores = scores.clamp(min=torch.finfo(scores.dtype).min)
        if not self.sampled:
            return self._reduce((scores.masked_fill(~real, -torch.inf).softmax(1) * g).sum(1), log_probs)
        mean = g.sum(1, keepdim=True) / sizes
        weights = (g - mean) / (sizes - 1).clamp(min=1)  # equal to (g_k − the mean of the others) / K
        scores = scores.masked_fill(~real, 0)
        return self._reduce(mean[:, 0] + (weights * (scores - scores.detach())).sum(1), log_probs)

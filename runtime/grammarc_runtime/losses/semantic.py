"""The semantic loss (Xu et al., 2018) and exact decoding, for models that score all positions at once.

    loss = −log Σ_{y valid, |y| = T} Π_t softmax(logits[t])[y_t]

Shapes: B rows, T positions, V entries of the vocabulary. The sums run on the CPU in float64, whatever the logits are.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

import grammarc
from grammarc.per_record import Constraints, check_constraints
from grammarc_runtime.losses.base import ConstraintLoss, Reduction
from grammarc_runtime.losses.tag_scores import Lengths, TagScores, Vocab, WordIds, in_row, read_scores, symbols_of
from grammarc_runtime.options import Record


class SemanticLoss(ConstraintLoss):
    """−log of the probability that independent draws at each position form a valid output.

    It is exact. Under a grammar that may be ambiguous, a long output can exceed `Limits.work`, and raises `LimitError`.

    `constraint` is a compiled spec, or a function from a record to one. `vocab` lists the symbols in the order of their
    ids, or is a model's `id2label`. `reduction` is "mean", "sum" or "none", as in torch's own losses.
    """

    def __init__(self, constraint: Constraints, vocab: Vocab, *, reduction: Reduction = "mean") -> None:
        super().__init__(constraint, reduction)
        self.vocab = symbols_of(vocab)

    def forward(
        self,
        logits: Tensor,
        inputs: Iterable[Record] | None = None,
        lengths: Lengths | None = None,
        *,
        word_ids: WordIds | None = None,
    ) -> Tensor:
        """Return the loss for `logits` [B, T, V]. `inputs` has a text or a record for each row, if the spec reads any.

        Row b has `lengths[b]` positions, T by default, and then padding of any value. If the positions are subwords,
        give the tokenizer's `word_ids` instead: each word is then read at its first subword.

        Raises `InputError` if the shapes disagree, and `EmptyLanguageError` if no valid output has a row's length.
        """
        batch = read_scores(self.constraint, logits, self.vocab, inputs, lengths, word_ids)
        return self._reduce(-_LogTotal.apply(batch.logits.log_softmax(-1), batch), logits)  # type: ignore[no-untyped-call]


class _LogTotal(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, scores: Tensor, batch: TagScores) -> Tensor:
        array = scores.detach().numpy()
        totals, gradient = np.zeros(len(array)), np.zeros_like(array)
        for row, length in enumerate(batch.lengths):
            with in_row(row):
                totals[row], gradient[row, :length] = batch.lattices[row].total(array[row, :length])
        context.save_for_backward(torch.from_numpy(gradient))
        return torch.from_numpy(totals)

    @staticmethod
    @once_differentiable
    def backward(context: Any, upstream: Tensor) -> tuple[Tensor, None]:
        return upstream[:, None, None] * context.saved_tensors[0], None


@torch.no_grad()
def best_valid(
    constraint: Constraints,
    logits: Tensor,
    vocab: Vocab,
    inputs: Iterable[Record] | None = None,
    lengths: Lengths | None = None,
    *,
    word_ids: WordIds | None = None,
) -> list[str]:
    """Return the likeliest valid output of each row of a tagger's `logits` [B, T, V], as text. The search is exact.

    The other arguments and the errors are those of `SemanticLoss` and its `forward`.
    """
    check_constraints(constraint)
    symbols = symbols_of(vocab)
    batch = read_scores(constraint, logits, symbols, inputs, lengths, word_ids)
    rows = zip(batch.best(batch.logits), batch.units, strict=True)
    return [grammarc.join([symbols[entry] for entry in entries], unit) for entries, unit in rows]

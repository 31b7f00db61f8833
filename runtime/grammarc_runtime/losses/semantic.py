"""The semantic loss (Xu et al., 2018) and exact decoding, for models that score all positions at once.

    loss = −log Σ_{y valid, |y| = T} Π_t softmax(logits[t])[y_t]

Shapes: B rows, T positions, V entries of the vocabulary. The sums run on the CPU in float64, whatever the logits are.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

import grammarc
from grammarc import EmptyLanguageError, GrammarcError, InputError, Lattice
from grammarc.per_record import Constraints, check_constraints, constraint_for
from grammarc_runtime.losses.base import ConstraintLoss, Reduction, batch_inputs, check_tensor
from grammarc_runtime.options import Record, whole_number

Lengths = Tensor | Iterable[int]


class SemanticLoss(ConstraintLoss):
    """−log of the probability that independent draws at each position form a valid output.

    Exact for regular specs and unambiguous grammars. An ambiguous grammar counts each output once for each of its
    derivations, and a cyclic one is refused.
    """

    def __init__(self, constraint: Constraints, vocab: Sequence[str], *, reduction: Reduction = "mean") -> None:
        super().__init__(constraint, reduction)
        self.vocab = _symbols(vocab)

    def forward(self, logits: Tensor, inputs: Iterable[Record] | None = None, lengths: Lengths | None = None) -> Tensor:
        """`logits` is [B, T, V]. Row b has `lengths[b]` positions, T by default, and then padding of any value."""
        lattices, sizes, _ = _lattices(self.constraint, logits, self.vocab, inputs, lengths)
        padding = torch.arange(logits.shape[1]) >= torch.tensor(sizes, dtype=torch.long)[:, None]
        scores = logits.cpu().double().masked_fill(padding[..., None], 0).log_softmax(-1)
        return self._reduce(-_LogTotal.apply(scores, lattices, sizes), logits)  # type: ignore[no-untyped-call]


class _LogTotal(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, scores: Tensor, lattices: list[Lattice], sizes: list[int]) -> Tensor:
        array = scores.detach().numpy()
        totals, gradient = np.zeros(len(array)), np.zeros_like(array)
        for row, size in enumerate(sizes):
            with _in_row(row):
                totals[row], gradient[row, :size] = lattices[row].total(array[row, :size])
        context.save_for_backward(torch.from_numpy(gradient))
        return torch.from_numpy(totals)

    @staticmethod
    @once_differentiable
    def backward(context: Any, upstream: Tensor) -> tuple[Tensor, None, None]:
        return upstream[:, None, None] * context.saved_tensors[0], None, None


def best_valid(
    constraint: Constraints,
    logits: Tensor,
    vocab: Sequence[str],
    inputs: Iterable[Record] | None = None,
    lengths: Lengths | None = None,
) -> list[str]:
    """The likeliest valid output of each row of `logits` [B, T, V], as text. Exact for every spec.

    Row b has `lengths[b]` positions, T by default.
    """
    check_constraints(constraint)
    symbols = _symbols(vocab)
    lattices, sizes, units = _lattices(constraint, logits, symbols, inputs, lengths)
    scores = logits.detach().cpu()
    outputs = []
    for row, size in enumerate(sizes):
        with _in_row(row):
            entries = lattices[row].best(scores[row, :size].double().numpy())
        outputs.append(grammarc.join([symbols[entry] for entry in entries], units[row]))
    return outputs


@contextmanager
def _in_row(row: int) -> Iterator[None]:
    try:
        yield
    except GrammarcError as error:
        advice = "; a padded batch needs `lengths`" if isinstance(error, EmptyLanguageError) else ""
        error.add_note(f"in row {row} of the batch{advice}")
        raise


def _symbols(vocab: Sequence[str]) -> tuple[str, ...]:
    if not isinstance(vocab, Sequence) or not vocab or not all(isinstance(symbol, str) for symbol in vocab):
        raise InputError(f"vocab must be a list of strings, in the order of their ids, not {vocab!r:.60}")
    return tuple(vocab)


def _lattices(
    constraint: Constraints,
    logits: Tensor,
    vocab: tuple[str, ...],
    inputs: Iterable[Record] | None,
    lengths: Lengths | None,
) -> tuple[list[Lattice], list[int], list[Any]]:
    """Each row's lattice, its length and its spec's `%output`."""
    check_tensor("logits", logits, "BTV")
    count, width, entries = logits.shape
    if entries != len(vocab):
        raise InputError(f"logits has {entries} entries at each position, but vocab has {len(vocab)}")
    given = [width] * count if lengths is None else lengths.tolist() if isinstance(lengths, Tensor) else lengths
    if not isinstance(given, Iterable) or len(given := list(given)) != count:
        raise InputError(f"lengths must hold a number for each of the {count} rows, not {given!r:.60}")
    sizes = [whole_number("each length", size, least=0) for size in given]
    if max(sizes, default=0) > width:
        raise InputError(f"a length is {max(sizes)}, but logits has only {width} positions")
    lattices, units = [], []
    for row, record in enumerate(batch_inputs(inputs, constraint, count)):
        with _in_row(row):
            own = constraint_for(constraint, record)
            lattices.append(own.bind_example(record).lattice(vocab, sizes[row]))
            units.append(own.output_unit)
    return lattices, sizes, units

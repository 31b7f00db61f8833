"""Deltas that hooks add to the outputs of linear and embedding layers, so that examples share a batch.

A matrix W [rows, columns] becomes W + FᵀA. The factor F [rank, rows] is the example's own. The basis A [rank, columns]
is fixed: the identity for a small model (a full delta), else Gaussian with E[AᵀA] = I, which makes a step on F an
unbiased estimate of the step on W. Shapes: N examples, each with M of a layer's input vectors (rows times positions).
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from grammarc_runtime.nudging.deltas import Deltas, Run, T, backward
from grammarc_runtime.nudging.weights import Slot

FULL_SIZE = 100_000
"""A delta of up to this many numbers is full. Beyond it, the rank is halved until the delta is this small."""
LEAST_RANK = 8
"""The usual rank of a low-rank adapter. The lower the rank, the noisier the estimate of the step."""


class LayerDeltas(Deltas):
    shares_batch = True

    def __init__(self, slots: Sequence[Slot]) -> None:
        rank = _rank(slots)

        def shape(slot: Slot) -> Sequence[int]:
            rows, *columns = slot.shape
            return [min(rank, *columns) if columns else 1, rows]

        super().__init__(slots, shape)
        generator = torch.Generator().manual_seed(0)
        self._bases: dict[int, Tensor] = {}  # for the parts that are not full
        for slot, part in self._part.items():
            weight, (_, *columns) = slot.parameter, slot.shape
            if len(columns) == 1 and columns[0] > rank and part not in self._bases:
                basis = torch.randn(rank, columns[0], generator=generator, device="cpu", dtype=torch.float32)
                self._bases[part] = (basis / rank**0.5).to("cpu" if weight.is_meta else weight.device)  # offloaded
        self._parts: list[Tensor] | None = None
        self._tape: _Tape | None = None
        self._hook_ran = False

    @contextmanager
    def installed(self) -> Iterator[None]:
        with ExitStack() as hooks:
            for layer in dict.fromkeys(slot.layer for slot in self._part):
                weight, bias = (self._part.get(Slot(layer, attribute)) for attribute in ("weight", "bias"))
                hooks.enter_context(layer.register_forward_hook(partial(self._adjust, weight, bias), prepend=True))
            yield

    def watch_start(self, start: Callable[..., T], *arguments: Any) -> T:
        self._hook_ran = False
        state = start(*arguments)
        self.changes_start = self._hook_ran
        return state

    def call(self, parts: list[Tensor], function: Callable[..., T], *arguments: Any) -> T:
        self._parts = parts
        try:
            return function(*arguments)
        finally:
            self._parts = None

    def gradient(self, delta: Tensor, run: Run) -> Tensor:
        gradient = torch.zeros_like(delta)
        tape = self._tape = _Tape(self.split(gradient))
        try:
            backward(run, delta, tape.leaf)
        finally:
            self._tape = None
        tape.flush()
        return gradient

    def _adjust(
        self, weight: int | None, bias: int | None, layer: nn.Module, inputs: tuple[Tensor, ...], output: Tensor
    ) -> Tensor | None:
        """Add each example's share to a layer's output."""
        self._hook_ran = True
        parts, tape = self._parts, self._tape
        if parts is None:
            return None
        count, shape, dtype, device = parts[0].shape[0], output.shape, output.dtype, output.device
        result = _grouped(output, count)
        if tape is not None and not result.requires_grad:
            result = result + tape.leaf
        if bias is not None:
            result = result + parts[bias].to(device)
        if weight is not None:
            factor, basis = parts[weight].to(device), self._bases.get(weight)
            basis = None if basis is None else basis.to(device)
            result, read, record = _add_weight_change(layer, inputs[0], result, factor, basis)
            if tape is not None:
                result.register_hook(partial(record, tape, weight, read.detach(), basis))  # type: ignore[no-untyped-call]
        if tape is not None and bias is not None:
            result.register_hook(partial(tape.bias, bias))  # type: ignore[no-untyped-call]
        result = result if result.shape == shape else result.view(shape)
        return result if result.dtype == dtype else result.to(dtype)


def _rank(slots: Sequence[Slot]) -> int:
    matrices = {id(slot.parameter): slot.shape for slot in slots if len(slot.shape) == 2}.values()
    rank = max((columns for _, columns in matrices), default=0)
    while rank > LEAST_RANK and sum(rows * min(columns, rank) for rows, columns in matrices) > FULL_SIZE:
        rank = max(LEAST_RANK, rank // 2)
    return rank


def _add_weight_change(
    layer: nn.Module, given: Tensor, result: Tensor, factor: Tensor, basis: Tensor | None
) -> tuple[Tensor, Tensor, Callable[..., None]]:
    """`result` plus what FᵀA makes of the layer's input; also what F read, and the tape's method for this layer."""
    count = result.shape[0]
    if isinstance(layer, nn.Linear):
        read = _grouped(given, count)
        read = read if basis is None else nn.functional.linear(read, basis)
        return torch.baddbmm(result, read, factor), read, _Tape.linear
    if isinstance(layer, nn.Embedding):
        read = given.reshape(count, 1, -1).long().expand(-1, factor.shape[1], -1)
        change, record = factor.gather(2, read).mT, _Tape.embedding
    else:  # GPT-2's Conv1D, a linear layer that stores W as [in, out]
        read = _grouped(given, count)
        change, record = read @ factor.mT, _Tape.transposed
    return result + (change if basis is None else change @ basis), read, record


def _grouped(vectors: Tensor, count: int) -> Tensor:
    """[N, M, width] in float32. A recurrent layer comes here at every step, so nothing is done that need not be."""
    shape = vectors.shape
    vectors = vectors if len(shape) == 3 and shape[0] == count else vectors.reshape(count, -1, shape[-1])
    return vectors if vectors.dtype == torch.float32 else vectors.float()


class _Tape:
    """Builds each example's gradient from what its layers read and the gradients of what they wrote.

    Autograd would make an outer product at every step of a recurrent layer; here they become one matrix product.
    """

    def __init__(self, parts: list[Tensor]) -> None:
        self._parts = parts
        self._steps: defaultdict[int, list[tuple[Tensor, Tensor]]] = defaultdict(list)
        self.leaf = parts[0].new_zeros(()).requires_grad_()  # a zero, added to outputs so that autograd visits them

    def linear(self, part: int, read: Tensor, basis: Tensor | None, gradient: Tensor) -> None:
        if gradient.shape[1] <= 2:  # one position of one or two outputs
            self._steps[part].append((read, gradient))
        else:
            self._add(part, read.mT @ gradient)

    def transposed(self, part: int, read: Tensor, basis: Tensor | None, gradient: Tensor) -> None:
        self._add(part, _reduced(gradient, basis) @ read)

    def embedding(self, part: int, read: Tensor, basis: Tensor | None, gradient: Tensor) -> None:
        total = self._parts[part]
        total.scatter_add_(2, read.to(total.device), _reduced(gradient, basis).to(total.device))

    def bias(self, part: int, gradient: Tensor) -> None:
        self._add(part, gradient.sum(1, keepdim=True))

    def flush(self) -> None:
        for part, steps in self._steps.items():
            reads, gradients = (torch.cat(side, dim=1) for side in zip(*steps, strict=True))
            self._add(part, reads.mT @ gradients)

    def _add(self, part: int, amount: Tensor) -> None:
        self._parts[part].add_(amount.to(self._parts[part].device))


def _reduced(gradient: Tensor, basis: Tensor | None) -> Tensor:
    """[N, M, columns] to [N, rank, M]."""
    return (gradient if basis is None else nn.functional.linear(gradient, basis)).mT

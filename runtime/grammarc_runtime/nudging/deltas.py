"""Per-example changes to the weights, kept beside the model so that its own weights are never written.

An example's delta is one flat float32 vector of P numbers; a batch of N examples is [N, P].

`LayerDeltas` adds each example's share to the outputs of linear and embedding layers, so examples share a batch.
A matrix W [rows, columns] becomes W + B A, where B [rows, rank] is the example's and A [rank, columns] is fixed: the
identity for a small model (a full delta), else Gaussian with E[AᵀA] = I, which makes a step on B an unbiased estimate
of the step on W. `SwappedDeltas` stands W + Δ in for each parameter, which serves any module, one example at a time.
"""

from __future__ import annotations

import threading
import weakref
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from grammarc_runtime.nudging.weights import Slot

FULL_SIZE = 150_000
"""A delta of up to this many numbers is full. Beyond it, the rank is halved until the delta is this small."""
LEAST_RANK = 8

Backward = Callable[[], tuple[Tensor, Tensor]]
"""Runs the model; returns its logits and the gradient of some function with respect to them."""

_locks: weakref.WeakKeyDictionary[nn.Module, threading.RLock] = weakref.WeakKeyDictionary()


@contextmanager
def borrowed(module: nn.Module) -> Iterator[None]:
    """Hold `module` in evaluation mode, with frozen aliases in place of its parameters, and hand it back as it was."""
    with _locks.setdefault(module, threading.RLock()), torch.inference_mode(False), torch.no_grad():
        saved = [(layer, layer.training, dict(layer._parameters)) for layer in module.modules()]
        aliases: dict[int, nn.Parameter] = {}
        try:
            module.eval()
            for layer, _, parameters in saved:
                for name, parameter in parameters.items():
                    if type(parameter) is nn.Parameter:  # quantised weights carry state of their own, and are frozen
                        if id(parameter) not in aliases:
                            data = parameter.clone() if parameter.is_inference() else parameter.detach()
                            aliases[id(parameter)] = nn.Parameter(data, requires_grad=False)
                        layer._parameters[name] = aliases[id(parameter)]
            yield
        finally:
            for layer, training, parameters in saved:
                layer.training = training
                layer._parameters.update(parameters)


class Deltas(ABC):
    """The layout of a delta, and the way that the model comes to feel it."""

    shares_batch: bool

    def __init__(self, slots: Sequence[Slot], shape: Callable[[Slot], Sequence[int]]) -> None:
        """Chosen slots that hold one tied parameter share one part of the delta."""
        parts: dict[int, int] = {}
        self._part: dict[Slot, int] = {}
        self._shapes: list[torch.Size] = []
        for slot in slots:
            self._part[slot] = parts.setdefault(id(_parameter(slot)), len(parts))
            if len(parts) > len(self._shapes):
                self._shapes.append(torch.Size(shape(slot)))
        self.size = sum(shape.numel() for shape in self._shapes)
        self.used = False
        """Set whenever a nudged weight may have taken part in a computation."""

    def split(self, delta: Tensor) -> list[Tensor]:
        """Views [N, *shape] of `delta` [N, P], one for each parameter."""
        parts = delta.split([shape.numel() for shape in self._shapes], dim=1)
        return [part.unflatten(1, shape or (1,)) for part, shape in zip(parts, self._shapes, strict=True)]

    @contextmanager
    def installed(self) -> Iterator[None]:
        yield

    @abstractmethod
    def call(self, parts: list[Tensor] | None, function: Callable[..., Any], *arguments: Any) -> Any:
        """Call `function` under a split delta. Each of its N examples owns an equal, consecutive share of the rows."""

    @abstractmethod
    def gradient(self, delta: Tensor, run: Callable[[Tensor], tuple[Tensor, Tensor]]) -> Tensor:
        """The gradient [N, P] at `delta`, where `run(delta)` gives the logits and the gradient with respect to them."""


class SwappedDeltas(Deltas):
    shares_batch = False

    def __init__(self, slots: Sequence[Slot]) -> None:
        super().__init__(slots, lambda slot: _parameter(slot).shape)
        self._base = {slot: _parameter(slot) for slot in slots}
        self._last: tuple[list[Tensor], dict[Slot, Tensor]] | None = None

    def call(self, parts: list[Tensor] | None, function: Callable[..., Any], *arguments: Any) -> Any:
        self.used = True
        if parts is None:
            return function(*arguments)
        if self._last is None or self._last[0] is not parts:
            moved = {
                slot: (base + parts[self._part[slot]].view(base.shape).to(base.device)).to(base.dtype)
                for slot, base in self._base.items()
            }
            self._last = parts, moved
        self._put(self._last[1])
        try:
            return function(*arguments)
        finally:
            self._put(self._base)

    def gradient(self, delta: Tensor, run: Callable[[Tensor], tuple[Tensor, Tensor]]) -> Tensor:
        delta = delta.detach().requires_grad_()
        gradient = _backward(partial(run, delta), delta)
        return torch.zeros_like(delta) if gradient is None else gradient

    @staticmethod
    def _put(weights: dict[Slot, Tensor]) -> None:
        for slot, weight in weights.items():
            slot.layer._parameters[slot.attribute] = weight  # type: ignore[assignment]


class LayerDeltas(Deltas):
    shares_batch = True

    def __init__(self, slots: Sequence[Slot]) -> None:
        matrices = {id(weight): weight for weight in map(_parameter, slots) if weight.ndim == 2}.values()
        rank = max((weight.shape[1] for weight in matrices), default=0)
        while rank > LEAST_RANK and sum(len(weight) * min(weight.shape[1], rank) for weight in matrices) > FULL_SIZE:
            rank = max(LEAST_RANK, rank // 2)

        def shape(slot: Slot) -> Sequence[int]:
            rows, *columns = _parameter(slot).shape
            return [rows, *(min(rank, count) for count in columns)]

        super().__init__(slots, shape)
        generator = torch.Generator().manual_seed(0)
        self._bases: dict[int, Tensor] = {}  # A, for the parts that are not full
        for slot, part in self._part.items():
            weight = _parameter(slot)
            if weight.ndim == 2 and weight.shape[1] > rank and part not in self._bases:
                basis = torch.randn(rank, weight.shape[1], generator=generator, device="cpu") / rank**0.5
                self._bases[part] = basis.to(weight.device)
        self._parts: list[Tensor] | None = None
        self._tape: _Tape | None = None

    @contextmanager
    def installed(self) -> Iterator[None]:
        with ExitStack() as hooks:
            for layer in dict.fromkeys(slot.layer for slot in self._part):
                weight, bias = (self._part.get(Slot(layer, attribute)) for attribute in ("weight", "bias"))
                hooks.enter_context(layer.register_forward_hook(partial(self._adjust, weight, bias), prepend=True))
            yield

    def call(self, parts: list[Tensor] | None, function: Callable[..., Any], *arguments: Any) -> Any:
        self._parts = parts
        try:
            return function(*arguments)
        finally:
            self._parts = None

    def gradient(self, delta: Tensor, run: Callable[[Tensor], tuple[Tensor, Tensor]]) -> Tensor:
        gradient = torch.zeros_like(delta)
        tape = self._tape = _Tape(self.split(gradient))
        try:
            _backward(partial(run, delta), tape.anchor)
        finally:
            self._tape = None
        tape.settle()
        return gradient

    def _adjust(
        self, weight: int | None, bias: int | None, layer: nn.Module, inputs: tuple[Tensor, ...], output: Tensor
    ) -> Tensor | None:
        """Add each example's share to a layer's output. Below, M counts one example's rows times their positions."""
        self.used = True
        if self._parts is None:
            return None
        count, tape = len(self._parts[0]), self._tape
        result = output.reshape(count, -1, output.shape[-1]).float()  # [N, M, out]
        record = None
        if weight is not None:
            factor, basis = self._parts[weight].to(output.device), self._bases.get(weight)
            if isinstance(layer, nn.Embedding):
                read = inputs[0].reshape(count, -1, 1).expand(-1, -1, factor.shape[2])
                result = result + _times(factor.gather(1, read), basis)
                record = _Tape.embedding
            elif isinstance(layer, nn.Linear):
                read = inputs[0].reshape(count, -1, inputs[0].shape[-1]).float()
                read = read if basis is None else read @ basis.T
                result = torch.baddbmm(result, read, factor.mT)
                record = _Tape.linear
            else:  # GPT-2's Conv1D, a linear layer that stores W as [in, out]
                read = inputs[0].reshape(count, -1, inputs[0].shape[-1]).float()
                result = result + _times(read @ factor, basis)
                record = _Tape.transposed
        if bias is not None:
            result = result + self._parts[bias].to(output.device)[:, None]
        if tape is not None:
            result = result if result.requires_grad else result + tape.anchor
            if record is not None and weight is not None:
                result.register_hook(partial(record, tape, weight, read.detach(), basis))
            if bias is not None:
                result.register_hook(partial(tape.bias, bias))
        return result.to(output.dtype).view(output.shape)


class _Tape:
    """Builds each example's gradient from what its layers read and the gradients of what they wrote.

    Autograd would make an outer product at every step of a recurrent layer; here they become one matrix product.
    """

    def __init__(self, parts: list[Tensor]) -> None:
        self._parts = parts
        self._steps: defaultdict[int, list[tuple[Tensor, Tensor]]] = defaultdict(list)
        self.anchor = torch.zeros((), device=parts[0].device, requires_grad=True)

    def linear(self, part: int, read: Tensor, basis: Tensor | None, gradient: Tensor) -> None:
        if gradient.shape[1] <= 2:  # one position of one or two outputs
            self._steps[part].append((gradient, read))
        else:
            self._add(part, gradient.mT @ read)

    def transposed(self, part: int, read: Tensor, basis: Tensor | None, gradient: Tensor) -> None:
        self._add(part, read.mT @ (gradient if basis is None else gradient @ basis.T))

    def embedding(self, part: int, read: Tensor, basis: Tensor | None, gradient: Tensor) -> None:
        total = self._parts[part]
        gradient = gradient if basis is None else gradient @ basis.T
        total.scatter_add_(1, read.to(total.device), gradient.to(total.device))

    def bias(self, part: int, gradient: Tensor) -> None:
        self._add(part, gradient.sum(1))

    def settle(self) -> None:
        for part, steps in self._steps.items():
            gradients, reads = (torch.cat(side, dim=1) for side in zip(*steps, strict=True))
            self._add(part, gradients.mT @ reads)

    def _add(self, part: int, amount: Tensor) -> None:
        self._parts[part].add_(amount.to(self._parts[part].device))


def _parameter(slot: Slot) -> Tensor:
    parameter: Tensor = getattr(slot.layer, slot.attribute)
    return parameter


def _times(rows: Tensor, basis: Tensor | None) -> Tensor:
    return rows if basis is None else rows @ basis


def _backward(run: Backward, leaf: Tensor) -> Tensor | None:
    # cuDNN's recurrent layers have no backward pass in evaluation mode.
    with torch.enable_grad(), torch.backends.cudnn.flags(enabled=False):
        logits, gradient = run()
        if not logits.requires_grad:
            return None
        return torch.autograd.grad(logits, leaf, gradient.to(logits.dtype), allow_unused=True)[0]

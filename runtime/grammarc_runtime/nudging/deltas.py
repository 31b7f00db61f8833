"""Per-example changes to the weights, kept beside the model so that its own weights are never written.

An example's delta is one flat float32 vector of P numbers; a batch of N examples is [N, P]. `SwappedDeltas` stands
W + Δ in for each parameter, which serves any module, one example at a time. `LayerDeltas` lets examples share a
batch.
"""

from __future__ import annotations

import threading
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from grammarc import InputError
from grammarc_runtime.backends.model import gradients_in_eval_mode
from grammarc_runtime.caller import current_caller
from grammarc_runtime.nudging.weights import Slot

T = TypeVar("T")

Run = Callable[[Tensor], tuple[Tensor, Tensor]]
"""Runs the model under a delta; returns its logits, and the gradient of some function with respect to them."""

_WAITING_SECONDS = 0.05  # too short for a person to notice
_locks: weakref.WeakKeyDictionary[nn.Module, threading.RLock] = weakref.WeakKeyDictionary()


@contextmanager
def _locked(module: nn.Module) -> Iterator[None]:
    """A call that is cancelled while it waits for its turn ends at once."""
    lock = _locks.setdefault(module, threading.RLock())
    while not lock.acquire(timeout=_WAITING_SECONDS):
        current_caller.get().check()
    try:
        yield
    finally:
        lock.release()


@contextmanager
def borrowed(module: nn.Module) -> Iterator[None]:
    """Hold `module` in evaluation mode, with frozen aliases in place of its parameters, and hand it back as it was."""
    with _locked(module), torch.inference_mode(False), torch.no_grad():
        saved = [(layer, layer.training, dict(layer._parameters.items())) for layer in module.modules()]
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
                for name, parameter in parameters.items():  # TorchScript's table has no `update`
                    layer._parameters[name] = parameter


class Deltas(ABC):
    """The layout of a delta, and the way that it is applied to the model."""

    shares_batch: bool

    def __init__(self, slots: Sequence[Slot], shape: Callable[[Slot], Sequence[int]]) -> None:
        """Chosen slots that hold one tied parameter share one part of the delta."""
        parts: dict[int, int] = {}
        self._part: dict[Slot, int] = {}
        self._shapes: list[torch.Size] = []
        for slot in slots:
            self._part[slot] = parts.setdefault(id(slot.parameter), len(parts))
            if len(parts) > len(self._shapes):
                self._shapes.append(torch.Size(shape(slot)))
        self.size = sum(shape.numel() for shape in self._shapes)
        self.changes_start = True
        """Whether a delta may change the model's `start`. If not, encoder states are computed once."""

    def split(self, delta: Tensor) -> list[Tensor]:
        """Views [N, *shape] of `delta` [N, P], one for each parameter."""
        parts = torch.split(delta, [shape.numel() for shape in self._shapes], dim=1)
        return [torch.unflatten(part, 1, shape or (1,)) for part, shape in zip(parts, self._shapes, strict=True)]

    @contextmanager
    def installed(self) -> Iterator[None]:
        yield

    def watch_start(self, start: Callable[..., T], *arguments: Any) -> T:
        """Call `start` under the original weights, and learn `changes_start` from that where it can be seen."""
        return start(*arguments)

    @abstractmethod
    def call(self, parts: list[Tensor], function: Callable[..., T], *arguments: Any) -> T:
        """Call `function` under a split delta. Each of its N examples owns an equal, consecutive share of the rows."""

    @abstractmethod
    def gradient(self, delta: Tensor, run: Run) -> Tensor:
        """The gradient [N, P] of that function at `delta`."""


class SwappedDeltas(Deltas):
    shares_batch = False

    def __init__(self, slots: Sequence[Slot]) -> None:
        super().__init__(slots, lambda slot: slot.parameter.shape)
        self._base = {slot: slot.parameter for slot in slots}
        self._last: tuple[list[Tensor], dict[Slot, Tensor]] | None = None

    def call(self, parts: list[Tensor], function: Callable[..., T], *arguments: Any) -> T:
        if self._last is None or self._last[0] is not parts:
            if any(base.is_meta for base in self._base.values()):
                raise InputError("these weights are offloaded, and cannot be nudged; use max_steps=0, or other weights")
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

    def gradient(self, delta: Tensor, run: Run) -> Tensor:
        delta = delta.detach().requires_grad_()
        gradient = backward(run, delta, delta)
        return torch.zeros_like(delta) if gradient is None else gradient

    @staticmethod
    def _put(weights: dict[Slot, Tensor]) -> None:
        for slot, weight in weights.items():
            slot.layer._parameters[slot.attribute] = weight  # type: ignore[assignment]


def backward(run: Run, delta: Tensor, leaf: Tensor) -> Tensor | None:
    """Run the model and backpropagate to `leaf`; None where the logits do not depend on it."""
    with gradients_in_eval_mode():
        logits, gradient = run(delta)
        if not logits.requires_grad:
            return None
        return torch.autograd.grad(logits, leaf, gradient.to(logits.dtype), allow_unused=True)[0]

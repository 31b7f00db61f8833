"""The base of every torch model's adapter. Shapes: B rows, T output positions, V output tokens."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from typing import Any

import torch
from torch import Tensor, nn

from grammarc_runtime.capabilities import GivesGradients, is_quantised_by_torch
from grammarc_runtime.request import Request

_LEAST_TOLERANCE = 1e-3
"""Of the spread of the logits. Rounding in float32 stays a hundred times below it."""
_ROUNDINGS = 16
"""In half precision, a deep network's logits are off by a few times its rounding error."""


class Model(GivesGradients):
    """Subclass this to adapt any torch model. `module` holds the weights that nudging may move.

    Write `encode`, `vocabulary`, and either `logits` or, for cached decoding, `start` and `advance`. A model whose
    input is not text sets `input_field`, and writes `encode_request` in place of `encode`. docs/own-model.md has
    an example of each, and `check_conformance` tests the result.
    """

    def __init__(self, module: nn.Module) -> None:
        self.module = module

    @property
    def device(self) -> torch.device:
        return next(chain(self.module.parameters(), self.module.buffers(), [torch.empty(0)])).device

    @property
    def reads_in_parallel(self) -> bool:
        """A model without a cache reads the whole prefix again, however few tokens are new."""
        return type(self).advance is Model.advance

    def encode(self, text: str, unit: str) -> Any:
        """One source, in the form that `logits` or `start` takes. `unit` is the spec's `%input`."""
        raise NotImplementedError(f"{type(self).__name__} must define encode, or encode_request")

    def encode_request(self, request: Request) -> Any:
        return self.encode(request.prompt, request.language.constraint.input_unit)

    def logits(self, sources: Sequence[Any], prefix: Tensor) -> Tensor:
        """Next-token logits [B, T, V] after each position of `prefix` [B, T], which starts with `bos`."""
        raise NotImplementedError(f"{type(self).__name__} must define logits, or start and advance")

    def start(self, sources: Sequence[Any]) -> Any:
        return _Uncached(sources, torch.zeros(len(sources), 0, dtype=torch.long, device=self.device))

    def advance(self, state: Any, tokens: Tensor) -> tuple[Tensor, Any]:
        prefix = torch.cat([state.prefix, tokens], dim=1)
        return self.logits(state.sources, prefix)[:, -tokens.shape[1] :], _Uncached(state.sources, prefix)

    def select(self, state: Any, rows: Tensor) -> Any:
        if isinstance(state, _Uncached):
            return _Uncached([state.sources[row] for row in rows.tolist()], state.prefix[rows])
        return super().select(state, rows)

    def groups(self) -> Mapping[str, Sequence[str]]:
        """The name patterns of each `weights=` group. This default guesses them from the usual names of layers."""
        return {
            "encoder": ["*encoder*", "enc[._]*"],
            "decoder": ["*decoder*", "dec[._]*"],
            "attention": ["*attn*", "*[aA]ttention*"],
            "output": [f"{name}.*" for name in self._output_layers()],
        }

    def _output_layers(self) -> list[str]:
        linear = {name: layer for name, layer in self.module.named_modules() if isinstance(layer, nn.Linear)}
        size = len(self.vocabulary("chars").pieces)
        return [name for name, layer in linear.items() if layer.out_features == size][-1:]


@dataclass
class _Uncached:
    sources: Sequence[Any]
    prefix: Tensor


@contextmanager
def gradients_in_eval_mode() -> Iterator[None]:
    """Turns cuDNN off, as its RNNs have no backward pass in evaluation mode."""
    was_on, torch.backends.cudnn.enabled = torch.backends.cudnn.enabled, False
    try:
        with torch.enable_grad():
            yield
    finally:
        torch.backends.cudnn.enabled = was_on


def pad_rows(rows: Sequence[Sequence[int]], pad: int, device: torch.device | str) -> Tensor:
    """`rows` as one right-padded tensor, at least one column wide."""
    width = max([1, *map(len, rows)])
    return torch.tensor([[*row, *[pad] * (width - len(row))] for row in rows], dtype=torch.long, device=device)


def scores_agree(logits: Tensor, expected: Tensor, module: nn.Module | None = None) -> bool:
    """Whether two sets of logits [B, T, V] differ by no more than rounding does, in their type and in `module`'s."""
    types = {logits.dtype, *(weight.dtype for weight in (() if module is None else module.parameters()))}
    if torch.int8 in types or (module is not None and is_quantised_by_torch(module)):
        types.add(torch.bfloat16)  # its layers round what they read to 8 bits, by a scale that all positions share
    if logits.device.type != "cpu":
        types.add(torch.float16)  # an accelerator may multiply float32 matrices in no more bits than that has
    rounding = max(torch.finfo(dtype).eps for dtype in types if dtype.is_floating_point and dtype.itemsize > 1)
    if logits.shape != expected.shape or not torch.equal(logits.isfinite(), expected.isfinite()):
        return False
    logits, expected = (part.float().nan_to_num(0, 0, 0) for part in (logits, expected))
    tolerance = max(_LEAST_TOLERANCE, _ROUNDINGS * rounding) * expected.std(-1).mean()
    last_rounding = rounding * expected.abs().mean()  # it counts where logits are far from zero, as GPT-2's are
    return bool((logits - expected).std(-1).mean() <= tolerance + last_rounding)

"""The protocol between `enforce` and a model. Shapes: B rows, T output positions, V output tokens."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

import torch
from torch import Tensor, nn

from grammarc_runtime.backends.vocabulary import Vocabulary


class Model(ABC):
    """Subclass this to adapt any model. `module` holds the weights that nudging may move.

    Write `encode`, `vocabulary`, and either `logits` or, for cached decoding, `start` and `advance`.
    """

    def __init__(self, module: nn.Module) -> None:
        self.module = module

    @property
    def device(self) -> torch.device:
        return next(chain(self.module.parameters(), self.module.buffers(), [torch.empty(0)])).device

    @property
    def _reads_in_parallel(self) -> bool:
        """Whether `advance` takes about as long for a few tokens as for one. Without a cache it does."""
        return type(self).advance is Model.advance

    @abstractmethod
    def encode(self, text: str, unit: str) -> Any:
        """One source, in the form that `logits` or `start` takes. `unit` is the spec's `%input`."""

    @abstractmethod
    def vocabulary(self, unit: str) -> Vocabulary:
        """The output tokens. `unit` is the spec's `%output`."""

    def logits(self, sources: Sequence[Any], prefix: Tensor) -> Tensor:
        """Next-token logits [B, T, V] after each position of `prefix` [B, T], which starts with `bos`."""
        raise NotImplementedError(f"{type(self).__name__} must define logits, or start and advance")

    def start(self, sources: Sequence[Any]) -> Any:
        """The state before any output token, with one row for each source."""
        return _Uncached(sources, torch.zeros(len(sources), 0, dtype=torch.long, device=self.device))

    def advance(self, state: Any, tokens: Tensor) -> tuple[Tensor, Any]:
        """Read `tokens` [B, T]; return the logits [B, T, V] after each, and the new state. May overwrite `state`."""
        prefix = torch.cat([state.prefix, tokens], dim=1)
        return self.logits(state.sources, prefix)[:, -tokens.shape[1] :], _Uncached(state.sources, prefix)

    def select(self, state: Any, rows: Tensor) -> Any:
        """A new state made of `rows`, which may repeat. `state` stays usable.

        This default serves tensors with the batch on axis 0, and tuples, lists and dicts of them.
        """
        if isinstance(state, _Uncached):
            return _Uncached([state.sources[row] for row in rows.tolist()], state.prefix[rows])
        if isinstance(state, Tensor):
            return state.index_select(0, rows)
        if isinstance(state, dict):
            return {key: self.select(part, rows) for key, part in state.items()}
        if isinstance(state, tuple | list):
            parts = [self.select(part, rows) for part in state]
            return getattr(type(state), "_make", type(state))(parts)
        return state

    def room(self, source: Any, max_length: int) -> int:
        """The most output tokens for this source, for models that have a limit of their own."""
        return max_length

    def groups(self) -> Mapping[str, Sequence[str]]:
        """The patterns over parameter names that each `weights=` group stands for."""
        return {
            "encoder": ["*encoder*", "enc[._]*"],
            "decoder": ["*decoder*", "dec[._]*"],
            "attention": ["*attn*", "*[aA]ttention*"],
            "output": [f"{name}.*" for name in self._output_layers()],
        }

    def batched_layers(self) -> Sequence[nn.Module]:
        """The linear and embedding layers that are always called, as `layer(x)`, with the batch on axis 0 of `x`.

        Examples that nudge these layers share a batch. Without any, all weights move, one example at a time.
        """
        return []

    def _output_layers(self) -> list[str]:
        linear = {name: layer for name, layer in self.module.named_modules() if isinstance(layer, nn.Linear)}
        size = len(self.vocabulary("chars").pieces)
        return [name for name, layer in linear.items() if layer.out_features == size][-1:]


class _Uncached:
    def __init__(self, sources: Sequence[Any], prefix: Tensor) -> None:
        self.sources = sources
        self.prefix = prefix


def pad_rows(rows: Sequence[Sequence[int]], pad: int, device: torch.device) -> Tensor:
    """`rows` as one right-padded tensor, at least one column wide."""
    width = max([1, *map(len, rows)])
    return torch.tensor([[*row, *[pad] * (width - len(row))] for row in rows], dtype=torch.long, device=device)

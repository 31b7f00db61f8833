"""Rows in mid-decoding. Shapes: B rows, T positions, V tokens."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

from grammarc import InputError
from grammarc_runtime.capabilities import StepsTokens

LOGITS_AT_ONCE = 4_000_000
"""Teacher forcing reads this many logits (16 MB) at a time, or one position of every row."""
IMPOSSIBLE = -1e4
"""Stands in for a logit of −∞, so that scores stay comparable where a spec forces what the model rules out."""


class Cursor:
    """A back end's state, under its original weights. Each example owns a consecutive share of the rows."""

    needs_equal_shares = False

    def __init__(self, backend: StepsTokens, vocabulary_size: int, state: Any) -> None:
        self.backend = backend
        self.vocabulary_size = vocabulary_size
        self.state = state

    def select(self, rows: Sequence[int], examples: Sequence[int] | None = None) -> Cursor:
        """A new cursor on `rows`. Where that drops some examples, `examples` lists those that stay."""
        indices = torch.tensor(rows, dtype=torch.long, device=self.backend.device)
        return Cursor(self.backend, self.vocabulary_size, self.backend.select(self.state, indices))

    def advance(self, tokens: Tensor) -> Tensor:
        """Read `tokens` [B, T] and return the logits [B, T, V]."""
        logits = self._logits(tokens)
        if logits.amax().isnan():
            raise InputError("the model's scores are NaN; its weights are broken, or it overflows in this precision")
        return logits

    def take_back(self, counts: Sequence[int]) -> None:
        """Unread so many of each row's last tokens."""
        self.state = self.backend.take_back(self.state, counts)

    def _logits(self, tokens: Tensor) -> Tensor:
        logits, self.state = self.backend.advance(self.state, tokens)
        if logits.shape[-1] != self.vocabulary_size:
            raise InputError(f"the model gives {logits.shape[-1]} logits, but has {self.vocabulary_size} output tokens")
        return logits

    def blocks(self, tokens: Tensor) -> Iterator[tuple[slice, Tensor]]:
        """`advance`, a few positions at a time, so that the logits stay small."""
        width = max(1, LOGITS_AT_ONCE // (len(tokens) * self.vocabulary_size))
        for first in range(0, tokens.shape[1], width):
            block = slice(first, first + width)
            yield block, self.advance(tokens[:, block])


def finite(logits: Tensor) -> Tensor:
    """A float32 copy of `logits` without infinities."""
    return logits.float().nan_to_num(IMPOSSIBLE, -IMPOSSIBLE, IMPOSSIBLE)

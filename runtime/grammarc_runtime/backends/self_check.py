"""Whether an adapter's cached, batched decoding gives the scores of its own `logits`, which use no cache.

It costs six short forward passes. Shapes: B rows, T positions, V tokens.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from grammarc_runtime.backends.model import Model

_ROWS = (1, 0, 1)
"""Two sources trade places, and one is repeated, as beams do."""
_TOLERANCE = 1e-3
"""Of the spread of the logits. Rounding in float32 stays a hundred times below it."""


def disagreement(model: Model, sources: Sequence[Any], tokens: Tensor) -> str | None:
    """What is wrong, if anything, when two sources of unlike lengths read `tokens` [2, 4], which start with bos."""
    try:
        cached, expected = _cached_logits(model, sources, tokens), model.logits(sources, tokens)[list(_ROWS)]
    except Exception as error:  # each family fails in its own way on what it does not support
        return f"{type(error).__name__}: {error}"
    error = (cached - expected).std(-1) / expected.std(-1)
    return None if error.max() <= _TOLERANCE else "its scores differ with a cache and without"


def _cached_logits(model: Model, sources: Sequence[Any], tokens: Tensor) -> Tensor:
    rows = tokens.new_tensor(_ROWS)
    first, state = model.advance(model.start_together(sources), tokens[:, :1])
    rest, _ = model.advance(model.select(state, rows), tokens[rows, 1:])
    return torch.cat([first[rows], rest], dim=1)

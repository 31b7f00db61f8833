"""Matchers' bitmasks for a batch of logits. Shapes: B rows, V tokens."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from grammarc import Matcher
from grammarc_runtime.backends.vocabulary import Vocabulary

_BITS = torch.from_numpy(np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1, bitorder="little")).bool()
"""[256, 8]: the bits of each byte, lowest first."""
_PENALTIES = torch.where(_BITS, 0.0, -torch.inf)


def allowed_by(matchers: Sequence[Sequence[Matcher]], vocabulary: Vocabulary, logits: Tensor) -> Tensor:
    """Whether any of each row's `matchers` allows each token, [B, V]. A row that they leave nothing may only stop."""
    return _unpacked(_BITS, matchers, vocabulary, logits)


def penalties_by(matchers: Sequence[Sequence[Matcher]], vocabulary: Vocabulary, logits: Tensor) -> Tensor:
    """As `allowed_by`, but as what to add to the logits: 0 or minus infinity."""
    return _unpacked(_PENALTIES.to(logits.dtype), matchers, vocabulary, logits)


def _unpacked(table: Tensor, matchers: Sequence[Sequence[Matcher]], vocabulary: Vocabulary, logits: Tensor) -> Tensor:
    """The mask goes to the device of `logits` as bits, and each byte is looked up there in the `table`."""
    words = -(-len(vocabulary.pieces) // 32)
    bitmask, own = np.zeros((len(matchers), max(words, -(-logits.shape[1] // 32))), np.int32), np.empty(words, np.int32)
    for row, alternatives in zip(bitmask, matchers, strict=True):
        for matcher in alternatives:
            matcher.fill(own)
            row[:words] |= own
        for stop in () if row.any() else vocabulary.stops:
            row.view(np.uint32)[stop // 32] |= 1 << stop % 32
    packed = torch.from_numpy(bitmask.view(np.uint8)).to(logits.device).int()
    return torch.embedding(table.to(logits.device), packed).flatten(1)[:, : logits.shape[1]]

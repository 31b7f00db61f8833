"""Padded batches of sentences of similar length."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

Sentence = Sequence[str]


@dataclass(frozen=True)
class Batch:
    """B sentences of one word or more, padded on the right to T words."""

    words: Tensor  # [B, T, width], from `Features.encode`
    mask: Tensor  # [B, T], true at the words

    @classmethod
    def of(cls, encoded: Sequence[Tensor], device: torch.device) -> Batch:
        words = pad_sequence(list(encoded), batch_first=True).to(device)
        lengths = torch.tensor([len(sentence) for sentence in encoded], device=device)
        return cls(words, torch.arange(words.shape[1], device=device) < lengths[:, None])

    @property
    def lengths(self) -> Tensor:
        return self.mask.sum(1)


def by_length(lengths: Sequence[int], size: int) -> list[list[int]]:
    """The indices of the non-empty sentences, shortest first, `size` to a group."""
    order = sorted((index for index, length in enumerate(lengths) if length), key=lengths.__getitem__)
    return [order[start : start + size] for start in range(0, len(order), size)]


def words_of(sentence: str | Sentence) -> list[str]:
    return sentence.split() if isinstance(sentence, str) else list(sentence)

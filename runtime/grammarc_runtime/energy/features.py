"""What a tagger knows about a word: learned embeddings, or frozen vectors from elsewhere.

`Features` turn sentences into tensors once, before training. Each network then reads those tensors through a
trainable reader of its own, so that no parameter is shared between the energy and an inference network.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

import torch
from torch import Tensor, nn

from grammarc_runtime.energy.batches import Sentence

WIDTH = 128  # of a word, as a reader hands it to the BLSTM
_SPELLING = 16  # characters kept of a word: its two ends
_ROW_WIDTH = 1 + _SPELLING + 2  # the word's number, its letters, and a mark at each edge
_LETTER_WIDTH = 24  # of a letter's embedding; stored taggers depend on it, as on the widths above
_WORD_DROPOUT = 0.2  # the share of training words that are read as unknown
_CONSTANT = 1e-6  # a dimension that deviates less is not scaled, which would only magnify rounding
_PADDING, _UNKNOWN, _EDGE, _RESERVED = range(4)


class Features(nn.Module, ABC):
    """A source of word features. It has no parameters, and its buffers stay on the CPU."""

    kind: ClassVar[str]

    def open(self, device: torch.device) -> None:
        """Loads what is kept outside the tagger's folder."""

    @abstractmethod
    def fit(self, sentences: Sequence[Sentence]) -> list[Tensor]:
        """Adapts to the training sentences, and encodes them."""

    @abstractmethod
    def encode(self, sentences: Sequence[Sentence]) -> list[Tensor]:
        """A tensor [words, width] for each sentence."""

    @abstractmethod
    def reader(self) -> nn.Module:
        """A new trainable module from encoded words [B, T, width] to [B, T, WIDTH]."""

    @abstractmethod
    def config(self) -> dict[str, Any]:
        """What `restore` needs, as JSON."""

    @classmethod
    @abstractmethod
    def restore(cls, config: Mapping[str, Any]) -> Self:
        """The features that `config` describes, with buffers still to be loaded."""


class LearnedFeatures(Features):
    """An embedding of the lower-cased word, beside a convolution over its characters."""

    kind = "learned"

    def __init__(self) -> None:
        super().__init__()
        self._words: dict[str, int] = {}
        self._letters: dict[str, int] = {}

    def _number(self, words: Sequence[str], letters: Sequence[str]) -> None:
        self._words = {word: index for index, word in enumerate(words, _RESERVED)}
        self._letters = {letter: index for index, letter in enumerate(letters, _RESERVED)}

    def fit(self, sentences: Sequence[Sentence]) -> list[Tensor]:
        seen = {word for sentence in sentences for word in sentence}
        self._number(sorted({word.lower() for word in seen}), sorted(set("".join(seen))))
        return self.encode(sentences)

    def encode(self, sentences: Sequence[Sentence]) -> list[Tensor]:
        return [
            torch.tensor([self._row(word) for word in sentence], dtype=torch.int32).view(-1, _ROW_WIDTH)
            for sentence in sentences
        ]

    def _row(self, word: str) -> list[int]:
        """The word's number, then its letters' numbers."""
        kept = word if len(word) <= _SPELLING else word[: _SPELLING // 2] + word[-_SPELLING // 2 :]
        letters = [_EDGE, *(self._letters.get(letter, _UNKNOWN) for letter in kept), _EDGE]
        return [self._words.get(word.lower(), _UNKNOWN), *letters, *[_PADDING] * (_SPELLING - len(kept))]

    def reader(self) -> nn.Module:
        return _Embeddings(len(self._words) + _RESERVED, len(self._letters) + _RESERVED)

    def config(self) -> dict[str, Any]:
        return {"words": list(self._words), "letters": list(self._letters)}

    @classmethod
    def restore(cls, config: Mapping[str, Any]) -> Self:
        features = cls()
        features._number(config["words"], config["letters"])
        return features


class _Embeddings(nn.Module):
    def __init__(self, words: int, letters: int) -> None:
        super().__init__()
        self.words = nn.Embedding(words, WIDTH // 2)
        self.letters = nn.Embedding(letters, _LETTER_WIDTH, padding_idx=_PADDING)
        self.trigrams = nn.Conv1d(_LETTER_WIDTH, WIDTH // 2, 3)
        nn.init.normal_(self.words.weight, std=0.1)

    def forward(self, encoded: Tensor) -> Tensor:
        words, letters = encoded[..., 0], encoded[..., 1:]
        if self.training:  # so that the unknown word's embedding is learned too
            words = words.masked_fill(torch.rand(words.shape, device=words.device) < _WORD_DROPOUT, _UNKNOWN)
        spelling = self.trigrams(self.letters(letters.flatten(0, 1)).transpose(1, 2)).max(-1).values
        return torch.cat([self.words(words), spelling.unflatten(0, words.shape)], -1)


class FrozenFeatures(Features):
    """Fixed vectors, each dimension standardised over the training words."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.mean: Tensor = nn.Buffer(torch.zeros(width))
        self.scale: Tensor = nn.Buffer(torch.ones(width))

    @abstractmethod
    def vectors(self, sentences: Sequence[Sentence]) -> list[Tensor]:
        """The raw vectors [words, width] of each sentence."""

    def fit(self, sentences: Sequence[Sentence]) -> list[Tensor]:
        vectors = self.vectors(sentences)
        deviation, self.mean = torch.std_mean(torch.cat(vectors), 0, correction=0)
        self.scale = torch.where(deviation > _CONSTANT, deviation, 1.0)
        return self._standardise(vectors)

    def encode(self, sentences: Sequence[Sentence]) -> list[Tensor]:
        return self._standardise(self.vectors(sentences))

    def _standardise(self, vectors: list[Tensor]) -> list[Tensor]:
        return [(sentence - self.mean) / self.scale for sentence in vectors]

    def reader(self) -> nn.Module:
        return nn.Linear(len(self.mean), WIDTH)

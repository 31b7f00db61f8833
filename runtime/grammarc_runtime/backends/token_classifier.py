"""The adapter for Hugging Face token-classification models. Shapes: B rows, S words, N subword tokens."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import torch
from torch import Tensor, nn

from grammarc import InputError
from grammarc_runtime.backends.model import pad_rows
from grammarc_runtime.backends.subwords import check_encodable
from grammarc_runtime.backends.tagger import Tagger

TAGS = "ForTokenClassification"
"""How the names of these models' classes end."""
_UNLIMITED = 1_000_000  # tokenizers give a huge `model_max_length` where they know of none


@dataclass(frozen=True)
class _Sentence:
    """A sentence too long for the model is read in overlapping windows."""

    windows: list[list[int]]
    first_tokens: list[tuple[int, int]]  # (window, position) for each word

    def __len__(self) -> int:
        return len(self.first_tokens)


class TokenClassifier(Tagger):
    """Each whitespace-separated word takes the logits of its first subword token."""

    def __init__(self, model: Any, tokenizer: Any) -> None:
        labels = model.config.id2label
        super().__init__(model, [labels[number] for number in range(len(labels))])
        if not tokenizer.is_fast:
            raise InputError("a token classifier needs a fast tokenizer, which tells where each token lies in the text")
        self.tokenizer = tokenizer
        self._pad = tokenizer.pad_token_id or 0
        framed = tokenizer("a", return_special_tokens_mask=True)
        tokens, special = framed["input_ids"], framed["special_tokens_mask"]
        self._before, self._after = tokens[: special.index(0)], tokens[len(tokens) - special[::-1].index(0) :]
        table = getattr(getattr(model.base_model, "embeddings", None), "position_embeddings", None)
        skipped = getattr(table, "padding_idx", None)  # RoBERTa's positions start after this one
        positions = getattr(model.config, "max_position_embeddings", None) or _UNLIMITED
        positions -= 0 if skipped is None else skipped + 1
        self._width = min(tokenizer.model_max_length, positions) - len(self._before) - len(self._after)

    def encode(self, text: str, unit: str) -> _Sentence:
        words = text.split()
        check_encodable(text)
        if not words:
            return _Sentence([], [])
        # The space marks a word's start for byte-level tokenizers, and the others drop it.
        spaced = [f" {word}" for word in words]
        pieces = self.tokenizer(spaced, add_special_tokens=False, split_special_tokens=True, verbose=False)
        tokens: list[int] = []
        firsts = []
        for word in pieces["input_ids"]:
            firsts.append(len(tokens))
            tokens += word or [self.tokenizer.unk_token_id or self._pad]  # a normaliser may drop a whole word
        return self._in_windows(tokens, firsts)

    def _in_windows(self, tokens: list[int], firsts: list[int]) -> _Sentence:
        """Windows overlap by half, and a word is read from the one whose middle is nearest to it."""
        width, stride = self._width, max(self._width // 2, 1)
        starts = [*range(0, len(tokens) - width, stride), max(len(tokens) - width, 0)]
        middles = [start + (width - 1) / 2 for start in starts]
        first_tokens = []
        for first in firsts:
            _, window = min((abs(middle - first), window) for window, middle in enumerate(middles))
            first_tokens.append((window, len(self._before) + first - starts[window]))
        windows = [[*self._before, *tokens[start : start + width], *self._after] for start in starts]
        return _Sentence(windows, first_tokens)

    def tag_logits(self, sources: Sequence[_Sentence]) -> Tensor:
        logits = []
        for window in range(max(len(source.windows) for source in sources)):  # each row stays in its place in the batch
            rows = [source.windows[window] if window < len(source.windows) else [self._pad] for source in sources]
            mask = pad_rows([[1] * len(row) for row in rows], 0, self.device)
            logits.append(self.module(input_ids=pad_rows(rows, self._pad, self.device), attention_mask=mask).logits)
        offsets = list(accumulate((part.shape[1] for part in logits), initial=0))
        first_tokens = [[offsets[window] + token for window, token in source.first_tokens] for source in sources]
        chosen = pad_rows(first_tokens, 0, self.device)[..., None].expand(-1, -1, len(self.tags))
        return torch.cat(logits, dim=1).gather(1, chosen)

    def groups(self) -> dict[str, Sequence[str]]:
        return {**super().groups(), "encoder": [f"*{self.module.base_model_prefix}.*"], "decoder": []}

    def batched_layers(self) -> Sequence[nn.Module]:
        """The linear layers, but for those that some models apply to a table of positions, which has no batch axis."""
        layers = self.module.named_modules()
        shared_with_positions = getattr(self.module.config, "relative_attention", False)
        return [] if shared_with_positions else [layer for _, layer in layers if isinstance(layer, nn.Linear)]

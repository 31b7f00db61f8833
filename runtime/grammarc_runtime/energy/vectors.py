"""Word features from a table of word vectors."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from grammarc import InputError
from grammarc_runtime.energy.batches import Sentence
from grammarc_runtime.energy.features import FrozenFeatures

Vector = NDArray[np.float32]


class VectorFeatures(FrozenFeatures):
    """Frozen word vectors: `table[i]` belongs to `words[i]`. A saved tagger holds the whole table.

    A word is looked up as written, then in lower case; any other word gets the table's mean."""

    kind = "vectors"

    def __init__(self, words: Sequence[str], table: Tensor) -> None:
        if table.dim() != 2 or len(table) != len(words) or not table.numel():
            raise InputError(f"{len(words)} words need a table with a row for each, not of shape {list(table.shape)}")
        super().__init__(table.shape[1])
        self._words = list(words)
        self._rows = {word: row for row, word in reversed(list(enumerate(words)))}
        table = table.detach().float().cpu()
        self.table: Tensor = nn.Buffer(torch.cat([table, table.mean(0, keepdim=True)]))

    @classmethod
    def parse(cls, lines: Iterable[str], name: str = "word vectors") -> Self:
        """Reads the text formats of GloVe, word2vec and fastText: a word and its numbers on each line, after an
        optional line of two counts. `name` is for messages."""
        words: list[str] = []
        rows: list[Vector] = []
        width, promised = 0, None
        for number, line in enumerate(lines, 1):
            # Only ASCII blanks separate: published tables have words made of other whitespace.
            fields = [field for field in line.rstrip("\r\n").replace("\t", " ").split(" ") if field]
            if not fields:
                continue
            if not width and len(fields) == 2 and all(field.isdecimal() for field in fields):
                promised, width = map(int, fields)
                continue
            width = width or len(fields) - 1
            if (entry := _entry(fields, width)) is None:
                expected = f"a word and {width or 'its'} finite numbers"
                raise InputError(f"{name}:{number}: expected {expected}, but found {line.strip()[:60]!r}")
            word, row = entry
            words.append(word)
            rows.append(row)
        if not rows:
            raise InputError(f"{name} holds no word vectors")
        if promised is not None and len(rows) < promised:
            raise InputError(f"{name} announces {promised} words but holds {len(rows)}; is it cut short?")
        return cls(words, torch.from_numpy(np.stack(rows)))

    def _row(self, word: str) -> int:
        return self._rows.get(word, self._rows.get(word.lower(), -1))

    def fit(self, sentences: Sequence[Sentence]) -> list[Tensor]:
        if all(self._row(word) < 0 for sentence in sentences for word in sentence):
            raise InputError(f"none of the training words has a vector; the table starts with {self._words[:3]}")
        return super().fit(sentences)

    def vectors(self, sentences: Sequence[Sentence]) -> list[Tensor]:
        return [self.table[[self._row(word) for word in sentence]] for sentence in sentences]

    def config(self) -> dict[str, Any]:
        return {"words": self._words, "width": len(self.mean)}

    @classmethod
    def restore(cls, config: Mapping[str, Any]) -> Self:
        return cls(config["words"], torch.zeros(len(config["words"]), config["width"]))


def _entry(fields: list[str], width: int) -> tuple[str, Vector] | None:
    """A line's word and its `width` numbers, or None if it is not that."""
    if not 0 < width < len(fields):
        return None
    word, row = fields[:-width], _numbers(fields[-width:])
    # GloVe has a few words with spaces in them, so only a further number means a line that is too long.
    is_too_long = len(word) > 1 and _numbers(word[-1:]) is not None
    return None if row is None or is_too_long else (" ".join(word), row)


def _numbers(fields: list[str]) -> Vector | None:
    try:
        with np.errstate(over="ignore"):
            row = np.array(fields, dtype=np.float32)
    except ValueError:
        return None
    return row if np.isfinite(row).all() else None

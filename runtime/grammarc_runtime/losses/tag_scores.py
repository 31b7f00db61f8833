"""A batch of a tagger's logits, checked and paired with the valid outputs of each row.

Shapes: B rows, T positions, V entries of the vocabulary.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from grammarc import EmptyLanguageError, GrammarcError, InputError, Lattice
from grammarc.per_record import Constraints, constraint_for
from grammarc_runtime.backends.model import pad_rows
from grammarc_runtime.backends.tagger import with_own_types
from grammarc_runtime.losses.base import batch_inputs, check_tensor
from grammarc_runtime.options import Record, whole_number

Vocab = Sequence[str] | Mapping[int, str]
"""The symbols in the order of their ids, or a model's `id2label`."""
Lengths = Tensor | Iterable[int]
WordIds = Tensor | Iterable[Sequence[int | None]]
"""For each row, the word that each subword is part of: None, or a negative number, for special tokens and padding."""


@dataclass(frozen=True)
class TagScores:
    logits: Tensor  # [B, T, V] with a position for each symbol, on the CPU in float64, and 0 at the padding
    lengths: list[int]
    lattices: list[Lattice]
    units: list[Any]  # each spec's `%output`

    def best(self, scores: Tensor) -> list[list[int]]:
        """Each row's valid output with the highest of `scores` [B, T, V], as entries of the vocabulary."""
        outputs = []
        for row, length in enumerate(self.lengths):
            with in_row(row):
                outputs.append(self.lattices[row].best(scores[row, :length].detach().numpy()))
        return outputs


def read_scores(
    constraint: Constraints,
    logits: Tensor,
    vocab: tuple[str, ...],
    inputs: Iterable[Record] | None,
    lengths: Lengths | None,
    word_ids: WordIds | None,
) -> TagScores:
    check_tensor("logits", logits, "BTV")
    if logits.shape[2] != len(vocab):
        raise InputError(f"logits has {logits.shape[2]} entries at each position, but vocab has {len(vocab)}")
    if word_ids is not None and lengths is not None:
        raise InputError("give lengths or word_ids, not both: word_ids marks the padding already")
    if word_ids is not None:
        logits, lengths = _at_first_subwords(logits, word_ids)
    sizes = _checked_lengths(lengths, *logits.shape[:2])
    lattices, units = [], []
    for row, record in enumerate(batch_inputs(inputs, constraint, len(logits))):
        with in_row(row):
            own = constraint_for(constraint, record)
            lattices.append(own.bind_example(with_own_types(own, record, vocab)).lattice(vocab, sizes[row]))
            units.append(own.output_unit)
    padding = torch.arange(logits.shape[1]) >= torch.tensor(sizes, dtype=torch.long)[:, None]
    return TagScores(logits.cpu().double().masked_fill(padding[..., None], 0), sizes, lattices, units)


def symbols_of(vocab: Vocab) -> tuple[str, ...]:
    symbols = [vocab.get(entry) for entry in range(len(vocab))] if isinstance(vocab, Mapping) else vocab
    if not isinstance(symbols, Sequence) or not symbols or not all(isinstance(symbol, str) for symbol in symbols):
        raise InputError(f"vocab must be a list of strings in the order of their ids, or id2label, not {vocab!r:.60}")
    return tuple(map(str, symbols))


@contextmanager
def in_row(row: int) -> Iterator[None]:
    try:
        yield
    except GrammarcError as error:
        advice = "; a padded batch needs `lengths`, and one of subwords the `word_ids` of every word"
        error.add_note(f"in row {row} of the batch{advice if isinstance(error, EmptyLanguageError) else ''}")
        raise


def _checked_lengths(lengths: Lengths | None, count: int, width: int) -> list[int]:
    given = [width] * count if lengths is None else lengths.tolist() if isinstance(lengths, Tensor) else lengths
    if not isinstance(given, Iterable) or len(given := list(given)) != count:
        raise InputError(f"lengths must hold a number for each of the {count} rows, not {given!r:.60}")
    sizes = [whole_number("each length", size, least=0) for size in given]
    if max(sizes, default=0) > width:
        raise InputError(f"a length is {max(sizes)}, but logits has only {width} positions")
    return sizes


def _at_first_subwords(logits: Tensor, word_ids: WordIds) -> tuple[Tensor, list[int]]:
    """The logits [B, words, V], and the number of words in each row."""
    count, width, entries = logits.shape
    rows = word_ids.tolist() if isinstance(word_ids, Tensor) else word_ids
    if not isinstance(rows, Iterable) or len(rows := list(rows)) != count:
        raise InputError(f"word_ids must hold a list for each of the {count} rows, not {word_ids!r:.60}")
    firsts = [_first_subwords(row, width) for row in rows]
    if not any(firsts):
        return logits[:, :0], [0] * count
    positions = pad_rows(firsts, 0, logits.device)
    return logits.gather(1, positions[..., None].expand(-1, -1, entries)), list(map(len, firsts))


def _first_subwords(words: Any, width: int) -> list[int]:
    """A row must be as long as the logits, as its padding may be on either side."""
    if not isinstance(words, Sequence) or len(words) != width or not all(isinstance(it, int | None) for it in words):
        raise InputError(
            f"each row of word_ids must hold a number or None for each of the {width} positions, not {words!r:.60}"
        )
    return [
        position
        for position, word in enumerate(words)
        if word is not None and word >= 0 and (position == 0 or word != words[position - 1])
    ]

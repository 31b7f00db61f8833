"""Teacher forcing under the model's original weights: the scores of outputs, and what it would write in their place."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from functools import cache, partial

import torch

import grammarc
from grammarc_runtime.decoders.cursor import Cursor, finite
from grammarc_runtime.decoders.runner import Runner
from grammarc_runtime.decoding import Suggest
from grammarc_runtime.example import Example, Output

SUGGESTIONS = 8
"""Tokens that the model offers for each position where the spec leaves the symbol open."""
SCORED_PER_EXAMPLE = 2
"""Outputs are scored this many times the batch size at once: the rows of a nudging step, so no more memory."""


def forced_scores(runner: Runner, start: Cursor, rows: Sequence[Sequence[int]]) -> list[list[float]]:
    """The log-probability of each token in `rows`, of which there is one for each row of `start`."""
    reads, targets, _ = runner.forced(rows)
    blocks = [
        finite(logits).log_softmax(-1).gather(2, targets[:, block, None])[..., 0]
        for block, logits in start.blocks(reads)
    ]
    return [scores[: len(row)] for row, scores in zip(rows, torch.cat(blocks, 1).tolist(), strict=True)]


def log_probabilities(
    runner: Runner, batch: Sequence[Example], outputs: Mapping[Example, Sequence[Output]]
) -> list[list[list[float]]]:
    """Of each token of each example's outputs. One that is too long is scored as far as the model can read."""

    def readable(example: Example, tokens: Sequence[int]) -> Sequence[int]:
        return tokens[: runner.backend.room(runner.source(example).encoded, len(tokens)) + 1]

    rows = [
        (owner, rank, readable(example, output.tokens))
        for owner, example in enumerate(batch)
        for rank, output in enumerate(outputs[example])
    ]
    rows.sort(key=lambda row: len(row[2]))
    start, size = runner.open(batch), SCORED_PER_EXAMPLE * runner.batch_size
    scores = [[list[float]() for _ in outputs[example]] for example in batch]
    for first in range(0, len(rows), size):
        owners, ranks, tokens = zip(*rows[first : first + size], strict=True)
        values = forced_scores(runner, start.select(owners), tokens)
        for owner, rank, value in zip(owners, ranks, values, strict=True):
            scores[owner][rank] = value
    return scores


def suggestions(runner: Runner, batch: Sequence[Example]) -> list[Suggest]:
    """One for each present output. The model runs only if one of them is called."""
    vocabulary = runner.vocabulary

    def symbols(tokens: Sequence[int]) -> list[str]:
        return grammarc.split(vocabulary.decode(tokens), vocabulary.unit)

    @cache
    def likeliest() -> torch.Tensor:
        """[examples, positions, SUGGESTIONS]"""
        rows = [(*example.output.tokens, vocabulary.pad)[: runner.room(example) + 1] for example in batch]
        blocks = runner.open(batch).blocks(runner.forced(rows)[0])
        count = min(SUGGESTIONS, len(vocabulary.pieces))
        return torch.cat([logits.topk(count).indices for _, logits in blocks], dim=1)

    @cache
    def suggest(index: int, position: int) -> list[str]:
        tokens = batch[index].output.tokens
        tokens = tokens[:-1] if tokens and tokens[-1] in vocabulary.stops else tokens
        before = bisect_right(range(1, len(tokens) + 1), position, key=lambda end: len(symbols(tokens[:end])))
        offers = [symbols([*tokens[:before], token]) for token in likeliest()[index, before].tolist()]
        return list(dict.fromkeys(offer[position] for offer in offers if len(offer) > position))

    return [partial(suggest, index) for index in range(len(batch))]

"""Teacher-forced scores under the model's original weights, and the repair that the model likes best."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial

import torch

import grammarc
from grammarc_runtime.decoders.runner import Cursor, Runner, finite
from grammarc_runtime.example import Example, Output

TIES = 16
"""Least-cost repairs that the model chooses among."""
SUGGESTIONS = 8
"""Tokens that the model offers for each position where the spec leaves the symbol open."""


def forced_scores(runner: Runner, start: Cursor, rows: Sequence[Sequence[int]]) -> list[float]:
    """log Ψ of the tokens in `rows`, one for each row of `start`."""
    reads, targets, real = runner.forced(rows)
    total = torch.zeros(len(rows), device=runner.device)
    for block, logits in start.blocks(reads):
        chosen = finite(logits).log_softmax(-1).gather(2, targets[:, block, None])[..., 0]
        total += (chosen * real[:, block]).sum(1)
    return total.tolist()


def log_probabilities(runner: Runner, outputs: Mapping[Example, Sequence[Output]]) -> dict[Example, list[float]]:
    """log Ψ of each example's outputs."""

    def score(batch: list[Example]) -> list[list[float]]:
        start = runner.open(batch, nudged=False)
        rows = [
            (index, rank, output.tokens[: runner.model.room(example.source, len(output.tokens)) + 1])
            for index, example in enumerate(batch)
            for rank, output in enumerate(outputs[example])
        ]
        rows.sort(key=lambda row: len(row[2]))
        scores = [[0.0] * len(outputs[example]) for example in batch]
        for first in range(0, len(rows), size := 2 * runner.batch_size):
            owners, ranks, tokens = zip(*rows[first : first + size], strict=True)
            values = forced_scores(runner, start.select(owners), tokens)
            for owner, rank, value in zip(owners, ranks, values, strict=True):
                scores[owner][rank] = value
        return scores

    return dict(zip(outputs, runner.each(list(outputs), score, nudged=False), strict=True))


def best_repairs(runner: Runner, examples: Sequence[Example]) -> list[Output]:
    """For each example's present output, the likeliest of its least-cost repairs, from those that fit if any do."""

    def ties(batch: list[Example]) -> list[list[Output]]:
        found = []
        for example, prefer in zip(batch, _suggestions(runner, batch), strict=True):
            repairs = example.language.repairs(example.output.text, TIES, prefer)
            outputs = [runner.spelled(example, str(repair.output), "repair") for repair in repairs]
            found.append([output for output in outputs if not runner.too_long(example, output)] or outputs)
        return found

    new = [example for example in examples if example.output.text not in example.repairs]
    options = dict(zip(new, runner.each(new, ties, nudged=False), strict=True))
    for example, scores in log_probabilities(runner, options).items():
        example.repairs[example.output.text] = max(zip(scores, options[example], strict=True), key=lambda pair: pair[0])
    return [example.repairs[example.output.text][1] for example in examples]


def _suggestions(runner: Runner, examples: Sequence[Example]) -> list[Callable[[int], list[str]]]:
    """For each present output, a function from a symbol's position to what the model would write there, best first.

    The model runs only if some repair asks.
    """
    vocabulary = runner.vocabulary
    symbols = partial(grammarc.split, unit=vocabulary.unit)

    @cache
    def likeliest() -> torch.Tensor:
        rows = [(*example.output.tokens, vocabulary.pad)[: example.room + 1] for example in examples]
        blocks = runner.open(examples, nudged=False).blocks(runner.forced(rows)[0])
        count = min(SUGGESTIONS, len(vocabulary.pieces))
        return torch.cat([logits.topk(count).indices for _, logits in blocks], dim=1)

    @cache
    def prefer(index: int, position: int) -> list[str]:
        tokens = examples[index].output.tokens
        tokens = tokens[:-1] if tokens and tokens[-1] in vocabulary.stops else tokens
        ends = range(1, len(tokens) + 1)
        kept = tokens[: bisect_right(ends, position, key=lambda end: len(symbols(vocabulary.decode(tokens[:end]))))]
        offers = [symbols(vocabulary.decode([*kept, token])) for token in likeliest()[index, len(kept)].tolist()]
        return list(dict.fromkeys(offer[position] for offer in offers if len(offer) > position))

    return [partial(prefer, index) for index in range(len(examples))]

"""Runs a model on batches of examples, each under its own delta. Shapes: B rows, T positions, V tokens."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence, Sized
from typing import Any, Protocol, TypeVar

import torch
from torch import Tensor

from grammarc import InputError
from grammarc_runtime.backends.model import Model, pad_rows
from grammarc_runtime.backends.vocabulary import Vocabulary
from grammarc_runtime.example import Example, Output

LOGITS_AT_ONCE = 4_000_000
"""Teacher forcing reads this many logits at a time, or one position of every row."""
KEPT_TOKENS = 32
"""A backward pass keeps the activations of this many tokens times the batch size, or of one example."""
PADDING = 32
"""Sources of one batch may differ by this many tokens, or by a quarter."""
IMPOSSIBLE = -1e4
"""Stands in for a logit of −∞, so that scores stay comparable where a spec forces what the model rules out."""

T = TypeVar("T")


class Deltas(Protocol):
    """How a model comes to run under each example's own change to its weights; see `nudging.deltas`."""

    size: int
    shares_batch: bool
    used: bool

    def split(self, delta: Tensor) -> list[Tensor]: ...

    def call(self, parts: list[Tensor] | None, function: Callable[..., Any], *arguments: Any) -> Any: ...

    def gradient(self, delta: Tensor, run: Callable[[Tensor], tuple[Tensor, Tensor]]) -> Tensor: ...


class Runner:
    def __init__(self, model: Model, vocabulary: Vocabulary, deltas: Deltas, batch_size: int) -> None:
        self.model = model
        self.vocabulary = vocabulary
        self.deltas = deltas
        self.batch_size = batch_size
        self.device = model.device
        self._start_is_nudged = True  # until a call of `start` shows otherwise
        self._started: tuple[dict[Example, int], Any] = ({}, None)

    def batches(
        self, examples: Sequence[Example], size: int, kept_tokens: Callable[[Example], int] | None = None
    ) -> list[list[Example]]:
        batches: list[list[Example]] = []
        for example in sorted(examples, key=kept_tokens or source_length):
            most = min(size, KEPT_TOKENS * self.batch_size // kept_tokens(example)) if kept_tokens else size
            if not batches or len(batches[-1]) >= most or _dwarfs(example, batches[-1][0]):
                batches.append([])
            batches[-1].append(example)
        return batches

    def each(
        self,
        examples: Sequence[Example],
        work: Callable[[list[Example]], Sequence[T]],
        *,
        nudged: bool = True,
        kept_tokens: Callable[[Example], int] | None = None,
    ) -> list[T]:
        """Do `work` on batches of similar sources, and charge each example its share of the time.

        For a backward pass, `kept_tokens` says how many tokens' activations an example needs.
        """
        has_deltas = kept_tokens or (nudged and any(example.delta is not None for example in examples))
        size = 1 if has_deltas and not self.deltas.shares_batch else self.batch_size
        results: dict[Example, T] = {}
        for batch in self.batches(examples, size, kept_tokens):
            began = time.perf_counter()
            results.update(zip(batch, work(batch), strict=True))
            share = (time.perf_counter() - began) / len(batch)
            for example in batch:
                example.seconds -= share
        return [results[example] for example in examples]

    def stacked(self, examples: Sequence[Example]) -> Tensor:
        """The examples' deltas, [N, P]."""
        zero = torch.zeros(1, device=self.device).expand(self.deltas.size)
        return torch.stack([zero if example.delta is None else example.delta for example in examples])

    def open(self, examples: Sequence[Example], *, nudged: bool = True, delta: Tensor | None = None) -> Cursor:
        """A cursor with one row for each example, before its first token. Encoder states are reused where they hold."""
        if delta is None and nudged and any(example.delta is not None for example in examples):
            delta = self.stacked(examples)
        cursor = Cursor(self, None, delta)
        sources = [example.source for example in examples]
        if delta is not None and self._start_is_nudged:
            cursor.state = self.deltas.call(cursor.parts, self.model.start, sources)
            return cursor
        if not all(example in self._started[0] for example in examples):
            self._started = ({}, None)
            self.deltas.used = False
            state = self.deltas.call(None, self.model.start, sources)
            self._start_is_nudged = self.deltas.used
            self._started = ({example: row for row, example in enumerate(examples)}, state)
        rows, cursor.state = self._started
        return cursor.select([rows[example] for example in examples])

    def output(self, tokens: Sequence[int], method: str) -> Output:
        return Output(self.vocabulary.decode(tokens), tuple(tokens), method)

    def spelled(self, example: Example, text: str, method: str) -> Output:
        """`text` with the tokens that the model would write it in."""
        tokens = self.vocabulary.encode(text, example.initial.tokens)
        ending = [token for token in example.initial.tokens[-1:] if token in self.vocabulary.stops]
        return Output(text, (*tokens, *(ending or self.vocabulary.stops[:1])), method)

    def too_long(self, example: Example, output: Output) -> bool:
        if sum(token not in self.vocabulary.stops for token in output.tokens) <= example.room:
            return False
        return output.method != "repair" or not self.vocabulary.fits(self.vocabulary.written(output.text), example.room)

    def forced(self, rows: Sequence[Sequence[int]]) -> tuple[Tensor, Tensor, Tensor]:
        """For teacher forcing, each [B, T]: the tokens to read, the tokens to predict, and which of them are real."""
        pad, bos = self.vocabulary.pad, self.vocabulary.bos
        targets = pad_rows(rows, pad, self.device)
        lengths = torch.tensor([len(row) for row in rows], device=self.device)
        real = torch.arange(targets.shape[1], device=self.device) < lengths[:, None]
        reads = targets.roll(1, dims=1).masked_fill(~real, pad)
        reads[:, 0] = bos
        return reads, targets, real


class Cursor:
    """Rows in mid-decoding. Under a delta, each example owns an equal, consecutive share of them."""

    def __init__(self, runner: Runner, state: Any, delta: Tensor | None, parts: list[Tensor] | None = None) -> None:
        self._runner = runner
        self._delta = delta
        self.state = state
        self.parts = parts or (None if delta is None else runner.deltas.split(delta))

    def select(self, rows: Sequence[int], examples: Sequence[int] | None = None) -> Cursor:
        """A cursor on `rows`. Where that drops some examples, `examples` lists those that stay."""
        runner = self._runner
        state = runner.model.select(self.state, torch.tensor(rows, dtype=torch.long, device=runner.device))
        if examples is None or self._delta is None or len(examples) == len(self._delta):
            return Cursor(runner, state, self._delta, self.parts)
        return Cursor(runner, state, self._delta[list(examples)])

    def advance(self, tokens: Tensor) -> Tensor:
        """Read `tokens` [B, T] and return the logits [B, T, V]."""
        runner = self._runner
        result: tuple[Tensor, Any] = runner.deltas.call(self.parts, runner.model.advance, self.state, tokens)
        logits, self.state = result
        if logits.shape[-1] != len(runner.vocabulary.pieces):
            raise InputError(
                f"the model gives {logits.shape[-1]} logits, but has {len(runner.vocabulary.pieces)} output tokens"
            )
        return logits

    def blocks(self, tokens: Tensor) -> Iterator[tuple[slice, Tensor]]:
        """`advance`, a few positions at a time, so that the logits stay small."""
        width = max(1, LOGITS_AT_ONCE // (len(tokens) * len(self._runner.vocabulary.pieces)))
        for first in range(0, tokens.shape[1], width):
            block = slice(first, first + width)
            yield block, self.advance(tokens[:, block])


def finite(logits: Tensor) -> Tensor:
    """A float32 copy of `logits` without infinities."""
    return logits.float().nan_to_num(IMPOSSIBLE, -IMPOSSIBLE, IMPOSSIBLE)


def _dwarfs(example: Example, first: Example) -> bool:
    """Whether padding the first source of a batch to this one's length would cost more than another batch."""
    return source_length(example) - source_length(first) > max(PADDING, source_length(first) // 4)


def source_length(example: Example) -> int:
    return len(example.source if isinstance(example.source, Sized) else example.prompt.split())

"""Runs a back end that steps token by token on batches of examples. Shapes: B rows, T positions."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence, Sized
from functools import cached_property
from typing import Any, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

import torch
from torch import Tensor

from grammarc_runtime.backends.model import pad_rows
from grammarc_runtime.backends.tagger import Tagger
from grammarc_runtime.backends.vocabulary import Vocabulary
from grammarc_runtime.call_formats import with_calls_joined
from grammarc_runtime.capabilities import StepsTokens
from grammarc_runtime.decoders.cursor import Cursor
from grammarc_runtime.decoders.phrases import Experience
from grammarc_runtime.example import Example, Output, run_batches
from grammarc_runtime.replies import Asides, Piece, Usage

PADDING_TOKENS = 32
PADDING_SHARE = 0.25
"""Sources of one batch may differ by that many tokens, or by this share. More padding costs more than another batch."""

T = TypeVar("T")


class Source(NamedTuple):
    encoded: Any  # in the back end's own form
    length: int  # to batch by


class _Start(NamedTuple):
    rows: dict[Example, int]
    state: Any


class Runner:
    """`start`, if given, is called in place of the back end's own."""

    def __init__(
        self,
        backend: StepsTokens,
        vocabulary: Vocabulary,
        batch_size: int,
        start: Callable[..., Any] | None = None,
    ) -> None:
        self.backend = backend
        self.vocabulary = vocabulary
        self.batch_size = batch_size
        self.device = backend.device
        self._start: Callable[..., Any] = start or backend.start_together
        self._sources: WeakKeyDictionary[Example, Source] = WeakKeyDictionary()
        self._starts: list[_Start] = []  # the latest, with up to a batch of rows in all
        self.experience = Experience()

    @cached_property
    def token_lengths(self) -> Tensor:
        """In bytes, [V]."""
        return torch.tensor([len(piece) for piece in self.vocabulary.pieces], dtype=torch.float32, device=self.device)

    def source(self, example: Example) -> Source:
        """Each example is encoded once."""
        source = self._sources.get(example)
        if source is None:
            request = example.request
            encoded = self.backend.encode_request(request)
            length = len(encoded if isinstance(encoded, Sized) else request.prompt.split())
            source = self._sources[example] = Source(encoded, length)
        return source

    def room(self, example: Example) -> int:
        """The most output tokens."""
        return self.backend.room(self.source(example).encoded, example.request.max_length)

    def length(self, example: Example) -> int:
        return self.source(example).length

    def batches(self, examples: Iterable[Example], size: int | None = None) -> list[list[Example]]:
        """Batches of sources of similar length."""
        return self.cut(sorted(examples, key=self.length), lambda example: size or self.batch_size)

    def cut(self, examples: Iterable[Example], size: Callable[[Example], int]) -> list[list[Example]]:
        """Batches in the order given. An example joins none that has `size(example)` members already."""
        batches: list[list[Example]] = []
        for example in examples:
            if not batches or len(batches[-1]) >= size(example) or self._is_much_longer(example, batches[-1][0]):
                batches.append([])
            batches[-1].append(example)
        return batches

    def _is_much_longer(self, example: Example, other: Example) -> bool:
        length = self.length(other)
        return self.length(example) - length > max(PADDING_TOKENS, PADDING_SHARE * length)

    def each(self, examples: Sequence[Example], work: Callable[[list[Example]], Sequence[T]]) -> list[T]:
        """Each example's result from `work`, which is done batch by batch."""
        results = run_batches(self.batches(examples), work)
        return [results[example] for example in examples]

    def open(self, examples: Sequence[Example]) -> Cursor:
        """A cursor with one row for each example, before its first token. A recent start is reused if it has them."""
        start = next((start for start in self._starts if all(example in start.rows for example in examples)), None)
        if start is None:
            recent = [old.state for old in self._starts[-1:]] if self.backend.reuses_starts else []
            while self._starts and sum(len(old.rows) for old in self._starts) + len(examples) > self.batch_size:
                del self._starts[0]  # before the new state takes its memory
            state = self._start([self.source(example).encoded for example in examples], *recent)
            self._starts.append(start := _Start({example: row for row, example in enumerate(examples)}, state))
        return self.cursor(start.state).select([start.rows[example] for example in examples])

    def cursor(self, state: Any) -> Cursor:
        return Cursor(self.backend, len(self.vocabulary.pieces), state)

    def output(self, tokens: Sequence[int], method: str, log_probability: float | None = None) -> Output:
        return Output(self.vocabulary.decode(tokens), tuple(tokens), method, log_probability=log_probability)

    def scored(self, example: Example, tokens: Sequence[int], method: str, scores: Sequence[float] | None) -> Output:
        """Tokens that the model chose, with their log-probabilities under its original weights if those are known."""
        vocabulary, output = self.vocabulary, self.output(tokens, method, None if scores is None else sum(scores))
        has_ended = isinstance(self.backend, Tagger) or (bool(tokens) and tokens[-1] in vocabulary.stops)
        pieces = () if scores is None else self.pieces(tokens, scores)
        return output._replace(cut_off=not has_ended, has_unknown=vocabulary.unknown in tokens, pieces=pieces)

    def pieces(self, tokens: Sequence[int], scores: Sequence[float]) -> tuple[Piece, ...]:
        return tuple(Piece(self.vocabulary.pieces[token], score) for token, score in zip(tokens, scores, strict=False))

    def answer(self, example: Example, tokens: Sequence[int], method: str, scores: Sequence[float] | None) -> Output:
        """What the model wrote with no mask, and so perhaps inside markup of its own."""
        output, request = self.scored(example, tokens, method, scores), example.request
        text = self.backend.unwrap(request, output.text)
        asides = Asides(request.thinking_in(text) or request.thinking_in(output.text))
        return output._replace(text=with_calls_joined(request, text), asides=asides)

    def count(self, example: Example, tokens: Sequence[int]) -> None:
        """Adds one decoding, which wrote `tokens`, to what the example has cost."""
        example.spent.append(Usage(self.length(example), len(tokens), 1))

    def forced(self, rows: Sequence[Sequence[int]]) -> tuple[Tensor, Tensor, Tensor]:
        """For teacher forcing, each [B, T]: the tokens to read, the tokens to predict, and which of them are real."""
        pad, bos = self.vocabulary.pad, self.vocabulary.bos
        targets = pad_rows(rows, pad, self.device)
        lengths = torch.tensor([len(row) for row in rows], device=self.device)
        real = torch.arange(targets.shape[1], device=self.device) < lengths[:, None]
        reads = targets.roll(1, dims=1).masked_fill(~real, pad)
        reads[:, 0] = bos
        return reads, targets, real

"""Each example's own weights, and decoding under them. Shapes: N examples, P numbers in a delta."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar
from weakref import WeakKeyDictionary

import torch
from torch import Tensor

from grammarc_runtime.decoders.cursor import Cursor
from grammarc_runtime.decoders.runner import Runner
from grammarc_runtime.example import Example, run_batches
from grammarc_runtime.nudging.deltas import Deltas
from grammarc_runtime.nudging.memory import Budget

T = TypeVar("T")


@dataclass
class NudgeState:
    """What nudging remembers of one example."""

    delta: Tensor | None = None  # [P], from the first step until nudging ends
    norms: list[float] = field(default_factory=list)  # of the gradients so far
    earlier: list[Sequence[int]] = field(default_factory=list)  # the latest outputs' tokens, as drafts


class Nudger:
    """Has the `open` and `each` of `runner`, under the examples' own weights."""

    def __init__(self, runner: Runner, deltas: Deltas, budget: Budget, nudges_start: bool) -> None:
        """Without `nudges_start`, sources are read under the original weights."""
        self.runner = runner
        self.deltas = deltas
        self.budget = budget
        self.nudges_start = nudges_start
        self._states: WeakKeyDictionary[Example, NudgeState] = WeakKeyDictionary()

    @property
    def reads_again(self) -> bool:
        """Whether each step must read the source anew."""
        return self.nudges_start and self.deltas.changes_start

    def prepare(self, examples: Sequence[Example]) -> None:
        """Read these sources in whole batches, if steps will share the result. Backward passes take fewer at once."""
        if not self.reads_again:
            self.runner.each(examples, lambda batch: [self.runner.open(batch)] * len(batch))

    def state(self, example: Example) -> NudgeState:
        if example not in self._states:
            self._states[example] = NudgeState(earlier=[example.output.tokens])
        return self._states[example]

    def has_moved(self, example: Example) -> bool:
        return self.state(example).delta is not None

    def reset(self, examples: Sequence[Example]) -> None:
        """Back to the original weights, which frees the deltas' memory."""
        for example in examples:
            self.state(example).delta = None

    def stacked(self, examples: Sequence[Example]) -> Tensor:
        """The examples' deltas, [N, P]."""
        zero = torch.zeros(1, device=self.runner.device).expand(self.deltas.size)
        deltas = [self.state(example).delta for example in examples]
        return torch.stack([zero if delta is None else delta for delta in deltas])

    def each(self, examples: Sequence[Example], work: Callable[[list[Example]], Sequence[T]]) -> list[T]:
        if self.deltas.shares_batch or not any(map(self.has_moved, examples)):
            return self.runner.each(examples, work)
        results = run_batches(([example] for example in sorted(examples, key=self.runner.length)), work)
        return [results[example] for example in examples]

    def open(self, examples: Sequence[Example]) -> Cursor:
        if not any(map(self.has_moved, examples)):
            return self.runner.open(examples)
        return self.open_at(examples, self.stacked(examples))

    def open_at(self, examples: Sequence[Example], delta: Tensor) -> Cursor:
        """A cursor under `delta` [N, P]. Encoder states are reused where no delta can change them."""
        runner, parts = self.runner, self.deltas.split(delta)
        if self.reads_again:
            sources = [runner.source(example).encoded for example in examples]
            start = runner.cursor(self.deltas.call(parts, runner.backend.start, sources))
        else:
            start = runner.open(examples)
        return _NudgedCursor(start, self.deltas, delta, parts)


class _NudgedCursor(Cursor):
    needs_equal_shares = True

    def __init__(self, plain: Cursor, deltas: Deltas, delta: Tensor, parts: list[Tensor]) -> None:
        super().__init__(plain.backend, plain.vocabulary_size, plain.state)
        self._deltas, self._delta, self._parts = deltas, delta, parts

    def select(self, rows: Sequence[int], examples: Sequence[int] | None = None) -> Cursor:
        delta, parts = self._delta, self._parts
        if examples is not None and len(examples) < len(delta):
            delta = delta[list(examples)]
            parts = self._deltas.split(delta)
        return _NudgedCursor(super().select(rows), self._deltas, delta, parts)

    def advance(self, tokens: Tensor) -> Tensor:
        return self._deltas.call(self._parts, self._logits, tokens)

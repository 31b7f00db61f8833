"""One example's output, as the decoding loop writes it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import takewhile

import numpy as np

from grammarc import Matcher
from grammarc_runtime.decoders.runner import Runner
from grammarc_runtime.example import Example

Tokens = Sequence[int]
Choice = tuple[int, float]
"""A token, and its log-probability under the model without any mask."""
Choose = Callable[[int, Matcher | None], Choice | None]
"""Gives the choice at a column of the logits, among all tokens or among those of a mask, which may have none."""

_PATIENCE = 32
"""Where a mask may lead into a dead end, a model that wanted to stop gets as many tokens again, and this many more."""


def is_lost(length: int, stop_barred_at: int | None) -> bool:
    """Whether an output that a mask with dead ends has kept from ending should be given up."""
    return stop_barred_at is not None and length > 2 * stop_barred_at + _PATIENCE


class Row:
    """The model has `read` so many positions, of which bos is the first. Position p gives the scores of `tokens[p]`."""

    def __init__(self, runner: Runner, example: Example, mask: Matcher | None) -> None:
        self.example, self.mask, self._vocabulary = example, mask and mask.fork(), runner.vocabulary
        self.room = runner.room(example) + (mask is not None)  # a mask's stop takes no room
        self.tokens: list[int] = []
        self.scores: list[float] = []
        self.read, self.ended = 0, self.room <= 0
        self.own: tuple[Tokens, Sequence[float]] | None = None
        """What the model would have written by itself, up to the first token that the mask barred, if it barred any."""
        self._chances: list[tuple[float, float]] = []
        self._stop_barred_at: int | None = None
        self._needs_mask_first = bool(mask and example.request.sampling and example.request.sampling.top_p < 1)

    @property
    def has_stopped(self) -> bool:
        return bool(self.tokens) and self.tokens[-1] in self._vocabulary.stops

    @property
    def room_for_a_draft(self) -> int:
        return max(self.room - (self.mask is not None) - len(self.tokens) - 1, 0)

    def chances(self, position: int) -> tuple[float, float]:
        """The numbers from 0 to 1 by which the token at this position is drawn: freely, and then under the mask."""
        while len(self._chances) <= position:
            self._chances.append((self._random.random(), self._random.random()))
        return self._chances[position]

    @cached_property
    def _random(self) -> np.random.Generator:
        """Its own, so that the example's later outputs do not depend on how far this one's drafts reached."""
        return self.example.random.spawn(1)[0]

    def unread(self) -> list[int]:
        return self.tokens[self.read - 1 :] if self.read else [self._vocabulary.bos, *self.tokens]

    def as_far_as_allowed(self, earlier: Tokens) -> Tokens:
        """The start of an earlier output, as a first draft."""
        draft = list(takewhile(lambda token: token not in self._vocabulary.stops, earlier[: self.room_for_a_draft]))
        return list(takewhile(self.mask.fork().advance, draft)) if self.mask else draft

    def follow(self, fed: Tokens, position: int, choose: Choose) -> int:
        """Add tokens for as long as those that were `fed` from `position` on are its own. Gives how many of those
        are."""
        for column, token in enumerate(fed):
            if self.ended or (position + column and token != self.tokens[position + column - 1]):
                return column
            if position + column == len(self.tokens):
                self._add(column, choose)
        return len(fed)

    def _add(self, column: int, choose: Choose) -> None:
        mask, stops = self.mask, self._vocabulary.stops
        choice = choose(column, None)
        assert choice is not None
        is_barred = mask is not None and not (mask.fork() if self._needs_mask_first else mask).advance(choice[0])
        if is_barred:
            self.own = self.own or ((*self.tokens, choice[0]), (*self.scores, choice[1]))
            if choice[0] in stops and self._stop_barred_at is None and self.example.request.language.may_dead_end:
                self._stop_barred_at = len(self.tokens)
        if mask and (is_barred or self._needs_mask_first):
            choice = choose(column, mask)
            if choice is None or is_lost(len(self.tokens), self._stop_barred_at) or not mask.advance(choice[0]):
                self.ended = True
                return
        self.tokens.append(choice[0])
        self.scores.append(choice[1])
        self.ended = choice[0] in stops or len(self.tokens) >= self.room

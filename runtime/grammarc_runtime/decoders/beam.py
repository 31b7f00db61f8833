"""Beam search, plain or masked. Width 1 under a mask is masked greedy decoding.

A hypothesis scores the sum of its tokens' log-probabilities, end token included. The mask does not renormalise them,
so a prefix that forces an unlikely ending pays for it. Scores only fall, so the search drops whatever is below the
finished outputs that it must return. Tokens are checked lazily, likeliest first.
"""

from __future__ import annotations

import heapq
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from grammarc import Matcher
from grammarc_runtime.decoders.cursor import Cursor, finite
from grammarc_runtime.decoders.runner import Runner
from grammarc_runtime.example import Example

LIKELIEST = 32
"""Tokens tried one by one, before the mask lists all that are viable."""
ROUNDING = 1e-4
"""Costs closer than this are equal: they are sums of float32 terms, whose rounding depends on the batch."""


class Hypothesis(NamedTuple):
    cost: float  # −log-probability
    tokens: tuple[int, ...]
    matcher: Matcher | None


def beam_search(
    runner: Runner,
    examples: Sequence[Example],
    cursor: Cursor,
    width: int,
    masks: Sequence[Matcher] | None = None,
    margin: float = 0.0,
) -> list[Search]:
    """Search from each example's row of `cursor`, for up to `width` outputs within `margin` nats of the best."""
    searches = [
        Search(masks[index] if masks else None, runner.room(example), runner.vocabulary.stops, width, margin)
        for index, example in enumerate(examples)
    ]
    going, rows_each = searches, 1  # every search that goes on has the same number of rows
    tokens = [runner.vocabulary.bos] * len(examples)
    while going:
        scores = finite(cursor.advance(torch.tensor(tokens, device=runner.device)[:, None])[:, 0]).log_softmax(-1)
        best = scores.topk(min(scores.shape[1], max(LIKELIEST, 2 * width)))
        top = list(zip(best.values.tolist(), best.indices.tolist(), strict=True))
        parents = [search.extend(scores, top, index * rows_each) for index, search in enumerate(going)]

        kept = [index for index, rows in enumerate(parents) if rows]
        going, rows_each = [going[index] for index in kept], max(map(len, parents))
        rows = [row for index in kept for row in _padded(parents[index], rows_each)]
        tokens = [token for search in going for token in _padded([live.tokens[-1] for live in search.live], rows_each)]
        if going and rows != list(range(len(scores))):
            cursor = cursor.select(rows, kept)
    return searches


def _padded(items: list[int], size: int) -> list[int]:
    """`items`, with the first repeated up to `size`."""
    return items + items[:1] * (size - len(items))


class Search:
    """One example's search. `finished` holds its outputs, best first."""

    def __init__(self, mask: Matcher | None, room: int, stops: Sequence[int], width: int, margin: float) -> None:
        self._room, self._stops, self._width, self._margin = room, stops, width, margin
        self.live = [Hypothesis(0.0, (), mask)]
        self.finished: list[Hypothesis] = []
        self.dropped = math.inf  # the least cost of a hypothesis that the beam had no room for

    @property
    def best(self) -> Hypothesis:
        return self.finished[0]

    @property
    def exhaustive(self) -> bool:
        """Whether the best output is known to be the likeliest of all: what was dropped was already less likely."""
        return self.best.cost <= self.dropped

    def may_have_runner_up(self, cost: float) -> bool:
        """Whether an output other than the best could cost less than `cost`."""
        return min([self.dropped, *(other.cost for other in self.finished[1:])]) < cost - ROUNDING

    def extend(self, scores: Tensor, top: list[tuple[list[float], list[int]]], first_row: int) -> list[int]:
        """Add a token to the live hypotheses, whose rows begin at `first_row`; return each survivor's parent row."""
        earlier, self.live, parents = self.live, [], []
        options = [self._options(old, row, scores, *top[row]) for row, old in enumerate(earlier, first_row)]
        for cost, row, token in heapq.merge(*options):
            # Once the beam is full, the next option that the mask allows only sets `dropped`. Greedy search skips that.
            is_full = len(self.live) == self._width
            if cost >= self._bound() or (is_full and (self._width == 1 or cost >= self.dropped)):
                self.dropped = min(self.dropped, cost)
                break
            old = earlier[row - first_row]
            matcher = old.matcher and old.matcher.fork()
            if matcher and not matcher.advance(token):
                continue
            if is_full:
                self.dropped = cost
                break
            new = Hypothesis(cost, (*old.tokens, token), matcher)
            is_cut_off = matcher is None and len(new.tokens) >= self._room  # a mask ends each output in time
            if token in self._stops or is_cut_off:
                self._add_finished(new)
            else:
                self.live.append(new)
                parents.append(row)
        return parents

    def _add_finished(self, new: Hypothesis) -> None:
        ranked = sorted([*self.finished, new], key=lambda done: done.cost)[: self._width]
        self.finished = [done for done in ranked if done.cost <= ranked[0].cost + self._margin]

    def _bound(self) -> float:
        """The cost from which a hypothesis is of no use."""
        if len(self.finished) == self._width:
            return self.finished[-1].cost
        return self.best.cost + self._margin if self.finished else math.inf

    def _options(
        self, old: Hypothesis, row: int, scores: Tensor, values: list[float], tokens: list[int]
    ) -> Iterator[tuple[float, int, int]]:
        """(cost, row, token) for the tokens that might follow `old`, cheapest first."""
        for value, token in zip(values, tokens, strict=True):
            yield old.cost - value, row, token
        if old.matcher and len(tokens) < scores.shape[1]:
            rest = torch.from_numpy(np.setdiff1d(allowed_tokens(old.matcher, scores.shape[1]), tokens, True))
            costs, order = (-scores[row, rest]).sort(stable=True)
            for cost, token in zip(costs.tolist(), rest[order.cpu()].tolist(), strict=True):
                yield old.cost + cost, row, token


def allowed_tokens(matcher: Matcher, size: int) -> NDArray[np.intp]:
    bitmask = np.empty(-(-size // 32), np.int32)
    matcher.fill(bitmask)
    return np.unpackbits(bitmask.view(np.uint8), bitorder="little").nonzero()[0]

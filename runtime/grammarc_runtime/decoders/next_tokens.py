"""From one step's scores to each prefix's next tokens, best first. Shapes: B rows, V tokens."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from grammarc import Matcher
from grammarc_runtime.decoders.sampling import arrivals, tempered
from grammarc_runtime.decoders.search import Hypothesis, Option, Search


class NextTokens:
    """`rows` has the search and the hypothesis of each row of `scores`, which are log-probabilities [B, V].

    The `first` best tokens of each row are tried one by one. Only after them does the mask list all that it allows.
    """

    def __init__(self, scores: Tensor, rows: Sequence[tuple[Search, Hypothesis]], lengths: Tensor, first: int) -> None:
        self._rows, self._costs = rows, scores.neg_()
        self._ranks = self._tempered = self._costs
        if rows[0][0].example.request.sampling:
            self._sample()
        self._least = self._ranks  # the least that each token can add to the priority
        if any(search.rate for search, _ in rows):
            guides = self._ranks.new_tensor([(search.rate, old.distance) for search, old in rows])
            rates, distances = guides.T[..., None]
            self._least = torch.addcmul(self._ranks, torch.minimum(lengths.to(guides), distances), -rates)
        self._first_count = min(first, scores.shape[1])
        tokens = self._least.topk(self._first_count, largest=False).indices
        self._first = list(zip(*self._columns(slice(None), tokens), strict=True))

    def by_priority(self, row: int) -> Iterator[Option]:
        return self._in_order(row, self._least, self._first[row])

    def by_rank(self, row: int) -> Iterator[Option]:
        tokens = self._ranks[row].topk(self._first_count, largest=False).indices
        return self._in_order(row, self._ranks, self._columns(row, tokens))

    def _in_order(self, row: int, keys: Tensor, first: Sequence[list[Any]]) -> Iterator[Option]:
        """The tokens in the columns `first`, and then the others that the mask allows, by their `keys` [B, V]."""
        old, size = self._rows[row][1], keys.shape[1]
        for least, *rest in zip(*first, strict=True):
            yield Option(old.priority + least, row, *rest)
        if old.matcher and self._first_count < size:
            tokens = torch.from_numpy(allowed_tokens(old.matcher, size, but=first[1])).to(keys.device)
            for least, *rest in zip(*self._columns(row, tokens[keys[row, tokens].argsort(stable=True)]), strict=True):
                yield Option(old.priority + least, row, *rest)

    def _columns(self, rows: int | slice, tokens: Tensor) -> list[list[Any]]:
        """For these tokens, the fields of an `Option` but its row."""
        tables = self._least, self._ranks, self._costs, self._tempered
        values = {id(table): table for table in tables}  # often they are all one
        lists = {key: table[rows].gather(-1, tokens).tolist() for key, table in values.items()}
        least, *others = (lists[id(table)] for table in tables)
        return [least, tokens.tolist(), *others]

    def _sample(self) -> None:
        """Ranks are drawn on the CPU, in double precision, so that a seed gives the same on any device."""
        self._costs = self._costs.cpu()
        self._ranks, self._tempered = torch.empty(2, *self._costs.shape, dtype=torch.float64)
        for row, (search, old) in enumerate(self._rows):
            sampling = search.example.request.sampling
            assert sampling is not None
            allowed = allowed_tokens(old.matcher, self._costs.shape[1]) if old.matcher and sampling.top_p < 1 else None
            costs = -tempered(-self._costs[row].double().numpy(), sampling, allowed)
            ranks = arrivals(old.rank, old.tempered_cost + costs, search.example.random)
            self._tempered[row], self._ranks[row] = torch.from_numpy(costs), torch.from_numpy(ranks - old.rank)


def allowed_tokens(matcher: Matcher, size: int, but: Sequence[int] = ()) -> NDArray[np.intp]:
    bitmask = np.empty(-(-size // 32), np.int32)
    matcher.fill(bitmask)
    allowed = np.unpackbits(bitmask.view(np.uint8), bitorder="little").view(np.bool_)
    allowed[list(but)] = False
    return allowed.nonzero()[0]

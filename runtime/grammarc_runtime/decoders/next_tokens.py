"""From one step's scores to each prefix's next tokens, best first. Shapes: B rows, V tokens."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from grammarc_runtime.decoders.choosing import allowed_tokens
from grammarc_runtime.decoders.sampling import delays, tempered
from grammarc_runtime.decoders.search import Hypothesis, Option, Search
from grammarc_runtime.seeds import SEEDS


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
        self._ranks, self._tempered = self._costs.new_empty(2, *self._costs.shape)
        for row, (search, old) in enumerate(self._rows):
            sampling, scores = search.example.request.sampling, -self._costs[row]
            assert sampling is not None
            costs = -tempered(scores, sampling._replace(top_p=1))
            if sampling.top_p < 1:  # it cuts among the tokens that the mask allows, and leaves their total alone
                tokens = allowed_tokens(old.matcher, len(scores)) if old.matcher else np.arange(len(scores))
                allowed = torch.from_numpy(tokens).to(scores.device)
                if len(allowed):
                    costs[allowed] = -tempered(scores[allowed], sampling) - (-costs[allowed]).logsumexp(0)
            generator = torch.Generator(scores.device).manual_seed(int(search.example.random.integers(SEEDS)))
            self._tempered[row], self._ranks[row] = costs, delays(old.tempered_cost - old.rank, costs, generator)

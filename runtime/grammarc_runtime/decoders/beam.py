"""Beam search on a batch of examples: plain or masked, guided or not, sampled or not."""

from __future__ import annotations

from collections.abc import Sequence

import torch

from grammarc import Matcher
from grammarc_runtime.decoders.choosing import FIRST_TOKENS
from grammarc_runtime.decoders.cursor import Cursor, finite
from grammarc_runtime.decoders.next_tokens import NextTokens
from grammarc_runtime.decoders.runner import Runner
from grammarc_runtime.decoders.search import Hypothesis, Search
from grammarc_runtime.decoding import Beam
from grammarc_runtime.example import Example, charge


def beam_search(
    runner: Runner,
    examples: Sequence[Example],
    cursor: Cursor,
    beam: Beam,
    masks: Sequence[Matcher] | None = None,
    at_least: float = 0.0,
) -> list[Search]:
    """Search from each example's row of `cursor`. A search stops with its time, after `at_least` seconds."""
    searches = [
        Search(runner, example, beam, masks[index] if masks else None) for index, example in enumerate(examples)
    ]
    going, shares = searches, [search.live for search in searches]  # the hypotheses in each example's rows
    tokens = [runner.vocabulary.bos] * len(examples)
    while True:
        scores = finite(cursor.advance(torch.tensor(tokens, device=runner.device)[:, None])[:, 0]).log_softmax(-1)
        rows = [(search, old) for search, share in zip(going, shares, strict=True) for old in share]
        options = NextTokens(scores, rows, runner.token_lengths, max(FIRST_TOKENS, 2 * beam.width))
        first = 0
        for search, share in zip(going, shares, strict=True):
            search.extend(options, first)
            first += len(share)
        charge([search.example for search in going])

        kept = [index for index, search in enumerate(going) if search.live and search.example.may_go_on(at_least)]
        if not kept:
            break
        going = [going[index] for index in kept]
        shares = _shares(going, cursor.needs_equal_shares)
        tokens = [new.tokens[-1] for share in shares for new in share]
        parents = [new.row for share in shares for new in share]
        if parents != list(range(len(rows))):
            cursor = cursor.select(parents, kept)
    for search in searches:
        runner.count(search.example, search.finished[0].tokens if search.finished else search.furthest)
    return searches


def _shares(searches: Sequence[Search], equal: bool) -> list[list[Hypothesis]]:
    """Each search's live hypotheses. Where all must have as many, the first is repeated."""
    size = max(len(search.live) for search in searches) if equal else 0
    return [search.live + search.live[:1] * (size - len(search.live)) for search in searches]

"""Which of its places in a stretch each quote of a list stands for.

The quotes of one item lie close together, and a model lists items mostly in the order of the text. Each is a cost, and
the Viterbi algorithm finds the places of least cost for the whole list. Time O(items × places²).
"""

from __future__ import annotations

import json
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from grammarc import Citation
from grammarc_runtime.documents.items import Item

# Costs are in characters: that of two quotes is at least the gap between them.
_SENTENCE = 100  # for each end of a sentence in that gap, which is about a sentence's length
_REVERSED = 10  # if the text has them in another order than the item does, which is about a word
_BACKWARD = 150  # for an item that does not come after the one before it
_SENTENCE_END = re.compile(r"[.!?]\s|[\n。！？]")


class Placement(NamedTuple):
    starts: tuple[int, ...]  # in order, so that placements compare as the text has them
    cost: int
    citations: tuple[Citation, ...]


def placed(items: Sequence[Item], text: str, offset: int) -> Iterator[Item]:
    """`items` cite every place of each quote in `text`, and each gets one, with `offset` added.

    An item that only repeats an earlier one in its place is left out."""
    ends = [end.start() for end in _SENTENCE_END.finditer(text)]
    options = [_placements(item, ends) for item in items]
    taken = set[tuple[tuple[int, ...], str]]()
    for item, own, best in zip(items, options, cheapest_path(options), strict=True):
        value = json.dumps(json.loads(item.output), sort_keys=True)
        free = (it for it in (best, *own) if it.cost < best.cost + _SENTENCE and (it.starts, value) not in taken)
        if chosen := next(free, None):
            taken |= {(chosen.starts, value)} if chosen.starts else set()
            moved = (replace(it, start=it.start + offset, end=it.end + offset) for it in chosen.citations)
            firsts = {it.path: it for it in reversed(item.citations)} | {it.path: it for it in moved}
            yield replace(
                item, citations=tuple(firsts[path] for path in dict.fromkeys(it.path for it in item.citations))
            )


def cheapest_path(options: Sequence[Sequence[Placement]]) -> list[Placement]:
    """One of each item's `options`, which are in the order of the text. Of paths that tie, the earliest is taken."""
    paths: list[tuple[int, list[Placement]]] = [(0, [])]
    for own in options:
        paths = [
            min(((cost + step_cost(path, it), [*path, it]) for cost, path in paths), key=lambda each: each[0])
            for it in own
        ]
    return min(paths, key=lambda each: each[0])[1]


def step_cost(path: Sequence[Placement], new: Placement) -> int:
    return new.cost + _BACKWARD * bool(path and new.starts and new.starts <= path[-1].starts)


def _placements(item: Item, sentence_ends: Sequence[int]) -> list[Placement]:
    """For each place of the item's rarest quote, the nearest place of each other quote."""
    by_path = defaultdict[str, list[Citation]](list)
    for citation in item.citations:
        by_path[citation.path] += [citation] * (citation.source == "input")
    quotes = list(filter(None, by_path.values()))
    ranks = {path: rank for rank, path in enumerate(by_path)}

    def distance(one: Citation, other: Citation) -> int:
        first, second = sorted((one, other), key=lambda it: it.start)
        sentences = max(bisect_left(sentence_ends, second.start) - bisect_left(sentence_ends, first.end - 1), 0)
        return (
            max(second.start - first.end, 0)
            + _SENTENCE * sentences
            + _REVERSED * (ranks[first.path] > ranks[second.path])
        )

    def around(anchor: Citation) -> Placement:
        others = (own for own in quotes if own[0].path != anchor.path)
        nearest = [min(own, key=lambda it: distance(anchor, it)) for own in others]
        starts = tuple(sorted(it.start for it in (anchor, *nearest)))
        return Placement(starts, sum(distance(anchor, it) for it in nearest), (anchor, *nearest))

    rarest: list[Citation] = min(quotes, key=len, default=[])
    return sorted(map(around, rarest), key=lambda it: it.starts) or [Placement((), 0, ())]

"""Distinct least-cost repairs, read off a sweep that recorded every way into each item.

Each item gets the distinct texts that reach it, thinned to a limit. A run of symbols that are merely copied is not
written out until the next edit or junction, so the cost follows the ties and not the length of the output.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from grammarc.engine import DELETE, FREE, GOAL, RETURN, position_of, tied_ways
from grammarc.repair.result import Change
from grammarc.repair.running import Outcome

Choices = Callable[[int, int, int, int], Sequence[str]]
"""The symbols, best first, that (edit, position, rule label, automaton label) may write."""

_CYCLE_PASSES = 20  # over cycles of free moves; two or three settle the grammars that people write


class _Variant(NamedTuple):
    rank: int  # how far down their lists its symbols were
    changes: tuple[Change, ...]


class _Texts(NamedTuple):
    """Texts that stand for the output up to `column`; since then it was copied."""

    variants: dict[tuple[str, ...], _Variant]
    column: int


def _thinned(variants: dict[tuple[str, ...], _Variant], limit: int) -> dict[tuple[str, ...], _Variant]:
    """The best ranks, and an even spread of the rank at which the limit falls."""
    if len(variants) <= limit:
        return variants
    last = sorted(variant.rank for variant in variants.values())[limit - 1]
    kept = [text for text, variant in variants.items() if variant.rank < last]
    border = sorted(text for text, variant in variants.items() if variant.rank == last)
    room = limit - len(kept)
    kept += [border[(2 * place + 1) * len(border) // (2 * room)] for place in range(room)]
    return {text: variants[text] for text in kept}


def tied_repairs(outcome: Outcome, symbols: Sequence[str], choices: Choices, limit: int) -> list[tuple[Change, ...]]:
    output, ways = tuple(symbols), defaultdict(list)
    for item, *way in tied_ways(outcome.chart).tolist():
        ways[item].append(way)
    texts: dict[int, _Texts] = {}
    on_cycles: list[int] = []  # gathered while an item that leads to them, at no cost, was still open

    def column_of(item: int) -> int:
        return len(output) if item == GOAL else position_of(outcome.chart, item)

    def written(item: int, up_to: int) -> list[tuple[tuple[str, ...], _Variant]]:
        known = texts[item]
        return [(text + output[known.column : up_to], variant) for text, variant in known.variants.items()]

    def gather(item: int) -> _Texts:
        column = column_of(item)
        if item not in ways:
            return _Texts({(): _Variant(0, ())}, column)
        usable = [way for way in ways[item] if way[0] in texts and (way[1] != RETURN or way[2] in texts)]
        if len(usable) < len(ways[item]):
            on_cycles.append(item)
        if len(usable) == 1 and usable[0][1] == FREE:
            return texts[usable[0][0]]
        variants: dict[tuple[str, ...], _Variant] = {}
        for previous, how, x, y in usable:
            position = column if how == FREE else column_of(previous)
            endings: list[tuple[tuple[str, ...], _Variant]]
            if how == FREE:
                endings = [((), _Variant(0, ()))]
            elif how == RETURN:
                endings = written(x, column)
            elif how == DELETE:
                endings = [((), _Variant(0, ((how, position, None),)))]
            else:
                options = enumerate(choices(how, position, x, y))
                endings = [((symbol,), _Variant(rank, ((how, position, symbol),))) for rank, symbol in options]
            for start, head in written(previous, position):
                for end, tail in endings:
                    text, rank = start + end, head.rank + tail.rank
                    if text not in variants or rank < variants[text].rank:
                        variants[text] = _Variant(rank, head.changes + tail.changes)
        return _Texts(_thinned(variants, limit), column)

    opened, stack = set(), [GOAL]
    while stack:
        item = stack[-1]
        if item in opened:
            if stack.pop() not in texts:
                texts[item] = gather(item)
            continue
        opened.add(item)
        for previous, how, x, _ in ways.get(item, ()):
            stack += [other for other in ((previous, x) if how == RETURN else (previous,)) if other not in opened]
    for _ in range(_CYCLE_PASSES if on_cycles else 0):
        before = [len(known.variants) for known in texts.values()]
        for item in texts:
            texts[item] = gather(item)
        if before == [len(known.variants) for known in texts.values()]:
            break
    return [variant.changes for variant in sorted(texts[GOAL].variants.values(), key=lambda it: it.rank)]

"""Where in its stretch each item of a list stands.

A value may be written in several places. The values of one item lie close together, and a model lists items mostly in
the order of the text. Each is a cost, and the Viterbi algorithm finds the places of least cost for the whole list.
Time O(items × places²).

A quote must have a place. Any other text or number is looked for too, as it may tell two mentions of a name apart; but
the model may have reworded it, so it has a place only near the others.
"""

from __future__ import annotations

import json
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

from grammarc_runtime.documents.items import Item
from grammarc_runtime.documents.stretches import Stretch
from grammarc_runtime.json_places import in_pointer

# Costs are in characters: that of two values is at least the gap between them.
_SENTENCE = 100  # for each end of a sentence in that gap, which is about a sentence's length
_REVERSED = 10  # if the text has them in another order than the item does, which is about a word
_UNPLACED = 100  # the most for a value that is no quote, so that it does not outweigh the order of the items
_BACKWARD = 150  # for an item that does not come after the one before it
_TAKEN = 200  # for a place in a longer quote of the same field, or one that another member of its list has
_SENTENCE_END = re.compile(r"[.!?;]\s|[\n。！？；]")

Places = Mapping[str, Stretch]
"""Where values are written, by their JSON Pointers."""


class Placement(NamedTuple):
    starts: tuple[int, ...]  # in order, so that placements compare as the text has them
    cost: int
    places: Places


class Sighting(NamedTuple):
    """An item, as the model saw it in one stretch. Its `places` count from the start of the document."""

    item: Item
    stretch: Stretch
    places: Places


def placed(items: Sequence[Item], text: str, stretch: Stretch) -> Iterator[Sighting]:
    """`items` cite every place of each quote in the `text` of the `stretch`, and each quote gets one.

    An item that only repeats an earlier one in its place is left out."""
    finder, shift = _Finder(text, items), stretch.start
    options = list(map(finder.placements, items))
    taken = set[tuple[tuple[int, ...], str]]()
    for item, own, best in zip(items, options, cheapest_path(options), strict=True):
        value = json.dumps(json.loads(item.output), sort_keys=True)
        free = (it for it in (best, *own) if it.cost < best.cost + _SENTENCE and (it.starts, value) not in taken)
        if chosen := next(free, None if _quotes(item) else best):
            taken.add((chosen.starts, value))
            places = {path: Stretch(start + shift, end + shift) for path, (start, end) in chosen.places.items()}
            firsts = {it.path: it for it in reversed(item.citations)}
            citations = (firsts[path] for path in dict.fromkeys(it.path for it in item.citations))
            moved = (replace(it, **places[it.path]._asdict()) if it.source == "input" else it for it in citations)
            yield Sighting(replace(item, citations=tuple(moved)), stretch, places)


def cheapest_path(options: Sequence[Sequence[Placement]]) -> list[Placement]:
    """One of each item's `options`, which are in the order of the text. Of paths that tie, the earliest is taken."""
    paths: list[tuple[int, list[Placement]]] = [(0, [])]
    for own in options:
        paths = [
            min(((cost + _step_cost(path, it), [*path, it]) for cost, path in paths), key=lambda each: each[0])
            for it in own
        ]
    return min(paths, key=lambda each: each[0])[1]


def field_of(path: str) -> str:
    """The members of a list are one field."""
    return re.sub(r"/\d+\b", "/", path)


def leaves(value: Any, path: str = "") -> dict[str, Any]:
    """Each text, number and truth value in a JSON value, by its pointer."""
    if not isinstance(value, dict | list):
        return {} if value in (None, "") else {path: value}
    members = value.items() if isinstance(value, dict) else enumerate(value)
    inner = (leaves(it, f"{path}/{in_pointer(key)}") for key, it in members)
    return {pointer: leaf for found in inner for pointer, leaf in found.items()}


def _step_cost(path: Sequence[Placement], new: Placement) -> int:
    return new.cost + _BACKWARD * bool(path and new.starts and new.starts <= path[-1].starts)


def _quotes(item: Item) -> dict[str, list[Stretch]]:
    """Every place of each of its quotes from the document."""
    found = defaultdict[str, list[Stretch]](list)
    for citation in item.citations:
        if citation.source == "input":
            found[citation.path].append(Stretch(citation.start, citation.end))
    return dict(found)


class _Finder:
    """Finds the ways to place one item among the `items` of a text."""

    def __init__(self, text: str, items: Sequence[Item]) -> None:
        self._text = text
        self._sentence_ends = [end.start() for end in _SENTENCE_END.finditer(text)]
        self._quoted = defaultdict[str, set[Stretch]](set)
        for item in items:
            for path, places in _quotes(item).items():
                self._quoted[field_of(path)].update(places)
        self._is_in_longer = cache(self._lies_in_longer_quote)

    def placements(self, item: Item) -> list[Placement]:
        """For each place of the item's rarest quote, or else of its rarest value, the nearest place of each other."""
        quotes, values = _quotes(item), leaves(json.loads(item.output))
        written = {path: quotes.get(path) or self._written(value) for path, value in values.items()} | quotes
        written = {path: places for path, places in written.items() if places}
        rarest = min(quotes or written, key=lambda path: len(written[path]), default=None)
        if rarest is None:
            return [Placement((), 0, {})]
        found = (self._around(rarest, anchor, written, quotes) for anchor in written[rarest])
        return sorted(found, key=lambda it: it.starts)

    def _around(
        self, rarest: str, anchor: Stretch, written: Mapping[str, list[Stretch]], quotes: Mapping[str, object]
    ) -> Placement:
        """The values after the rarest are placed first, and then those before it, each from its placed neighbour."""
        places, total = {rarest: anchor}, _TAKEN * self._is_in_longer(field_of(rarest), anchor)
        paths = list(written)
        middle = paths.index(rarest)
        for is_later, side in ((True, paths[middle + 1 :]), (False, paths[:middle][::-1])):
            last = anchor
            for path in side:
                field = field_of(path)
                used = {place for other, place in places.items() if field_of(other) == field}
                cost, place = min(
                    (self._gap(last, it, is_later) + _TAKEN * (it in used or self._is_in_longer(field, it)), it)
                    for it in written[path]
                )
                if path in quotes or cost < _UNPLACED:
                    places[path] = last = place
                total += cost if path in places else _UNPLACED
        return Placement(tuple(sorted(it.start for it in places.values())), total, places)

    def _gap(self, anchor: Stretch, other: Stretch, is_later: bool) -> int:
        """`is_later` says whether the item has the other value after the anchor's."""
        first, second = sorted((anchor, other))
        ends = bisect_left(self._sentence_ends, second.start) - bisect_left(self._sentence_ends, first.end - 1)
        is_reversed = other < anchor if is_later else other > anchor
        return max(second.start - first.end, 0) + _SENTENCE * max(ends, 0) + _REVERSED * is_reversed

    def _lies_in_longer_quote(self, field: str, place: Stretch) -> bool:
        return any(it != place and it.start <= place.start and place.end <= it.end for it in self._quoted[field])

    def _written(self, value: Any) -> list[Stretch]:
        whole = rf"(?<![A-Za-z0-9]){re.escape(str(value).removesuffix('.0'))}(?![A-Za-z0-9])"
        return [] if isinstance(value, bool) else [Stretch(*it.span()) for it in re.finditer(whole, self._text, re.I)]

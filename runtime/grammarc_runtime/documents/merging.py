"""From the items of each stretch to those of the document: which of them are the same.

An item is a *mention*. Two with the same value in different places are two items, and two from neighbouring stretches
whose quotes overlap are one.
"""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from grammarc import Citation
from grammarc_runtime.documents.items import Item
from grammarc_runtime.documents.stretches import Stretch


class Sighting(NamedTuple):
    """An item, as the model saw it in one stretch."""

    item: Item
    stretch: Stretch


def merged(stretches: Iterable[Sequence[Sighting]], document: str) -> list[Item]:
    """`stretches` has the sightings of each, in order. Of two that are one item, the fuller is kept."""
    done: list[Sighting] = []
    recent: list[Sighting] = []
    for new in filter(None, stretches):
        done += (it for it in recent if not it.stretch.overlaps(new[0].stretch))
        recent = _joined([it for it in recent if it.stretch.overlaps(new[0].stretch)], list(new), document)
    return [it.item for it in sorted([*done, *recent], key=_position)]


def _joined(old: list[Sighting], new: list[Sighting], document: str) -> list[Sighting]:
    """Each is paired with at most one other, and those with equal values first."""
    pairs = [(i, j) for i, one in enumerate(old) for j, other in enumerate(new) if _is_same(one, other, document)]
    partners: dict[int, int] = {}
    for i, j in sorted(pairs, key=lambda pair: _leaves(old[pair[0]]) != _leaves(new[pair[1]])):
        if i not in partners and j not in partners.values():
            partners[i] = j
            fuller = max(old[i], new[j], key=lambda it: _fullness(it, len(document)))
            old[i] = Sighting(fuller.item, new[j].stretch)
    return old + [it for j, it in enumerate(new) if j not in partners.values()]


def _is_same(one: Sighting, other: Sighting, document: str) -> bool:
    ours, theirs = _quoted(one), _quoted(other)
    if fields := ours.keys() & theirs.keys():
        return all(any(a.overlaps(b) for a in ours[field] for b in theirs[field]) for field in fields)
    fewer, more = sorted((_leaves(one), _leaves(other)), key=len)
    if not fewer.items() <= more.items():
        return False
    # Without quotes, only its texts can show that an item lies outside what the two stretches share.
    shared = document[other.stretch.start : one.stretch.end].casefold()
    both = document[one.stretch.start : other.stretch.end].casefold()
    written = [it.casefold() for it in fewer.values() if isinstance(it, str) and it.casefold() in both]
    return not written or any(text in shared for text in written)


def _quoted(sighting: Sighting) -> dict[str, list[Stretch]]:
    """The places of its quotes, by field. The items of a list are one field."""
    fields = defaultdict[str, list[Stretch]](list)
    for citation in filter(_is_in_document, sighting.item.citations):
        fields[re.sub(r"/\d+\b", "/", citation.path)].append(Stretch(citation.start, citation.end))
    return fields


def _leaves(sighting: Sighting) -> dict[tuple[str | int, ...], Any]:
    """Each text, number and truth value in it, by its path."""
    leaves, waiting = {}, list[tuple[tuple[str | int, ...], Any]]([((), json.loads(sighting.item.output))])
    while waiting:
        path, value = waiting.pop()
        if isinstance(value, dict | list):
            waiting += (
                ((*path, key), it) for key, it in (value.items() if isinstance(value, dict) else enumerate(value))
            )
        elif value not in (None, ""):
            leaves[path] = value
    return leaves


def _fullness(sighting: Sighting, length: int) -> tuple[int, int]:
    """A border that is near may have hidden a part of the item, so the distance from one breaks a tie."""
    start, end = sighting.stretch
    places = [it for own in _quoted(sighting).values() for it in own]
    margins = [it.start - start for it in places if start] + [end - it.end for it in places if end < length]
    return len(_leaves(sighting)), min(margins, default=length)


def _position(sighting: Sighting) -> int:
    return min((it.start for it in filter(_is_in_document, sighting.item.citations)), default=sighting.stretch.start)


def _is_in_document(citation: Citation) -> bool:
    return citation.source == "input"

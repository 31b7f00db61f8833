"""From the items of each stretch to those of the document: which of them are the same.

An item is a *mention*. Two with the same value in different places are two items, and two from neighbouring stretches
whose quotes overlap are one.
"""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from grammarc_runtime.documents.items import Item
from grammarc_runtime.documents.placing import Sighting, field_of, leaves
from grammarc_runtime.documents.stretches import Stretch


def merged(stretches: Iterable[Sequence[Sighting]], length: int) -> list[Item]:
    """`stretches` has the sightings of each, in order, in a document of this `length`. Of two that are one item, the
    fuller is kept."""
    done: list[Sighting] = []
    recent: list[Sighting] = []
    for new in filter(None, stretches):
        done += (it for it in recent if not it.stretch.overlaps(new[0].stretch))
        recent = _joined([it for it in recent if it.stretch.overlaps(new[0].stretch)], list(new), length)
    return [it.item for it in sorted([*done, *recent], key=_position)]


def _joined(old: list[Sighting], new: list[Sighting], length: int) -> list[Sighting]:
    """Each is paired with at most one other, and those with equal values first."""
    pairs = [(i, j) for i, one in enumerate(old) for j, other in enumerate(new) if _is_same(one, other)]
    partners: dict[int, int] = {}
    for i, j in sorted(pairs, key=lambda pair: _values(old[pair[0]]) != _values(new[pair[1]])):
        if i not in partners and j not in partners.values():
            partners[i] = j
            old[i] = max(old[i], new[j], key=lambda it: _fullness(it, length))._replace(stretch=new[j].stretch)
    return old + [it for j, it in enumerate(new) if j not in partners.values()]


def _is_same(one: Sighting, other: Sighting) -> bool:
    """Their places must agree. Unless a quote shows that they are one, their values must agree as well."""
    if not one.places.keys().isdisjoint(other.places) and not _extent(one).overlaps(_extent(other)):
        return False
    ours, theirs, our_values, their_values = _by_field(one), _by_field(other), _values(one), _values(other)
    quoted = _quoted_fields(one) & _quoted_fields(other)
    differing = {field_of(path) for path, it in our_values.items() if their_values.get(path, it) != it}
    for field in ours.keys() & theirs.keys() & (quoted | differing):
        if not any(a.overlaps(b) for a in ours[field] for b in theirs[field]):
            return False
    fewer, more = sorted((our_values, their_values), key=len)
    return bool(quoted) or fewer.items() <= more.items()


def _by_field(sighting: Sighting) -> dict[str, list[Stretch]]:
    fields = defaultdict[str, list[Stretch]](list)
    for path, place in sighting.places.items():
        fields[field_of(path)].append(place)
    return fields


def _quoted_fields(sighting: Sighting) -> set[str]:
    return {field_of(it.path) for it in sighting.item.citations if it.source == "input"}


def _values(sighting: Sighting) -> dict[str, Any]:
    return leaves(json.loads(sighting.item.output))


def _extent(sighting: Sighting) -> Stretch:
    """From its first place to its last, or the whole stretch if it has none."""
    places = sighting.places.values() or [sighting.stretch]
    return Stretch(min(it.start for it in places), max(it.end for it in places))


def _fullness(sighting: Sighting, length: int) -> tuple[int, int, int]:
    """A border that is near may have hidden a part of the item, so the distance from one breaks a tie."""
    (start, end), extent = sighting.stretch, _extent(sighting)
    margins = [extent.start - start] * (start > 0) + [end - extent.end] * (end < length)
    quoted = sum(len(it.text) for it in sighting.item.citations)
    return len(_values(sighting)), quoted, min(margins, default=length)


def _position(sighting: Sighting) -> int:
    quotes = (it.start for it in sighting.item.citations if it.source == "input")
    return min(quotes, default=_extent(sighting).start)

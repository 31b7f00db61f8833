"""Keeps what the languages of one process work out as they are used, such as states, masks and lattices.

All the values share one budget of bytes, and those used longest ago are dropped first. Threads may share them.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, TypeVar

from cachetools import LRUCache

from grammarc.forking import new_lock

T = TypeVar("T")


@dataclass
class _Entry:
    key: Hashable
    value: Any
    size: int
    owner: weakref.ref[Any]


_entries: LRUCache[Hashable, _Entry] = LRUCache(256 << 20, getsizeof=lambda entry: entry.size)
_by_value_id = weakref.WeakValueDictionary[int, _Entry]()
_orphans: list[Hashable] = []  # keys whose owners have died; that can happen mid-update, so they are dropped later
_lock = new_lock()


def kept(owner: object, key: Hashable, make: Callable[[], T], size: Callable[[T], int]) -> T:
    """The value kept for `owner` under `key`, or else a new one from `make`, which takes `size(value)` bytes.

    The value is dropped when `owner` dies. If it refers to its owner, it stays until its room is needed.
    """
    key = id(owner), key
    with _lock:
        while _orphans:
            _entries.pop(_orphans.pop(), None)
        if entry := _entries.get(key):
            return entry.value  # type: ignore[no-any-return]
    value = make()
    entry = _Entry(key, value, size(value), weakref.ref(owner, lambda _: _orphans.append(key)))
    with _lock:
        _by_value_id[id(value)] = entry
        _store(entry)
    return value


def charge(value_id: int, size: int) -> None:
    """Counts `size` more bytes for the value with this `id`, which has grown. Does nothing if it is no longer kept."""
    with _lock:
        entry = _by_value_id.get(value_id)
        if entry and _entries.get(entry.key) is entry:
            entry.size += size
            _store(entry)


def _store(entry: _Entry) -> None:
    """A value that is larger than the whole budget pushes out all the others, but is kept, since it is in use."""
    _entries.pop(entry.key, None)
    entry.size = min(entry.size, int(_entries.maxsize))
    _entries[entry.key] = entry

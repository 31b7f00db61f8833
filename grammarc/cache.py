"""A cache with a limit on its memory."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from grammarc.forking import new_lock

T = TypeVar("T")


class Cache:
    """Keeps values for as long as their owners live and they fit in `limit` bytes. Those used longest ago go first,
    but never the last. A value must not refer to its owner, or it goes only for want of room. Threads may share it."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.size = 0
        self._values: dict[Hashable, Any] = {}  # in the order of their use
        self._entries: dict[int, tuple[Hashable, weakref.ref[Any], int]] = {}  # by id(value): its key, owner and size
        self._orphans: list[Hashable] = []  # a collection can come at any time, so it only notes them
        self._lock = new_lock()

    def get(self, owner: object, key: Hashable, make: Callable[[], T], size: Callable[[T], int]) -> T:
        key = id(owner), key
        with self._lock:
            self._drop_orphans()
            if key in self._values:
                value: T = self._values.pop(key)
                self._values[key] = value
                return value
        value = make()
        with self._lock:
            self._drop(key)  # another thread's
            self._values[key] = value
            self._entries[id(value)] = key, weakref.ref(owner, lambda _: self._orphans.append(key)), 0
        self.charge(id(value), size(value))
        return value

    def charge(self, value_id: int, size: int) -> None:
        """Counts `size` more bytes for the value with this `id`, if it is still kept, and makes room."""
        with self._lock:
            if entry := self._entries.get(value_id):
                self._entries[value_id] = entry[0], entry[1], entry[2] + size
                self.size += size
            while self.size > self.limit and len(self._values) > 1:
                self._drop(next(iter(self._values)))

    def _drop_orphans(self) -> None:
        while self._orphans:
            self._drop(self._orphans.pop())

    def _drop(self, key: Hashable) -> None:
        if key in self._values:
            self.size -= self._entries.pop(id(self._values.pop(key)))[2]


shared = Cache(256 << 20)
"""For all that the languages of one process learn as they are used: states, masks and lattices."""

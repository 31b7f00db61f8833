"""Makes a fork wait until no other thread holds one of our locks. The child would never see that lock released."""

from __future__ import annotations

import functools
import os
import sys
import threading
import weakref
from collections.abc import Iterator
from typing import Any

_PATIENCE = 0.05  # seconds; a lock's holder may itself be waiting for one that we have taken

_locks: weakref.WeakSet[Any] = weakref.WeakSet()
_joining = threading.RLock()  # guards `_locks`, and the order of forks
_held: list[Any] = []


def new_lock() -> threading.RLock:
    lock = threading.RLock()
    with _joining:
        _locks.add(lock)
    return lock


def _all_locks() -> Iterator[Any]:
    """Ours; and before Python 3.12, that of each cached property."""
    yield from list(_locks)
    modules = dict(sys.modules)
    own = (it for name, module in modules.items() if name.startswith("grammarc") for it in list(vars(module).values()))
    for kind in {it for it in own if isinstance(it, type) and it.__module__.startswith("grammarc")}:
        yield from (
            it.lock for it in vars(kind).values() if type(it) is functools.cached_property and hasattr(it, "lock")
        )


def _take_all() -> None:
    awaited: list[Any] = []
    while True:
        _joining.acquire()
        for lock in [*awaited, *_all_locks()]:
            if not lock.acquire(timeout=_PATIENCE):
                awaited = [lock]
                break
            _held.append(lock)
        else:
            return
        _release_all()
        with awaited[0]:
            pass


def _release_all() -> None:
    while _held:
        _held.pop().release()
    _joining.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_take_all, after_in_parent=_release_all, after_in_child=_release_all)

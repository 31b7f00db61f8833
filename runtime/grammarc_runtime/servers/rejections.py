"""What a server has rejected, so that it is not sent that again."""

from __future__ import annotations

import math
import time
from collections import defaultdict, deque

from cachetools import LRUCache

_TIMES = 2  # one rejection may be chance
_TIMES_FOR_A_KIND = 8
"""After this many, a server that has never taken a field of some kind is held to take none."""
_CRASH_SECONDS = 60
"""A server that crashes fails all the requests that it is working on, so a crash counts against one only this long."""
_TEXTS_KEPT = 1024


class Rejections:
    """A *kind* is an optional part of a request: "tools", or a form of grammar. Its *text* is what that part held."""

    def __init__(self) -> None:
        # The latest rejections, each as the time until which it counts.
        self._of_kind = defaultdict[str, deque[float]](lambda: deque(maxlen=_TIMES_FOR_A_KIND))
        self._of_text = LRUCache[int, deque[float]](_TEXTS_KEPT)
        self._taken: set[str] = set()

    def bars(self, kind: str, text: str) -> bool:
        is_unknown = kind not in self._taken and _is_full(self._of_kind[kind])
        return is_unknown or _is_full(self._of_text.get(hash((kind, text)), deque()))

    def has_taken(self, kind: str) -> bool:
        return kind in self._taken

    def note_taken(self, kind: str, text: str) -> None:
        self._taken.add(kind)
        self._of_text.pop(hash((kind, text)), None)

    def note_rejected(self, kind: str, text: str, *, is_crash: bool) -> None:
        until = time.monotonic() + _CRASH_SECONDS if is_crash else math.inf
        self._of_kind[kind].append(until)
        self._of_text.setdefault(hash((kind, text)), deque(maxlen=_TIMES)).append(until)


def _is_full(rejections: deque[float]) -> bool:
    return len(rejections) == rejections.maxlen and min(rejections) > time.monotonic()

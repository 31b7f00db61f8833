"""What a server has refused, so that it is not sent that again."""

from __future__ import annotations

from collections import Counter

from cachetools import LRUCache

_TIMES = 2
"""One refusal may be chance: a server that crashes fails all the requests that it is working on."""
_TIMES_FOR_A_KIND = 8
"""After this many, a server that has never taken a field of some kind is held to take none."""
_TEXTS_KEPT = 1024


class Refusals:
    """A *kind* is an optional part of a request: "tools", "scores", or a form of grammar. Its text is what it held."""

    def __init__(self) -> None:
        self._of_kind, self._of_text = Counter[str](), LRUCache[int, int](_TEXTS_KEPT)
        self._taken: set[str] = set()

    def bars(self, kind: str, text: str) -> bool:
        is_unknown = self._of_kind[kind] >= _TIMES_FOR_A_KIND and kind not in self._taken
        return is_unknown or self._of_text.get(hash((kind, text)), 0) >= _TIMES

    def has_taken(self, kind: str) -> bool:
        return kind in self._taken

    def note_taken(self, kind: str, text: str) -> None:
        self._taken.add(kind)
        self._of_text.pop(hash((kind, text)), None)

    def note_refused(self, kind: str, text: str, *, is_sure: bool = False) -> None:
        self._of_kind[kind] += 1
        self._of_text[hash((kind, text))] = _TIMES if is_sure else self._of_text.get(hash((kind, text)), 0) + 1

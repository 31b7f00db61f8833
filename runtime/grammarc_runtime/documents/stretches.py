"""Cuts a document into stretches that overlap, so that whatever is short enough stands whole in one of them."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from typing import NamedTuple

from semantic_text_splitter import TextSplitter

LEAST_OVERLAPS = 3
"""A stretch of this many overlaps still brings something new, however its borders fall."""


class Stretch(NamedTuple):
    """The characters `document[start:end]`."""

    start: int
    end: int

    def overlaps(self, other: Stretch) -> bool:
        return self.start < other.end and other.start < self.end


class Cutter:
    """The library finds the places to cut: between paragraphs, or else sentences, or else words. Its own overlap is
    only an upper bound, so it is asked for short pieces, which are then put together here."""

    def __init__(self, document: str, overlap: int) -> None:
        self._document, self._overlap = document, overlap
        text = document.encode(errors="replace").decode()  # it takes no lone surrogate
        self._borders = [*(start for start, _ in TextSplitter(overlap, trim=False).chunk_indices(text)), len(text)]

    def cut(self, whole: Stretch, size: int) -> list[Stretch]:
        """Each has at most `size` characters, and at least the overlap in common with the next. Blank ones are left
        out."""
        borders, stretches = self._borders, [Stretch(whole.start, whole.start)]
        while stretches[-1].end < whole.end:
            start = borders[bisect_right(borders, max(stretches[-1].end - self._overlap, whole.start)) - 1]
            stretches.append(Stretch(start, borders[bisect_left(borders, min(start + size, whole.end) + 1) - 1]))
        return [it for it in stretches if self._document[it.start : it.end].strip()]

    def halves(self, stretch: Stretch) -> list[Stretch]:
        """Two or three shorter stretches in its place; or none, if it is too short for that."""
        length = stretch.end - stretch.start
        size = max(length // 2 + self._overlap, LEAST_OVERLAPS * self._overlap)
        return self.cut(stretch, size) if size < length else []

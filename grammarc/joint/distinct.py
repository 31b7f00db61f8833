"""`distinct(P)`, read from left to right. The stretches are those of a lexer: leftmost, longest and never empty."""

from __future__ import annotations

from typing import NamedTuple

from grammarc.matching.prefix import Prefix


class Stretches(NamedTuple):
    """A text in which no stretch has come twice yet. A stretch may start in its last part, `pending`.

    `pattern` is P's empty prefix. Under words, `gap` is a space, and stands for each run of whitespace. A word
    that can be no part of a stretch is not kept: the text `is_in_other_word` until the next gap.
    """

    pattern: Prefix
    gap: str
    seen: frozenset[str] = frozenset()
    pending: str = ""
    is_in_other_word: bool = False

    def extend(self, text: str) -> Stretches | None:
        stretches: Stretches | None = self
        for char in text:
            stretches = stretches and stretches._after(char)
        return stretches

    @property
    def valid(self) -> bool:
        return self.repeat is None

    @property
    def repeat(self) -> str | None:
        """The stretch that would come twice if the text ended here."""
        return self._settled(self._closed(), to_the_end=True)[1]

    def repeat_at(self, char: str) -> str | None:
        """The stretch that `char` shows to have come twice."""
        return self._settled(self._with(char), to_the_end=False)[1]

    def completion(self) -> str:
        """Nothing, as no ending mends a repeat for sure. The search then tries each character."""
        return ""

    def _after(self, char: str) -> Stretches | None:
        if self.is_in_other_word:
            return self._replace(is_in_other_word=not char.isspace())
        stretches, repeat = self._settled(self._with(char), to_the_end=False)
        return stretches if repeat is None else None

    def _with(self, char: str) -> str:
        return self._closed() if self.gap and char.isspace() else self.pending + char

    def _closed(self) -> str:
        return self.pending if not self.pending or self.pending.endswith(self.gap) else self.pending + self.gap

    def _settled(self, pending: str, *, to_the_end: bool) -> tuple[Stretches, str | None]:
        """Takes from `pending` each stretch that can grow no longer, up to the first that is a repeat."""
        seen = self.seen
        while pending and (to_the_end or self.pattern.extend(pending) is None):
            ends = [end for end in range(1, len(pending) + 1) if pending.endswith(self.gap, 0, end)]
            if not ends:
                return self._replace(seen=seen, pending="", is_in_other_word=True), None
            longest = max((end for end in ends if (it := self.pattern.extend(pending[:end])) and it.valid), default=0)
            if longest and pending[:longest] in seen:
                return self, pending[:longest].removesuffix(self.gap)
            seen = seen | {pending[:longest]} if longest else seen
            pending = pending[longest or ends[0] :]
        return self._replace(seen=seen, pending=pending), None

"""`distinct(P)`: no two stretches that match P are equal. They are a lexer's: leftmost, longest, not empty."""

from __future__ import annotations

import itertools
import string
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from grammarc.engine import Ints
from grammarc.explanation.problem import Fault
from grammarc.recovery.result import quoted
from grammarc.requirements.protocol import BuiltIn, built_in


class Stretches(NamedTuple):
    """A text in which no stretch has come twice yet. A stretch may still start in its last part, `pending`.

    Under words, a word that can be no part of a stretch is not kept: the text `is_in_other_word` until that ends.
    """

    seen: frozenset[str] = frozenset()
    pending: str = ""
    is_in_other_word: bool = False


@built_in("distinct", takes="language", example="require /[ab,]{,5}/ & distinct(/[ab]+/)")
class Distinct(BuiltIn[Stretches]):
    def start(self) -> Stretches:
        return Stretches()

    def step(self, state: Stretches, char: str) -> Stretches | None:
        if state.is_in_other_word:
            return state._replace(is_in_other_word=not char.isspace())
        after, repeat = self._settled(state, char)
        return after if repeat is None else None

    def valid(self, state: Stretches) -> bool:
        return self._settled(state, None)[1] is None

    def problems(self, text: str) -> Iterable[Fault]:
        start, repeat = self._first_repeat(text)
        return [Fault(start, f"{quoted(repeat)} comes twice ({self.line})")]

    def rewrites(self, text: str) -> Iterator[str]:
        """Under words, without the repeat. Then with its last character changed, or with one more."""
        start, repeat = self._first_repeat(text)
        before, after = text[:start], text[start + len(repeat) :]
        others = (kept + char for kept in (repeat[:-1], repeat) for char in string.ascii_letters + string.digits)
        fitting = (other for other in others if (it := self.pattern.extend(other + self._gap)) and it.valid)
        for other in itertools.chain([""] * bool(self._gap), fitting):
            changed = before + other + after
            if (not other or other not in after) and (self.accepts(changed) or self._first_repeat(changed)[0] > start):
                yield changed

    def _first_repeat(self, text: str) -> tuple[int, str]:
        read, state = self.read(text)
        repeat = self._settled(state, text[read : read + 1] or None)[1] or ""
        return max(0, text.rfind(repeat, 0, read)), repeat

    def symbol_classes(self) -> tuple[Ints, Ints]:
        return self.pattern.intervals()

    def remembered(self, state: Stretches) -> Iterable[str]:
        return "".join([*state.seen, state.pending])

    @cached_property
    def _gap(self) -> str:
        """What follows each symbol of a stretch. Under words it is a space, which stands for any run of whitespace."""
        return " " if self.unit == "words" else ""

    def _settled(self, state: Stretches, char: str | None) -> tuple[Stretches, str | None]:
        """The state after `char`, or at the end of the text if that is None; and the first repeat that this shows.

        Each stretch that can grow no longer moves from `pending` to `seen`.
        """
        seen, pending, gap = state.seen, state.pending, self._gap
        if char is not None and not (gap and char.isspace()):
            pending += char
        elif pending and not pending.endswith(gap):
            pending += gap
        while pending and (char is None or self.pattern.extend(pending) is None):
            ends = [end for end in range(1, len(pending) + 1) if pending.endswith(gap, 0, end)]
            if not ends:
                return Stretches(seen, is_in_other_word=True), None
            longest = max((end for end in ends if (it := self.pattern.extend(pending[:end])) and it.valid), default=0)
            if longest and pending[:longest] in seen:
                return state, pending[:longest].removesuffix(gap)
            seen = seen | {pending[:longest]} if longest else seen
            pending = pending[longest or ends[0] :]
        return Stretches(seen, pending), None

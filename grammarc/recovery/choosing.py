"""Chooses among the answers in a text, by how each stands there. Nothing is preferred for its length or its place.

| An answer that | Ranks as |
| --- | --- |
| has a code fence, or lines, to itself | a block |
| stands in a sentence. A lone word or number, or a quote, must also be set off | a mention |
| is part of a sentence and not set off | passing |

All of the best rank *contend*, and must agree in their data. One that is only passing is never the answer.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Sequence
from enum import IntEnum

from grammarc.recovery import setting
from grammarc.recovery.answers import Answer

_WORD_OR_NUMBER = re.compile(r"-?[\w.]+")
_TRUTHS = "true", "false"
_SLIGHT = re.compile(r"\[\^?\d+(?:[-–] ?\d+)?\]|[\[{]\s*[\]}]?")
"""A citation, or empty brackets: they are valid JSON, and prose has them too."""


class Rank(IntEnum):
    PASSING = 0
    MENTION = 1
    BLOCK = 2


class Choice:
    """If the answers are `words` of the prose, as quotes and choices are, every one must be set off. `is_aside` tells
    one that is hardly meant as an answer, such as `[sic]`."""

    def __init__(self, text: str, *, words: bool, is_aside: Callable[[Answer], bool]) -> None:
        self._text, self._words, self._is_aside = text, words, is_aside

    def contenders(self, answers: Sequence[Answer]) -> list[Answer]:
        """In order, and each text only once."""
        ranks = {answer.start: self._rank(answer) for answer in answers}
        serious = [answer for answer in answers if not self._is_aside(answer)]
        best = max((ranks[answer.start] for answer in serious), default=Rank.PASSING)
        outranking = [answer for answer in answers if ranks[answer.start] > best]
        outranking *= any(map(self._is_presented, outranking))
        if best == Rank.PASSING:
            return self._distinct(outranking)
        leaders = [answer for answer in serious if ranks[answer.start] == best]
        if best == Rank.BLOCK:
            return self._distinct([*leaders, *self._labelled_rivals(leaders, serious)])
        if any(map(self._is_laid_out, leaders)):
            leaders = [it for it in leaders if "\n" in self._written(it) or not _SLIGHT.fullmatch(self._written(it))]
        elif self._is_bracketed(leaders[0]) or not any(map(self._is_labelled, leaders)):
            leaders += [it for it in serious if ranks[it.start] < best and self._may_be_meant(it, leaders[0])]
        return self._distinct([*leaders, *outranking])

    def _rank(self, answer: Answer) -> Rank:
        text, start, end, written = self._text, answer.start, answer.end, self._written(answer)
        has_stray_quote = all(any(fix[::2] == ("escape", '"') for fix in fixes) for fixes in answer.readings)
        may_end_later = self._is_bracketed(answer) and '"' in written and has_stray_quote
        if setting.is_block(text, start, end) or (may_end_later and setting.starts_line(text, start)):
            return Rank.BLOCK
        is_slight = bool(_SLIGHT.fullmatch(written))
        if not is_slight and (self._is_bracketed(answer) or not (self._words or _WORD_OR_NUMBER.fullmatch(written))):
            return Rank.MENTION
        stands_out = not any(map(str.isdigit, written)) if is_slight else not written[0].islower()
        is_set_off = self._is_marked(answer) or (stands_out and setting.ends_sentence(text, end))
        return Rank.MENTION if is_set_off and not setting.is_joined(text, start, end) else Rank.PASSING

    def _is_marked(self, answer: Answer) -> bool:
        """Whether it is a clause of its own, or is in quotes or emphasised. A number must end its clause even so, as
        "million" may follow."""
        first, last = setting.decorated(self._text, answer.start, answer.end)
        is_decorated = first < answer.start or self._text[first] in "\"'“"
        is_ended = setting.ends_clause(self._text, last)
        if is_decorated and self._text[answer.end - 1].isalpha():
            return True
        return is_ended and (is_decorated or setting.is_announced(self._text, first))

    def _is_labelled(self, answer: Answer) -> bool:
        """Whether it is all that a sentence has after a colon."""
        first, last = setting.decorated(self._text, answer.start, answer.end)
        return setting.follows_colon(self._text, first) and setting.ends_sentence(self._text, last)

    def _is_laid_out(self, answer: Answer) -> bool:
        """Whether a colon leads up to it, and it goes on over several lines. Beside that, `[1]` or `{}` is prose."""
        return "\n" in self._written(answer) and setting.follows_colon(self._text, answer.start)

    def _is_presented(self, aside: Answer) -> bool:
        """Whether an aside has the place of an answer, and does not just trail one."""
        text, (start, _) = self._text, setting.decorated(self._text, aside.start, aside.end)
        is_first = not setting.before(text, start).strip()
        return is_first or setting.is_fenced(text, start) or setting.follows_colon(text, start)

    def _labelled_rivals(self, blocks: list[Answer], answers: list[Answer]) -> list[Answer]:
        """A line such as `Correction: {…}` casts doubt on a block of its kind that has no fence."""
        text, opener = self._text, self._text[blocks[0].start]
        if opener not in "{[" or any(setting.is_fenced(text, block.start) for block in blocks):
            return []
        alike = (it for it in answers if text[it.start] == opener and not _SLIGHT.fullmatch(self._written(it)))
        return [it for it in alike if setting.label_of(text, it.start) and setting.ends_line(text, it.end)]

    def _may_be_meant(self, passing: Answer, leader: Answer) -> bool:
        """Whether one in passing casts doubt on a mention that is in brackets or stands alone. A word in lower case
        does so only if the spec lists it, as any word may happen to be a quote."""
        written, is_listed = self._written(passing), passing.readings != [[]]
        if self._is_bracketed(leader) or self._is_bracketed(passing):
            return self._is_bracketed(leader) and self._is_bracketed(passing)
        is_lone = self._words or _WORD_OR_NUMBER.fullmatch(self._written(leader))
        return bool(is_lone) and (not written[0].islower() or (len(written) > 1 and is_listed) or written in _TRUTHS)

    def _distinct(self, answers: list[Answer]) -> list[Answer]:
        """A writer that repeats one answer again and again, until it is cut off, has not begun another."""
        counts = Counter(map(self._written, answers))
        firsts = {self._written(it): it for it in sorted(answers, key=lambda it: -it.start)}
        looped = [written for written, count in counts.items() if count > 1]
        is_repeat = {
            it: firsts[it].truncated and any(other.startswith(it) and other != it for other in looped) for it in firsts
        }
        return [answer for written, answer in reversed(firsts.items()) if not is_repeat[written]]

    def _is_bracketed(self, answer: Answer) -> bool:
        return self._text[answer.start] in "{["

    def _written(self, answer: Answer) -> str:
        return self._text[answer.start : answer.end]

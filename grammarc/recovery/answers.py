"""Finds the answers in a text, from left to right, and picks the final one.

Each read starts where the last one ended, so the time is linear, and no part of an answer is taken for another. An
answer that cannot be read is kept too: if it is the final one, an earlier draft must not stand in for it.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import TypeVar

from grammarc import thinking
from grammarc.errors import RecoveryError
from grammarc.recovery import prose
from grammarc.recovery.prose import CLOSERS, LETTER, OPENERS
from grammarc.recovery.reader import Attempt, Scan
from grammarc.recovery.result import Fix

T = TypeVar("T")

CONTAINERS = re.compile(thinking.TAG + r"|[{\[]")
"""Where a JSON object or array can start."""
TOKENS = re.compile(thinking.TAG + rf"|[{LETTER}]+|\S")
"""Where any answer can."""
_HAS_BEGUN = re.compile(r"""["'\d,:]|\w \S""")  # in what was read after an opening bracket
_INNER = re.compile(r"""["'{\[(]""")
_TWO_WORDS = re.compile(r"\S\s+\S")
_LAST_WORD = re.compile(rf"(?<![{LETTER}])[{LETTER}]+\Z")
_CITATION = re.compile(r"\[\^?\d+(?:[-–] ?\d+)?\]")
_ASIDE = re.compile(r"""\[[^"',\d]*\]|\W*""")
_KEYS = 1, 2, 3, 40  # the lengths of the prefixes by which a token is known to start nothing
_MOST_STRAYS = 20  # each is followed to the end of its paragraph, so more would take quadratic time
_READ_WORK = 500  # in the sweep's steps; this bounds the number of reads as well as their lengths


@dataclass(frozen=True)
class Answer:
    """A stretch of the text, and the cheapest ways to read it. With none, `fault` is where reading stopped."""

    start: int
    end: int
    readings: list[list[Fix]] = field(default_factory=list)
    truncated: bool = False
    fault: int = 0

    def __len__(self) -> int:
        return self.end - self.start


class Finder:
    """If answers are `closed`, as JSON's are, nothing can follow one. If they are `quotes` from the input, any words of
    the prose may look like one, so it must be set off."""

    def __init__(self, scan: Scan, *, closed: bool, quotes: bool) -> None:
        self.scan, self.text, self.closed, self.quotes = scan, scan.text, closed, quotes
        self._work = self._strays = 0
        self._hopeless: set[str] = set()

    def answers(self, starts: re.Pattern[str]) -> list[Answer]:
        text, position, found = self.text, 0, list[Answer]()
        while token := starts.search(text, position):
            position = token.end()
            if token["closing"]:  # the prompt opened it
                found.clear()
            elif token["tag"]:
                end = text.find(closing := f"</{token['tag']}>", position)
                if end >= 0:
                    position = end + len(closing)
                elif prose.is_announced(text, token.start()):  # the text was cut off while it reasoned
                    break
            elif self._may_start(token) and (answer := self._answer_at(token)) is not None:
                position = max(position, answer.end)
                self._add(found, answer)
        return found

    def _may_start(self, token: re.Match[str]) -> bool:
        word, start = token[0], token.start()
        if any(word[:length] in self._hopeless for length in _KEYS):
            return False
        if prose.is_markup(self.text, start):
            return False
        is_free = not self.quotes or word in OPENERS
        return is_free or prose.is_announced(self.text, start) or prose.is_stated(self.text, start)

    def _add(self, found: list[Answer], answer: Answer) -> None:
        """Two that are side by side are one, which cannot be read."""
        text, start = self.text, answer.start
        if not text[start : answer.end].strip(".-+"):  # punctuation, though a number may start so
            return
        if found and _are_side_by_side(text, found[-1], answer):
            found.append(Answer(found.pop().start, answer.end, fault=start))
        elif text[start] in OPENERS or not answer.readings or self._stands_out(answer):
            found.append(answer)

    def _stands_out(self, answer: Answer) -> bool:
        """Whether it is more than some words of a sentence that happen to fit."""
        text, start, end = self.text, answer.start, answer.end
        if self.quotes or self.closed:
            return prose.is_set_off(text, start, end)
        is_word = text[start:end].replace(".", "").isalnum()
        return not is_word or prose.is_set_off(text, start, end) or prose.is_stated(text, start)

    def _read(self, start: int, limit: int, *, prefix: bool = False) -> Attempt:
        """A reading with no mistake in it is the lightest, unless a longer answer is to be had with some."""
        attempt = self.scan.read(start, limit, prefix=prefix, mending=False)
        if not (attempt.reached == limit if prefix else self.closed and attempt.end is not None):
            attempt = self.scan.read(start, limit, prefix=prefix)
        self._work += attempt.work + _READ_WORK
        self.scan.reader.language.limits.check("work", self._work - _READ_WORK * len(self.text), "finding the answer")
        return attempt

    def _answer_at(self, token: re.Match[str]) -> Answer | None:
        text, start = self.text, token.start()
        attempt = self._read(start, len(text))
        end, reached = attempt.end, attempt.reached
        if reached < token.end():
            self._hopeless.add(text[start : reached + 1] if self.scan.reader.alphabet.unit == "chars" else "")
            return None
        if end is not None and (self.closed or not self._goes_on(end, reached)):
            last_fix = max((fixes[-1].end for fixes in attempt.readings if fixes), default=0)
            return Answer(start, max(start + len(text[start:end].rstrip()), last_fix), attempt.readings)
        if (cut := prose.cut_point(text, start, reached)) is not None and cut > start:
            prefix = self._read(start, cut, prefix=True)
            if prefix.reached == cut:
                fixes = self.scan.read_to_respelling(start, cut) or prefix.readings[0]
                return Answer(start, cut, [fixes], truncated=True)
        if text[start] in OPENERS and _HAS_BEGUN.search(text, start, reached):
            return self._broken(start, reached)
        has_begun = end is not None or _TWO_WORDS.search(text, start, reached)
        return Answer(start, reached, fault=reached) if has_begun and not self.closed else None

    def _broken(self, start: int, reached: int) -> Answer | None:
        """Brackets that cannot be read, with all that they hold. One that a sentence leaves open is prose."""
        text = self.text
        if end := prose.end_of_brackets(text, start, reached):
            return Answer(start, end, fault=reached)
        self._strays += 1
        is_stray = not prose.is_announced(text, start) and not _INNER.search(text, start + 1, reached)
        if is_stray and self._strays <= _MOST_STRAYS:
            return None
        return Answer(start, prose.paragraph_end(text, reached), fault=reached)

    def _goes_on(self, end: int, reached: int) -> bool:
        """Whether the grammar reads a whole token more, so that what ends at `end` is only the start of the answer."""
        more = self.text[end:reached]
        if self.text[reached : reached + 1].isalnum():
            more = _LAST_WORD.sub("", more)
        return bool(more.strip().strip(".*\\")) and not re.match(r"\s*\n\s*\n", self.text[end - 1 : reached])


def final(text: str, answers: Sequence[Answer], judge: Callable[[Answer], T]) -> T | None:
    """What `judge` makes of the last answer that is no scrap of the prose. None if there is no such answer."""
    answers = [answer for answer in answers if not _is_remark(text, answer)]
    so_far: list[Answer] = list(accumulate(answers, _longer))
    longest = [None, *so_far]
    for answer, earlier in zip(answers[::-1], longest[-2::-1], strict=True):
        if earlier is not None and _is_scrap(text, answer, earlier):
            continue
        if earlier is not None and _rivals(text, answer, earlier):
            answer = Answer(earlier.start, answer.end, fault=answer.start)
        try:
            return judge(answer)
        except RecoveryError:
            is_small = earlier is not None and 2 * len(answer) < len(earlier)
            if not is_small or prose.is_set_off(text, answer.start, answer.end):
                raise
    return None


def _are_side_by_side(text: str, one: Answer, other: Answer) -> bool:
    """Words with only a space between them, or the members of a list that has lost its brackets."""
    between = text[one.end : other.start]
    if text[other.start] not in OPENERS:
        return text[one.end - 1] not in CLOSERS and not between.strip(" ,")
    is_alike = text[other.start] == text[one.start] and not _CITATION.fullmatch(text, other.start, other.end)
    return is_alike and between.strip() == ","


def _rivals(text: str, answer: Answer, earlier: Answer) -> bool:
    """Whether a bare word or figure follows another, and only the earlier is called the answer."""
    is_bare = (
        text[answer.start : answer.end].isalnum()
        and text[answer.start : answer.end] != text[earlier.start : earlier.end]
    )
    return is_bare and prose.is_named(text, earlier.start) and not prose.is_named(text, answer.start)


def _longer(one: Answer, other: Answer) -> Answer:
    return max(one, other, key=len)


def _is_remark(text: str, answer: Answer) -> bool:
    """Whether it is one of the bracketed remarks that prose has, such as `[sic]`, `{}` or a citation."""
    start, end = answer.start, answer.end
    is_remark = _CITATION.fullmatch(text, start, end) or _ASIDE.fullmatch(text, start, end)
    return bool(is_remark) and (prose.is_cited(text, start) or not prose.is_set_off(text, start, end))


def _is_scrap(text: str, answer: Answer, earlier: Answer) -> bool:
    """Whether it is mentioned in passing, after an answer of more substance."""
    start, end, opener = answer.start, answer.end, text[earlier.start]
    is_other_kind = opener in OPENERS and text[earlier.end - 1] in CLOSERS and text[start] != opener
    if is_other_kind and _CITATION.fullmatch(text, start, end):
        return True
    is_fragment = text[start] not in OPENERS and (answer.truncated or not answer.readings)
    is_bare_brackets = not text[start:end].strip("{}[]") and not prose.is_stated(text, start)
    if (is_fragment or is_bare_brackets) and prose.is_fenced(text, earlier.start) and not prose.is_fenced(text, start):
        return not (prose.is_named(text, start) or text[:start].rstrip(" ").endswith(("\n", ":")))
    if not earlier.readings or (prose.is_announced(text, start) and prose.is_ended(text, end)):
        return False
    if is_other_kind and text[start] != "{":
        return len(answer) < len(earlier) or not prose.is_stated(text, start)
    is_figure = text[start:end].replace(".", "").isdigit()
    return 2 * len(answer) < len(earlier) and (is_figure or not prose.is_set_off(text, start, end))

"""Finds what may be answers in a text, from left to right.

Each read starts where the last one ended, so the time is linear, and no part of an answer is taken for another. An
answer that cannot be read is kept too, so that no other stands in for it.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from grammarc.recovery import setting
from grammarc.recovery.reader import Attempt, Scan
from grammarc.recovery.result import Fix
from grammarc.recovery.setting import LETTER, OPENERS
from grammarc.thinking import Thinking

TOKENS = rf"[{LETTER}]+|\S"
"""Where any answer can start."""
_HAS_BEGUN = re.compile(r"""["'“‘\d,:\n]|\w \S""")  # in what was read after an opening bracket
_COMMA_AHEAD = re.compile(r"[^\[\]{}()<>\n]{0,200},")  # before any further bracket
_INNER = re.compile(r"""["'“‘{\[(]|(?<=[\[{])\r?\n""")
_TWO_WORDS = re.compile(r"\S\s+\S")
_LAST_WORD = re.compile(rf"(?<![{LETTER}])[{LETTER}]+\Z")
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


class Finder:
    """If answers are `closed`, as JSON's are, nothing can follow one."""

    def __init__(self, scan: Scan, thinking: Thinking, *, closed: bool) -> None:
        self.scan, self.text, self._thinking, self._closed = scan, scan.text, thinking, closed
        self._work = self._strays = 0
        self._hopeless: set[str] = set()

    def answers(self, starts: str) -> list[Answer]:
        """Those that begin with the pattern `starts`, outside any thinking."""
        text, position, found = self.text, 0, list[Answer]()
        tokens, closing = re.compile(f"{self._thinking.tag}|{starts}"), re.compile(self._thinking.closing)
        while token := tokens.search(text, position):
            position = token.end()
            if token["closing"]:  # the prompt opened it
                found.clear()
            elif token["opening"]:
                position = end.end() if (end := closing.search(text, position)) else len(text)
            elif self.may_start(token) and (answer := self.answer_at(token)):
                position = max(position, answer.end)
                self._add(found, answer)
        return found

    def _add(self, found: list[Answer], answer: Answer) -> None:
        """Words that fit, with only a space between them, are one answer which cannot be read."""
        text = self.text
        if found and self.scan.reader.alphabet.unit == "words" and not text[found[-1].end : answer.start].strip(" ,"):
            found.append(Answer(found.pop().start, answer.end, fault=answer.start))
        elif text[answer.start : answer.end].strip(".-+"):  # else it is punctuation, though a number may start so
            found.append(answer)

    def may_start(self, token: re.Match[str]) -> bool:
        is_hopeless = any(token[0][:length] in self._hopeless for length in _KEYS)
        is_apostrophe = token[0] in "'’" and self.text[token.start() - 1 : token.start()].isalpha()
        return not (is_hopeless or is_apostrophe or setting.is_markup(self.text, token.start()))

    def _read(self, start: int, limit: int, *, prefix: bool = False) -> Attempt:
        """A reading with no mistake in it is the lightest, unless a longer answer is to be had with some."""
        attempt = self.scan.read(start, limit, prefix=prefix, mending=False)
        if not (attempt.reached == limit if prefix else self._closed and attempt.end is not None):
            attempt = self.scan.read(start, limit, prefix=prefix)
        self._work += attempt.work + _READ_WORK
        self.scan.reader.language.limits.check("work", self._work - _READ_WORK * len(self.text), "finding the answer")
        return attempt

    def answer_at(self, token: re.Match[str]) -> Answer | None:
        text, start = self.text, token.start()
        attempt = self._read(start, len(text)) if self._closed else self._within_its_marks(start)
        end, reached = attempt.end, attempt.reached
        if reached < token.end():
            self._hopeless.add(text[start : reached + 1] if self.scan.reader.alphabet.unit == "chars" else "")
            return None
        if end is not None and (self._closed or not self._goes_on(end, reached)):
            last_fix = max((fixes[-1].end for fixes in attempt.readings if fixes), default=0)
            return Answer(start, max(start + len(text[start:end].rstrip()), last_fix), attempt.readings)
        if (cut := setting.cut_point(text, start, reached)) is not None and cut > start:
            prefix = self._read(start, cut, prefix=True)
            if prefix.reached == cut:
                fixes = self.scan.read_to_respelling(start, cut) or prefix.readings[0]
                return Answer(start, cut, [fixes], truncated=True)
        is_list = text[start] == "[" and _COMMA_AHEAD.match(text, reached)
        if is_list or (text[start] in OPENERS and _HAS_BEGUN.search(text, start, reached + 1)):
            return self._broken(start, reached)
        has_begun = end is not None or _TWO_WORDS.search(text, start, reached)
        return Answer(start, reached, fault=reached) if has_begun and not self._closed else None

    def _within_its_marks(self, start: int) -> Attempt:
        """A grammar with quotes of its own, as SQL's, could take the mark that closes a piece of code for one of them.
        It could likewise take the first word of the next paragraph, and prose that happens to fit could swallow the
        mark that opens some code."""
        text, attempt = self.text, self._read(start, len(self.text))
        if (mark := setting.closing_mark(text, start, attempt.reached)) is not None:
            inside = self._read(start, mark)
            is_whole = inside.end is not None and not text[inside.end : mark].strip()
            return inside if is_whole or setting.is_fenced(text, start) else attempt
        paragraph = setting.paragraph_end(text, start)
        if paragraph < attempt.reached and not (
            attempt.end and attempt.end > paragraph and setting.ends_line(text, attempt.end)
        ):
            inside = self._read(start, paragraph)
            if inside.end is not None and not text[inside.end : paragraph].strip():
                return inside
        code = text.find(" `", start, attempt.reached)
        is_prose = code >= 0 and text[start:code].replace(" ", "").isalpha() and text[start:code].islower()
        return self._read(start, code) if is_prose and (attempt.end or 0) <= code else attempt

    def _broken(self, start: int, reached: int) -> Answer | None:
        """Brackets that cannot be read, with all that they hold. One that a sentence leaves open is prose."""
        text = self.text
        if end := setting.end_of_brackets(text, start, reached):
            return Answer(start, end, fault=reached)
        self._strays += 1
        is_stray = not setting.is_announced(text, start) and not _INNER.search(text, start + 1, reached)
        if is_stray and self._strays <= _MOST_STRAYS:
            return None
        return Answer(start, setting.paragraph_end(text, reached), fault=reached)

    def _goes_on(self, end: int, reached: int) -> bool:
        """Whether the grammar reads a whole token more, so that what ends at `end` is only the start of the answer."""
        more = self.text[end:reached]
        if self.text[reached : reached + 1].isalnum():
            more = _LAST_WORD.sub("", more)
        return bool(more.strip().strip(".*\\")) and not re.match(r"\s*\n\s*\n", self.text[end - 1 : reached])

"""Where JSON stands in a text, and which of it may be meant as the answer."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Collection
from contextlib import suppress
from itertools import zip_longest
from typing import TYPE_CHECKING

from grammarc.json.spans import folded
from grammarc.matching.prefix import empty_prefix
from grammarc.recovery import setting
from grammarc.recovery.answers import TOKENS, Answer, Finder
from grammarc.recovery.choosing import Choice
from grammarc.recovery.reader import Scan
from grammarc.recovery.recovering import Subject
from grammarc.recovery.result import Fix, fixed

if TYPE_CHECKING:
    from grammarc.json.violations import SchemaChecker

_KEY = re.compile(r"""([^\s"'“”‘’`{,:=][^"'“”‘’`{,:=\n]{0,80})["'”’`]?\s*[:=]""")
_LABELLED = re.compile(r"""(?:^|, )[ \t]*(?:- )?["']?(\w+)["']?[ \t]*[:=]""", re.M)
_MEMBER_BEFORE = re.compile(r"""(?:["'][^"'\n]*["']\s*:|["\]}]\s*,)\s*\Z""")
_OPEN_BEFORE = re.compile(r"(?<!\w)[{\[][^{}\[\]\n]*\Z")  # but not as in \boxed{42}
_MORE_AFTER = re.compile(r"\s*[,}\]]")
_CLOSED_BELOW = re.compile(r"[ \t]*(?:(?://|#).*)?\n\s*[\]}]")
_MEMBER_AFTER = re.compile(
    r"""[\s\]}]*(?:,\s*(?:["'“][^"'\n]*["'”]\s*:|\w+\s*:[^\n]*[\]}]|(?!\[\d+\])["'“\d\[][^`]*?[\]}])|"[^"\n]*"\s*:)"""
    r"""|\s*[\]}][\s\]}]*,\s*\{"""
)
_REMARK = re.compile(r"""\[(?=.*\w)[^"'“‘`,\d\[{\n]*\]|\[(?!\d+ [-\d])\w+ [^"',\[{\n]*\]""")
_PLACEHOLDER = re.compile(r"""["']?[\w ]{1,80}["']?\s*:|<[^<>\n]*>|\.\.\.|…""")
_ESCAPED = re.compile(r'[{\[][^"\n]{0,200}?\\"(?:[^"\\\n]|\\.)*[\]}]')
_BETWEEN_ITEMS = re.compile(r"(?:[\s,;]|</?\w+>|(?<=\n)(?:[-*]|\d+[.)]) |//.*\n)*+")
_SCALAR_IN_QUOTES = re.compile(r'"(?:[-\d.eE+]+|true|false|null)"', re.I)
_CONTAINERS, _SCALARS = "{[", '"-0123456789tfn'  # how they start
_NEARBY = 400  # characters on either side of an answer that may hold members which it has lost
_WINDOW = 4096
"""Python's parser first gets only so many characters, since each of its errors counts all the lines before it."""


def _refuse(constant: str) -> None:
    raise ValueError(constant)


_STRICT = json.JSONDecoder(parse_constant=_refuse, parse_int=str, parse_float=str)


def _end_of_valid(text: str, start: int) -> int:
    try:
        return start + _STRICT.raw_decode(text[start : start + _WINDOW])[1]
    except json.JSONDecodeError as error:
        if error.pos < _WINDOW // 2:
            raise
    return _STRICT.raw_decode(text, start)[1]


class _JsonFinder(Finder):
    """`choices` are the strings that may stand without quotes, by their folded spelling."""

    choices: Collection[str] = ()

    def may_start(self, token: re.Match[str]) -> bool:
        return token[0].casefold() in self.choices or super().may_start(token)

    def answer_at(self, token: re.Match[str]) -> Answer | None:
        """Brackets that members follow have closed too soon, so all of that is one answer which cannot be read."""
        text, answer = self.text, self._read_at(token)
        is_stray = token[0] in "'‘`" or (token[0] == '"' and text.endswith("`", 0, token.start()))
        if answer and answer.truncated and is_stray:
            return None
        if answer and token[0] in _CONTAINERS and _MEMBER_AFTER.match(text, answer.end, answer.end + _NEARBY):
            return Answer(answer.start, setting.paragraph_end(text, answer.end), fault=answer.end)
        return answer

    def _read_at(self, token: re.Match[str]) -> Answer | None:
        """Python's parser is tried first, as it reads valid JSON far sooner."""
        text, start = self.text, token.start()
        if token[0].casefold() in self.choices:
            return Answer(start, token.end(), [[Fix("respell", start, token[0], json.dumps(token[0]))]])
        if token[0] in _CONTAINERS:
            with suppress(ValueError, RecursionError):
                return Answer(start, _end_of_valid(text, start), [[]])
            with suppress(ValueError, RecursionError):
                if escaped := _ESCAPED.match(text, start):
                    _STRICT.decode(plain := json.loads(f'"{escaped[0]}"'))
                    return Answer(start, escaped.end(), [[Fix("respell", start, escaped[0], plain)]])
        return super().answer_at(token)


def _in_brackets(text: str, items: list[Answer]) -> Answer:
    """It cannot be read if one of its items cannot, or in more than one way."""
    start, last = items[0].start, items[-1]
    if faulty := next((item for item in items if len(item.readings) != 1), None):
        return Answer(start, last.end, fault=faulty.fault or faulty.start)
    fixes = [Fix("insert", start, "", "[")]
    for item, following in zip_longest(items, items[1:]):
        between = text[item.end : following.start] if following else ","
        fixes += [*item.readings[0], *[Fix("respell", item.end, between, ", ")] * (between.strip() != ",")]
    return Answer(start, last.end, [fixes + [Fix("insert", last.end, "", "]")] * (not last.truncated)], last.truncated)


class JsonAnswers:
    """`schema` is called only where it is needed, as it is slow to load."""

    def __init__(self, text: str, subject: Subject, schema: Callable[[], SchemaChecker], has_schema: bool) -> None:
        self._text, self._subject, self._schema, self._has_schema = text, subject, schema, has_schema
        self.has_others = False  # whether the text has further answers, whatever their rank

    def takes(self, starts: str) -> bool:
        """Whether a valid output can start with one of these characters."""
        forms = self._subject.forms
        return any(map(empty_prefix(forms.bind(forms.first, self._subject.scope), None).extend, starts))

    def is_member(self, answer: Answer) -> bool:
        """Whether it stands inside something that has lost its brackets."""
        text, start = self._text, answer.start
        is_inside = _MEMBER_BEFORE.search(setting.before(text, start)) and _MORE_AFTER.match(text, answer.end)
        if text[start] in _CONTAINERS:
            return bool(is_inside) or self._is_among_labels(answer)
        is_opened = _OPEN_BEFORE.search(setting.before(text, start))
        return bool(is_inside or is_opened or _CLOSED_BELOW.match(text, answer.end))

    def contenders(self, scan: Scan) -> list[Answer]:
        """Objects and arrays are looked for first, as there are far fewer places where one can start."""
        text, finder = self._text, _JsonFinder(scan, self._subject.thinking, closed=True)
        found = self._as_one_list(finder.answers(r"[{\[]"))
        is_alone = len(found) == 1
        choice = Choice(text, words=True, is_aside=lambda answer: self._is_aside(answer, is_alone))
        best = choice.contenders(found)
        self.has_others = not is_alone and sum(not self._is_aside(answer, is_alone) for answer in found) > 1
        if (best and setting.is_block(text, best[0].start, best[0].end)) or not self.takes(_SCALARS):
            return best
        finder.choices = {it.casefold() for it in self._schema().choices} if self._has_schema else ()
        listed = (
            f"(?<!\\w){re.escape(it)}(?!\\w)" for it in sorted(finder.choices, key=len, reverse=True) if it.strip()
        )
        found, is_alone = finder.answers("|".join([*(f"(?i:{it})" for it in listed), TOKENS])), False
        if best and any(it.truncated and it.start < best[0].start < it.end for it in found):  # a stray quote
            return best
        if best:  # a sentence that leads up to it may quote a word
            found = [it for it in found if text[it.start] in _CONTAINERS or setting.ends_clause(text, it.end)]
        return choice.contenders(found)

    def _as_one_list(self, found: list[Answer]) -> list[Answer]:
        """Where a list is due, objects that follow one another are its items."""
        text, runs = self._text, list[list[Answer]]()
        for answer in found:
            last = runs[-1][-1] if runs else None
            are_objects = last and not last.truncated and text[last.start] == text[answer.start] == "{"
            if last and are_objects and _BETWEEN_ITEMS.fullmatch(text, last.end, answer.start):
                runs[-1].append(answer)
            else:
                runs.append([answer])
        are_scattered = sum(text[run[0].start] == "{" for run in runs) > 1
        if len(runs) == len(found) or are_scattered or self.takes("{") or not self.takes("["):
            return found
        return [run[0] if len(run) == 1 else _in_brackets(text, run) for run in runs]

    def _is_aside(self, answer: Answer, is_alone: bool) -> bool:
        """Whether it is a remark such as `[sic]`, a form with no values, or has nothing to do with the schema."""
        written = self._text[answer.start : answer.end]
        if written[0] not in _CONTAINERS:
            return self._has_schema and bool(answer.readings) and self._is_of_another_kind(answer)
        if answer.readings != [[]] and _REMARK.fullmatch(written):
            return True
        may_be_form = not answer.readings or (
            written[0] == "{" and not is_alone and re.search(r'"(<\w[^>]*>|\.{3})"', written)
        )
        if may_be_form and not re.search(r"\w", _PLACEHOLDER.sub("", written)):
            return True
        return self._has_schema and not is_alone and not self._resembles(written, answer.truncated)

    def _is_of_another_kind(self, scalar: Answer) -> bool:
        """Than the schema asks for: a number where a string is due, or some words where it lists its choices."""
        mended, choices = fixed(self._text, scalar.readings[0], scalar.start, scalar.end), self._schema().choices
        if mended[0] == '"' and choices:
            return mended.strip('"').casefold() not in map(str.casefold, choices)
        return not (self.takes(mended[0]) or _SCALAR_IN_QUOTES.fullmatch(mended))

    def _resembles(self, written: str, is_cut: bool) -> bool:
        """Whether it has one of the schema's keys, or else is of its type."""
        names, keys = self._schema().names, set(map(folded, _KEY.findall(written)))
        if "properties" in keys - names and "type" in keys:  # it is the schema itself, said back
            return False
        if not written.strip("{}[] \n"):
            return self._subject.accepts(written)
        return bool(keys & names) or (is_cut and written[0] == "{") or (not names and self.takes(written[0]))

    def _is_among_labels(self, answer: Answer) -> bool:
        """Whether it is the value of one key among others, as in YAML. The labels of prose have capitals."""
        text, label = self._text, setting.label_of(self._text, answer.start)
        if label is None:
            return False
        earlier = re.split(r"\n\s*\n|```", text[max(0, answer.start - _NEARBY) : answer.start].rstrip())[-1]
        later = re.split(r"\n\s*\n|```", "." + text[answer.end : answer.end + _NEARBY])[0]
        others = _LABELLED.findall(earlier)[:-1] + _LABELLED.findall(later)
        return any((label.islower() and it.islower()) or folded(it) in self._schema().names for it in others)

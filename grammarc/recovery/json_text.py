"""Recovery of JSON. `specs/json.cfg` says how a text is read, and a schema then says how its values are written.

The two are kept apart so that a schema can never bend the reading: a value that it refuses is reported, where one
search under both would look for some other way to cut the text into strings.
"""

from __future__ import annotations

import json
import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from functools import cache as once
from functools import cached_property
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

from grammarc import cache
from grammarc.compiler.forms import Forms
from grammarc.errors import RecoveryError
from grammarc.limits import Limits
from grammarc.matching.prefix import empty_prefix
from grammarc.recovery import doubts, setting
from grammarc.recovery.answers import TOKENS, Answer, Finder
from grammarc.recovery.choosing import Choice
from grammarc.recovery.recovering import Invalid, Mended, Recoverer, Subject
from grammarc.recovery.result import Fix, composed, moved, origin_of, quoted
from grammarc.recovery.spans import Span, folded, pointer, spans
from grammarc.spec import readers, tree

if TYPE_CHECKING:
    from grammarc.recovery.schema import Schema

_KEY = re.compile(r"""([^\s"'“”‘’`{,:=][^"'“”‘’`{,:=\n]{0,80})["'”’`]?\s*[:=]""")
_LABELLED = re.compile(r"""(?:^|, )[ \t]*(?:- )?["']?(\w+)["']?[ \t]*[:=]""", re.M)
_MEMBER_BEFORE = re.compile(r"""(?:["'][^"'\n]*["']\s*:|["\]}]\s*,)\s*\Z""")
_SPARE_BRACKET = re.compile(r"\s*[}\]]")
_MORE_AFTER = re.compile(r"\s*[,}\]]")
_MEMBER_AFTER = re.compile(
    r"""[\s\]}]*(?:,\s*(?:["'“][^"'\n]*["'”]\s*:|\w+\s*:[^\n]*[\]}]|["'“\d\[][^`]*?[\]}])|"[^"\n]*"\s*:)"""
    r"""|\s*[\]}][\s\]}]*,\s*\{"""
)
_REMARK = re.compile(r"""\[[^"'“‘`,\d\[{]*\w[^"'“‘`,\d\[{]*\]|\[\w+ [^"',]*\]""")
_PLACEHOLDER = re.compile(r"""["']?[\w ]+["']?\s*:|<[^<>\n]*>|\.\.\.|…""")
_ESCAPED = re.compile(r'[{\[][^"\n]{0,200}?\\"(?:[^"\\\n]|\\.)*[\]}]')
_CONTAINERS, _SCALARS = "{[", '"-0123456789tfn'  # how they start
_NEARBY = 400  # characters on either side of an answer that may hold members which it has lost
_LONGEST_QUICK = 100_000  # characters that are copied for each try, as an error counts the lines before it
_SCHEMA_BYTES = 10  # for each character of its text


@once
def _json_forms() -> Forms:
    return Forms(readers.read_file("json", Limits()), Limits(), lambda _: None)


@once
def _json_source() -> str:
    return readers.shipped()["json"].read_text(encoding="utf-8")


def is_json(spec: tree.Spec) -> bool:
    """Whether it is a schema, or the shipped `json`."""
    origin = spec.origin
    return origin.syntax == "json-schema" or (origin.name == "json.cfg" and origin.text == _json_source())


def is_grounded(forms: Forms) -> bool:
    """Whether it is a schema with strings that depend on the example."""
    return forms.spec.origin.syntax == "json-schema" and bool(forms.program.builder.grounded)


def parsed(text: str, **options: Any) -> Any:
    try:
        return json.loads(text, **options)
    except (RecursionError, ValueError):
        raise RecoveryError("the answer nests too deeply, or has too long a number, for Python to parse") from None


def _refuse(constant: str) -> None:
    raise ValueError(constant)


_STRICT = json.JSONDecoder(parse_constant=_refuse, parse_int=str, parse_float=str)


class _JsonFinder(Finder):
    """`choices` are the strings that may stand without quotes, by their folded spelling."""

    choices: Collection[str] = ()

    def answer_at(self, token: re.Match[str]) -> Answer | None:
        """Brackets that members follow have closed too soon, so all of that is one answer which cannot be read."""
        text, answer = self.text, self._read_at(token)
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
                return Answer(start, start + _STRICT.raw_decode(text[start : start + _LONGEST_QUICK])[1], [[]])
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
        is_parted = following is None or "," in text[item.end : following.start]
        fixes += [*item.readings[0], *[Fix("insert", item.end, "", ",")] * (not is_parted)]
    return Answer(start, last.end, [fixes + [Fix("insert", last.end, "", "]")] * (not last.truncated)], last.truncated)


class JsonRecoverer(Recoverer):
    def __init__(self, subject: Subject, text: str) -> None:
        super().__init__(subject, text)
        self.has_schema = subject.forms.spec.origin.syntax == "json-schema"
        if self.has_schema:
            self.grammar = Subject(_json_forms(), {"input": ""}, subject.accepts)
        self._has_others = False  # whether the text has further answers, whatever their rank

    @cached_property
    def schema(self) -> Schema:
        from grammarc.recovery.schema import Schema  # slow to import, and most texts need only their syntax mended

        forms = self.subject.forms
        source = forms.spec.origin.text if self.has_schema else "true"
        schema = cache.shared.get(forms, Schema, lambda: Schema(source), lambda _: _SCHEMA_BYTES * len(source))
        return schema.for_example(self.subject) if is_grounded(forms) else schema

    def contenders(self) -> list[Answer]:
        """Objects and arrays are looked for first, as there are far fewer places where one can start."""
        text, finder = self.text, _JsonFinder(self.scan(), self.subject.thinking, closed=True)
        found = self._as_one_list(finder.answers(r"[{\[]"))
        is_alone = len(found) == 1
        choice = Choice(text, words=True, is_aside=lambda answer: self._is_aside(answer, is_alone))
        best = choice.contenders(found)
        self._has_others = not is_alone and sum(not self._is_aside(answer, is_alone) for answer in found) > 1
        if (best and setting.is_block(text, best[0].start, best[0].end)) or not self._takes(_SCALARS):
            return best
        finder.choices = {it.casefold() for it in self.schema.choices} if self.has_schema else ()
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
        text, runs = self.text, list[list[Answer]]()
        for answer in found:
            last = runs[-1][-1] if runs else None
            are_objects = last and not last.truncated and text[last.start] == text[answer.start] == "{"
            if last and are_objects and text[last.end : answer.start].strip() in ("", ","):
                runs[-1].append(answer)
            else:
                runs.append([answer])
        if len(runs) == len(found) or self._takes("{") or not self._takes("["):
            return found
        return [run[0] if len(run) == 1 else _in_brackets(text, run) for run in runs]

    def _takes(self, starts: str) -> bool:
        """Whether a valid output can start with one of these characters."""
        forms = self.subject.forms
        return any(map(empty_prefix(forms.bind(forms.first, self.subject.scope), None).extend, starts))

    def _is_aside(self, answer: Answer, is_alone: bool) -> bool:
        """Whether it is a remark such as `[sic]`, a form with no values, or has nothing to do with the schema."""
        written = self.text[answer.start : answer.end]
        if written[0] not in _CONTAINERS:
            return self.has_schema and not self._takes('"' if written[0].isalpha() else _SCALARS)
        if answer.readings != [[]] and _REMARK.fullmatch(written):
            return True
        if not answer.readings and not re.search(r"\w", _PLACEHOLDER.sub("", written)):
            return True
        return self.has_schema and not is_alone and not self._resembles(written, answer.truncated)

    def _resembles(self, written: str, is_cut: bool) -> bool:
        """Whether it has one of the schema's keys, or else is of its type."""
        names, keys = self.schema.names, set(map(folded, _KEY.findall(written)))
        if "properties" in keys - names and "type" in keys:  # it is the schema itself, said back
            return False
        if not written.strip("{}[] \n"):
            return self.subject.accepts(written)
        return bool(keys & names) or (is_cut and written[0] == "{") or (not names and self._takes(written[0]))

    def check_whole(self, answer: Answer) -> None:
        text, start, end = self.text, answer.start, answer.end
        if text[start] not in _CONTAINERS:
            super().check_whole(answer)
        is_member = _MEMBER_BEFORE.search(setting.before(text, start)) and _MORE_AFTER.match(text, end)
        if is_member or (text[start] in _CONTAINERS and self._is_among_labels(answer)):
            raise self.error(start, f"{quoted(text[start:end])} is only a part of the answer; more stands around it")

    def _is_among_labels(self, answer: Answer) -> bool:
        """Whether it is the value of one key among others, as in YAML. The labels of prose have capitals."""
        text, label = self.text, setting.label_of(self.text, answer.start)
        if label is None:
            return False
        earlier = re.split(r"\n\s*\n|```", text[max(0, answer.start - _NEARBY) : answer.start].rstrip())[-1]
        later = re.split(r"\n\s*\n|```", "." + text[answer.end : answer.end + _NEARBY])[0]
        others = _LABELLED.findall(earlier)[:-1] + _LABELLED.findall(later)
        return any((label.islower() and it.islower()) or folded(it) in self.schema.names for it in others)

    def readings(self, answer: Answer) -> list[Mended]:
        written, start = self.text[answer.start : answer.end], answer.start
        if "\\" in written:
            ways = (way for fixes in answer.readings for way in doubts.with_backslashes(written, moved(fixes, -start)))
            answer = replace(answer, readings=[moved(way, start) for way in ways])
        return super().readings(answer)

    def data_of(self, output: str) -> str:
        return repr(parsed(output))

    def fitted(self, mended: Mended) -> Mended:
        start = mended.answer.start
        written = self.text[start : mended.answer.end]
        if doubt := next(doubts.moved_borders(written, mended.output, moved(mended.fixes, -start)), None):
            raise self.error(start, f"the answer can be read in two ways: {doubt}")
        mended = self._without_repeats(mended)
        if self.subject.accepts(mended.output):
            return mended
        from grammarc.recovery.fitting import fit
        from grammarc.recovery.wording import complaints

        fixes, violations = self._unwrapped(mended.output) or fit(self.schema, mended.output, self.subject.accepts)
        fitted = mended.then(self.text, fixes)
        self._check_new_strings(mended, fixes)
        if self._has_others and fitted.output[0] == "[" != mended.output[0]:
            raise RecoveryError("a list is due, and the text has several items outside one")
        if any(fix.kind == "drop" for fix in fixes) and _SPARE_BRACKET.match(self.text, mended.answer.end):
            raise self.error(mended.answer.end, "a bracket is astray, so keys that are not allowed may be misplaced")
        if violations is None:
            return fitted
        if mended.answer.truncated and (shorter := self._without_unfinished(mended)):
            return shorter
        if not violations:
            raise Invalid(fitted.output)
        cut = "the text is cut off, and " if mended.answer.truncated else ""
        raise RecoveryError(cut + "; ".join(map(str, complaints(violations))))

    def _unwrapped(self, output: str) -> tuple[list[Fix], None] | None:
        """The fixes of an object whose one key is unknown to the schema, if its value is the answer."""
        from grammarc.recovery.fitting import fit

        value, names = parsed(output), self.schema.names
        if not isinstance(value, dict) or len(value) != 1 or folded(next(iter(value))) in names:
            return None
        [inner] = value.values()
        if self._takes("{") and not (isinstance(inner, dict) and names.intersection(map(folded, inner))):
            return None
        span = spans(output)[1]
        peeled = [Fix("drop", 0, output[: span.start], ""), Fix("drop", span.end, output[span.end :], "")]
        inside, accepts = output[span.start : span.end], self.subject.accepts
        fixes, violations = ([], None) if accepts(inside) else fit(self.schema, inside, accepts)
        is_put_in_list = bool(fixes) and fixes[0].new == "["
        return (composed(output, peeled, fixes), None) if violations is None and not is_put_in_list else None

    def judged(self, answer: Answer) -> Mended:
        mended = super().judged(answer)
        if answer.truncated and any(fix.kind == "default" for fix in mended.fixes):
            raise RecoveryError("the text is cut off before a required key, which may not have had its default")
        return mended

    def _check_new_strings(self, mended: Mended, fixes: list[Fix]) -> None:
        """A value that was respelled as JSON must not then become a string: `+1` and `True` are not "1" and "true"."""
        start = mended.answer.start
        own = moved(mended.fixes, -start)
        for fix in (it for it in fixes if it.kind == "respell" and it.new[:1] == '"' != it.old[:1]):
            first, end = origin_of(fix.position, own), origin_of(fix.end, own)
            if any(first <= it.end and it.position < end and it.old.strip(" \t\r\n,:=>[(") for it in own):
                raise self.error(start + first, "a string is due, and this value has no quotes to say what it is")

    def _without_repeats(self, mended: Mended) -> Mended:
        """A key may come twice only with the same value."""
        repeats: list[bool] = []

        def note(pairs: list[tuple[str, Any]]) -> None:
            repeats.append(len(dict(pairs)) < len(pairs))

        output = mended.output
        parsed(output, object_pairs_hook=note)
        if not any(repeats):
            return mended
        from grammarc.recovery.fitting import without

        firsts: dict[tuple[int, str | int], Span] = {}
        drops: list[Fix] = []
        for span in spans(output):
            first = firsts.setdefault((id(span.parent), span.name), span)
            if first is not span and not (drops and span.start < drops[-1].end):
                one, other = output[first.start : first.end], output[span.start : span.end]
                is_unfinished = mended.answer.truncated and not output[span.end :].strip("]}")
                if repr(parsed(one)) != repr(parsed(other)) and not (is_unfinished and one.startswith(other[:-1])):
                    raise RecoveryError(f"{pointer(span.path())} comes twice, as {quoted(one)} and {quoted(other)}")
                drops += without(output, [span])
        return mended.then(self.text, drops)

    def _without_unfinished(self, mended: Mended) -> Mended | None:
        """The value that the cut left incomplete may go, with whatever holds nothing else, if the schema refuses it."""
        from grammarc.recovery.fitting import fit, without

        close = next((fix for fix in mended.fixes if fix.kind == "close"), Fix("close", 0, "", ""))
        output, accepts = mended.output, self.subject.accepts
        cut, span = len(output) - len(close.new), spans(output)[-1]
        is_open_number = span.end == cut and not close.old.strip(".eE+-") and output[cut - 1].isdigit()
        while span.parent and (span.end > cut or is_open_number):
            shorter = mended.then(self.text, [fix._replace(kind="close") for fix in without(output, [span])])
            if accepts(shorter.output):
                return shorter
            fixes, violations = fit(self.schema, shorter.output, accepts)
            if violations is None:
                return shorter.then(self.text, fixes)
            if len(span.parent.members) > 1:
                break
            span = span.parent
        return None

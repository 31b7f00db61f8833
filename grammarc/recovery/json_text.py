"""Recovery of JSON. `specs/json.cfg` says how a text is read, and a schema then says how its values are written.

The two are kept apart so that a schema can never bend the reading: a value that it refuses is reported, where one
search under both would look for some other way to cut the text into strings.
"""

from __future__ import annotations

import json
import re
from functools import cache as once
from functools import cached_property
from typing import TYPE_CHECKING, Any

from grammarc import cache
from grammarc.compiler.forms import Forms
from grammarc.errors import RecoveryError
from grammarc.limits import Limits
from grammarc.matching.prefix import empty_prefix
from grammarc.recovery.answers import CONTAINERS, TOKENS, Answer, Finder
from grammarc.recovery.recovering import Invalid, Mended, Recoverer, Subject
from grammarc.recovery.result import Fix, origin_of, quoted
from grammarc.recovery.spans import Span, pointer, spans
from grammarc.spec import readers, tree

if TYPE_CHECKING:
    from grammarc.recovery.schema import Schema

_KEY = re.compile(r"""([^\s"'“”‘’`{,:=][^"'“”‘’`{,:=\n]{0,80})["'”’`]?\s*[:=]""")
_KEY_BEFORE = re.compile(r"""["'][^"'\n]*["']\s*:\s*\Z""")
_SPARE_BRACKET = re.compile(r"\s*[}\]]")
_MORE_AFTER = re.compile(r"\s*[,}\]]")
_MEMBER_AFTER = re.compile(
    r"""\s*(?:,\s*(?:["'][^"'\n]*["']\s*:|\w+\s*:[^\n]*[\]}]|["'\d{\[][^\n]*\])|"[^"\n]*"\s*:)"""
)
_BARE_CHOICE = re.compile(r"""(?:.*</think>)?(?:.*(?::|\bis ))?[\s*`"']*([^\n*`"':]+?)[\s*`"'.!]*""", re.S)
_CONTAINERS, _SCALARS = "{[", '"-0123456789tfn'  # how they start
_LONGEST_KEY, _LONGEST_CHOICE = 100, 2_000  # characters that are searched for one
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


class JsonRecoverer(Recoverer):
    def __init__(self, subject: Subject, text: str) -> None:
        super().__init__(subject, text)
        self.has_schema = subject.forms.spec.origin.syntax == "json-schema"
        if self.has_schema:
            self.grammar = Subject(_json_forms(), {"input": ""}, subject.accepts)
        self._count = 0  # of the answers

    @cached_property
    def schema(self) -> Schema:
        from grammarc.recovery.schema import Schema  # slow to import, and most texts need only their syntax mended

        forms = self.subject.forms
        source = forms.spec.origin.text if self.has_schema else "true"
        schema = cache.shared.get(forms, Schema, lambda: Schema(source), lambda _: _SCHEMA_BYTES * len(source))
        return schema.for_example(self.subject) if is_grounded(forms) else schema

    def answers(self) -> list[Answer]:
        """Objects and arrays; and only if there are none, other values that are set off."""
        finder = Finder(self.scan(), closed=True, quotes=False)
        found = finder.answers(CONTAINERS)
        if len(found) > 1 and self.has_schema:
            found = list(filter(self._resembles, found)) or found
        self._count = len(found)
        if (found and self._takes(_CONTAINERS)) or not self._takes(_SCALARS):
            return found
        return Finder(finder.scan, closed=True, quotes=True).answers(TOKENS) or self._bare_choice() or found

    def _takes(self, starts: str) -> bool:
        """Whether a valid output can start with one of these characters."""
        forms = self.subject.forms
        return any(map(empty_prefix(forms.bind(forms.first, self.subject.scope), None).extend, starts))

    def _resembles(self, answer: Answer) -> bool:
        """Whether it has one of the schema's keys, or else is of its type."""
        from grammarc.recovery.schema import folded

        schema, text = self.schema, self.text[answer.start : answer.end]
        keys = set(map(folded, _KEY.findall(text)))
        if "properties" in keys - schema.names and "type" in keys:  # it is the schema itself, said back
            return False
        if keys & schema.names:
            return True
        if answer.truncated and text[0] == "{":
            return True
        return (not schema.names or text[1:-1].isspace() or len(text) == 2) and self._takes(text[0])

    def _bare_choice(self) -> list[Answer]:
        """A string with no quotes can be told from prose only where the schema lists it."""
        found = self.has_schema and len(self.text) <= _LONGEST_CHOICE and _BARE_CHOICE.fullmatch(self.text)
        if not found or not self.schema.lists(found[1]):
            return []
        start, end = found.span(1)
        return [Answer(start, end, [[Fix("respell", start, found[1], json.dumps(found[1], ensure_ascii=False))]])]

    def check_whole(self, answer: Answer) -> None:
        text, start, end = self.text, answer.start, answer.end
        if text[start] not in "{[":
            super().check_whole(answer)
        is_member = _KEY_BEFORE.search(text, max(0, start - _LONGEST_KEY), start) and _MORE_AFTER.match(text, end)
        if is_member or _MEMBER_AFTER.match(text, end):
            raise self.error(start, f"{quoted(text[start:end])} is only a part of the answer; a bracket is astray")

    def data_of(self, output: str) -> str:
        return repr(parsed(output))

    def fitted(self, mended: Mended) -> Mended:
        mended = self._without_repeats(mended)
        if self.subject.accepts(mended.output):
            return mended
        from grammarc.recovery.fitting import fit
        from grammarc.recovery.wording import complaints

        fixes, violations = fit(self.schema, mended.output, self.subject.accepts)
        fitted = mended.then(self.text, fixes)
        self._check_new_strings(mended, fixes)
        if self._count > 1 and fitted.output[0] != mended.output[0]:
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

    def judged(self, answer: Answer) -> Mended:
        mended = super().judged(answer)
        if answer.truncated and any(fix.kind == "default" for fix in mended.fixes):
            raise RecoveryError("the text is cut off before a required key, which may not have had its default")
        return mended

    def _check_new_strings(self, mended: Mended, fixes: list[Fix]) -> None:
        """A value that was respelled as JSON must not then become a string: `+1` and `True` are not "1" and "true"."""
        start = mended.answer.start
        own = [fix._replace(position=fix.position - start) for fix in mended.fixes]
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
                drops.append(without(output, span))
        return mended.then(self.text, drops)

    def _without_unfinished(self, mended: Mended) -> Mended | None:
        """The value that the cut left incomplete may go, with whatever holds nothing else, if the schema refuses it."""
        from grammarc.recovery.fitting import fit, without

        close = next((fix for fix in mended.fixes if fix.kind == "close"), Fix("close", 0, "", ""))
        output, accepts = mended.output, self.subject.accepts
        cut, span = len(output) - len(close.new), spans(output)[-1]
        is_open_number = span.end == cut and not close.old.strip(".eE+-") and output[cut - 1].isdigit()
        while span.parent and (span.end > cut or is_open_number):
            shorter = mended.then(self.text, [without(output, span)._replace(kind="close")])
            if accepts(shorter.output):
                return shorter
            fixes, violations = fit(self.schema, shorter.output, accepts)
            if violations is None:
                return shorter.then(self.text, fixes)
            if len(span.parent.members) > 1:
                break
            span = span.parent
        return None

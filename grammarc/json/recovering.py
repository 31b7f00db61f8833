"""Recovery of JSON. `specs/json.cfg` says how a text is read, and a schema then says how its values are written.

The two are kept apart so that a schema can never bend the reading: a value that it refuses is reported, where one
search under both would look for some other way to cut the text into strings.
"""

from __future__ import annotations

import json
import re
from dataclasses import replace
from functools import cache as once
from functools import cached_property
from typing import TYPE_CHECKING, Any

from grammarc import memory
from grammarc.compiler.forms import Forms
from grammarc.errors import RecoveryError
from grammarc.json import doubts
from grammarc.json.finding import JsonAnswers
from grammarc.json.spans import Span, folded, pointer, spans
from grammarc.limits import Limits
from grammarc.recovery.answers import Answer
from grammarc.recovery.recovering import Invalid, Mended, Recoverer, Subject
from grammarc.recovery.result import Fix, composed, moved, origin_of, quoted
from grammarc.spec import cfg
from grammarc.spec.library import shipped_json
from grammarc.spec.syntax.module import Module
from grammarc.spec.syntax.source import Source
from grammarc.spec.syntax.statements import ImportLine

if TYPE_CHECKING:
    from grammarc.json.violations import SchemaChecker

_FIRST_KEY = re.compile(r'\{\s*("(?:[^"\\]|\\.)*")')
_SPARE_BRACKET = re.compile(r"\s*[}\]]")
_SCHEMA_BYTES = 10  # for each character of its text


@once
def _json_forms() -> Forms:
    def no_imports(line: ImportLine) -> Module:
        raise AssertionError(f"json.cfg imports {line.target}")

    source = Source("json.cfg", shipped_json().text, Limits())
    return Forms(cfg.read(source, no_imports).folded(), Limits())


def is_grounded(forms: Forms) -> bool:
    """Whether it is a schema with strings that depend on the example."""
    return forms.spec.origin.syntax == "json-schema" and bool(forms.program.builder.grounded)


def parsed(text: str, **options: Any) -> Any:
    try:
        return json.loads(text, **options)
    except json.JSONDecodeError as error:  # only a spec that says `%output json` and allows more can lead here
        raise RecoveryError(f"the answer is not JSON: {error}") from None
    except (RecursionError, ValueError):
        raise RecoveryError("the answer nests too deeply, or has too long a number, for Python to parse") from None


class JsonRecoverer(Recoverer):
    closed = True

    def __init__(self, subject: Subject, text: str) -> None:
        super().__init__(subject, text)
        self.has_schema = subject.forms.spec.origin.syntax == "json-schema"
        if self.has_schema:
            self.grammar = Subject(_json_forms(), {"input": ""}, subject.accepts)
        self._answers = JsonAnswers(text, subject, lambda: self.schema, self.has_schema)

    @cached_property
    def schema(self) -> SchemaChecker:
        from grammarc.json.violations import (
            SchemaChecker,  # slow to import, and most texts need only their syntax mended
        )

        forms = self.subject.forms
        source = forms.spec.origin.text if self.has_schema else "true"
        schema = memory.kept(forms, SchemaChecker, lambda: SchemaChecker(source), lambda _: _SCHEMA_BYTES * len(source))
        return schema.for_example(self.subject) if is_grounded(forms) else schema

    def contenders(self) -> list[Answer]:
        return self._answers.contenders(self.scan())

    def check_whole(self, answer: Answer) -> None:
        text, start, end = self.text, answer.start, answer.end
        if text[start] not in "{[":
            super().check_whole(answer)
        if self._answers.is_member(answer):
            raise self.error(start, f"{quoted(text[start:end])} is only a part of the answer; more stands around it")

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
        from grammarc.json.fitting import fit
        from grammarc.json.wording import complaints

        fixes, violations = self._unwrapped(mended.output) or fit(self.schema, mended.output, self.subject.accepts)
        fitted = mended.then(self.text, fixes)
        self._check_new_strings(mended, fixes)
        if self._answers.has_others and fitted.output[0] == "[" != mended.output[0]:
            raise RecoveryError("a list is due, and the text has several items outside one")
        if any(fix.kind == "drop" for fix in fixes) and _SPARE_BRACKET.match(self.text, mended.answer.end):
            raise self.error(mended.answer.end, "a bracket is astray, so keys that are not allowed may be misplaced")
        if violations is None:
            return fitted
        if mended.answer.truncated and (shorter := self._without_unfinished(mended)):
            return shorter
        if not violations:
            raise Invalid(fitted)
        cut = "the text is cut off, and " if mended.answer.truncated else ""
        raise RecoveryError(cut + "; ".join(map(str, complaints(violations))))

    def _unwrapped(self, output: str) -> tuple[list[Fix], None] | None:
        """The fixes of a wrapper around the answer: a list of one item, or an object with one key that the schema does
        not know, and perhaps a `type` that names this key."""
        from grammarc.json.fitting import fit

        names, key, takes = self.schema.names, _FIRST_KEY.match(output), self._answers.takes
        if not ((key and (key[1] == '"type"' or folded(json.loads(key[1])) not in names)) or output[0] == "["):
            return None
        members = spans(output, [()])[0].members
        kinds = [it for it in members[1:2] if output[members[0].start : members[0].end] == json.dumps(it.name)]
        if len(members) != 1 + len(kinds) or (
            takes("[") if output[0] == "[" else folded(str(members[-1].name)) in names
        ):
            return None
        inner = parsed(output[(span := members[-1]).start : span.end])
        if takes("{") and not (isinstance(inner, dict) and names.intersection(map(folded, inner))):
            return None
        if output[0] == "[" and not isinstance(inner, dict):  # it may be a citation
            return None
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
        objects: list[list[tuple[str, Any]]] = []
        parsed(output := mended.output, object_pairs_hook=objects.append)
        if sum(map(len, objects)) == sum(map(len, map(dict, objects))):
            return mended
        from grammarc.json.fitting import without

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
        from grammarc.json.fitting import fit, without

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

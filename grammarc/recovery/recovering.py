"""Recovery under any grammar: find the answer, read it, close it if it was cut off, and check it."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from grammarc import memory
from grammarc.compiler.binding import Binding
from grammarc.compiler.forms import Forms
from grammarc.compiler.values import Scope
from grammarc.engine import NO_BOUND
from grammarc.errors import EmptyLanguageError, LimitError, RecoveryError
from grammarc.matching.prefix import Prefix, empty_prefix
from grammarc.recovery import setting
from grammarc.recovery.answers import TOKENS, Answer, Finder
from grammarc.recovery.choosing import Choice
from grammarc.recovery.closing import closing
from grammarc.recovery.pointing import declines
from grammarc.recovery.productions import MarkedSpec, Marker
from grammarc.recovery.quotes import is_quote, passages_of, stretches_meant
from grammarc.recovery.reader import Reader, Scan
from grammarc.recovery.result import Fix, composed, fixed, line_and_column, moved, quoted
from grammarc.repair import search
from grammarc.spec.syntax.build import ANYTHING, seq
from grammarc.thinking import Thinking
from grammarc.units import symbols_of

_FORMS_BYTES = 1_000_000  # a guess at a compiled spec
_SHOWN_READING = 200
_WORD, _CLOSING_TAG = re.compile(r"\w"), re.compile(r"<?/?\w*>")


@dataclass(frozen=True)
class Subject:
    """One example's language, as recovery and explanations need it."""

    forms: Forms
    scope: Scope
    accepts: Callable[[str], bool]
    thinking: Thinking = field(default_factory=Thinking)
    question: str | None = None
    """What the text's writer was asked. With it, a sentence in place of a quote is taken to point to one."""
    start: Callable[[], Prefix] | None = None
    """Gives the empty prefix, where the main grammar's would not know the names."""

    def binding(self) -> Binding:
        return self.forms.bind(self.forms.exact(), self.scope)

    def prefix(self) -> Prefix:
        return self.start() if self.start else empty_prefix(self.binding(), None)


class Mended(NamedTuple):
    """An answer's text once it is fixed. The positions of `fixes` are in the whole text."""

    answer: Answer
    output: str
    fixes: list[Fix]

    def then(self, text: str, later: Sequence[Fix]) -> Mended:
        """With further fixes, whose positions are in `output`."""
        fixes = composed(text, self.fixes, moved(later, self.answer.start))
        return Mended(self.answer, fixed(self.output, later), fixes)

    def with_surroundings(self, text: str) -> list[Fix]:
        start, end = self.answer.start, self.answer.end
        before, after = Fix("surroundings", 0, text[:start], ""), Fix("surroundings", end, text[end:], "")
        return [fix for fix in (before, *self.fixes, after) if fix.old or fix.new]


class Recoverer:
    closed = False
    """Whether an answer shows where it ends, so that nothing after it can be more of it."""

    def __init__(self, subject: Subject, text: str) -> None:
        self.subject, self.text = subject, text
        self.grammar = subject  # what the text is read by

    def recover(self) -> Mended:
        if quote := self._whole_quote():
            return quote
        if not (contenders := [it for it in self.contenders() if not self._is_unmeant_quote(it)]):
            raise RecoveryError(f"there is no answer in the text {quoted(self.text)}")
        first, *others = contenders
        found = self.judged(first) if not others else self._unless_refused(first)
        for other in others:
            rival = self._unless_refused(other)
            is_same = found and rival and self.data_of(found.output) == self.data_of(rival.output)
            if not is_same or first.truncated or other.truncated:
                one, another = (self.text[it.start : it.end][:_SHOWN_READING] for it in (first, other))
                raise RecoveryError(f"the text has two answers, which differ in their data:\n{one}\n{another}")
        assert found
        return found

    def _is_unmeant_quote(self, answer: Answer) -> bool:
        """Given the question, a quote is the answer only if the text points to it."""
        subject, written = self.subject, self.text[answer.start : answer.end]
        is_pointed = subject.question is not None and is_quote(subject.forms.spec)
        return is_pointed and any(written in passage for passage in passages_of(subject.forms, subject.scope))

    def _unless_refused(self, answer: Answer) -> Mended | None:
        try:
            return self.judged(answer)
        except RecoveryError:
            return None

    def _whole_quote(self) -> Mended | None:
        """The stretch of the passage that the text, after any thinking, stands for."""
        subject = self.subject
        if not is_quote(subject.forms.spec):
            return None
        written = subject.thinking.after(self.text)
        stretches = stretches_meant(written, subject.forms, subject.scope, subject.question)
        if (quote := next(filter(subject.accepts, stretches), None)) is None:
            passages = passages_of(subject.forms, subject.scope)
            if subject.question and any(declines(written, passage, subject.question) for passage in passages):
                error = RecoveryError("the text says that there is no answer")
                error.declined = True
                raise error
            return None
        start = len(self.text) - len(written)
        if (inside := written.find(quote)) >= 0:
            return Mended(Answer(start + inside, start + inside + len(quote)), quote, [])
        return Mended(Answer(start, len(self.text)), quote, [Fix("quote", start, written, quote)])

    def contenders(self) -> list[Answer]:
        """The answers that stand out most in the text."""
        words = self.subject.forms.program.reads_input and self.subject.forms.spec.output_unit == "chars"
        found = Finder(self.scan(), self.subject.thinking, closed=False).answers(TOKENS)
        return Choice(self.text, words=words, is_aside=self._is_prose).contenders(found)

    def _is_prose(self, answer: Answer) -> bool:
        """Whether only the loose form of a grammar takes it for an answer, as `sql`'s does "select the names"."""
        subject, written = self.subject, self.text[answer.start : answer.end]
        is_loose = subject.start is not None and subject.forms.spec.data is not None
        return is_loose and not holds_data(subject, written) and not subject.accepts(written)

    def scan(self) -> Scan:
        forms, scope = self.grammar.forms, self.grammar.scope
        marked = _marked(forms)
        source, markers = marked or (forms, {})
        binding = source.bind(source.unrolled(min(len(self.text), NO_BOUND)), scope)
        reader = memory.kept(
            binding, Reader, lambda: Reader(binding, markers), lambda it: it.language.grammar.tables.nbytes()
        )
        return Scan(reader, self.text)

    def judged(self, answer: Answer) -> Mended:
        """The one valid output that the answer stands for."""
        failure, valid = None, dict[str, Mended]()
        for mended in (readings := self.readings(answer)):
            try:
                fitted = self.fitted(mended)
                valid.setdefault(self.data_of(fitted.output) if len(readings) > 1 else "", fitted)
            except RecoveryError as error:
                failure = failure or error
        if len(valid) > 1:
            one, other = (it.output[:_SHOWN_READING] for it in list(valid.values())[:2])
            raise RecoveryError(f"the answer can be read in two ways, which differ in their data:\n{one}\n{other}")
        if not valid:
            assert failure
            raise failure
        return next(iter(valid.values()))

    def readings(self, answer: Answer) -> list[Mended]:
        """The cheapest ways to make it well formed."""
        if not answer.readings:
            found = quoted(self.text[answer.fault :].partition("\n")[0]) if self.text[answer.fault :] else "its end"
            raise self.error(answer.fault, f"the answer cannot be read from {found} on")
        self.check_whole(answer)
        mended = [Mended(answer, fixed(self.text, it, answer.start, answer.end), it) for it in answer.readings]
        return list(map(self._closed, mended)) if answer.truncated else mended

    def check_whole(self, answer: Answer) -> None:
        text, start, end = self.text, answer.start, answer.end
        neighbours = setting.neighbours(text, start, end) if self.subject.forms.spec.data else ()
        has_data = any(holds_data(self.subject, neighbour) for neighbour in neighbours)
        runs_on = setting.runs_on_in_its_block(text, start, end) or (
            not self.closed and setting.runs_on(text, start, end)
        )
        if setting.is_joined(text, start, end) or runs_on or has_data:
            raise self.error(start, f"{quoted(text[start:end])} is only a part of the answer; the rest does not fit")

    def fitted(self, mended: Mended) -> Mended:
        if not self.subject.accepts(mended.output):
            raise Invalid(mended)
        return mended

    def data_of(self, output: str) -> str:
        """What two readings must agree in."""
        return "".join(output.split())

    def error(self, position: int, message: str) -> RecoveryError:
        line, column = line_and_column(self.text, position)
        return RecoveryError(f"line {line}, column {column}: {message}")

    def _closed(self, mended: Mended) -> Mended:
        try:
            fix = closing(self.grammar.prefix(), mended.output, self.grammar.forms.spec.output_unit)
        except (EmptyLanguageError, LimitError):  # its names have led into a dead end
            fix = None
        program = self.grammar.forms.program
        has_values = program.reads_input or program.spec.params  # an ending may be forced by them, and is still data
        if fix is None or holds_data(self.subject, fix.old) or (has_values and _has_words(fix.new)):
            raise self.error(mended.answer.end, "the answer is cut off where it cannot be closed without inventing")
        is_swallowed = mended.output[-1] in "]}" and (fix.old or fix.new[:1] not in setting.CLOSERS)
        is_swallowed = is_swallowed or "]" in fix.old or "}" in fix.old
        if (is_swallowed and mended.fixes) or _has_ended(mended.output, fix.new):  # its last bracket was taken for text
            raise self.error(mended.answer.end, "the answer ends inside a string; a quote is astray")
        return mended.then(self.text, [fix])


def holds_data(subject: Subject, text: str) -> bool:
    """Whether `text` has any of what the spec declares as `%data`."""
    forms = subject.forms
    if forms.spec.data is None or not text:
        return False
    tokens = forms.requiring(seq(ANYTHING, forms.spec.data, ANYTHING), key="data")
    binding = tokens.bind(tokens.exact(), subject.scope)
    return search.accepts(binding.language, binding.alphabet.classify(symbols_of(text, forms.spec.output_unit)))


def _has_words(ending: str) -> bool:
    return bool(_WORD.search(_CLOSING_TAG.sub("", ending)))


def _has_ended(output: str, ending: str) -> bool:
    """Whether the string that `ending` closes has a bracket that it does not open."""
    if ending[:1] != '"' or ending[1:2] not in ("}", "]"):
        return False
    inside = re.split(r'(?<!\\)"', output)[-1]
    return inside.count("}") > inside.count("{") or inside.count("]") > inside.count("[")


class Invalid(RecoveryError):
    """The answer is well formed, and the language still refuses it. Its one argument is its `Mended`."""


def _marked(forms: Forms) -> tuple[Forms, dict[str, Marker]] | None:
    """The spec with its error productions, if what it requires has any."""

    def compiled() -> list[tuple[Forms, dict[str, Marker]]]:
        marked = MarkedSpec(forms.spec.lenient) if forms.spec.lenient else None
        if marked is None or not marked.spec.requires:
            return []
        return [(Forms(marked.spec, forms.limits), marked.markers)]

    return next(iter(memory.kept(forms, MarkedSpec, compiled, lambda _: _FORMS_BYTES)), None)

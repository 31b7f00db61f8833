"""Explains a text by its reading: the mistakes that recovery reads past, and then what is wrong with the result."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from grammarc.errors import RecoveryError
from grammarc.explanation.problem import Problem, problem
from grammarc.explanation.requirements import Requirements
from grammarc.explanation.syntax import Fault, faults
from grammarc.json.recovering import JsonRecoverer, is_json, parsed
from grammarc.json.spans import Span, pointer, spans
from grammarc.recovery.answers import Answer
from grammarc.recovery.recovering import Recoverer, Subject
from grammarc.recovery.result import Fix, fixed, origin_of, quoted


def explain(subject: Subject, text: str) -> list[Problem]:
    """`text` is not valid."""
    return sorted(dict.fromkeys(explainer_of(subject, text).problems()), key=lambda it: it.position)


def explainer_of(subject: Subject, text: str) -> Explainer:
    return (JsonExplainer if is_json(subject.forms.spec) else Explainer)(subject, text)


class Explainer:
    def __init__(self, subject: Subject, text: str) -> None:
        self.subject, self.text = subject, text
        self.recoverer = Recoverer(subject, text)
        self.root: str | None = None  # the path of the whole answer

    def problems(self) -> Iterator[Problem]:
        spec = self.subject.forms.spec
        fixes = self.fixes() if spec.lenient or is_json(spec) else []
        yield from self._of_fixes(fixes)
        output = fixed(self.text, fixes)
        if not self.subject.accepts(output):
            for (position, what, expected), path in self.faults(output):
                yield problem(self.text, origin_of(position, fixes), what, expected, path)

    def faults(self, output: str) -> Iterator[tuple[Fault, str | None]]:
        """Each with its path."""
        return ((fault, None) for fault in Requirements(self.subject, output).faults())

    def fixes(self) -> list[Fix]:
        """Those of the answer, as far as it can be read."""
        recoverer, text = self.recoverer, self.text
        scan = recoverer.scan()
        whole = scan.read(0, len(text))
        is_whole = whole.end == len(text)
        contenders = [Answer(0, len(text), whole.readings)] if is_whole else recoverer.contenders()
        if not contenders:
            return []
        answer = contenders[-1]
        with suppress(RecoveryError):
            return recoverer.readings(answer)[0].with_surroundings(text)
        start = 0 if answer.readings and not answer.truncated else answer.start  # else it is a part of something
        before = [Fix("surroundings", 0, text[:start], "")] if start else []
        return before + scan.read(start, len(text), prefix=True).readings[0]

    def _of_fixes(self, fixes: list[Fix]) -> Iterator[Problem]:
        """A mistake that is made again and again, such as a single quote, is one fault."""
        alike: dict[str, list[Fix]] = {}
        for fix in fixes:
            if fix.kind != "surroundings" or fix.old.strip(" \t\n\r") or not is_json(self.subject.forms.spec):
                alike.setdefault(_in_words(fix), []).append(fix)
        for what, (first, *others) in alike.items():
            again = f" (and {len(others)} more like it)" if others else ""
            yield problem(self.text, first.position, what + again, [repr(first.new)] if first.new else [], self.root)


class JsonExplainer(Explainer):
    def __init__(self, subject: Subject, text: str) -> None:
        super().__init__(subject, text)
        self.recoverer = self.json = JsonRecoverer(subject, text)
        self.root = "" if self.json.has_schema else None

    def faults(self, output: str) -> Iterator[tuple[Fault, str | None]]:
        try:
            parsed(output, parse_constant=int)  # which refuses NaN, as JSON does
        except RecoveryError:
            syntax = faults(self.json.grammar.prefix(), output, "chars")
            yield next(syntax, None) or next(faults(self.subject.prefix(), output, "chars")), self.root
            return
        from grammarc.json.violations import exact  # these are slow to import
        from grammarc.json.wording import complaints

        places, found = spans(output), complaints(self.json.schema.violations(exact(output)))
        for path, what, expected in found:
            yield Fault(places[0].find(path).start, what, list(expected)), pointer(path)
        repeated = [span for span in places if span.parent and span.parent.by_name[span.name] is not span]
        if not found:
            yield from ((Fault(it.first, "the key comes twice", []), pointer(it.path())) for it in repeated)
        if not (found or repeated):
            yield self._unworded(output, places)

    def _unworded(self, output: str, places: list[Span]) -> tuple[Fault, str]:
        """Where the language stops, for a fault that no keyword accounts for."""
        fault = next(faults(self.subject.prefix(), output, "chars"))
        around = [span for span in places if span.start <= fault.position <= span.end] or places[:1]
        return fault, pointer(around[-1].path())


def _in_words(fix: Fix) -> str:
    old, new = quoted(fix.old.strip() or fix.old), quoted(fix.new.strip() or fix.new)
    match fix.kind:
        case "surroundings":
            return f"found {old} {'after' if fix.position else 'before'} the answer, expected nothing"
        case "close":
            return f"the text is cut off{f' in {old}' if fix.old else ''}; expected at least {new}"
        case "drop":
            return f"{old} does not belong here"
        case "escape":
            return f"found {old} inside a string, expected {fix.new}"
    if fix.kind == "insert" or (fix.old.isspace() and fix.new.strip()):
        return f"{new} is missing"
    return f"found {old}, expected {new}"

"""Explains a text by its reading: the mistakes that recovery reads past, and then what is wrong with the result."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress

from grammarc.errors import RecoveryError
from grammarc.explanation.problem import Fault, Problem
from grammarc.recovery.answers import Answer
from grammarc.recovery.recovering import Recoverer
from grammarc.recovery.result import Fix, fixed, origin_of, quoted

Faults = Callable[[str], Iterator[Fault]]
"""What the requirements of a language have against a text."""


class Explainer:
    """`text` is not valid."""

    root: str | None = None
    """The path of the whole answer."""
    free_space = ""
    """The characters that may stand around an answer."""

    def __init__(self, recoverer: Recoverer) -> None:
        self.recoverer, self.subject, self.text = recoverer, recoverer.subject, recoverer.text

    def problems(self, of_requirements: Faults) -> list[Problem]:
        spec = self.subject.forms.spec
        fixes = self.fixes() if spec.lenient or spec.is_json else []
        found, output = list(self._of_fixes(fixes)), fixed(self.text, fixes)
        for fault in () if self.subject.accepts(output) else self.faults(output, of_requirements):
            found.append(fault._replace(position=origin_of(fault.position, fixes)))
        return sorted(dict.fromkeys(fault.in_text(self.text) for fault in found), key=lambda it: it.position)

    def faults(self, output: str, of_requirements: Faults) -> Iterator[Fault]:
        """Those of the text once its fixes are made."""
        return of_requirements(output)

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

    def _of_fixes(self, fixes: list[Fix]) -> Iterator[Fault]:
        """A mistake that is made again and again, such as a single quote, is one fault."""
        alike: dict[str, list[Fix]] = {}
        for fix in fixes:
            if fix.kind != "surroundings" or fix.old.strip(self.free_space):
                alike.setdefault(_in_words(fix), []).append(fix)
        for what, (first, *others) in alike.items():
            again = f" (and {len(others)} more like it)" if others else ""
            yield Fault(first.position, what + again, [repr(first.new)] if first.new else [], self.root)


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

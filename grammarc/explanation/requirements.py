"""The faults of an output under each `require` line that it breaks."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from grammarc.explanation.syntax import Fault, faults
from grammarc.matching.prefix import empty_prefix
from grammarc.recovery.recovering import Subject, requiring
from grammarc.recovery.result import quoted
from grammarc.repair import search
from grammarc.spec import tree
from grammarc.units import symbols_of

_COUNTS_TRIED = 12  # on either side of the one that is due
_COMPARISONS = {"==": "exactly", "!=": "other than", "<": "under", "<=": "at most", ">": "over", ">=": "at least"}


class Requirements:
    def __init__(self, subject: Subject, text: str) -> None:
        self.subject, self.text, self.unit = subject, text, subject.forms.spec.output_unit
        self.symbols = symbols_of(text, self.unit)
        self.binding = subject.forms.bind(subject.forms.unrolled(len(self.symbols)), subject.scope)

    def faults(self) -> Iterator[Fault]:
        binding = self.binding
        classes = binding.alphabet.classify(self.symbols)
        for number, (body, requires) in enumerate(binding.program.operands):
            alone = replace(binding, language=binding.only([number]))
            if search.accepts(alone.language, classes):
                continue
            line = " ".join(requires[0].text.split())
            counted = list(self._counted(body, line))
            yield from counted
            for fault in () if counted else faults(empty_prefix(alone, None), self.text, self.unit):
                yield (
                    fault
                    if number == binding.program.main or len(binding.parts) == 1
                    else fault._replace(what=f"{fault.what} ({line})")
                )

    def _counted(self, body: tree.Expr, line: str) -> Iterator[Fault]:
        """The faults that are best told by a number or an item, and not by a place."""
        values, scope = self.binding.program.values, self.subject.scope
        match body:
            case tree.Tally(pattern, operator, bound):
                count = sum(values.tests.matches(pattern, symbol, self.unit, scope) for symbol in self.symbols)
                due = f"{_COMPARISONS[operator]} {values.value(bound, scope)}"
                yield self._whole(f"found {count} {self._noun(pattern)}, expected {due} ({line})", due)
            case tree.Repeat(part, tree.Variable(name) as low, high) if low is high:
                copies = values.count(low, scope)
                tried = range(max(0, copies - _COUNTS_TRIED), copies + _COUNTS_TRIED + 1)
                if (found := next((n for n in tried if self._fits(body, name, n)), None)) is not None:
                    first, due = (
                        part.items[0] if isinstance(part, tree.Seq) and part.items else part,
                        f"exactly {copies}",
                    )
                    noun = self._noun(first) if isinstance(first, tree.Literal) else "repeats"
                    yield self._whole(f"found {found} {noun}, expected {due} ({line})", due)
            case tree.Each("all", _, variable, tree.Variable(name)) if isinstance(items := scope[name], tuple):
                for item in dict.fromkeys(items):
                    if not self._fits(body, name, (item,)):
                        yield self._whole(f"it fails for {variable} = {quoted(str(item))} ({line})", str(item))

    def _fits(self, body: tree.Expr, name: str, value: tree.Data) -> bool:
        """Whether the output is in `body`, were the variable to have this value."""
        forms = requiring(self.subject.forms, body, body)
        binding = forms.bind(forms.exact(), {**self.subject.scope, name: value})
        return search.accepts(binding.language, binding.alphabet.classify(self.symbols))

    def _noun(self, pattern: tree.Expr) -> str:
        symbols = "words" if self.unit == "words" else "characters"
        if isinstance(pattern, tree.Literal):
            return f"of {quoted(pattern.text)}"
        return symbols if isinstance(pattern, tree.AnySymbol) else f"matching {symbols}"

    def _whole(self, what: str, expected: str) -> Fault:
        return Fault(len(self.text), what, [expected])

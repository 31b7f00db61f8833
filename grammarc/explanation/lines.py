"""The faults of an output under each `require` line that it breaks."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from grammarc.compiler.forms import Forms
from grammarc.compiler.values import Scope
from grammarc.explanation.problem import Fault
from grammarc.explanation.syntax import faults
from grammarc.matching.prefix import empty_prefix
from grammarc.recovery.result import quoted
from grammarc.repair import search
from grammarc.spec import tree
from grammarc.units import symbols_of

_COUNTS_TRIED = 12  # on either side of the one that is due
_COMPARISONS = {"==": "exactly", "!=": "other than", "<": "under", "<=": "at most", ">": "over", ">=": "at least"}


class BrokenLines:
    """The operands of a compiled spec that `text` is not in."""

    def __init__(self, forms: Forms, scope: Scope, text: str) -> None:
        self.forms, self.scope, self.text, self.unit = forms, scope, text, forms.spec.output_unit
        self.symbols = symbols_of(text, self.unit)
        self.binding = binding = forms.bind(forms.unrolled(len(self.symbols)), scope)
        classes, numbers = binding.alphabet.classify(self.symbols), range(len(binding.parts))
        self._broken = [number for number in numbers if not search.accepts(binding.only([number]), classes)]

    def lines(self) -> list[str]:
        return [line.text for number in self._broken for line in self.binding.program.operands[number].requires]

    def faults(self) -> Iterator[Fault]:
        binding = self.binding
        for number in self._broken:
            body, requires = binding.program.operands[number]
            if isinstance(body, tree.Each) and body.function == "all":
                continue  # each of its items is a requirement, and tells its own fault
            line = " ".join(requires[0].text.split())
            counted = list(self._counted(body, line))
            if counted:
                yield from counted
                continue
            start = empty_prefix(replace(binding, language=binding.only([number])), None)
            is_main = number == binding.program.main or len(binding.parts) == 1
            for fault in faults(start, self.text, self.unit):
                yield fault if is_main else fault._replace(what=f"{fault.what} ({line})")

    def _counted(self, body: tree.Expr, line: str) -> Iterator[Fault]:
        """The faults that are best told by a number, and not by a place."""
        values, scope = self.binding.program.values, self.scope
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

    def _fits(self, body: tree.Expr, name: str, value: tree.Data) -> bool:
        """Whether the output is in `body`, were the variable to have this value."""
        forms = self.forms.requiring(body)
        binding = forms.bind(forms.exact(), {**self.scope, name: value})
        return search.accepts(binding.language, binding.alphabet.classify(self.symbols))

    def _noun(self, pattern: tree.Expr) -> str:
        symbols = "words" if self.unit == "words" else "characters"
        if isinstance(pattern, tree.Literal):
            return f"of {quoted(pattern.text)}"
        return symbols if isinstance(pattern, tree.AnySymbol) else f"matching {symbols}"

    def _whole(self, what: str, expected: str) -> Fault:
        return Fault(len(self.text), what, [expected])

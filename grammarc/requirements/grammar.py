"""The compiled grammar as a requirement. Alone it is the fast path: compiled kernels give its masks and its repairs."""

from __future__ import annotations

import copy
from collections.abc import Collection, Iterable, Sequence

from grammarc.automata.escapes import plainly_spelled
from grammarc.compiler.binding import Binding
from grammarc.compiler.expressions import Style
from grammarc.compiler.forms import Form, Forms
from grammarc.compiler.values import Scope
from grammarc.engine import Ints
from grammarc.explanation.lines import BrokenLines
from grammarc.explanation.problem import Fault
from grammarc.export import exporting
from grammarc.export.productions import Productions
from grammarc.matching.emptiness import emptiness
from grammarc.matching.prefix import Prefix, empty_prefix
from grammarc.repair import search
from grammarc.repair.nearest import Found, Wish, nearest
from grammarc.requirements.protocol import Requirement
from grammarc.units import Ranges, symbols_of


class CompiledGrammar(Requirement[Prefix]):
    """All the `require` lines of `forms`, for the example whose values are `scope`. Machines are built on first use."""

    def __init__(self, forms: Forms, scope: Scope, line: str = "") -> None:
        self.forms, self.scope, self.line = forms, scope, line
        self._bindings: dict[Form, Binding] = {}
        self._symbols: frozenset[str] | None = None

    def bound(self, form: Form) -> Binding:
        """The machines of one form of the spec, for this example."""
        if form.arrangement.orders:  # it was made for one text, and is not worth keeping
            return self.forms.bind(form, self.scope)
        if form not in self._bindings:
            self._bindings[form] = self.forms.bind(form, self.scope)
        return self._bindings[form]

    def start(self) -> Prefix:
        return empty_prefix(self.bound(self.forms.exact()), self._symbols)

    def step(self, state: Prefix, char: str) -> Prefix | None:
        return state.extend(char)

    def valid(self, state: Prefix) -> bool:
        return state.valid

    def accepts(self, text: str) -> bool:
        """A spec that counts is read by the closure, which has counters, and any other by the sweep."""
        forms = self.forms
        if forms.spec.counts:
            binding = self.bound(forms.first)  # which has each string of a schema in its plain spelling only
            symbols = plainly_spelled(text) if forms.spec.is_json else symbols_of(text, forms.spec.output_unit)
            return binding.language.parses(binding.alphabet.classify(symbols))
        symbols = symbols_of(text, forms.spec.output_unit)
        binding = self.bound(forms.unrolled(len(symbols)))
        return search.accepts(binding.language, binding.alphabet.classify(symbols))

    def problems(self, text: str) -> Iterable[Fault]:
        return BrokenLines(self.forms, self.scope, text).faults()

    def broken_lines(self, text: str) -> Iterable[str]:
        if self.line or self.forms.spec.counts:  # it stands for just one line
            return [] if self.accepts(text) else [self.line or self.forms.spec.requires[0].text]
        return BrokenLines(self.forms, self.scope, text).lines()

    def ending(self, state: Prefix) -> str:
        return state.completion()

    def distance(self, state: Prefix) -> int:
        return state.fewest_symbols

    def symbol_classes(self) -> tuple[Ints, Ints]:
        return self.start().intervals()

    def limited_to(self, symbols: Collection[str]) -> CompiledGrammar:
        limited = copy.copy(self)
        limited._symbols = frozenset(symbols)
        return limited

    def nearest(self, form: Form, symbols: Sequence[str], wish: Wish) -> list[Found]:
        """The outputs of one form that are nearest to `symbols`. Raises `EmptyLanguageError` if it has none."""
        binding = self.bound(form)
        found = nearest(binding, symbols, wish)
        if found is None:
            raise emptiness(binding)
        return found

    def productions(self, style: Style) -> Productions[Ranges]:
        """Its language as plain rules, for export."""
        return exporting.productions(self.bound(self.forms.styled(self.forms.exact(), style)), style)

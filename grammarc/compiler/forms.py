"""The forms in which one spec is compiled, each when it is first needed.

Most specs have one. A schema has several:

- a *counting* form, which is quick to build and exact at any count, for recognition and masks;
- *unrolled* forms, for repairs and lattices, each exact for the texts up to some length;
- either of these in a `Style` that leaves out spellings which a model has no need of.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Hashable
from typing import NamedTuple

from grammarc.compiler.binding import Binding, bind
from grammarc.compiler.expressions import EVERY_SPELLING, Style
from grammarc.compiler.program import Program
from grammarc.compiler.unrolled import unrolled, upper_bound
from grammarc.compiler.values import Scope
from grammarc.limits import Limits
from grammarc.machine.counters import NO_BOUND
from grammarc.spec import tree

_ALWAYS_UNROLLED = 256  # a count this small costs less to write out than a second machine would
_KEPT_BINDINGS = 256
_KEPT_EDGES = 20_000  # a larger binding is kept only while it is the latest


class Form(NamedTuple):
    """`horizon` is the largest upper bound that is written out, or None for the counting form."""

    horizon: int | None
    style: Style = EVERY_SPELLING


class Forms:
    """`first` is compiled at once, so that mistakes show at once. `check` may refuse each new binding of it."""

    def __init__(self, spec: tree.Spec, limits: Limits, check: Callable[[Binding], None]) -> None:
        self.spec, self.limits, self._check = spec, limits, check
        self._compiled: dict[Form, _Compiled] = {}
        nodes = tree.walk(*spec.rules, *spec.requires)
        special = [node for node in nodes if isinstance(node, tree.Members | tree.Lexeme | tree.Space)]
        self._has_one_form = not special
        self._bounds = sorted({min(upper_bound(node) or 0, NO_BOUND) for node in special} | {0, NO_BOUND})
        self.first = self.offered(None) if spec.counts else self.unrolled(0)
        self.program = self._get(self.first).program

    def exact(self) -> Form:
        """The whole language."""
        return Form(None) if self.spec.counts else self.unrolled(NO_BOUND)

    def offered(self, whitespace: int | None) -> Form:
        """What masks allow."""
        return self.exact() if self._has_one_form else self.exact()._replace(style=Style(True, whitespace))

    def unrolled(self, length: int) -> Form:
        """A finite machine that is right about every text of at most `length` symbols."""
        written = max(bisect_left(self._bounds, min(length, NO_BOUND)), bisect_right(self._bounds, _ALWAYS_UNROLLED))
        return Form(self._bounds[written - 1])

    def is_built(self, form: Form) -> bool:
        return form in self._compiled

    def program_of(self, form: Form) -> Program:
        return self._get(form).program

    def bind(self, form: Form, scope: Scope) -> Binding:
        """Examples with equal values share a binding."""
        compiled = self._get(form)
        key = compiled.program.key(scope)
        binding = compiled.find(key)
        if binding is None:
            binding = bind(compiled.program, scope)
            if form == self.first:
                self._check(binding)
            compiled.keep(key, binding)
        return binding

    def _get(self, form: Form) -> _Compiled:
        if form not in self._compiled:
            spec = self.spec if form.horizon is None or self._has_one_form else unrolled(self.spec, form.horizon)
            program = Program(spec, self.limits, form.style, counting=form.horizon is None)
            self._compiled.setdefault(form, _Compiled(program))
        return self._compiled[form]


class _Compiled:
    """A program, and its recent bindings."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self._kept: dict[Hashable, Binding] = {}
        self._latest: tuple[Hashable, Binding | None] = None, None

    def find(self, key: Hashable) -> Binding | None:
        latest_key, latest = self._latest
        return latest if latest_key == key else self._kept.get(key)

    def keep(self, key: Hashable, binding: Binding) -> None:
        own_grammar = 0 if self.program.machine else len(binding.language.grammar.edges)
        if len(binding.language.automaton.edges) + own_grammar <= _KEPT_EDGES:
            if len(self._kept) >= _KEPT_BINDINGS:
                self._kept = {}
            self._kept[key] = binding
        self._latest = key, binding

"""The forms in which one spec is compiled, each when it is first needed.

Most specs have one. A schema has several:

- a *counting* form, which is quick to build and exact at any count, for recognition and masks;
- *unrolled* forms, for repairs and lattices, each exact for the texts up to some length, unless a set of
  members is too large for that;
- either of these in a `Style` that leaves out spellings which a model has no need of.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Hashable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from grammarc.compiler.arrangements import Arrangement, is_large
from grammarc.compiler.binding import Binding, bind
from grammarc.compiler.expressions import EVERY_SPELLING, Style
from grammarc.compiler.program import Program
from grammarc.compiler.unrolled import unrolled, upper_bound
from grammarc.compiler.values import Scope
from grammarc.engine import NO_BOUND
from grammarc.limits import Limits
from grammarc.spec import tree
from grammarc.spec.sets import Name, NamedMembers

_ALWAYS_UNROLLED = 256  # a count this small costs less to write out than a second machine would
_IN_SCHEMA_ORDER = Arrangement()
_KEPT_ARRANGEMENTS = 8  # forms that were made for the orders in one text
_KEPT_BINDINGS = 256
_KEPT_EDGES = 20_000  # a larger binding is kept only while it is the latest


class Form(NamedTuple):
    """`horizon` is the largest count of repetitions that is written out, or None for the counting form."""

    horizon: int | None
    style: Style = EVERY_SPELLING
    arrangement: Arrangement = _IN_SCHEMA_ORDER


_ONLY_FORM = Form(0)


class Forms:
    """`first` is compiled at once, so that mistakes show at once. `check` may refuse each new binding of it."""

    def __init__(self, spec: tree.Spec, limits: Limits, check: Callable[[Binding], None] | None = None) -> None:
        self.spec, self.limits, self._check = spec, limits, check
        self._compiled: dict[Form, _Compiled] = {}
        self._others: dict[object, Forms] = {}
        self._has_one_form = next(self._counted(), None) is None
        self.first = self.offered(None) if spec.counts else self.unrolled(0)
        self.program = self._get(self.first).program

    def _counted(self) -> Iterator[tree.Members | tree.Lexeme | tree.Space]:
        """The nodes in which the forms differ."""
        nodes = tree.walk(*self.spec.rules, *self.spec.requires)
        return (node for node in nodes if isinstance(node, tree.Members | tree.Lexeme | tree.Space))

    @cached_property
    def has_large_sets(self) -> bool:
        return any(map(is_large, self._counted()))

    @cached_property
    def large_set_names(self) -> set[Name | None]:
        return {name for it in self._counted() if isinstance(it, NamedMembers) and is_large(it) for name in it.names}

    @cached_property
    def _bounds(self) -> list[int]:
        return sorted({min(upper_bound(node) or 0, NO_BOUND) for node in self._counted()} | {0, NO_BOUND})

    def exact(self) -> Form:
        """The whole language."""
        return Form(None) if self.spec.counts else self.unrolled(NO_BOUND)

    def offered(self, whitespace: int | None) -> Form:
        """What masks allow."""
        return self.styled(self.exact(), Style(plain=True, whitespace=whitespace))

    def styled(self, form: Form, style: Style) -> Form:
        return form if self._has_one_form else form._replace(style=style)

    def unrolled(self, length: int, arrangement: Arrangement = _IN_SCHEMA_ORDER) -> Form:
        """A finite machine that is right about every text of at most `length` symbols, large sets aside."""
        if self._has_one_form:
            return _ONLY_FORM
        breakable = bisect_left(self._bounds, min(max(length, _ALWAYS_UNROLLED + 1), NO_BOUND))
        return Form(self._bounds[breakable - 1], arrangement=arrangement)

    def requiring(self, body: tree.Expr, key: object = None) -> Forms:
        """The spec's rules and values, with `body` as the only requirement. It is kept under `key`, or else `body`."""
        if (key := key or body) not in self._others:
            spec = replace(self.spec, requires=(tree.Require(body, ""),), costs=(), lenient=None)
            self._others[key] = Forms(spec, self.limits)
        return self._others[key]

    def program_of(self, form: Form) -> Program:
        return self._get(form).program

    def bind(self, form: Form, scope: Scope) -> Binding:
        """Examples with equal values share a binding."""
        compiled = self._get(form)
        key = compiled.program.key(scope)
        binding = compiled.find(key)
        if binding is None:
            binding = bind(compiled.program, scope)
            if form == self.first and self._check:
                self._check(binding)
            compiled.keep(key, binding)
        return binding

    def _get(self, form: Form) -> _Compiled:
        compiled = self._compiled.get(form)
        if compiled is None:
            spec = self.spec
            if form.horizon is not None and not self._has_one_form:
                spec = unrolled(spec, form.horizon, form.arrangement, self.limits)
            program = Program(spec, self.limits, form.style, counting=form.horizon is None)
            for older in [it for it in list(self._compiled) if it.arrangement.orders][:-_KEPT_ARRANGEMENTS]:
                self._compiled.pop(older, None)
            compiled = self._compiled.setdefault(form, _Compiled(program))
        return compiled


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

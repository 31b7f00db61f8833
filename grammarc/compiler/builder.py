"""Automata for a spec's expressions, with its rules and values resolved.

One builder runs at compile time, and builds all that no example can change. Each example then gets a builder of its
own, which starts from that one's results.
"""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np

from grammarc.automata import nfa, passages, texts
from grammarc.automata.alphabet import Alphabet
from grammarc.automata.dfa import reduce
from grammarc.automata.labels import mask_of
from grammarc.automata.nfa import Nfa
from grammarc.compiler.expressions import Expressions, Style
from grammarc.compiler.rules import Group, RuleGraph, regular_operands
from grammarc.compiler.values import Evaluator, Scope
from grammarc.compiler.words import WordAlphabet
from grammarc.engine import ANY, CALL, EPSILON
from grammarc.limits import Limits
from grammarc.spec import tree
from grammarc.spec.builtins import items_of, meaning
from grammarc.spec.grounded import Grounded

_MOST_EFFORT = 100_000  # edges of regular rules that are made minimal, in all: a long chain would take quadratic time


class Calls:
    """The rules that stay calls, by number. Any other rule is regular, and is built in."""

    def __init__(self, numbers: Mapping[str, int]) -> None:
        self.numbers = numbers


NO_CALLS = Calls({})


class Context(NamedTuple):
    calls: Calls
    scope: Scope


class Builder(Expressions[Context]):
    def __init__(self, rules: RuleGraph, values: Evaluator, alphabet: Alphabet, limits: Limits, style: Style) -> None:
        super().__init__(alphabet, limits, style)
        self.rules, self.values = rules, values
        self.scope: Scope = {}
        self._effort = 0
        self._fixed: dict[tuple[tree.Expr, Calls], Nfa] = {}
        self._built: dict[tuple[tree.Expr, Calls], Nfa] = {}
        self._regular: dict[str, Nfa] = {}
        self._group_calls: dict[Group, Calls] = {}
        self._in_strings: set[tree.Node] = set()  # what depends on the example below an `escaped`
        self._indexes: dict[tuple[str, str], Nfa] = {}

    def for_example(self, alphabet: Alphabet, scope: Scope) -> Builder:
        """It builds only what `prepare` has seen."""
        builder = Builder(self.rules, self.values, alphabet, self.limits, self.style)
        builder.scope, builder._fixed, builder._group_calls = scope, self._fixed, self._group_calls
        builder._in_strings = self._in_strings
        return builder

    @cached_property
    def grounded(self) -> list[Grounded]:
        """A schema's strings that are tied to the example."""
        return [node for node in self.rules.nodes if isinstance(node, Grounded)]

    def whole(self, node: tree.Expr, calls: Calls = NO_CALLS) -> Nfa:
        """The automaton of an expression that no comprehension encloses."""
        return self.build(node, Context(calls, self.scope))

    def prepare(self, node: tree.Expr, calls: Calls = NO_CALLS) -> None:
        """Builds, and makes minimal, the largest parts of `node` that do not depend on the example."""
        waiting, seen = [(node, calls)], set()
        while waiting:
            node, calls = key = waiting.pop()
            if key in seen or isinstance(node, tree.Tally):
                continue
            seen.add(key)
            if not self.rules.is_dynamic(node):
                self._fixed[key] = reduce(self.whole(node, calls), self.labels)
            elif isinstance(node, tree.Ref):
                if node.name not in calls.numbers:
                    group = self.rules.groups[self.rules.rank[node.name]]
                    waiting += [(self.rules.bodies[name], self._calls_within(group)) for name in group.names]
            else:
                self._in_strings.update(tree.walk(node) if isinstance(node, tree.Escaped) else ())
                below = NO_CALLS if regular_operands(node) else calls
                waiting += [(child, below) for child in tree.children(node) if isinstance(child, tree.Expr)]

    def build(self, node: tree.Expr, context: Context) -> Nfa:
        key = node, context.calls
        if key in self._fixed:
            return self._fixed[key]
        if context.scope is not self.scope:
            return super().build(node, context)
        if key not in self._built:
            self._built[key] = super().build(node, context)
        return self._built[key]

    def operand(self, node: tree.Expr, context: Context) -> Nfa:
        fixed = self._fixed.get((node, NO_CALLS))
        return super().operand(node, Context(NO_CALLS, context.scope)) if fixed is None else fixed

    def repeated(self, body: tree.Expr, context: Context) -> Nfa:
        built = self.build(body, context)
        if (body, context.calls) in self._fixed:
            return built
        return nfa.tidy(built) if self.scope else reduce(built, self.labels)

    def count(self, count: int | tree.Value, context: Context) -> int:
        return self.values.count(count, context.scope)

    def spelling(self, node: tree.Expr) -> list[int] | None:
        if self.scope:
            return None  # each fixed part is built already
        if isinstance(node, tree.Pattern) and isinstance(self.alphabet, WordAlphabet):
            mask = self.alphabet.mask(node)
            return [self.labels.label(mask)] if mask else None
        return super().spelling(node)

    def construct(self, node: tree.Expr, context: Context) -> Nfa:
        match node:
            case tree.Ref(name) if name in context.calls.numbers:
                return nfa.chain([CALL + context.calls.numbers[name]])
            case tree.Ref(name):
                return self._rule(name)
            case tree.FromText(function) if function in passages.BOUNDARIES and node in self._in_strings:
                return self._index(function, self.values.texts(node, context.scope)[0])
            case tree.FromText(value=value):
                return meaning(node).build(self.values.value(value, context.scope), self.alphabet, self.limits)
            case tree.Each(function, body, variable, items):
                texts_ = dict.fromkeys(items_of(self.values.value(items, context.scope)))
                contexts = (Context(context.calls, {**context.scope, variable: text}) for text in texts_)
                if function == "all":
                    return self.intersection(self.operand(body, inner) for inner in contexts)
                return nfa.union(self.bounded(self.build(body, inner) for inner in contexts))
            case tree.Tally(pattern, comparison, bound):
                counted = self.matching(pattern)
                return texts.counter(counted, comparison, self.count(bound, context), self.labels, self.limits)
        return super().construct(node, context)

    def matching(self, pattern: tree.Expr) -> int:
        """The mask of the classes that a one-symbol pattern matches."""
        if isinstance(pattern, tree.AnySymbol):
            return self.labels.mask(ANY)
        flags = self.labels.flags(ANY).copy()
        for of_class in flags.nonzero()[0].tolist():
            symbol = self.alphabet.plainest(of_class)
            flags[of_class] = self.values.tests.matches(pattern, symbol, self.alphabet.unit, self.scope)
        return mask_of(flags)

    def _index(self, function: str, text: str) -> Nfa:
        """All the strings that quote one text share it."""
        if (function, text) not in self._indexes:
            self.limits.check("states", len(text), f"a passage of {len(text):,} characters")
            self._indexes[function, text] = passages.index(function, text, self.alphabet)
        return self._indexes[function, text]

    def _rule(self, name: str) -> Nfa:
        """A regular rule. Callees are built first, so that a long chain of rules needs no recursion."""
        if name not in self._regular:
            names, waiting = {name: None}, [name]
            while waiting:
                group = self.rules.groups[self.rules.rank[waiting.pop()]]
                for callee in (callee for head in group.names for callee in self.rules.graph[head]):
                    rank = self.rules.rank[callee]
                    needed = callee not in self._regular and (not self.scope or callee in self.rules.dynamic_rules)
                    if needed and callee not in names and self.rules.groups[rank] is not group:
                        names[callee] = None
                        waiting.append(callee)
            for each in sorted(names, key=self.rules.rank.__getitem__):
                self._build_rule(each)
        return self._regular[name]

    def _calls_within(self, group: Group) -> Calls:
        if not group.recursive:
            return NO_CALLS
        return self._group_calls.setdefault(group, Calls({name: number for number, name in enumerate(group.names)}))

    def _build_rule(self, name: str) -> None:
        group = self.rules.groups[self.rules.rank[name]]
        bodies = [self.whole(self.rules.bodies[head], self._calls_within(group)) for head in group.names]
        built = _linked(bodies, group.names.index(name), group.side == "right") if group.recursive else bodies[0]
        if not self.scope:
            self._effort += len(built.edges)
            built = reduce(built, self.labels) if self._effort < _MOST_EFFORT else nfa.tidy(built)
        self._regular[name] = built


def _linked(bodies: list[Nfa], entry: int, right_linear: bool) -> Nfa:
    """Linear rules as one automaton: a call at the right end is a jump, and one at the left end a way in."""
    parts, starts = nfa.side_by_side(bodies, first=1)
    edges = np.concatenate(parts)
    calls, edges = edges[edges[:, 1] >= CALL], edges[edges[:, 1] < CALL]
    if right_linear:
        jumps = [
            nfa.links(0, EPSILON, starts[entry]),
            nfa.links(calls[:, 0], EPSILON, np.take(starts, calls[:, 1] - CALL)),
        ]
    else:
        jumps = [nfa.links(0, EPSILON, np.array(starts))]
        jumps += [nfa.links(bodies[to - CALL].finals + starts[to - CALL], EPSILON, on) for _, to, on in calls.tolist()]
    final = [body.final & (right_linear or number == entry) for number, body in enumerate(bodies)]
    return Nfa(np.concatenate([edges, *jumps]), np.concatenate([nfa.NOTHING.final, *final]))

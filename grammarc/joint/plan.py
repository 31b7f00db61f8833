"""Splits a spec into a looser one that compiles to a small machine, and the parts that make up the difference.

| In the spec           | In the looser spec    | Its part                                      |
| --------------------- | --------------------- | --------------------------------------------- |
| `distinct(P)`         | nothing               | the set of the stretches so far               |
| `permutation(v, SEP)` | any list of v's items | its operand again, with a counter for the set |
| a long `all(...)`     | none of its items     | one language for each item                    |
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from grammarc.compiler.checks import operands
from grammarc.compiler.forms import Forms
from grammarc.compiler.rules import RuleGraph, regular_operands
from grammarc.compiler.values import Scope
from grammarc.errors import SpecError
from grammarc.limits import Limits
from grammarc.spec import tree
from grammarc.spec.builtins import items_of
from grammarc.spec.syntax.build import ANYTHING, NOTHING, alt, both, optional, reachable, repeat, seq

MOST_MULTIPLIED = 10
"""Items of an `all` whose automata are multiplied out. Each more doubles the states."""
_KEPT_ORDERS = 16  # compiled permutations, for each constraint

_Lists = tuple[tuple[tree.Permutation, tuple[str, ...]], ...]


class Operand(NamedTuple):
    body: tree.Expr
    line: tree.Require


class Plan:
    """`loose` is the spec without `distinct` and `permutation`."""

    def __init__(self, spec: tree.Spec, limits: Limits) -> None:
        self.spec, self.limits = spec, limits
        self.operands = [Operand(body, line) for line in spec.requires for body in operands(line.body)]
        self.alls = [it for it in self.operands if isinstance(it.body, tree.Each) and it.body.function == "all"]
        self.distincts = [it for it in self.operands if isinstance(it.body, tree.Distinct)]
        self.orders: list[Operand] = []
        self.loose = spec
        nodes = () if spec.counts else tree.walk(*spec.rules, *spec.requires, *spec.lets, *spec.costs)
        if special := [node for node in nodes if isinstance(node, tree.Distinct | tree.Permutation)]:
            self.loose = _rewritten(spec, _loosened)
            self._check(special)
            self.orders = [it for it in self.operands if _permutations(it.body, spec)]
        self.counting = lru_cache(_KEPT_ORDERS)(self._counting)

    @cached_property
    def listed(self) -> Forms:
        """The loose spec, in which the items of the i-th `all` are those of the param `list_name(i)`."""
        lists = {it.body: replace(it.body, items=tree.Variable(list_name(i))) for i, it in enumerate(self.alls)}  # type: ignore[call-arg]
        spec = _rewritten(self.spec, lambda node: _loosened(lists.get(node, node)))
        params = (tree.Param(list_name(number), "list") for number in range(len(self.alls)))
        return self._forms(replace(spec, params=(*spec.params, *params)))

    @cached_property
    def exportable(self) -> Forms:
        """The loose spec, which gives up on multiplying a list out as soon as that is too large to export."""
        limits = replace(self.limits, states=min(self.limits.states, self.limits.productions))
        return Forms(self.loose, limits, lambda _: None)

    def _alone(self, body: tree.Expr) -> Forms:
        """The forms of an expression that may use the spec's rules and values, or one of the lists of `listed`."""
        return self._forms(replace(self.listed.spec, requires=(tree.Require(body, ""),), lenient=None))

    @cached_property
    def each_all(self) -> list[Forms]:
        """Each `all` of `listed` by itself."""
        bodies = (body for line in self.listed.spec.requires for body in operands(line.body))
        return [self._alone(body) for body in bodies if isinstance(body, tree.Each) and body.function == "all"]

    @cached_property
    def patterns(self) -> list[Forms]:
        """The pattern of each `distinct`, or the empty text, so that its language is never empty."""
        return [self._alone(optional(it.body.pattern)) for it in self.operands if isinstance(it.body, tree.Distinct)]

    def in_order(self, operand: Operand, value: Callable[[tree.Value], Any]) -> Forms:
        """The operand by itself, with this example's items in each of its permutations."""
        return self.counting(operand, self.items(operand, value))

    def items(self, operand: Operand, value: Callable[[tree.Value], Any]) -> _Lists:
        nodes = _permutations(operand.body, self.spec)
        return tuple((node, tuple(map(str, items_of(value(node.items))))) for node in nodes)

    def _counting(self, operand: Operand, lists: _Lists) -> Forms:
        items = dict(lists)

        def counted(node: tree.Expr) -> tree.Expr:
            if node not in items:
                return _loosened(node)
            assert isinstance(node, tree.Permutation)
            once = tuple(map(tree.Literal, items[node]))
            return tree.Members(NOTHING, node.separator, 0, None, once, (True,) * len(once))

        spec = replace(self.spec, requires=(replace(operand.line, body=operand.body),), lenient=None, counts=True)
        return self._forms(_rewritten(spec, counted))

    def _forms(self, spec: tree.Spec) -> Forms:
        return Forms(spec, self.limits, lambda _: None)

    def _check(self, special: list[tree.Distinct | tree.Permutation]) -> None:
        spec, whole = self.spec, {it.body for it in self.distincts}
        for inner in special:
            if isinstance(inner, tree.Distinct) and inner not in whole:
                raise SpecError("distinct must be a whole `require`, or an operand of its outermost &", inner.at)
        bodies = [*(rule.body for rule in spec.rules), *(it.body for it in self.operands)]
        graph = RuleGraph(self.loose)
        for node in tree.walk(*bodies, *spec.lets, *spec.costs):
            if _is_built_whole(node) and (inside := _permutations(node, spec)):
                message = "permutation cannot stand inside &, ~, a call or a count that depends on the example"
                raise SpecError(message, inside[0].at)
        for operand in self.operands:
            used = reachable([operand.body], spec.rules) if _permutations(operand.body, spec) else ()
            for node in filter(_is_built_whole, used):
                if found := graph.irregularity(node):
                    raise SpecError(f"beside a permutation this must be regular, but {found[1]}", found[0].at)


def list_name(number: int) -> str:
    return f"all {number}"


def with_lists(scope: Scope, lists: list[tuple[tree.Item, ...]]) -> Scope:
    return {**scope, **{list_name(number): items for number, items in enumerate(lists)}}


def _is_built_whole(node: tree.Node) -> bool:
    """Whether the counting form makes one automaton of it, with no calls inside."""
    if isinstance(node, tree.Repeat):
        return isinstance(node.low, tree.Value) or isinstance(node.high, tree.Value)
    return regular_operands(node) or isinstance(
        node, tree.Each | tree.Token | tree.Tally | tree.Distinct | tree.Value | tree.Cost
    )


def _permutations(root: tree.Node, spec: tree.Spec) -> list[tree.Permutation]:
    found = (node for node in reachable([root], spec.rules) if isinstance(node, tree.Permutation))
    return sorted(found, key=id)


def _loosened(node: tree.Expr) -> tree.Expr:
    match node:
        case tree.Distinct(pattern):  # it still names the pattern, so that this is checked and counts as used
            return alt(ANYTHING, both(pattern, ANYTHING))
        case tree.Permutation(items, separator):
            item = tree.FromText("one_of", items, at=node.at)
            return optional(seq(item, repeat(seq(separator, item))))
    return node


def _rewritten(spec: tree.Spec, change: Callable[[tree.Expr], tree.Expr]) -> tree.Spec:
    """With `change` applied to each language, outermost first."""

    def rewrite(node: tree.Expr) -> tree.Expr:
        return tree.map_children(change(node), rewrite)

    rules, requires = (
        tuple(tree.map_children(line, rewrite) for line in lines) for lines in (spec.rules, spec.requires)
    )
    return replace(spec, rules=rules, requires=requires, lenient=spec.lenient and _rewritten(spec.lenient, change))  # type: ignore[arg-type]

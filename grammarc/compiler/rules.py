"""The rule graph: which rules recurse, which are regular, and which depend on the example."""

from __future__ import annotations

import typing
from collections import defaultdict
from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

from grammarc.automata import nfa, recursion
from grammarc.errors import SpecError
from grammarc.spec import tree
from grammarc.spec.builtins import BUILT_INS
from grammarc.spec.syntax.diagnosis import if_undefined

Side = typing.Literal["left", "right"]
_REGULAR_OPERATORS = (tree.And, tree.Not, tree.Ignoring, tree.Escaped)


class Group(NamedTuple):
    """Rules that reach one another. They are regular in themselves if they recurse at one `side` at most."""

    names: tuple[str, ...]
    recursive: bool
    side: Side | None


def refs(node: tree.Node) -> list[tree.Ref]:
    return [found for found in tree.walk(node) if isinstance(found, tree.Ref)]


def regular_operands(node: tree.Node) -> bool:
    """Whether the languages directly below `node` must be regular."""
    if isinstance(node, tree.Each):
        return node.function == "all"
    return isinstance(node, _REGULAR_OPERATORS)


def reads_values(node: tree.Node) -> bool:
    """Whether `node` itself, apart from what is below it, needs the example."""
    if isinstance(node, tree.Repeat):
        return any(
            isinstance(count, tree.Value) and not isinstance(count, tree.Constant) for count in (node.low, node.high)
        )
    return isinstance(node, tree.FromText | tree.Each | tree.Tally)


class RuleGraph:
    def __init__(self, spec: tree.Spec) -> None:
        self.spec = spec
        alternatives = defaultdict(list)
        self.first: dict[str, tree.Rule] = {}
        for rule in spec.rules:
            alternatives[rule.head].append(rule.body)
            self.first.setdefault(rule.head, rule)
        self.bodies: dict[str, tree.Expr] = {
            head: bodies[0] if len(bodies) == 1 else tree.Alt(tuple(bodies)) for head, bodies in alternatives.items()
        }
        self.statements: list[tree.Node] = [*spec.requires, *spec.lets, *spec.costs]
        self.below = {head: list(tree.walk(body)) for head, body in self.bodies.items()}
        self.nodes = self.nodes_of(self.bodies)
        self.has_values = any(issubclass(kind, tree.Value) for kind in set(map(type, self.nodes)))
        self._check_names()

        self.graph = {
            head: {node.name: None for node in nodes if isinstance(node, tree.Ref)}
            for head, nodes in self.below.items()
        }
        self.groups = [self._group(names) for names in recursion.components(self.graph)]
        self.rank = {name: rank for rank, group in enumerate(self.groups) for name in group.names}
        self._culprit: dict[str, Group] = {}
        self.dynamic_rules: set[str] = set()
        self._dynamic: dict[tree.Node, bool] = {}
        for group in self.groups:
            used = [callee for name in group.names for callee in self.graph[name]]
            culprits = [group] if group.side is None else [self._culprit[it] for it in used if it in self._culprit]
            if culprits:
                self._culprit.update(dict.fromkeys(group.names, culprits[0]))
            below = (node for name in group.names for node in self.below[name])
            if self.has_values and (not self.dynamic_rules.isdisjoint(used) or any(map(reads_values, below))):
                self.dynamic_rules.update(group.names)

    def nodes_of(self, names: Iterable[str]) -> list[tree.Node]:
        """Each node of these rules and of the spec's other lines, once."""
        return list(dict.fromkeys(chain(*map(self.below.__getitem__, names), tree.walk(*self.statements))))

    def is_dynamic(self, node: tree.Node) -> bool:
        """Whether the language of `node` depends on the example."""
        if not self.has_values:
            return False
        if node not in self._dynamic:
            here = node.name in self.dynamic_rules if isinstance(node, tree.Ref) else reads_values(node)
            self._dynamic[node] = here or any(map(self.is_dynamic, tree.children(node)))
        return self._dynamic[node]

    def irregularity(self, node: tree.Node) -> tuple[tree.Ref, str] | None:
        """The first name that makes `node` context-free, and the recursion behind it, in words."""
        for ref in refs(node):
            if group := self._culprit.get(ref.name):
                cycle = recursion.find_cycle({name: self.graph[name] for name in group.names})
                assert cycle
                path = " -> ".join([*cycle, cycle[0]])
                below = (node for name in group.names for node in self.below[name])
                if any(it.name in group.names for node in below if regular_operands(node) for it in refs(node)):
                    return ref, f"the recursion {path} passes through an operator that needs regular operands"
                return ref, f"the recursion {path} is neither wholly left-linear nor wholly right-linear"
        return None

    def reachable(self, roots: Iterable[tree.Node]) -> set[str]:
        return nfa.reachable(self.graph, (ref.name for root in roots for ref in refs(root)))

    def plain_rules(self, special: Iterable[str]) -> frozenset[str]:
        """Those that are regular, the same for every example, and lead to none of the `special` rules."""
        callers = defaultdict(list)
        for caller, callees in self.graph.items():
            for callee in callees:
                callers[callee].append(caller)
        return frozenset(self.bodies.keys() - nfa.reachable(callers, [*special, *self._culprit, *self.dynamic_rules]))

    def _check_names(self) -> None:
        for node in self.nodes:
            if isinstance(node, tree.Ref) and node.name not in self.bodies:
                values = {"input", *(it.name for it in self.spec.params), *(it.name for it in self.spec.lets)}
                advice = if_undefined(self.spec, node.name, self.bodies)
                if node.name in BUILT_INS:
                    advice = f"; for the built-in, write {node.name}(...) with no space before the bracket"
                if node.name in values:
                    advice = f"; it is a value, so write copy({node.name}), span({node.name}) or one_of({node.name})"
                raise SpecError(f"no rule named {node.name!r}{advice}", node.at)

    def _group(self, names: list[str]) -> Group:
        if len(names) == 1 and names[0] not in self.graph[names[0]]:
            return Group((names[0],), False, "right")
        inside = set(names)

        def free(node: tree.Node) -> bool:
            return not any(isinstance(it, tree.Ref) and it.name in inside for it in tree.walk(node))

        def linear(node: tree.Expr, side: Side) -> bool:
            match node:
                case tree.Ref():
                    return True
                case tree.Alt(items):
                    return all(linear(item, side) for item in items)
                case tree.Token(body) | tree.Repeat(body, _, 0 | 1 | tree.Constant(0 | 1)) | tree.Each("any", body):
                    return linear(body, side)
                case tree.Seq(items) if solid := [item for item in items if not _is_epsilon(item)]:
                    edge = solid.pop(0 if side == "left" else -1)
                    return all(map(free, solid)) and linear(edge, side)
            return free(node)

        sides: tuple[Side, ...] = ("right", "left")
        side = next((side for side in sides if all(linear(self.bodies[name], side) for name in names)), None)
        return Group(tuple(names), True, side)


def _is_epsilon(node: tree.Expr) -> bool:
    return (isinstance(node, tree.Literal) and not node.text) or (isinstance(node, tree.Seq) and not node.items)

"""The operand that keeps its rules: the context-free one, or a regular one that would be large written out.

Its largest parts that depend on the example are *holes*: rules of their own, built at `bind`. All else is built and
normalised once.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable

import numpy as np

from grammarc.automata import nfa
from grammarc.automata.dfa import reduce
from grammarc.automata.nfa import Nfa
from grammarc.compiler import normalise
from grammarc.compiler.builder import NO_CALLS, Builder, Calls, Context
from grammarc.compiler.rules import reads_values, refs, regular_operands
from grammarc.engine import CALL
from grammarc.machine.tables import Costs, Machine
from grammarc.spec import tree
from grammarc.spec.grounded import Grounded

_CHARACTER = tree.Escaped(tree.AnySymbol())


class UnrolledGrammar:
    def __init__(
        self, root: tree.Expr, builder: Builder, *, as_written: bool = False, built_in: Collection[str] = ()
    ) -> None:
        """`as_written` skips the passes that change derivations, and keeps a rule for each of `names`. The rules that
        are `built_in` are written into their callers, and must be regular and the same for every example."""
        graph = builder.rules
        used = graph.reachable([root]).difference(built_in)
        self.names: list[str] = ["(root)", *(name for name in graph.bodies if name in used)]
        numbers = {name: number for number, name in enumerate(self.names)}
        self._calls = Calls(numbers)
        self._holes: dict[int, tree.Expr] = {}
        cut: dict[tree.Expr, tree.Expr] = {}

        def without_holes(node: tree.Expr) -> tree.Expr:
            if node not in cut:
                if not graph.is_dynamic(node):
                    cut[node] = node
                elif reads_values(node) or regular_operands(node):
                    name = f"({node.at or 'hole'} #{len(self.names)})"
                    self._holes[numbers.setdefault(name, len(self.names))] = node
                    self.names.append(name)
                    cut[node] = tree.Ref(name)
                else:
                    cut[node] = tree.map_children(node, without_holes)
            return cut[node]

        def called_from(holes: Iterable[tree.Expr]) -> list[int]:
            return [numbers[name] for hole in holes for name in _called(hole) if name in numbers]

        rules: normalise.Rules = {}
        waiting = [0]
        while waiting:
            number = waiting.pop()
            if number not in rules and number not in self._holes:
                holes = len(self._holes)
                body = without_holes(graph.bodies[self.names[number]] if number else root)
                rules[number] = reduce(builder.whole(body, self._calls), builder.labels)
                waiting += rules[number].calls()
                waiting += called_from(list(self._holes.values())[holes:])
        for hole in self._holes.values():
            builder.prepare(hole, self._calls)
        roots = [0, *called_from(self._holes.values())]
        if as_written:
            rules = normalise.reachable(rules, roots)
        else:
            rules = normalise.normalise(rules, roots, builder.labels, builder.limits)
        self.left_recursive = normalise.is_left_recursive(rules)
        kept = [*rules, *self._holes]
        self._renumbering = np.zeros(len(self.names), np.int32)
        self._renumbering[kept] = np.arange(len(kept))
        self.names = [self.names[number] for number in kept]
        self.strings = {
            int(self._renumbering[number]): hole.longest if isinstance(hole, Grounded) and not hole.enforced else None
            for number, hole in self._holes.items()
            if isinstance(hole, tree.Escaped)
        }
        """The holes that are the insides of JSON strings, each with the bound on its length that it may lack."""
        self._limits = builder.limits
        self._character = builder.operand(_CHARACTER, Context(NO_CALLS, {})) if self.strings else nfa.NOTHING
        self._rules = [self._renumbered(body) for body in rules.values()]
        builder.limits.check("states", self.states, "the grammar")

    @property
    def is_fixed(self) -> bool:
        return not self._holes

    @property
    def states(self) -> int:
        """Those that no example changes."""
        return sum(rule.states for rule in self._rules)

    def rules(self, builder: Builder) -> list[Nfa]:
        """Every rule, for the example that `builder` serves. Rule 0 is the root."""
        holes = builder.bounded(nfa.tidy(builder.whole(hole, self._calls)) for hole in self._holes.values())
        return self._rules + [self._renumbered(hole) for hole in holes]

    def any_string(self, longest: int | None) -> Nfa:
        """The inside of any JSON string of at most so many characters."""
        return nfa.tidy(nfa.repeat(self._character, 0, longest, self._limits))

    def machine(self, rules: list[Nfa], costs: Costs) -> Machine:
        return Machine(rules, costs, left_recursive=self.left_recursive, shared=self.is_fixed)

    def _renumbered(self, rule: Nfa) -> Nfa:
        calls = rule.edges[:, 1] >= CALL
        edges = rule.edges.copy()
        edges[calls, 1] = CALL + self._renumbering[edges[calls, 1] - CALL]
        return Nfa(edges, rule.final)


def _called(node: tree.Node) -> list[str]:
    """The rules that the automaton of `node` calls."""
    if isinstance(node, tree.Ref):
        return [node.name]
    if isinstance(node, tree.Value) or regular_operands(node) or not refs(node):
        return []
    return [name for child in tree.children(node) for name in _called(child)]

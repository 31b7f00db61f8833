"""A spec, compiled as far as no example is needed."""

from __future__ import annotations

import itertools
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from grammarc.automata import nfa
from grammarc.automata.passages import BOUNDARIES
from grammarc.compiler import checks
from grammarc.compiler.builder import Builder
from grammarc.compiler.counting import CountingGrammar
from grammarc.compiler.expressions import Style, char_alphabet, lexeme
from grammarc.compiler.grammar import UnrolledGrammar
from grammarc.compiler.rules import RuleGraph, reads_values
from grammarc.compiler.stretches import Finder
from grammarc.compiler.values import Evaluator, Scope, check_types
from grammarc.compiler.words import WordAlphabet
from grammarc.engine import DELETE, INSERT, SUBSTITUTE, Ints
from grammarc.errors import SpecError
from grammarc.limits import Limits
from grammarc.machine.tables import Costs, Machine
from grammarc.spec import tree
from grammarc.spec.automaton import Automaton
from grammarc.spec.builtins import items_of, meaning
from grammarc.spec.lists import symbols_in

_ROWS = {"insert": INSERT, "delete": DELETE, "substitute": SUBSTITUTE}
_LARGE = 3_000  # estimated states from which a regular operand keeps its rules, if that makes it much smaller


class Operand(NamedTuple):
    """One part of the intersection, and the `require` lines that ask for it."""

    body: tree.Expr
    requires: list[tree.Require]


class Program:
    def __init__(self, spec: tree.Spec, limits: Limits, style: Style, *, counting: bool) -> None:
        """Unless it is `counting`, the spec must have been `unrolled`."""
        self.spec, self.limits = spec, limits
        self.rules = rules = RuleGraph(spec)
        if rules.has_values:
            check_types(rules, limits)
        checks.check(rules, limits)
        self.values = Evaluator(rules, limits)
        used = rules.reachable(rules.statements)
        nodes = rules.nodes_of(name for name in rules.bodies if name in used)
        self.alphabet = char_alphabet(nodes, limits) if spec.output_unit == "chars" else WordAlphabet(nodes, limits)
        self.builder = Builder(rules, self.values, self.alphabet, limits, style)
        nodes = nodes if rules.has_values else []  # what follows looks only for values
        self.values.finders = {it: Finder(it.pattern, self.builder) for it in nodes if isinstance(it, tree.Stretches)}
        inputs = {node for node in nodes if isinstance(node, tree.Variable) and node.name == "input"}
        quoted = {node.value for node in nodes if isinstance(node, tree.FromText) and node.function in BOUNDARIES}
        self.reads_input, self.only_quotes_input = bool(inputs), bool(inputs) and inputs <= quoted
        self._readers = {node: _readers_below(node) for node in nodes if reads_values(node)}
        roots = (*(body for name, body in rules.bodies.items() if name in used), *rules.statements)
        self._outermost = _readers_below(tree.Seq(roots)) if self._readers else []  # type: ignore[arg-type]
        self._deciding = self._deciding_values()

        operands: dict[Hashable, Operand] = {}
        for require in spec.requires:
            for part in checks.operands(require.body):
                key = part.name if isinstance(part, tree.Ref) else part
                operands.setdefault(key, Operand(part, [])).requires.append(require)
        self.operands = list(operands.values())
        self.main = 0 if counting else self._main_operand()
        self.grammar: UnrolledGrammar | CountingGrammar | None = None
        if self.main is not None:
            self.grammar = (CountingGrammar if counting else UnrolledGrammar)(
                self.operands[self.main].body, self.builder
            )
        for number, operand in enumerate(self.operands):
            if number != self.main:
                self.builder.prepare(operand.body)

        table = self._cost_table()
        self.costs = Costs(table, self.alphabet.labels.matrix, int(table.max()))
        self.anything = Machine([nfa.EVERYTHING], self.costs)
        self.machine = None  # the grammar's, if every example has the same
        if self.grammar is not None and self.grammar.is_fixed:
            self.machine = self.grammar.machine(self.grammar.rules(self.builder), self.costs)

    def key(self, scope: Scope) -> Hashable:
        """All that the automata are made from. Examples with equal keys have the same language."""
        return tuple([self.values.value(value, scope) for value in self._deciding])

    def symbols(self, scope: Scope) -> set[str]:
        """The example's symbols that the automata name."""
        symbols, copies = set[str](), 0

        def read(node: tree.Node, inner: Scope) -> None:
            nonlocal copies
            scopes = [inner]
            if isinstance(node, tree.Each):
                items = items_of(self.values.value(node.items, inner))
                copies += len(items)
                self.limits.check("states", copies, f"the number of items in `{node.function}`")
                scopes = [{**inner, node.variable: item} for item in items]
            elif isinstance(node, tree.FromText):
                symbols.update(symbols_in(self.values.texts(node, inner), self.spec.output_unit))
            for reader, each in itertools.product(self._readers[node], scopes):
                read(reader, each)

        for reader in self._outermost:
            read(reader, scope)
        return symbols

    def _deciding_values(self) -> list[tree.Value]:
        """The counts and texts outside comprehensions, and the example's variables inside them."""
        outer = {"input", *(it.name for it in self.spec.params), *(it.name for it in self.spec.lets)}
        values: list[tree.Value] = []
        waiting = list(self._outermost)
        while waiting:
            reader = waiting.pop()
            if isinstance(reader, tree.Each):
                values += [it for it in tree.walk(reader) if isinstance(it, tree.Variable) and it.name in outer]
            else:
                values += [it for it in tree.children(reader) if isinstance(it, tree.Value)]
                waiting += self._readers[reader]
        return values

    def _main_operand(self) -> int | None:
        """The operand that becomes the grammar."""
        found = [
            (number, it) for number, part in enumerate(self.operands) if (it := self.rules.irregularity(part.body))
        ]
        if len(found) > 1:
            (_, (first, _)), (_, (second, why)) = found[:2]
            message = f"only one required language can be context-free, and {first.name!r} already is; here {why}"
            raise SpecError(message, second.at)
        if found:
            return found[0][0]
        for number, operand in enumerate(self.operands if self.builder.grounded else ()):
            below = tree.walk(operand.body, *(self.rules.bodies[it] for it in self.rules.reachable([operand.body])))
            if not set(below).isdisjoint(self.builder.grounded):  # written out, each field would copy the passage
                return number

        written: dict[str, int] = {}
        for group in self.rules.groups:
            written.update(
                dict.fromkeys(
                    group.names, sum(_size(self.rules.bodies[it], written, self.limits) for it in group.names)
                )
            )
        sizes = [_size(operand.body, written, self.limits) for operand in self.operands]
        if not sizes or max(sizes) < _LARGE:
            return None
        largest = sizes.index(max(sizes))
        body = self.operands[largest].body
        kept = _size(body, {}, self.limits) + sum(
            _size(self.rules.bodies[name], {}, self.limits) for name in self.rules.reachable([body])
        )
        return largest if sizes[largest] > 3 * kept or len(written) > 200 else None

    def _cost_table(self) -> Ints:
        """Lines with a pattern overrule those without, and later lines earlier ones."""
        classes = self.alphabet.labels.classes
        table = np.ones((3, classes), np.int32)
        for cost in sorted(self.spec.costs, key=lambda it: it.pattern is not None):
            mask = -1 if cost.pattern is None else self.builder.matching(cost.pattern)
            table[_ROWS[cost.edit], [number for number in range(classes) if mask >> number & 1]] = cost.cost
        return table


def _readers_below(root: tree.Node) -> list[tree.Node]:
    """The highest languages under `root` that read values."""
    readers, seen, waiting = list[tree.Node](), set[tree.Node](), [root]
    while waiting:
        for child in tree.children(waiting.pop()):
            if child not in seen and not isinstance(child, tree.Value):
                seen.add(child)
                (readers if reads_values(child) else waiting).append(child)
    return readers


def _size(root: tree.Expr, rules: dict[str, int], limits: Limits) -> int:
    """A guess at the states of `root`, with the rules of known size written out."""
    sizes: dict[tree.Node, int] = {}

    def size(node: tree.Node) -> int:
        if node not in sizes:
            below = sum(size(child) for child in tree.children(node) if isinstance(child, tree.Expr))
            match node:
                case tree.Ref(name):
                    sizes[node] = rules.get(name, 1)
                case tree.Literal(text):
                    sizes[node] = len(text)
                case tree.FromText():
                    sizes[node] = meaning(node).usual_states
                case Automaton(moves=moves):
                    sizes[node] = len(moves)
                case tree.Lexeme():
                    sizes[node] = lexeme(node, limits).automaton.states
                case tree.Repeat(_, low, high) if not reads_values(node):
                    counts = (it.value if isinstance(it, tree.Constant) else it for it in (low, high))
                    sizes[node] = below * max(1, *(it for it in counts if isinstance(it, int)))
                case tree.Escaped() | tree.Each() | tree.Repeat():
                    sizes[node] = 8 * below
                case _:
                    sizes[node] = max(below, 1)
        return min(sizes[node], 1 << 40)

    return size(root)

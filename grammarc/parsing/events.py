"""Where each rule of a grammar begins and ends in a valid text.

Earley's closure reads the text, and records each way into each item as a derivation. Following the derivations back
from the last item gives the events. Time and memory are those of recognition: linear for most grammars, cubic at worst.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from grammarc.automata.labels import EPSILON
from grammarc.compiler.binding import Binding
from grammarc.compiler.counting import CountingGrammar
from grammarc.compiler.written import written_grammar
from grammarc.jit import Ints, OutOfSpace, lean_kernel
from grammarc.machine import closure
from grammarc.machine.closure import DERIVATIONS, DONE, FIRST_NODE, ONE, ROOT, Chart, Machines, P
from grammarc.machine.interning import empty, size
from grammarc.machine.tables import LABEL, SOURCE, TARGET, Machine
from grammarc.spec import tree
from grammarc.spec.syntax.build import ANYTHING

_ITEMS_PER_SYMBOL = 16  # a first guess, which is raised where a text has more
_ITEM_WORK = 10  # what one stored item counts for against `Limits.work`


class Event(NamedTuple):
    """The rule for `node` begins or ends before the symbol at `position`. For a named rule, `node` is a `tree.Ref`."""

    begins: bool
    position: int
    node: tree.Expr


class Parse:
    """All the parses of `symbols`, which must be valid, by an `operand` of the spec. A schema has only the one."""

    def __init__(self, binding: Binding, symbols: Sequence[str], operand: tree.Expr = ANYTHING) -> None:
        grammar, language = binding.program.grammar, binding.language
        if isinstance(grammar, CountingGrammar):  # its rules are as they were written
            machine, member, self._nodes = language.grammar, language.costs.member, grammar.nodes
        else:
            written = written_grammar(binding.program, operand)
            machine = written.machine(binding)
            member, self._nodes = machine.costs.member, [tree.Ref(name) for name in written.names]
        machines = Machines.of(machine, binding.program.anything, member)
        items, derivations, self._goal = _chart_of(machines, binding.alphabet.classify(symbols), binding)
        self._states, self._positions = items.T.tolist()
        self._rule_of = np.repeat(np.arange(len(machine.rules)), [rule.states for rule in machine.rules]).tolist()
        self._silent_edges = _silent_edges(machine)
        by_item = derivations[derivations[:, 0].argsort(kind="stable")]
        self._firsts = by_item[:, 0].searchsorted(np.arange(len(items) + 1)).tolist()
        self._ways: list[list[int]] = by_item[:, 1:].tolist()

    def events(self) -> list[Event]:
        """Those of one parse, in order, from the beginning of the root to its end."""
        backwards: list[list[Event]] = []  # the events of one list are at one place, and in order
        waiting = [(self._goal, list[Event]())]  # an item to go back from, and the ends of the rules that it is in
        while waiting:
            item, ends = waiting.pop()
            before, call = self._ways[self._firsts[item]]  # the first way in never comes round to the item again
            if self._states[item] == DONE:
                backwards.append(ends := [Event(False, self._positions[item], self._node(before))])
            elif call == ONE and self._begins(item, before):
                backwards.append([Event(True, self._positions[item], self._node(item))])
                if before != ONE:  # a call at the end of a rule is a jump, so the caller ends where its callee does
                    ends.append(Event(False, ends[0].position, self._node(before)))
            waiting += [(earlier, ends) for earlier in (before, call) if earlier != ONE]
        return [event for events in reversed(backwards) for event in events]

    def beginnings(self) -> Iterator[tuple[int, tree.Expr]]:
        """The position and the node of each rule that begins in any of the parses."""
        seen, waiting = {ONE, self._goal}, [self._goal]
        while waiting:
            item = waiting.pop()
            for before, call in self._ways[self._firsts[item] : self._firsts[item + 1]]:
                if call == ONE and self._begins(item, before):
                    yield self._positions[item], self._node(item)
                waiting += {before, call} - seen
                seen.update((before, call))

    def _node(self, item: int) -> tree.Expr:
        return self._nodes[self._rule_of[self._states[item]]]

    def _begins(self, item: int, before: int) -> bool:
        """Whether the item was predicted or jumped to, and not reached from `before` within one rule."""
        if before == ONE or self._states[item] == DONE:
            return before == ONE
        has_read = self._positions[before] < self._positions[item]
        return not has_read and (self._states[before], self._states[item]) not in self._silent_edges


def _silent_edges(machine: Machine) -> set[tuple[int, int]]:
    return set(map(tuple, machine.edges[machine.edges[:, LABEL] == EPSILON][:, [SOURCE, TARGET]].tolist()))


def _chart_of(machines: Machines, classes: Ints, binding: Binding) -> tuple[Ints, Ints, int]:
    """The state and the position of each item, the derivations, and the item that ends the parse."""
    rows = _ITEMS_PER_SYMBOL * (len(classes) + 1)
    chart = closure.new_chart(derivations=rows)
    while True:
        items = np.zeros((len(chart.derivations) + 1, 2), np.int32)  # each item has a derivation
        try:
            goal = _parse(machines, chart, classes, items)
        except OutOfSpace:
            chart = chart.grown()
            work = _ITEM_WORK * (len(chart.derivations) - rows)
            binding.program.limits.check("work", work, f"the parse of {len(classes):,} symbols")
        else:
            return items[: chart.counts[FIRST_NODE] + 1], chart.derivations[: chart.counts[DERIVATIONS]], goal


@lean_kernel
def _parse(machines: Machines, chart: Chart, classes: Ints, items: Ints) -> int:
    closure.restart(chart)
    empty(chart.registers)
    chart.counts[FIRST_NODE] = goal = 0
    closure.seed(chart, 0, 0, ROOT, 0, ONE, ONE)
    for position in range(len(classes) + 1):
        closure.close(machines, chart)
        for item in range(1, size(chart.items)):
            node = chart.counts[FIRST_NODE] + item
            items[node, 0], items[node, 1] = chart.items[item, P], position
            if position == len(classes):
                goal = node if closure.is_goal(machines, chart, item) else goal
            elif closure.can_read(machines, chart, item):
                closure.scan(machines, chart, chart.items, item, classes[position])
        chart.counts[FIRST_NODE] += size(chart.items) - 1
    return goal

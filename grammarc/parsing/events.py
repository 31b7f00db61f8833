"""Where each rule of a grammar begins and ends in a valid text.

Earley's closure reads the text, and records each way into each item as a derivation. Following the derivations back
from the last item gives the events. Time and memory are those of recognition: linear for most grammars, cubic at worst.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from grammarc.compiler.binding import Binding
from grammarc.compiler.counting import CountingGrammar
from grammarc.compiler.written import written_grammar
from grammarc.engine import DONE, EPSILON, ONE, Ints, parse
from grammarc.limits import Limits
from grammarc.machine.tables import Machine, new_chart
from grammarc.spec import tree
from grammarc.spec.syntax.build import ANYTHING

_ITEMS_PER_SYMBOL = 16  # so many may be stored whatever the limit on work
_ITEM_WORK = 10  # what one stored item counts for against `Limits.work`


class Event(NamedTuple):
    """The rule for `node` begins or ends before the symbol at `position`. For a named rule, `node` is a `tree.Ref`."""

    begins: bool
    position: int
    node: tree.Expr


class Parse:
    """All the parses of `symbols`, which must be valid, by an `operand` of the spec. A schema has only the one.

    With `path_is_tree`, no two parses have the same tree.
    """

    def __init__(
        self, binding: Binding, symbols: Sequence[str], operand: tree.Expr = ANYTHING, *, path_is_tree: bool = False
    ) -> None:
        self._nodes: Sequence[tree.Expr]
        if isinstance(grammar := binding.program.grammar, CountingGrammar):  # its rules are as they were written
            machine, self._nodes = binding.language.grammar, grammar.nodes
        else:
            written = written_grammar(binding.program, operand)
            machine, self._nodes = (
                written.machine(binding, is_deterministic=path_is_tree),
                [tree.Ref(name) for name in written.names],
            )
        self._goal, items, derivations = _parsed(machine, binding, symbols)
        self._states, self._positions = items.T.tolist()
        self._rule_of: list[int] = np.repeat(
            np.arange(len(machine.rules)), [rule.states for rule in machine.rules]
        ).tolist()
        self._silent_edges = {(at, to) for at, _, to in machine.edges[machine.edges[:, 1] == EPSILON].tolist()}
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

    def ambiguous_rule(self) -> tree.Expr | None:
        """A rule within which two parses differ, if there are two."""
        waiting = [self._goal]
        for item in waiting:
            ways = self._ways[self._firsts[item] : self._firsts[item + 1]]
            ways = [way for way in ways if not (way[1] == ONE and self._begins(item, way[0]) and way[0] == ONE)]
            if len(set(map(tuple, ways))) > 1:
                return self._node(ways[0][0] if self._states[item] == DONE else item)
            waiting += {earlier for way in ways for earlier in way} - {ONE, *waiting}
        return None

    def _node(self, item: int) -> tree.Expr:
        rule: int = self._rule_of[self._states[item]]
        return self._nodes[rule]

    def _begins(self, item: int, before: int) -> bool:
        """Whether the item was predicted or jumped to, and not reached from `before` within one rule."""
        if before == ONE or self._states[item] == DONE:
            return before == ONE
        has_read = self._positions[before] < self._positions[item]
        return not has_read and (self._states[before], self._states[item]) not in self._silent_edges


def _parsed(grammar: Machine, binding: Binding, symbols: Sequence[str]) -> tuple[int, Ints, Ints]:
    """What `engine.parse` gives."""
    limits, classes = binding.program.limits, binding.alphabet.classify(symbols)
    most = _ITEMS_PER_SYMBOL * len(classes) + max(limits.work, Limits.work) // _ITEM_WORK
    costs = binding.language.costs if grammar is binding.language.grammar else grammar.costs
    try:
        found = parse(new_chart(grammar, binding.program.anything, costs, most), classes)
    except InterruptedError:
        raise limits.exceeded("work", f"the parse of {len(classes):,} symbols") from None
    assert found is not None
    return found

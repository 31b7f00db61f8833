"""What the engine searches: a grammar or an automaton, and the costs of edits."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from functools import cached_property

from grammarc.automata.nfa import Nfa, in_one_numbering
from grammarc.automata.recursion import recursive_groups
from grammarc.engine import ANY, INSERT, Chart, Flags, Ints, MachineTables, PriceList


class Costs:
    """`table` is [edit, class], and `member` is [set, class]. `dearest` bounds every cost that is not DEAD."""

    def __init__(self, table: Ints, member: Flags, dearest: int) -> None:
        self.table, self.member, self.dearest = table, member, dearest
        self.prices = PriceList(table, member, dearest)

    def writable(self, rule_label: int, label: int, *, inserted: bool) -> list[int]:
        """The classes that an edit over two edges may write at its cost."""
        if max(rule_label, label) >= 0:
            return [max(rule_label, label)]
        classes = (self.member[ANY - rule_label] & self.member[ANY - label]).nonzero()[0]
        prices = self.table[INSERT].take(classes)
        return list((classes[prices == prices.min()] if inserted else classes).tolist())


class Machine:
    """Trimmed rules in one numbering of states; rule 0 is the root. An automaton is a machine with one rule."""

    def __init__(
        self, rules: Sequence[Nfa], costs: Costs, *, left_recursive: bool = False, shared: bool = False
    ) -> None:
        """`shared` says that every example uses it, so that what searches learn about it is worth its memory."""
        self.rules, self.left_recursive, self.shared = rules, left_recursive, shared
        self.flat, self.entries = (rules[0], [0]) if len(rules) == 1 else in_one_numbering(rules)
        self.edges = self.flat.edges
        self._price(costs)

    def _price(self, costs: Costs) -> None:
        self.costs, self.tables = costs, MachineTables(*self.flat, self.entries, costs.prices)

    @cached_property
    def sites(self) -> list[tuple[int, int]]:
        """Each distinct pair of a rule that is called and the state that it returns to."""
        return list(map(tuple, self.tables.sites().tolist())) if len(self.rules) > 1 else []

    def repriced(self, costs: Costs) -> Machine:
        other = copy.copy(self)
        other.shared = False
        other._price(costs)
        return other

    @cached_property
    def accepts_everything(self) -> bool:
        return len(self.edges) == 1 and self.flat.final[0] and self.flat.edges[0].tolist() == [0, ANY, 0]

    @cached_property
    def recursive(self) -> set[int]:
        """The rules that can call themselves."""
        graph = {rule: body.calls() for rule, body in enumerate(self.rules)}
        return {rule for group in recursive_groups(graph) for rule in group}

    @property
    def is_empty(self) -> bool:
        return self.tables.is_empty()


def new_chart(grammar: Machine, automaton: Machine, costs: Costs, most_derivations: int = 0) -> Chart:
    """For Earley's closure. Both machines' labels are read in `costs`."""
    return Chart(grammar.tables, automaton.tables, costs.prices, most_derivations)

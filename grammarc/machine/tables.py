"""What the engine searches: a grammar, an automaton and edit costs, as flat tables."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from grammarc.automata.labels import ANY, CALL, EPSILON
from grammarc.automata.nfa import Nfa, side_by_side
from grammarc.automata.recursion import recursive_groups
from grammarc.jit import Flags, Ints, kernel, step

HUGE = 1 << 26
"""Costs saturate here."""
DEAD = 1 << 30
"""The cost of what cannot be done."""

# Columns of `Machine.states`: the first edge; whether final; the cheapest insertions that finish the rule; the most
# symbols that can follow (for an automaton); whether some edge reads a symbol.
FIRST, FINAL, FINISH, LONGEST, READS = range(5)
# Columns of `Machine.edges`. A call's SITE numbers its (callee, return state) pair.
SOURCE, LABEL, TARGET, ENTRY, SITE = range(5)
# Rows of `Costs.table`. A substitution is priced by the symbol that it replaces.
INSERT, DELETE, SUBSTITUTE = range(3)
_CLASS_BITS = 23  # of an entry of `Prices.meet`; the pair of sets has the rest


class Tables(NamedTuple):
    """A machine as kernels take it. State s has the edges `edges[states[s, FIRST]:states[s + 1, FIRST]]`."""

    states: Ints
    edges: Ints


class Prices(NamedTuple):
    """`Costs` as kernels take them. `meet` caches the cheapest class that two sets share."""

    table: Ints
    member: Flags
    meet: Ints
    dearest: int


@step
def reads(member: Flags, label: int, symbol: int) -> bool:
    """Whether an edge with this label can read a symbol of this class."""
    return label == symbol if label > ANY else bool(member[ANY - label, symbol])


@step
def cheapest_in_both(prices: Prices, label: int, other: int) -> int:
    """The class under both labels that costs least to insert, or -1."""
    member, meet = prices.member, prices.meet
    if label >= 0:
        return label if reads(member, other, label) else -1
    if other >= 0:
        return other if reads(member, label, other) else -1
    # One word of `meet` holds a pair of sets and its answer, so threads that race here do no harm.
    pair = (ANY - label) * len(member) + ANY - other + 1
    known: int = meet[pair & (len(meet) - 1)]
    if known >> _CLASS_BITS == pair:
        return (known & (1 << _CLASS_BITS) - 1) - 1
    best = -1
    for symbol in range(member.shape[1]):
        shared = member[ANY - label, symbol] and member[ANY - other, symbol]
        if shared and (best < 0 or prices.table[INSERT, symbol] < prices.table[INSERT, best]):
            best = symbol
    meet[pair & (len(meet) - 1)] = pair << _CLASS_BITS | best + 1
    return best


@kernel
def _price_labels(member: Flags, table: Ints) -> Ints:
    sets, classes = member.shape
    prices = np.empty(sets + 1 + classes, np.int32)
    for row in range(sets):
        cheapest = DEAD
        for symbol in range(classes):
            if member[row, symbol]:
                cheapest = min(cheapest, table[INSERT, symbol])
        prices[sets - 1 - row] = cheapest
    prices[sets] = 0
    for symbol in range(classes):
        prices[sets + 1 + symbol] = table[INSERT, symbol]
    return prices


class Costs:
    """`table` is [edit, class]; `member` is [set, class]. `prices[label + shift]` is a label's cheapest insertion."""

    def __init__(self, table: Ints, member: Flags, dearest: int) -> None:
        """`dearest` bounds every cost that is not DEAD."""
        self.table = table
        self.member = member
        self.dearest = dearest
        self.prices = _price_labels(member, table)
        self.shift = len(member) - 1 - ANY
        meet = np.zeros(min(2 << (len(member) ** 2).bit_length(), 1 << 16), np.int64)
        self.tables = Prices(table, member, meet, dearest)

    def writable(self, rule_label: int, label: int, *, inserted: bool) -> list[int]:
        """The classes that an edit over two edges may write at its cost."""
        if max(rule_label, label) >= 0:
            return [max(rule_label, label)]
        classes = (self.member[ANY - rule_label] & self.member[ANY - label]).nonzero()[0]
        prices = self.table[INSERT].take(classes)
        return list((classes[prices == prices.min()] if inserted else classes).tolist())


@kernel
def _tabulate(plain: Ints, final: Flags, entries: Ints, prices: Ints, shift: int) -> tuple[Ints, Ints]:
    states = np.zeros((len(final) + 1, 5), np.int32)
    edges = np.zeros((len(plain), 5), np.int32)
    for edge in range(len(plain)):
        source, label, target = plain[edge, 0], plain[edge, 1], plain[edge, 2]
        edges[edge, SOURCE], edges[edge, LABEL], edges[edge, TARGET] = source, label, target
        states[source + 1, FIRST] += 1
        if label >= CALL:
            edges[edge, ENTRY] = entries[label - CALL]
        elif label != EPSILON:
            states[source, READS] = 1
    for state in range(len(final)):
        states[state + 1, FIRST] += states[state, FIRST]
        states[state, FINAL] = final[state]
        states[state, FINISH] = 0 if final[state] else DEAD
    changed = True
    while changed:  # Bellman-Ford; reverse postorder makes it a few passes
        changed = False
        for edge in range(len(edges) - 1, -1, -1):
            source, label, target = edges[edge, SOURCE], edges[edge, LABEL], edges[edge, TARGET]
            price = states[edges[edge, ENTRY], FINISH] if label >= CALL else prices[label + shift]
            if price < DEAD and states[target, FINISH] < DEAD:
                total = min(price + states[target, FINISH], HUGE)
                if total < states[source, FINISH]:
                    states[source, FINISH], changed = total, True
                longest = HUGE if target <= source else min(states[target, LONGEST] + (label != EPSILON), HUGE)
                states[source, LONGEST] = max(states[source, LONGEST], longest)
    return states, edges


class Machine:
    """Trimmed rules in one numbering of states; rule 0 is the root. An automaton is a machine with one rule."""

    def __init__(
        self, rules: Sequence[Nfa], costs: Costs, *, left_recursive: bool = False, shared: bool = False
    ) -> None:
        """`shared` says that every example uses it, so that what searches learn about it is worth its memory."""
        self.rules, self.costs = rules, costs
        self.left_recursive, self.shared = left_recursive, shared
        if len(rules) == 1:
            self.flat, self.entries = rules[0], [0]
        else:
            edges, self.entries = side_by_side(rules)
            self.flat = Nfa(np.concatenate(edges), np.concatenate([rule.final for rule in rules]))
        self.states, self.edges = _tabulate(*self.flat, np.array(self.entries, np.int32), costs.prices, costs.shift)
        self.tables = Tables(self.states, self.edges)
        self.sites: list[tuple[int, int]] = []
        if len(rules) > 1:  # nothing calls the root
            calls = (self.edges[:, LABEL] >= CALL).nonzero()[0]
            numbers: dict[tuple[int, int], int] = {}
            pairs = self.edges[calls, LABEL : TARGET + 1].tolist()
            self.edges[calls, SITE] = [numbers.setdefault((label - CALL, to), len(numbers)) for label, to in pairs]
            self.sites = list(numbers)

    def repriced(self, costs: Costs) -> Machine:
        return Machine(self.rules, costs, left_recursive=self.left_recursive)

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
        return bool(self.states[0, FINISH] == DEAD)

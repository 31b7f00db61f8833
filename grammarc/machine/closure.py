"""Earley's (1970) closure, over a grammar intersected with an automaton.

An *item* (p, q, context, register) says that the text so far takes the grammar to state p and the automaton to state
q. The context is one call of p's rule, and lists the callers that go on when it ends. The register is for rules that
count (`counters.py`). `close` turns a column's *seeds* into all its items: it follows ε-edges, predicts calls and
completes rules. `scan` makes the next column's seeds.

Parsing, prefixes, token masks and lattices are all loops around these two. They differ in what they keep:

- An *open* context, numbered -1, -2, ..., belongs to the column that made it. A parse keeps them as they are.
- A recogniser replaces each by a *shared* one, numbered 1, 2, ..., which stands for every equal list of callers.
- A lattice or a parse tree has each way into each item recorded, as a derivation.

A call that ends its rule is a jump, so right recursion does not deepen the stack.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from grammarc.automata.labels import CALL, EPSILON
from grammarc.jit import Flags, Ints, claim, step, subroutine
from grammarc.machine.counters import (
    BARRED,
    NO_COUNTERS,
    Counters,
    CountingMachine,
    enter,
    in_loop,
    may_end,
    new_registers,
)
from grammarc.machine.interning import DATA, GROWTH, empty, extended, intern, new_table, size, with_room
from grammarc.machine.tables import DEAD, ENTRY, FINAL, FINISH, FIRST, LABEL, READS, TARGET, Machine, Tables, reads

ROOT = 0
"""The context of the whole output."""
DONE = -1
"""The grammar's state in an item that stands for a finished call."""
ONE = 0
"""The node whose value is one, for a factor of a derivation that adds nothing."""

# Columns of `items`, `seeds`, `links` and `lists`. A caller has the state at which it resumes, and in place of Q its
# node. A seed has the two nodes that it derives from, and a cell of a list has the NEXT.
P, Q, CONTEXT, REGISTER, NEXT = range(5)
NODE, LEFT, RIGHT = Q, 4, 5
# Data of `calls`, the open contexts: the lists of callers and of the returns in its own column, and its shared twin.
CALLERS, RETURNS, SHARED = range(DATA, DATA + 3)
# Data of `contexts`, the shared ones: CALLERS too, and the least length that finishes the output once it returns.
REST = CALLERS + 1
# Entries of `counts`: rows in use; the first open context of this column; the node of item 0; whether an item has
# been reached twice; the last shared context that has its REST; and the steps taken.
SEEDS, LINKS, DERIVATIONS, FIRST_CALL, FIRST_NODE, MET_TWICE, MEASURED, WORK = range(8)
_FIRST_ROWS = 256


class Machines(NamedTuple):
    """`member` is [set, class], for the labels of both."""

    grammar: Tables
    automaton: Tables
    member: Flags
    counters: Counters

    @staticmethod
    def of(grammar: Machine, automaton: Machine, member: Flags) -> Machines:
        counters = grammar.counters if isinstance(grammar, CountingMachine) else NO_COUNTERS
        return Machines(grammar.tables, automaton.tables, member, counters)


class Chart(NamedTuple):
    """`items` is this column's. `calls` and `links` hold the open contexts; `contexts` and `lists` the shared ones.
    If `derivations` has rows, they get (node, left, right); an item's node is `counts[FIRST_NODE]` plus its row."""

    items: Ints
    seeds: Ints
    calls: Ints
    links: Ints
    contexts: Ints
    lists: Ints
    registers: Ints
    derivations: Ints
    counts: Ints

    def grown(self) -> Chart:
        """The same, with room in whatever is full."""

        def rows(array: Ints, entry: int) -> Ints:
            return extended(array, GROWTH * len(array)) if self.counts[entry] == len(array) else array

        return Chart(
            with_room(self.items),
            rows(self.seeds, SEEDS),
            with_room(self.calls),
            rows(self.links, LINKS),
            with_room(self.contexts),
            with_room(self.lists),
            with_room(self.registers),
            rows(self.derivations, DERIVATIONS),
            self.counts,
        )


def new_chart(derivations: int = 0) -> Chart:
    return Chart(
        items=new_table(),
        seeds=np.empty((_FIRST_ROWS, RIGHT + 1), np.int32),
        calls=new_table(SHARED + 1),
        links=np.empty((_FIRST_ROWS, NEXT + 1), np.int32),
        contexts=new_table(REST + 1),
        lists=new_table(DATA + 1),
        registers=new_registers(),
        derivations=np.empty((derivations, 3), np.int32),
        counts=np.zeros(WORK + 1, np.int64),
    )


@step
def restart(chart: Chart) -> None:
    """Forgets the seeds, the open contexts and the derivations."""
    empty(chart.calls)
    chart.counts[SEEDS], chart.counts[LINKS], chart.counts[DERIVATIONS] = 0, 1, 0


@step
def seed(chart: Chart, p: int, q: int, context: int, register: int, left: int, right: int) -> None:
    seeds, row = chart.seeds, claim(chart.counts, SEEDS, len(chart.seeds))
    seeds[row, P], seeds[row, Q], seeds[row, CONTEXT], seeds[row, REGISTER] = p, q, context, register
    seeds[row, LEFT], seeds[row, RIGHT] = left, right


@subroutine
def close(machines: Machines, chart: Chart) -> None:
    """Replaces the items by those that the seeds lead to, and uses the seeds up."""
    empty(chart.items)
    chart.counts[FIRST_CALL] = size(chart.calls)
    while chart.counts[SEEDS]:
        item = _take_seed(machines, chart)
        if item and chart.items[item, P] == DONE:
            _complete(chart, item)
        elif item:
            _expand(machines, chart, item)


@step
def scan(machines: Machines, chart: Chart, items: Ints, item: int, symbol: int) -> None:
    """Seeds the next column with what `items[item]` becomes on reading a symbol of this class."""
    rules, automaton, p, q = machines.grammar, machines.automaton, items[item, P], items[item, Q]
    node = chart.counts[FIRST_NODE] + item
    for edge in range(rules.states[p, FIRST], rules.states[p + 1, FIRST]):
        if reads(machines.member, rules.edges[edge, LABEL], symbol):
            for move in range(automaton.states[q, FIRST], automaton.states[q + 1, FIRST]):
                if reads(machines.member, automaton.edges[move, LABEL], symbol):
                    targets = rules.edges[edge, TARGET], automaton.edges[move, TARGET]
                    seed(chart, targets[0], targets[1], items[item, CONTEXT], items[item, REGISTER], node, ONE)


@step
def can_read(machines: Machines, chart: Chart, item: int) -> bool:
    p, q = chart.items[item, P], chart.items[item, Q]
    return bool(p != DONE and machines.grammar.states[p, READS] and machines.automaton.states[q, READS])


@step
def is_goal(machines: Machines, chart: Chart, item: int) -> bool:
    """Whether the item says that the text so far is valid."""
    ended = chart.items[item, P] == DONE and chart.items[item, CONTEXT] == ROOT
    return bool(ended and machines.automaton.states[chart.items[item, Q], FINAL])


@step
def derive(chart: Chart, node: int, left: int, right: int) -> None:
    row = claim(chart.counts, DERIVATIONS, len(chart.derivations))
    chart.derivations[row, 0], chart.derivations[row, 1], chart.derivations[row, 2] = node, left, right


@step
def _take_seed(machines: Machines, chart: Chart) -> int:
    """The new item that the last seed makes; 0 if it is known, or can never finish."""
    chart.counts[SEEDS] -= 1
    chart.counts[WORK] += 1
    seeds, row = chart.seeds, chart.counts[SEEDS]
    p, q, register = seeds[row, P], seeds[row, Q], seeds[row, REGISTER]
    if p != DONE:
        register = enter(machines.counters, machines.grammar.states, chart.registers, p, register)
    if register == BARRED or machines.automaton.states[q, FINISH] == DEAD:
        return 0
    first_new = size(chart.items)
    item = intern(chart.items, p, q, seeds[row, CONTEXT], register, 0)
    if len(chart.derivations):
        derive(chart, chart.counts[FIRST_NODE] + item, seeds[row, LEFT], seeds[row, RIGHT])
    if item < first_new:
        chart.counts[MET_TWICE] = 1
        return 0
    return item


@step
def _expand(machines: Machines, chart: Chart, item: int) -> None:
    rules, automaton, items = machines.grammar, machines.automaton, chart.items
    p, q, context, register = items[item, P], items[item, Q], items[item, CONTEXT], items[item, REGISTER]
    node = chart.counts[FIRST_NODE] + item
    if may_end(machines.counters, rules.states, chart.registers, p, register):
        seed(chart, DONE, q, context, 0, node, ONE)
    for move in range(automaton.states[q, FIRST], automaton.states[q + 1, FIRST]):
        if automaton.edges[move, LABEL] == EPSILON:
            seed(chart, p, automaton.edges[move, TARGET], context, register, node, ONE)
    for edge in range(rules.states[p, FIRST], rules.states[p + 1, FIRST]):
        label, target = rules.edges[edge, LABEL], rules.edges[edge, TARGET]
        if label == EPSILON:
            seed(chart, target, q, context, register, node, ONE)
        elif label >= CALL and _can_only_end(machines, target):
            seed(chart, rules.edges[edge, ENTRY], q, context, 0, node, ONE)
        elif label >= CALL and rules.states[target, FINISH] < DEAD:
            _predict(chart, item, rules.edges[edge, ENTRY], target)


@step
def _can_only_end(machines: Machines, p: int) -> bool:
    states = machines.grammar.states
    return bool(states[p, FINAL] and states[p, FIRST] == states[p + 1, FIRST] and not in_loop(machines.counters, p))


@step
def _predict(chart: Chart, caller: int, entry: int, resume: int) -> None:
    """The caller joins this column's call of the rule at `entry`, and takes the returns that it has missed."""
    calls, links, items = chart.calls, chart.links, chart.items
    q, context, register = items[caller, Q], items[caller, CONTEXT], items[caller, REGISTER]
    first_new, node = size(calls), chart.counts[FIRST_NODE] + caller
    call = intern(calls, entry, q, chart.counts[FIRST_CALL], 0, 0)
    if call == first_new:
        calls[call, CALLERS] = calls[call, RETURNS] = calls[call, SHARED] = 0
        seed(chart, entry, q, -call, 0, ONE, ONE)
    cell = claim(chart.counts, LINKS, len(links))
    links[cell, P], links[cell, NODE], links[cell, CONTEXT], links[cell, REGISTER] = resume, node, context, register
    links[cell, NEXT], calls[call, CALLERS] = calls[call, CALLERS], cell
    cell = calls[call, RETURNS]
    while cell:
        done = links[cell, NODE]
        seed(chart, resume, items[done - chart.counts[FIRST_NODE], Q], context, register, node, done)
        cell = links[cell, NEXT]


@step
def _complete(chart: Chart, done: int) -> None:
    """Moves every caller of a finished call on."""
    q, context, node = chart.items[done, Q], chart.items[done, CONTEXT], chart.counts[FIRST_NODE] + done
    if -context >= chart.counts[FIRST_CALL]:  # it read nothing, so more callers may come
        cell = claim(chart.counts, LINKS, len(chart.links))
        chart.links[cell, NODE], chart.links[cell, NEXT] = node, chart.calls[-context, RETURNS]
        chart.calls[-context, RETURNS] = cell
    cells = chart.links if context < 0 else chart.lists
    cell = chart.calls[-context, CALLERS] if context < 0 else chart.contexts[context, CALLERS]
    while cell:
        seed(chart, cells[cell, P], q, cells[cell, CONTEXT], cells[cell, REGISTER], cells[cell, NODE], node)
        cell = cells[cell, NEXT]

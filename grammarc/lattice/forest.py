"""The parse forest of every string of one length, from Earley's closure over a grammar × an automaton.

Each item is a node whose value is ⊕ over its edges of value[left] ⊗ value[right], as in Goodman's (1999) semiring
parsing. A *group* is a class of symbols that the vocabulary can write. Node 0 is the constant one, and node
1 + t·G + g is the leaf for group g at position t.

For T symbols and Q automaton states that is O(T·Q) edges if no rule is called, and at most O((T·Q)³) otherwise.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from grammarc.automata.labels import CALL, EPSILON
from grammarc.jit import Ints, OutOfSpace, kernel, lean_kernel, step
from grammarc.limits import Limits
from grammarc.machine.closure import (
    CONTEXT,
    DERIVATIONS,
    FIRST_NODE,
    ONE,
    ROOT,
    SEEDS,
    Chart,
    Machines,
    P,
    Q,
    can_read,
    close,
    derive,
    is_goal,
    new_chart,
    restart,
    seed,
)
from grammarc.machine.interning import size
from grammarc.machine.tables import FIRST, LABEL, TARGET, reads

_EDGE_WORK = 10  # what one stored edge counts for against `Limits.work`
_MOST_EDGES = 1 << 29  # two children each must be numbered in 32 bits


class Forest(NamedTuple):
    """Inner node i has the edges `children[first[i]:first[i + 1]]`, [E, 2]. Inner nodes are numbered after the leaves,
    each after its children unless the forest is `cyclic`, and the last is the root."""

    first: Ints
    children: Ints
    cyclic: bool


def build(machines: Machines, length: int, classes: Ints, limits: Limits) -> Forest | None:
    """None if no string of this length is in both. Group g is `classes[g]`."""
    most = min(limits.work // _EDGE_WORK, _MOST_EDGES)
    leaves = 1 + length * len(classes)
    group_of = np.full(machines.member.shape[1], -1, np.int32)
    group_of[classes] = np.arange(len(classes))
    chart = new_chart(derivations=most + 1)  # pages are committed only when touched
    while leaves <= most and max(chart.counts[DERIVATIONS], chart.counts[SEEDS]) <= most:
        try:
            root = _parse(machines, chart, length, classes, group_of)
        except OutOfSpace:
            chart = chart.grown()
        else:
            first, children, cyclic = _ordered(chart.derivations[: chart.counts[DERIVATIONS]], leaves, root)
            return Forest(first, children, cyclic) if len(children) else None
    raise limits.exceeded("work", f"the lattice of the valid outputs of {length:,} symbols")


@lean_kernel
def _parse(machines: Machines, chart: Chart, length: int, classes: Ints, group_of: Ints) -> int:
    """Leaves the edges in the chart's derivations, and returns the root, which is the last node."""
    restart(chart)
    chart.counts[FIRST_NODE] = length * len(classes)
    seed(chart, 0, 0, ROOT, 0, ONE, ONE)
    for position in range(length):
        close(machines, chart)
        for item in range(1, size(chart.items)):
            if can_read(machines, chart, item):
                _scan_every_group(machines, chart, item, classes, group_of, 1 + position * len(classes))
        chart.counts[FIRST_NODE] += size(chart.items) - 1
    close(machines, chart)
    root: int = chart.counts[FIRST_NODE] + size(chart.items)
    for item in range(1, size(chart.items)):
        if is_goal(machines, chart, item):
            derive(chart, root, chart.counts[FIRST_NODE] + item, ONE)
    return root


@step
def _scan_every_group(machines: Machines, chart: Chart, item: int, classes: Ints, group_of: Ints, leaves: int) -> None:
    """As `closure.scan` for each group, but an edge that names one class is met once. Group 0's leaf is `leaves`."""
    rules, automaton, member = machines.grammar, machines.automaton, machines.member
    p, q, context = chart.items[item, P], chart.items[item, Q], chart.items[item, CONTEXT]
    node = chart.counts[FIRST_NODE] + item
    for edge in range(rules.states[p, FIRST], rules.states[p + 1, FIRST]):
        for move in range(automaton.states[q, FIRST], automaton.states[q + 1, FIRST]):
            label, other = rules.edges[edge, LABEL], automaton.edges[move, LABEL]
            named = max(label, other)
            if named >= CALL or named == EPSILON or (named >= 0 and group_of[named] < 0):
                continue
            for group in range(group_of[named], group_of[named] + 1) if named >= 0 else range(len(classes)):
                if reads(member, label, classes[group]) and reads(member, other, classes[group]):
                    targets = rules.edges[edge, TARGET], automaton.edges[move, TARGET]
                    seed(chart, targets[0], targets[1], context, 0, node, leaves + group)


@kernel
def _ordered(edges: Ints, leaves: int, root: int) -> tuple[Ints, Ints, bool]:
    """The nodes that the root needs, renumbered in the order in which a depth-first search leaves them."""
    starts = np.zeros(root + 3, np.int32)
    for edge in range(len(edges)):
        starts[edges[edge, 0] + 2] += 2
    for node in range(root + 2):
        starts[node + 1] += starts[node]
    below = np.empty(2 * len(edges), np.int32)  # the children of node n are below[starts[n]:starts[n + 1]]
    for edge in range(len(edges)):
        at = starts[edges[edge, 0] + 1]
        below[at], below[at + 1] = edges[edge, 1], edges[edge, 2]
        starts[edges[edge, 0] + 1] += 2

    unseen, open_ = -1, -2
    numbers = np.full(root + 1, unseen, np.int32)
    for leaf in range(leaves):
        numbers[leaf] = leaf
    numbers[root] = open_
    cursors, stack, order = starts.copy(), [root], [root][:0]
    cyclic, kept = False, 0
    while stack:
        node = stack[-1]
        if cursors[node] == starts[node + 1]:
            numbers[node] = leaves + len(order)
            order.append(stack.pop())
            kept += (starts[node + 1] - starts[node]) // 2
            continue
        child = below[cursors[node]]
        cursors[node] += 1
        cyclic = cyclic or numbers[child] == open_
        if numbers[child] == unseen:
            numbers[child] = open_
            stack.append(child)

    first, children, count = np.zeros(len(order) + 1, np.int32), np.empty((kept, 2), np.int32), 0
    for rank, node in enumerate(order):
        for at in range(starts[node], starts[node + 1], 2):
            children[count, 0], children[count, 1] = numbers[below[at]], numbers[below[at + 1]]
            count += 1
        first[rank + 1] = count
    return first, children, cyclic

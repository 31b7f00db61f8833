"""The parse forest of every string of one length, by Earley's (1970) algorithm over a grammar × an automaton.

An item is (rule state, automaton state, context) in a column, and a context is one call of a rule. Each item is a node
whose value is ⊕ over its edges of value[left] ⊗ value[right], as in Goodman's (1999) semiring parsing. Node 0 is the
constant one, and node 1 + t·G + g is the leaf for group g at position t.

For T symbols and Q automaton states that is O(T·Q) edges if no rule is called, and at most O((T·Q)³) otherwise.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from grammarc.automata.labels import CALL, EPSILON
from grammarc.jit import Flags, Ints, kernel
from grammarc.lattice.tables import EDGE_WORK, Table
from grammarc.limits import Limits

ONE = 0
_DONE = -1  # the rule state of an item that stands for a finished call


class Forest(NamedTuple):
    """Inner node i has the edges `children[first[i]:first[i + 1]]`, [E, 2]. Inner nodes are numbered after the leaves,
    each after its children unless the forest is `cyclic`, and the last is the root."""

    first: Ints
    children: Ints
    cyclic: bool


def build(grammar: Table, automaton: Table, length: int, groups: int, limits: Limits) -> Forest | None:
    """None if no string of this length is in both."""
    most = min(limits.work // EDGE_WORK, 1 << 29)
    leaves = 1 + length * groups
    if leaves <= most:
        edges, root = _parse(*grammar, *automaton, length, groups, most)
        if root >= 0:
            first, children, cyclic = _ordered(edges, leaves, root)
            return Forest(first, children, cyclic) if len(children) else None
    raise limits.exceeded("work", f"the lattice of the valid outputs of {length:,} symbols")


@kernel
def _parse(
    rule_first: Ints,
    rule_labels: Ints,
    rule_targets: Ints,
    rule_final: Flags,
    first: Ints,
    labels: Ints,
    targets: Ints,
    final: Flags,
    length: int,
    groups: int,
    most: int,
) -> tuple[Ints, int]:
    """The edges [E, 3] as (head, left, right), and the root, which is the last node; or −1 past `most` edges."""
    edges = np.empty((1024, 3), np.int32)
    count, nodes = 0, 1 + length * groups
    callers = [[(0, 0, 0)][:0]]  # for each context: (node, return state, context)
    ahead = [(0, 0, 0, ONE, ONE)]  # the edges into the next column: (rule state, state, context, left, right)
    goals = [0][:0]
    for column in range(length + 1):
        waiting, ahead = ahead, ahead[:0]
        items = {(_DONE, -1, -1): ONE}
        entered = {(-1, -1): 0}
        first_new = len(callers)
        returns = [[(0, 0)]][:0]  # for each context of this column: the (node, state) of its empty completions
        while waiting:
            p, q, context, left, right = waiting.pop()
            if count + len(ahead) + len(waiting) >= most:
                return edges, -1
            if count == len(edges):
                edges = np.concatenate((edges, np.empty_like(edges[: most - count])))
            node = items.setdefault((p, q, context), nodes)
            edges[count, 0], edges[count, 1], edges[count, 2] = node, left, right
            count += 1
            if node < nodes:
                continue
            nodes += 1
            if p == _DONE:
                for caller, resume, outer in callers[context]:
                    waiting.append((resume, q, outer, caller, node))
                if context >= first_new:
                    returns[context - first_new].append((node, q))
                continue
            if rule_final[p] and context:
                waiting.append((_DONE, q, context, node, ONE))
            elif rule_final[p] and column == length and final[q]:
                goals.append(node)
            move = first[q]
            while move < first[q + 1] and labels[move] == EPSILON:
                waiting.append((p, targets[move], context, node, ONE))
                move += 1
            for step in range(rule_first[p], rule_first[p + 1]):
                label, onward = rule_labels[step], rule_targets[step]
                if label == EPSILON:
                    waiting.append((onward, q, context, node, ONE))
                elif label >= CALL:
                    callee = entered.setdefault((label, q), len(callers))
                    if callee == len(callers):
                        callers.append(callers[0][:0])
                        returns.append([(0, 0)][:0])
                        waiting.append((label - CALL, q, callee, ONE, ONE))
                    callers[callee].append((node, onward, context))
                    for done, end in returns[callee - first_new]:
                        waiting.append((onward, end, context, node, done))
                elif column < length:
                    while move < first[q + 1] and labels[move] < label:
                        move += 1
                    for match in range(move, first[q + 1]):
                        if labels[match] != label:
                            break
                        ahead.append((onward, targets[match], context, node, 1 + column * groups + label))
    closing = np.zeros((len(goals), 3), np.int32)
    for row, goal in enumerate(goals):
        closing[row, 0], closing[row, 1] = nodes, goal
    return np.concatenate((edges[:count], closing)), nodes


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

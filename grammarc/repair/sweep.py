"""The bound-pruned sweep: the least-errors count of Lyon (1974), over a grammar intersected with an automaton.

An *item* (p, q, context) in column i says: the first i output symbols can be edited, at cost f, into a string that
takes the grammar to state p, under `context`, and the automaton to state q. Each column is one round of Dijkstra's
algorithm on f + h, where h is a consistent lower bound on the cost to come. Whatever exceeds `bound` is dropped, and
the least dropped f + h is a proven lower bound on g. Among equal costs the path that loses the fewest of the output's
symbols wins, so a text that was cut off is finished, not shortened.

A context is one of two things:

- An interned stack. Paths with equal stacks merge, so a few errors cost linear time; but left recursion never ends
  and ambiguous nesting can explode.
- An Earley prediction: the item that entered the rule, which lists its callers. It is entered at its cheapest
  caller's cost, and returning adds the cost inside the rule to each caller's own. Always polynomial.
"""

from __future__ import annotations

import numpy as np

from grammarc.automata.labels import ANY, CALL, EPSILON
from grammarc.jit import Flags, Ints, kernel
from grammarc.machine.tables import (
    DEAD,
    DELETE,
    ENTRY,
    FINAL,
    FINISH,
    FIRST,
    HUGE,
    INSERT,
    LABEL,
    LONGEST,
    READS,
    SITE,
    SUBSTITUTE,
    TARGET,
)

FOUND, OVER_BOUND, OUT_OF_WORK, OUT_OF_SPACE = range(4)

# How an item was reached: by one of the three edits, for which X and Y hold the two labels that were read; at no
# cost; by returning from the Earley item X; or as a prediction, whose X and Y head its lists of callers and returns.
FREE, RETURN, PREDICT = 3, 4, 5
# Columns of `items`, of `moves` (items to be) and of `ties`. A prediction's CONTEXT is ~(its abstract context).
P, Q, CONTEXT, COST, LOST, PREVIOUS, HOW, X, Y, COLUMN = range(10)
ITEM_WIDTH = 10
# In `ties`, each way into an item is a move whose P names the item, or GOAL.
GOAL = -1
# Columns of `links`, as stack frames...
_RESUME, _PARENT, _ABSTRACT, _REST, _SITE, _CHILD, _SIBLING = range(7)
# ...and as the cells of a prediction's two lists, which also use _RESUME.
_ITEM, _NEXT = 1, 2
LINK_WIDTH = 7

_CLASS = (1 << 23) - 1
_INDEX = (1 << 28) - 1  # a heap key is f + h, then symbols lost, then the item, newest first


@kernel
def sweep(
    rule_states: Ints,
    rule_edges: Ints,
    states: Ints,
    edges: Ints,
    member: Flags,
    meet: Ints,
    costs: Ints,
    dearest: int,
    output: Ints,
    rule_columns: Ints,
    rule_path: Ints,
    push: Ints,
    base: Ints,
    stride: int,
    columns: Ints,
    path: Ints,
    items: Ints,
    moves: Ints,
    links: Ints,
    ties: Ints,
    keys: Ints,
    heap: Ints,
    table: Ints,
    earley: bool,
    frozen: bool,
    bound: int,
    width: int,
    allowance: int,
) -> tuple[int, int, int, int, int]:
    """Returns (status, g or the least dropped f + h, goal item, work, ties recorded).

    `rule_columns` to `path` are the two guides (guides.py), absent when their path is empty. `items` to `table` are
    scratch space; ties are recorded if `ties` has rows. `frozen` allows no edit but insertions at the end. A positive
    `width` makes this a beam search, which proves nothing.
    """
    length, capacity = len(output), len(items)
    rules_guided, guided, keep_ties = len(rule_path) > 0, len(path) > 0, len(ties) > 0
    cheapest = cheapest_delete = DEAD
    for symbol in range(costs.shape[1]):
        cheapest_delete = min(cheapest_delete, costs[DELETE, symbol])
        cheapest = min(cheapest, cheapest_delete, costs[INSERT, symbol], costs[SUBSTITUTE, symbol])

    def move(
        at: int, p: int, q: int, context: int, cost: int, lost: int, previous: int, how: int, x: int, y: int
    ) -> None:
        moves[at, P], moves[at, Q], moves[at, CONTEXT], moves[at, COST], moves[at, LOST] = p, q, context, cost, lost
        moves[at, PREVIOUS], moves[at, HOW], moves[at, X], moves[at, Y] = previous, how, x, y

    def resume(at: int, cell: int, done: int, prediction: int) -> None:
        caller = links[cell, _ITEM]
        context = items[caller, CONTEXT] if items[caller, CONTEXT] >= 0 else caller
        cost = items[caller, COST] + items[done, COST] - items[prediction, COST]
        lost = items[caller, LOST] + items[done, LOST] - items[prediction, LOST]
        move(at, links[cell, _RESUME], items[done, Q], context, cost, lost, caller, RETURN, done, 0)

    def spread(p: int, q: int, context: int) -> int:
        return (p * 0x1E3779B1 + q * 0x05EBCA77 + context * 0x42B2AE3D) >> 13

    # `moves` fills from the bottom for this column, and from the top for the next.
    move(0, 0, 0, -1 if earley else 0, 0, 0, -1, PREDICT, -1, -1)
    here, ahead = 1, capacity
    for field in range(LINK_WIDTH):
        links[0, field] = 0
    slots = 64
    for slot in range(slots):
        table[slot] = -1
    count = work = tie_count = 0
    link_count, dropped, goal = 1, DEAD, -1

    for column in range(length + 1):
        remaining = length - column
        symbol = output[column] if remaining else 0
        may_insert, may_change = not frozen or remaining == 0, not frozen and remaining > 0
        first, waiting, expanded, arriving = count, 0, 0, True  # table entries below `first` count as free
        rule_row = rule_offset = row = offset = 0
        floor = cheapest  # the least that an edit here and all that must follow it can cost
        if rules_guided:
            rule_row, rule_offset = rule_path[column, 0], rule_path[column, 1]
            floor = cheapest + rule_path[min(column + 1, length), 1]
        if guided:
            row, offset = path[column, 0], path[column, 1]
            floor = max(floor, cheapest + path[min(column + 1, length), 1])

        while True:
            # Admit the moves into this column.
            while here or (arriving and ahead < capacity):
                if here:
                    here -= 1
                    at = here
                else:
                    at = ahead
                    ahead += 1
                work += 1
                p, q, context, cost = moves[at, P], moves[at, Q], moves[at, CONTEXT], moves[at, COST]
                h = max(0, states[q, FINISH] - remaining * dearest, (remaining - states[q, LONGEST]) * cheapest_delete)
                if guided:
                    h = max(h, columns[row, q] + offset)
                if rules_guided:
                    if earley:
                        abstract = ~context if context < 0 else ~items[context, CONTEXT]
                    else:
                        abstract = links[context, _ABSTRACT]
                    h = max(
                        h,
                        rule_columns[rule_row, (base[abstract, 0] + p) * stride + (q if stride > 1 else 0)]
                        + rule_offset,
                    )
                if not earley:
                    h = max(h, rule_states[p, FINISH] + links[context, _REST] - remaining * dearest)
                if cost + h > bound:
                    dropped = min(dropped, cost + h)
                    continue
                if count == capacity or link_count == capacity or (keep_ties and tie_count + 2 > len(ties)):
                    return OUT_OF_SPACE, 0, 0, work, 0

                if 2 * (count - first) >= slots:
                    slots *= 2
                    for slot in range(slots):
                        table[slot] = -1
                    for item in range(first, count):
                        slot = spread(items[item, P], items[item, Q], items[item, CONTEXT]) & (slots - 1)
                        while table[slot] >= 0:
                            slot = (slot + 1) & (slots - 1)
                        table[slot] = item
                slot = spread(p, q, context) & (slots - 1)
                item = table[slot]
                while item >= first and (items[item, P] != p or items[item, Q] != q or items[item, CONTEXT] != context):
                    slot = (slot + 1) & (slots - 1)
                    item = table[slot]
                new = item < first
                if new:
                    item = table[slot] = count
                    count += 1
                    items[item, P], items[item, Q], items[item, CONTEXT], items[item, COLUMN] = p, q, context, column
                    items[item, X] = items[item, Y] = -1
                key = (cost + h) << 37 | min(moves[at, LOST], 511) << 28 | (_INDEX - item)
                if new or key < keys[item]:  # an expanded item's key is -1
                    if waiting == capacity:
                        return OUT_OF_SPACE, 0, 0, work, 0
                    keys[item] = key
                    for field in range(COST, X if context < 0 else COLUMN):
                        items[item, field] = moves[at, field]
                    hole = waiting
                    waiting += 1
                    while hole and heap[(hole - 1) >> 1] > key:
                        heap[hole] = heap[(hole - 1) >> 1]
                        hole = (hole - 1) >> 1
                    heap[hole] = key
                if context >= 0:
                    if keep_ties and cost == items[item, COST]:
                        for field in range(COST, COLUMN):
                            ties[tie_count, field] = moves[at, field]
                        ties[tie_count, P] = item
                        tie_count += 1
                elif item:  # a caller joins a prediction, and takes the returns that it has missed
                    cell = link_count
                    link_count += 1
                    links[cell, _RESUME], links[cell, _ITEM] = moves[at, X], moves[at, PREVIOUS]
                    links[cell, _NEXT], items[item, X] = items[item, X], cell
                    missed = items[item, Y]
                    while missed >= 0:
                        if here == ahead:
                            return OUT_OF_SPACE, 0, 0, work, 0
                        resume(here, cell, links[missed, _ITEM], item)
                        here += 1
                        missed = links[missed, _NEXT]
            arriving = False
            if work > allowance:
                return OUT_OF_WORK, 0, 0, work, 0
            if not waiting or (width and remaining and expanded == width):
                break

            # Take the best item.
            key = heap[0]
            waiting -= 1
            last, hole = heap[waiting], 0
            while 2 * hole + 1 < waiting:
                child = 2 * hole + 1
                child += child + 1 < waiting and heap[child + 1] < heap[child]
                if heap[child] >= last:
                    break
                heap[hole], hole = heap[child], child
            heap[hole] = last
            item = _INDEX - (key & _INDEX)
            if keys[item] != key:
                continue
            keys[item] = -1
            expanded += 1
            work += 4
            p, q, cost, lost = items[item, P], items[item, Q], items[item, COST], items[item, LOST]
            context = items[item, CONTEXT] if items[item, CONTEXT] >= 0 else item
            rule_from, rule_to = rule_states[p, FIRST], rule_states[p + 1, FIRST]
            edge_from, edge_to = states[q, FIRST], states[q + 1, FIRST]
            room = 2 * (edge_to - edge_from) + 2  # what one rule edge can add
            if ahead - here < room or link_count + rule_to - rule_from >= capacity:
                return OUT_OF_SPACE, 0, 0, work, 0
            affordable = cost + floor <= bound
            if not affordable and (may_insert or may_change):
                dropped = min(dropped, cost + floor)

            # A deletion can wait until a symbol is about to be read, or nothing more will be.
            ends = rule_states[p, FINAL] != 0
            if may_change and affordable and (rule_states[p, READS] or (ends and context == 0) or width):
                ahead -= 1
                move(ahead, p, q, context, cost + costs[DELETE, symbol], lost + 1, item, DELETE, 0, 0)
            for edge in range(edge_from, edge_to):
                if edges[edge, LABEL] == EPSILON:
                    move(here, p, edges[edge, TARGET], context, cost, lost, item, FREE, 0, 0)
                    here += 1

            if ends and context == 0:
                if not remaining and states[q, FINAL]:
                    if not keep_ties:
                        return FOUND, cost, item, work, 0
                    if tie_count == len(ties):
                        return OUT_OF_SPACE, 0, 0, work, 0
                    ties[tie_count, P], ties[tie_count, PREVIOUS], ties[tie_count, HOW] = GOAL, item, FREE
                    tie_count += 1
                    goal = item if goal < 0 else goal
            elif ends and not earley:
                move(here, links[context, _RESUME], q, links[context, _PARENT], cost, lost, item, FREE, 0, 0)
                here += 1
            elif ends:
                if context >= first:
                    links[link_count, _ITEM], links[link_count, _NEXT] = item, items[context, Y]
                    items[context, Y] = link_count
                    link_count += 1
                cell = items[context, X]
                while cell >= 0:
                    if here == ahead:
                        return OUT_OF_SPACE, 0, 0, work, 0
                    resume(here, cell, item, context)
                    here += 1
                    cell = links[cell, _NEXT]

            for rule_edge in range(rule_from, rule_to):
                if ahead - here < room:
                    return OUT_OF_SPACE, 0, 0, work, 0
                a, p_next = rule_edges[rule_edge, LABEL], rule_edges[rule_edge, TARGET]
                if a == EPSILON:
                    move(here, p_next, q, context, cost, lost, item, FREE, 0, 0)
                    here += 1
                    continue
                if a >= CALL:
                    entry, site = rule_edges[rule_edge, ENTRY], rule_edges[rule_edge, SITE]
                    if rule_states[p_next, FINISH] == DEAD or rule_states[entry, FINISH] == DEAD:
                        continue
                    abstract = 0
                    if rules_guided:
                        abstract = ~items[context, CONTEXT] if earley else links[context, _ABSTRACT]
                        abstract = push[base[abstract, 1] + site]
                    if earley:
                        move(here, entry, q, ~abstract, cost, lost, item, PREDICT, p_next, 0)
                    else:
                        frame = links[context, _CHILD]
                        while frame and links[frame, _SITE] != site:
                            frame = links[frame, _SIBLING]
                        if not frame:
                            frame = link_count
                            link_count += 1
                            links[frame, _RESUME], links[frame, _PARENT], links[frame, _SITE] = p_next, context, site
                            links[frame, _REST] = min(links[context, _REST] + rule_states[p_next, FINISH], HUGE)
                            links[frame, _ABSTRACT], links[frame, _CHILD] = abstract, 0
                            links[frame, _SIBLING], links[context, _CHILD] = links[context, _CHILD], frame
                        move(here, entry, q, frame, cost, lost, item, FREE, 0, 0)
                    here += 1
                    continue

                reads = remaining > 0 and (a == symbol if a >= 0 else member[ANY - a, symbol])
                if not reads and not (affordable and may_insert):
                    continue
                work += (edge_to - edge_from) >> 2
                for edge in range(edge_from, edge_to):
                    b, q_next = edges[edge, LABEL], edges[edge, TARGET]
                    if b == EPSILON:
                        continue
                    matches = reads and (b == symbol if b >= 0 else member[ANY - b, symbol])
                    if matches:
                        ahead -= 1
                        move(ahead, p_next, q_next, context, cost, lost, item, FREE, 0, 0)
                    if not (affordable and may_insert):
                        continue
                    if a >= 0:
                        written = a if (a == b if b >= 0 else member[ANY - b, a]) else -1
                    elif b >= 0:
                        written = b if member[ANY - a, b] else -1
                    else:
                        # One word of `meet` holds a pair and its answer, so threads that race here do no harm.
                        pair = (ANY - a) * len(member) + ANY - b + 1
                        known = meet[pair & (len(meet) - 1)]
                        written = (known & _CLASS) - 1
                        if known >> 23 != pair:
                            written = -1
                            for other in range(member.shape[1]):
                                shared = member[ANY - a, other] and member[ANY - b, other]
                                if shared and (written < 0 or costs[INSERT, other] < costs[INSERT, written]):
                                    written = other
                            meet[pair & (len(meet) - 1)] = pair << 23 | written + 1
                    if written < 0 or costs[INSERT, written] == DEAD:
                        continue
                    move(here, p_next, q_next, context, cost + costs[INSERT, written], lost, item, INSERT, a, b)
                    here += 1
                    if may_change and not matches:
                        ahead -= 1
                        price = costs[SUBSTITUTE, symbol]
                        move(ahead, p_next, q_next, context, cost + price, lost + 1, item, SUBSTITUTE, a, b)
        if ahead == capacity:
            break
    if goal >= 0:
        return FOUND, items[goal, COST], goal, work, tie_count
    return OVER_BOUND, dropped, 0, work, 0


@kernel
def trace(items: Ints, goal: int) -> Ints:
    """The edits on the path to `goal`, in order, as rows of (edit, position, rule label, automaton label)."""
    edits = np.empty((items[goal, COST], 4), np.int32)
    at = len(edits)
    pending = [np.int64(goal)]
    while pending:
        item = pending.pop()
        while items[item, HOW] != PREDICT:
            how, previous = items[item, HOW], items[item, PREVIOUS]
            if how == RETURN and items[item, COST] > items[previous, COST]:
                pending.append(np.int64(previous))
                previous = items[item, X]
            elif how <= SUBSTITUTE:
                at -= 1
                edits[at, 0], edits[at, 1] = how, items[previous, COLUMN]
                edits[at, 2], edits[at, 3] = items[item, X], items[item, Y]
            item = np.int64(previous)
    return edits[at:]

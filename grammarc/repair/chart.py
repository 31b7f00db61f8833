"""The memory of one sweep: its items, the moves that wait to become items, and the queue that orders them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from grammarc.jit import Ints, OutOfSpace, claim, kernel, step
from grammarc.machine.tables import SUBSTITUTE

# How an item was reached: by one of the three edits, for which X and Y hold the two labels that were read; at no
# cost; by returning from the Earley item X; or as a prediction, whose X and Y head its lists of callers and returns.
FREE, RETURN, PREDICT = 3, 4, 5
# Columns of `items`, `moves` and `ties`. P and Q are the states of the grammar and of the automaton, and LOST counts
# the output's symbols that were deleted or replaced. A prediction's CONTEXT is ~(its abstract context).
P, Q, CONTEXT, COST, LOST, PREVIOUS, HOW, X, Y, COLUMN = range(10)
ITEM_WIDTH = 10
# In `ties`, each way into an item is a move whose P names the item, or GOAL.
GOAL = -1
# Columns of `links`, as stack frames...
RESUME, PARENT, ABSTRACT, REST, CALL_SITE, CHILD, SIBLING = range(7)
# ...and as the cells of a prediction's two lists, which also use RESUME.
ITEM, NEXT = 1, 2
LINK_WIDTH = 7
# Entries of `counts`: the rows in use of `items`, `links`, `ties`, `heap` and `table`; the ends of the two stacks in
# `moves`; the steps taken; the least estimate that was over the bound; and the first goal.
ITEMS, LINKS, TIES, QUEUED, SLOTS, HERE, AHEAD, WORK, DROPPED, FIRST_GOAL = range(10)

# A queue key is, from its high bits down: the estimate, the symbols lost, and the item, newest first.
_ITEM_BITS, _LOST_BITS = 28, 9
_LAST_ITEM, _MOST_LOST = (1 << _ITEM_BITS) - 1, (1 << _LOST_BITS) - 1
MOST_ITEMS = 1 << _ITEM_BITS - 1
_EXPANDED = -1  # the key of an item that has left the queue, which nothing can improve on
_LARGEST_KEY = 2**63 - 1
_FIRST_SLOTS = 64  # most columns hold a few items, and a small table stays in the processor's cache


class Chart(NamedTuple):
    """`moves` fills from the bottom for this column, and from the top for the next. `keys` has each item's best queue
    key, and `table` finds this column's items by hashing. Ties are recorded if `ties` has rows."""

    items: Ints
    moves: Ints
    links: Ints
    ties: Ints
    keys: Ints
    heap: Ints
    table: Ints
    counts: Ints


class Move(NamedTuple):
    """A way into an item, with the columns of `items`."""

    p: int
    q: int
    context: int
    cost: int
    lost: int
    previous: int
    how: int
    x: int
    y: int


def new_chart(capacity: int) -> Chart:
    """Pages are committed only when touched, so most of this is never paid for."""
    return Chart(
        items=np.empty((capacity, ITEM_WIDTH), np.int32),
        moves=np.empty((capacity, ITEM_WIDTH), np.int32),
        links=np.empty((capacity, LINK_WIDTH), np.int32),
        ties=np.empty((0, ITEM_WIDTH), np.int32),
        keys=np.empty(capacity, np.int64),
        heap=np.empty(capacity, np.int64),
        table=np.empty(4 * capacity + _FIRST_SLOTS, np.int32),
        counts=np.zeros(FIRST_GOAL + 1, np.int64),
    )


@step
def clear(chart: Chart) -> None:
    """Leaves one link, the empty stack."""
    for entry in range(len(chart.counts)):
        chart.counts[entry] = 0
    for field in range(LINK_WIDTH):
        chart.links[0, field] = 0
    chart.counts[LINKS], chart.counts[AHEAD] = 1, len(chart.moves)
    _clear_table(chart, _FIRST_SLOTS)


@step
def move_here(chart: Chart, move: Move) -> None:
    _write(chart.moves, claim(chart.counts, HERE, chart.counts[AHEAD]), move)


@step
def move_ahead(chart: Chart, move: Move) -> None:
    row = chart.counts[AHEAD] - 1
    if row < chart.counts[HERE]:
        raise OutOfSpace
    chart.counts[AHEAD] = row
    _write(chart.moves, row, move)


@step
def _write(moves: Ints, row: int, move: Move) -> None:
    moves[row, P], moves[row, Q], moves[row, CONTEXT] = move.p, move.q, move.context
    moves[row, COST], moves[row, LOST], moves[row, PREVIOUS] = move.cost, move.lost, move.previous
    moves[row, HOW], moves[row, X], moves[row, Y] = move.how, move.x, move.y


@step
def find_item(chart: Chart, p: int, q: int, context: int, first: int, column: int) -> int:
    """The item of this column, whose items start at `first`; a new one if there is none."""
    items, table = chart.items, chart.table
    if 2 * (chart.counts[ITEMS] - first) >= chart.counts[SLOTS]:
        _double_table(chart, first)
    last_slot = chart.counts[SLOTS] - 1
    slot = _hash(p, q, context) & last_slot
    while table[slot] >= first:  # an earlier column's item counts as a free slot
        known = table[slot]
        if items[known, P] == p and items[known, Q] == q and items[known, CONTEXT] == context:
            return int(known)
        slot = (slot + 1) & last_slot
    item = table[slot] = claim(chart.counts, ITEMS, len(items))
    items[item, P], items[item, Q], items[item, CONTEXT], items[item, COLUMN] = p, q, context, column
    items[item, X] = items[item, Y] = -1
    chart.keys[item] = _LARGEST_KEY
    return item


@step
def _hash(p: int, q: int, context: int) -> int:
    """Any large odd factors would do."""
    return (p * 0x1E3779B1 + q * 0x05EBCA77 + context * 0x42B2AE3D) >> 13


@step
def _clear_table(chart: Chart, slots: int) -> None:
    chart.counts[SLOTS] = slots
    for slot in range(slots):
        chart.table[slot] = -1


@step
def _double_table(chart: Chart, first: int) -> None:
    items, table, slots = chart.items, chart.table, 2 * chart.counts[SLOTS]
    _clear_table(chart, slots)
    for item in range(first, chart.counts[ITEMS]):
        slot = _hash(items[item, P], items[item, Q], items[item, CONTEXT]) & (slots - 1)
        while table[slot] >= 0:
            slot = (slot + 1) & (slots - 1)
        table[slot] = item


@step
def enqueue(chart: Chart, item: int, estimate: int, lost: int) -> bool:
    """Queues the item, unless it has been reached in a way that is as good."""
    key = (estimate << _LOST_BITS | min(lost, _MOST_LOST)) << _ITEM_BITS | (_LAST_ITEM - item)
    if key >= chart.keys[item]:
        return False
    chart.keys[item] = key
    heap = chart.heap
    hole = claim(chart.counts, QUEUED, len(heap))
    while hole and heap[hole - 1 >> 1] > key:
        heap[hole] = heap[hole - 1 >> 1]
        hole = hole - 1 >> 1
    heap[hole] = key
    return True


@step
def dequeue(chart: Chart) -> int:
    """The best queued item; or -1 if the best entry is one that a better way has replaced."""
    heap, size = chart.heap, chart.counts[QUEUED] - 1
    chart.counts[QUEUED] = size
    key, last, hole = heap[0], heap[size], 0
    while 2 * hole + 1 < size:
        child = 2 * hole + 1
        child += child + 1 < size and heap[child + 1] < heap[child]
        if heap[child] >= last:
            break
        heap[hole], hole = heap[child], child
    heap[hole] = last
    item: int = _LAST_ITEM - (key & _LAST_ITEM)
    if chart.keys[item] != key:
        return -1
    chart.keys[item] = _EXPANDED
    return item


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

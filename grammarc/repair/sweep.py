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

This loop reads the same tables as `machine.closure`, but cannot be built on it. That closure finds every item, in any
order. Here prediction and completion take turns with edits, cheapest first, so that nearly all items are never made.
"""

from __future__ import annotations

from typing import NamedTuple

from grammarc.automata.labels import CALL, EPSILON
from grammarc.jit import Ints, claim, lean_kernel, step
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
    Prices,
    Tables,
    cheapest_in_both,
    reads,
)
from grammarc.repair.chart import (
    ABSTRACT,
    AHEAD,
    CALL_SITE,
    CHILD,
    COLUMN,
    CONTEXT,
    COST,
    DROPPED,
    FIRST_GOAL,
    FREE,
    GOAL,
    HERE,
    HOW,
    ITEM,
    ITEMS,
    LINKS,
    LOST,
    NEXT,
    PARENT,
    PREDICT,
    PREVIOUS,
    QUEUED,
    REST,
    RESUME,
    RETURN,
    SIBLING,
    TIES,
    WORK,
    Chart,
    Move,
    P,
    Q,
    X,
    Y,
    clear,
    dequeue,
    enqueue,
    find_item,
    move_ahead,
    move_here,
)
from grammarc.repair.guides import Guide

FOUND, OVER_BOUND, OUT_OF_WORK = range(3)

# Work is counted in the time that it takes to admit one move.
_EXPANSION_WORK = 4
_EDGES_PER_WORK = 4


class Task(NamedTuple):
    """`frozen` allows no edit but insertions at the end. A positive `width` makes the sweep a beam search, which proves
    nothing. A guide is absent when its path is empty."""

    grammar: Tables
    automaton: Tables
    prices: Prices
    output: Ints
    earley: bool
    rule_guide: Guide
    automaton_guide: Guide
    frozen: bool
    width: int
    bound: int
    allowance: int


class _Column(NamedTuple):
    position: int
    symbol: int
    remaining: int  # symbols, this one included
    first: int  # its first item
    may_insert: bool
    may_change: bool
    floor: int  # the least that an edit here and all that must follow it can cost
    cheapest_delete: int


class _Item(NamedTuple):
    """An item that is being expanded. A prediction is its own context."""

    number: int
    p: int
    q: int
    context: int
    cost: int
    lost: int


@lean_kernel
def sweep(task: Task, chart: Chart) -> tuple[int, int]:
    """The status, and g or the least dropped f + h. The goal, the work and the ties are left in the chart."""
    counts = chart.counts
    clear(chart)
    counts[DROPPED], counts[FIRST_GOAL] = DEAD, -1
    move_here(chart, Move(0, 0, -1 if task.earley else 0, 0, 0, -1, PREDICT, -1, -1))
    cheapest, cheapest_delete = _cheapest_edits(task.prices.table)
    for position in range(len(task.output) + 1):
        _search_column(task, chart, _open_column(task, chart, position, cheapest, cheapest_delete))
        if counts[WORK] > task.allowance:
            return OUT_OF_WORK, 0
        if counts[AHEAD] == len(chart.moves):
            break
    if counts[FIRST_GOAL] >= 0:
        return FOUND, chart.items[counts[FIRST_GOAL], COST]
    return OVER_BOUND, counts[DROPPED]


@step
def _cheapest_edits(table: Ints) -> tuple[int, int]:
    """The least cost of any edit, and of a deletion."""
    cheapest = cheapest_delete = DEAD
    for symbol in range(table.shape[1]):
        cheapest_delete = min(cheapest_delete, table[DELETE, symbol])
        cheapest = min(cheapest, cheapest_delete, table[INSERT, symbol], table[SUBSTITUTE, symbol])
    return cheapest, cheapest_delete


@step
def _open_column(task: Task, chart: Chart, position: int, cheapest: int, cheapest_delete: int) -> _Column:
    remaining = len(task.output) - position
    after = min(position + 1, len(task.output))
    least_after = 0
    if len(task.rule_guide.path):
        least_after = task.rule_guide.path[after, 1]
    if len(task.automaton_guide.path):
        least_after = max(least_after, task.automaton_guide.path[after, 1])
    symbol = task.output[position] if remaining else 0
    may_insert, may_change = not task.frozen or remaining == 0, not task.frozen and remaining > 0
    first = chart.counts[ITEMS]
    return _Column(position, symbol, remaining, first, may_insert, may_change, cheapest + least_after, cheapest_delete)


@step
def _search_column(task: Task, chart: Chart, column: _Column) -> None:
    """Dijkstra's algorithm, until the queue is empty, the beam is full, the work is spent or the goal is met."""
    counts, expanded, arriving = chart.counts, 0, True
    counts[QUEUED] = 0
    while True:
        while counts[HERE] or (arriving and counts[AHEAD] < len(chart.moves)):
            _admit(task, chart, column, _take_move(chart))
        arriving = False  # from now on, the moves ahead are for the next column
        beam_is_full = task.width and column.remaining and expanded == task.width
        if not counts[QUEUED] or beam_is_full or counts[WORK] > task.allowance:
            return
        number = dequeue(chart)
        if number >= 0:
            expanded += 1
            _expand(task, chart, column, _read_item(chart, number))
            if counts[FIRST_GOAL] >= 0 and not len(chart.ties):
                return


@step
def _take_move(chart: Chart) -> int:
    counts = chart.counts
    counts[WORK] += 1
    if counts[HERE]:
        counts[HERE] -= 1
        return int(counts[HERE])
    counts[AHEAD] += 1
    return int(counts[AHEAD] - 1)


@step
def _read_item(chart: Chart, number: int) -> _Item:
    items = chart.items
    context = items[number, CONTEXT] if items[number, CONTEXT] >= 0 else number
    return _Item(number, items[number, P], items[number, Q], context, items[number, COST], items[number, LOST])


# Admitting a move


@step
def _admit(task: Task, chart: Chart, column: _Column, row: int) -> None:
    """Drops the move in this row, or records it as a way into its item."""
    moves, items = chart.moves, chart.items
    p, q, context, cost = moves[row, P], moves[row, Q], moves[row, CONTEXT], moves[row, COST]
    estimate = cost + _cost_to_come(task, chart, column, p, q, context)
    if estimate > task.bound:
        chart.counts[DROPPED] = min(chart.counts[DROPPED], estimate)
        return
    item = find_item(chart, p, q, context, column.first, column.position)
    is_prediction = context < 0
    if enqueue(chart, item, estimate, moves[row, LOST]):
        items[item, COST], items[item, LOST] = cost, moves[row, LOST]
        items[item, PREVIOUS], items[item, HOW] = moves[row, PREVIOUS], moves[row, HOW]
        if not is_prediction:
            items[item, X], items[item, Y] = moves[row, X], moves[row, Y]
    if is_prediction:
        if item:  # nothing calls the root
            _add_caller(chart, item, moves[row, PREVIOUS], moves[row, X])
    elif len(chart.ties) and cost == items[item, COST]:
        tie = claim(chart.counts, TIES, len(chart.ties))
        for field in range(COST, COLUMN):
            chart.ties[tie, field] = moves[row, field]
        chart.ties[tie, P] = item


@step
def _cost_to_come(task: Task, chart: Chart, column: _Column, p: int, q: int, context: int) -> int:
    """h: the largest of the lower bounds from the lengths that the machines allow, and from the guides."""
    states = task.automaton.states
    spared = column.remaining * task.prices.dearest  # the most that the rest of the output can save in insertions
    h: int = max(0, states[q, FINISH] - spared, (column.remaining - states[q, LONGEST]) * column.cheapest_delete)
    if not task.earley:
        h = max(h, task.grammar.states[p, FINISH] + chart.links[context, REST] - spared)
    if len(task.automaton_guide.path):
        h = max(h, _guided(task.automaton_guide, column.position, q))
    guide = task.rule_guide
    if len(guide.path):
        state = guide.base[_abstract_context(task, chart, context), 0] + p
        h = max(h, _guided(guide, column.position, state * guide.stride + (q if guide.stride > 1 else 0)))
    return h


@step
def _guided(guide: Guide, position: int, state: int) -> int:
    return int(guide.columns[guide.path[position, 0], state] + guide.path[position, 1])


@step
def _abstract_context(task: Task, chart: Chart, context: int) -> int:
    if not task.earley:
        return int(chart.links[context, ABSTRACT])
    return ~context if context < 0 else ~chart.items[context, CONTEXT]


# Expanding an item


@step
def _expand(task: Task, chart: Chart, column: _Column, item: _Item) -> None:
    rules, automaton = task.grammar, task.automaton
    chart.counts[WORK] += _EXPANSION_WORK
    affordable = item.cost + column.floor <= task.bound
    if not affordable and (column.may_insert or column.may_change):
        chart.counts[DROPPED] = min(chart.counts[DROPPED], item.cost + column.floor)
    p, q = item.p, item.q
    ends = rules.states[p, FINAL] != 0
    # A deletion can wait until a symbol is about to be read, or nothing more will be.
    if column.may_change and affordable and (rules.states[p, READS] or (ends and item.context == 0) or task.width):
        cost = item.cost + task.prices.table[DELETE, column.symbol]
        move_ahead(chart, Move(item.p, item.q, item.context, cost, item.lost + 1, item.number, DELETE, 0, 0))
    for edge in range(automaton.states[q, FIRST], automaton.states[item.q + 1, FIRST]):
        if automaton.edges[edge, LABEL] == EPSILON:
            move_here(chart, _free_move(item, item.p, automaton.edges[edge, TARGET], item.context))
    if ends:
        _complete(task, chart, column, item)
    for edge in range(rules.states[p, FIRST], rules.states[item.p + 1, FIRST]):
        label, target = rules.edges[edge, LABEL], rules.edges[edge, TARGET]
        if label == EPSILON:
            move_here(chart, _free_move(item, target, item.q, item.context))
        elif label >= CALL:
            _predict(task, chart, item, rules.edges[edge, ENTRY], rules.edges[edge, SITE], target)
        else:
            _scan(task, chart, column, item, label, target, affordable and column.may_insert)


@step
def _free_move(item: _Item, p: int, q: int, context: int) -> Move:
    return Move(p, q, context, item.cost, item.lost, item.number, FREE, 0, 0)


@step
def _scan(task: Task, chart: Chart, column: _Column, item: _Item, label: int, p: int, may_edit: bool) -> None:
    """The moves along one edge of the grammar, which leads to `p`: read the output's symbol, or write another."""
    automaton, prices = task.automaton, task.prices
    readable = column.remaining > 0 and reads(prices.member, label, column.symbol)
    if not (readable or may_edit):
        return
    first, end = automaton.states[item.q, FIRST], automaton.states[item.q + 1, FIRST]
    chart.counts[WORK] += (end - first) // _EDGES_PER_WORK
    for edge in range(first, end):
        other, q = automaton.edges[edge, LABEL], automaton.edges[edge, TARGET]
        if other == EPSILON:
            continue
        matches = readable and reads(prices.member, other, column.symbol)
        if matches:
            move_ahead(chart, _free_move(item, p, q, item.context))
        written = cheapest_in_both(prices, label, other) if may_edit else -1
        if written < 0 or prices.table[INSERT, written] == DEAD:
            continue
        cost = item.cost + prices.table[INSERT, written]
        move_here(chart, Move(p, q, item.context, cost, item.lost, item.number, INSERT, label, other))
        if column.may_change and not matches:
            cost = item.cost + prices.table[SUBSTITUTE, column.symbol]
            move_ahead(chart, Move(p, q, item.context, cost, item.lost + 1, item.number, SUBSTITUTE, label, other))


@step
def _predict(task: Task, chart: Chart, item: _Item, entry: int, site: int, resume: int) -> None:
    states, guide = task.grammar.states, task.rule_guide
    if states[resume, FINISH] == DEAD or states[entry, FINISH] == DEAD:
        return
    abstract = guide.push[guide.base[_abstract_context(task, chart, item.context), 1] + site] if len(guide.path) else 0
    if task.earley:
        move_here(chart, Move(entry, item.q, ~abstract, item.cost, item.lost, item.number, PREDICT, resume, 0))
    else:
        stack = _push(chart, item.context, site, resume, states[resume, FINISH], abstract)
        move_here(chart, _free_move(item, entry, item.q, stack))


@step
def _push(chart: Chart, stack: int, site: int, resume: int, finish: int, abstract: int) -> int:
    """`stack` with one more frame. Stacks form a tree, so equal ones get one number."""
    links = chart.links
    frame: int = links[stack, CHILD]
    while frame and links[frame, CALL_SITE] != site:
        frame = links[frame, SIBLING]
    if not frame:
        frame = claim(chart.counts, LINKS, len(links))
        links[frame, RESUME], links[frame, PARENT], links[frame, CALL_SITE] = resume, stack, site
        links[frame, REST], links[frame, ABSTRACT] = min(links[stack, REST] + finish, HUGE), abstract
        links[frame, CHILD], links[frame, SIBLING], links[stack, CHILD] = 0, links[stack, CHILD], frame
    return frame


@step
def _complete(task: Task, chart: Chart, column: _Column, item: _Item) -> None:
    """The item's rule can end here."""
    links, items = chart.links, chart.items
    if item.context == 0:
        if not column.remaining and task.automaton.states[item.q, FINAL]:
            _add_goal(chart, item.number)
    elif not task.earley:
        move_here(chart, _free_move(item, links[item.context, RESUME], item.q, links[item.context, PARENT]))
    else:
        if item.context >= column.first:  # it was predicted in this column, so more callers may come
            cell = claim(chart.counts, LINKS, len(links))
            links[cell, ITEM], links[cell, NEXT], items[item.context, Y] = item.number, items[item.context, Y], cell
        cell = items[item.context, X]
        while cell >= 0:
            _return_to(chart, cell, item.number, item.context)
            cell = links[cell, NEXT]


@step
def _add_goal(chart: Chart, item: int) -> None:
    if chart.counts[FIRST_GOAL] < 0:
        chart.counts[FIRST_GOAL] = item
    if len(chart.ties):
        tie = claim(chart.counts, TIES, len(chart.ties))
        chart.ties[tie, P], chart.ties[tie, PREVIOUS], chart.ties[tie, HOW] = GOAL, item, FREE


@step
def _add_caller(chart: Chart, prediction: int, caller: int, resume: int) -> None:
    """A caller joins a prediction, and takes the returns that it has missed."""
    links, items = chart.links, chart.items
    cell = claim(chart.counts, LINKS, len(links))
    links[cell, RESUME], links[cell, ITEM] = resume, caller
    links[cell, NEXT], items[prediction, X] = items[prediction, X], cell
    missed = items[prediction, Y]
    while missed >= 0:
        _return_to(chart, cell, links[missed, ITEM], prediction)
        missed = links[missed, NEXT]


@step
def _return_to(chart: Chart, cell: int, done: int, prediction: int) -> None:
    """Moves the caller in `cell` on, by the cost from `prediction` to the item `done`."""
    items, caller = chart.items, _read_item(chart, chart.links[cell, ITEM])
    cost = caller.cost + items[done, COST] - items[prediction, COST]
    lost = caller.lost + items[done, LOST] - items[prediction, LOST]
    resume = chart.links[cell, RESUME]
    move_here(chart, Move(resume, items[done, Q], caller.context, cost, lost, caller.number, RETURN, done, 0))

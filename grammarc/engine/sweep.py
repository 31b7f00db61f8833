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

This loop reads the same tables as `closure.py`, but cannot be built on it. That closure finds every item, in any
order. Here prediction and completion take turns with edits, cheapest first, so that nearly all items are never made.
"""

from typing import Any

from grammarc.engine.arrays import Ints, as_int32
from grammarc.engine.automata import CALL, EPSILON
from grammarc.engine.dialect import grid, int16, int32, nogil, record, step, view
from grammarc.engine.machines import (
    DEAD,
    DELETE,
    HUGE,
    INSERT,
    SUBSTITUTE,
    Edge,
    MachineTables,
    PriceList,
    cheapest_in_both,
    edges_from,
    reads,
)
from grammarc.engine.sweep_chart import (
    FREE,
    GOAL,
    PREDICT,
    RETURN,
    Frame,
    GuideBase,
    GuideStep,
    GuideTables,
    Link,
    Move,
    Place,
    SweepChart,
    Task,
    Tie,
    Way,
    clear_chart,
    dequeue,
    enqueue,
    find_item,
    is_spent,
)

FOUND, OVER_BOUND, OUT_OF_WORK = 0, 1, 2

# Work is counted in the time that it takes to admit one move.
_EXPANSION_WORK = 4
_EDGES_PER_WORK = 4


@record
class _Column:
    """`remaining` symbols are left, this one included. `floor` is the least that an edit here and all that must follow
    it can cost."""

    position: int
    symbol: int
    remaining: int
    may_insert: bool
    may_change: bool
    floor: int
    cheapest_delete: int


@record
class _Expanded:
    """An item that is being expanded. A prediction is its own context."""

    number: int
    p: int
    q: int
    context: int
    cost: int
    lost: int


def sweep(
    chart: SweepChart,
    grammar: MachineTables,
    automaton: MachineTables,
    costs: PriceList,
    output: Ints,
    mode: Any,
    bound: int,
    allowance: int,
    most_items: int,
    keeps_ties: bool,
) -> tuple[int, int]:
    """The status, and g or the least dropped f + h. The chart keeps the rest. `mode` is a `repair.running.Mode`."""
    output, guides = as_int32(output), (mode.rule_guide, mode.automaton_guide)
    for number, (columns, path, push, bases, stride) in enumerate(guides):
        guide = GuideTables(
            grid[int16](columns), view[GuideStep](path), view[int32](push), view[GuideBase](bases), stride
        )
        if number:
            chart.task.automaton_guide = guide
        else:
            chart.task.rule_guide = guide
    chart.task = Task(
        grammar.tables,
        automaton.tables,
        costs.prices,
        view[int32](output),
        mode.earley,
        chart.task.rule_guide,
        chart.task.automaton_guide,
        mode.frozen,
        mode.width,
        bound,
        allowance,
        most_items,
        keeps_ties,
    )
    with nogil:
        status = _sweep(chart)
    return status, chart.items[chart.goal].way.cost if status == FOUND else chart.dropped if status == OVER_BOUND else 0


@step
def _sweep(chart: SweepChart) -> int:
    clear_chart(chart)
    chart.dropped = DEAD
    chart.here.add(Move(Place(0, 0, -1 if chart.task.earley else 0), Way(0, 0, -1, PREDICT, -1, -1)))
    cheapest: int = DEAD
    cheapest_delete: int = DEAD
    for price in chart.task.prices.table.cells:
        cheapest = min(cheapest, price)
    for price in chart.task.prices.table[DELETE]:
        cheapest_delete = min(cheapest_delete, price)
    for position in range(chart.task.output.size + 1):
        _search_column(chart, _open_column(chart, position, cheapest, cheapest_delete))
        if is_spent(chart):
            return OUT_OF_WORK
        if not chart.ahead.size:
            break
    return FOUND if chart.goal >= 0 else OVER_BOUND


@step
def _open_column(chart: SweepChart, position: int, cheapest: int, cheapest_delete: int) -> _Column:
    chart.first = chart.items.size
    chart.places.clear()
    chart.queue.resize(0)
    remaining, after = chart.task.output.size - position, min(position + 1, chart.task.output.size)
    least_after: int = 0
    if chart.task.rule_guide.path.size:
        least_after = chart.task.rule_guide.path[after].offset
    if chart.task.automaton_guide.path.size:
        least_after = max(least_after, chart.task.automaton_guide.path[after].offset)
    symbol = chart.task.output[position] if remaining else 0
    may_insert, may_change = not chart.task.frozen or remaining == 0, not chart.task.frozen and remaining > 0
    return _Column(position, symbol, remaining, may_insert, may_change, cheapest + least_after, cheapest_delete)


@step
def _search_column(chart: SweepChart, column: _Column) -> None:
    """Dijkstra's algorithm, until the queue is empty, the beam is full, the work is spent or the goal is met."""
    expanded: int = 0
    arriving = True
    while True:
        while chart.here.size or (arriving and chart.ahead.size):
            move = chart.here.pop() if chart.here.size else chart.ahead.pop()
            _admit(chart, column, move.place, move.way)
        arriving = False  # from now on, the moves ahead are for the next column
        beam_is_full = chart.task.width > 0 and column.remaining > 0 and expanded == chart.task.width
        if not chart.queue.size or beam_is_full or is_spent(chart):
            return
        number = dequeue(chart)
        if number >= 0:
            expanded += 1
            _expand_item(chart, column, _read_item(chart, number))
            if chart.goal >= 0 and not chart.task.keeps_ties:
                return


@step
def _read_item(chart: SweepChart, number: int) -> _Expanded:
    item = chart.items[number]
    context = item.place.context if item.place.context >= 0 else number
    return _Expanded(number, item.place.p, item.place.q, context, item.way.cost, item.way.lost)


# Admitting a move


@step
def _admit(chart: SweepChart, column: _Column, place: Place, way: Way) -> None:
    """Drops the move, or records it as a way into its item."""
    chart.work += 1
    estimate = way.cost + _cost_to_come(chart, column, place)
    if estimate > chart.task.bound:
        chart.dropped = min(chart.dropped, estimate)
        return
    item, is_prediction = find_item(chart, place, column.position), place.context < 0
    if enqueue(chart, item, estimate, way.lost):
        best = way
        if is_prediction:
            best.x, best.y = chart.items[item].way.x, chart.items[item].way.y
        chart.items[item].way = best
    if is_prediction:
        if item:  # nothing calls the root
            _add_caller(chart, item, way.previous, way.x)
    elif chart.task.keeps_ties and way.cost == chart.items[item].way.cost:
        chart.ties.add(Tie(item, way))


@step
def _cost_to_come(chart: SweepChart, column: _Column, place: Place) -> int:
    """h: the largest of the lower bounds from the lengths that the machines allow, and from the guides."""
    state = chart.task.automaton.states[place.q]
    spared = column.remaining * chart.task.prices.dearest  # the most that the rest of the output can save in insertions
    h = max(state.finish - spared, (column.remaining - state.longest) * column.cheapest_delete, 0)
    if not chart.task.earley:
        h = max(h, chart.task.grammar.states[place.p].finish - spared + chart.frames[place.context].rest)
    if chart.task.automaton_guide.path.size:
        h = max(h, _guided(chart.task.automaton_guide, column.position, place.q))
    if chart.task.rule_guide.path.size:
        stride = chart.task.rule_guide.stride
        number = chart.task.rule_guide.bases[_abstract_context(chart, place.context)].states + place.p
        h = max(h, _guided(chart.task.rule_guide, column.position, number * stride + (place.q if stride > 1 else 0)))
    return h


@step
def _guided(guide: GuideTables, position: int, state: int) -> int:
    return guide.columns[guide.path[position].row][state] + guide.path[position].offset


@step
def _abstract_context(chart: SweepChart, context: int) -> int:
    if not chart.task.earley:
        return chart.frames[context].abstract
    return ~context if context < 0 else ~chart.items[context].place.context


# Expanding an item


@step
def _expand_item(chart: SweepChart, column: _Column, item: _Expanded) -> None:
    chart.work += _EXPANSION_WORK
    affordable = item.cost + column.floor <= chart.task.bound
    if not affordable and (column.may_insert or column.may_change):
        chart.dropped = min(chart.dropped, item.cost + column.floor)
    state = chart.task.grammar.states[item.p]
    # A deletion can wait until a symbol is about to be read, or nothing more will be.
    if column.may_change and affordable and (state.reads or (state.final and item.context == 0) or chart.task.width):
        cost = item.cost + chart.task.prices.table[DELETE][column.symbol]
        chart.ahead.add(Move(Place(item.p, item.q, item.context), Way(cost, item.lost + 1, item.number, DELETE)))
    for move in edges_from(chart.task.automaton, item.q):
        if move.label == EPSILON:
            chart.here.add(_free_move(item, item.p, move.target, item.context))
    if state.final:
        _end_rule(chart, column, item)
    for edge in edges_from(chart.task.grammar, item.p):
        if edge.label == EPSILON:
            chart.here.add(_free_move(item, edge.target, item.q, item.context))
        elif edge.label >= CALL:
            _call_rule(chart, item, edge)
        else:
            _read_or_write(chart, column, item, edge, affordable and column.may_insert)


@step
def _free_move(item: _Expanded, p: int, q: int, context: int) -> Move:
    return Move(Place(p, q, context), Way(item.cost, item.lost, item.number, FREE))


@step
def _read_or_write(chart: SweepChart, column: _Column, item: _Expanded, edge: Edge, may_edit: bool) -> None:
    """The moves along one edge of the grammar: read the output's symbol, or write another."""
    readable = column.remaining > 0 and reads(chart.task.prices.member, edge.label, column.symbol)
    if not (readable or may_edit):
        return
    moves = edges_from(chart.task.automaton, item.q)
    chart.work += moves.size // _EDGES_PER_WORK
    for move in moves:
        if move.label == EPSILON:
            continue
        matches = readable and reads(chart.task.prices.member, move.label, column.symbol)
        if matches:
            chart.ahead.add(_free_move(item, edge.target, move.target, item.context))
        written = cheapest_in_both(chart.task.prices, edge.label, move.label) if may_edit else -1
        if written < 0 or chart.task.prices.table[INSERT][written] == DEAD:
            continue
        place = Place(edge.target, move.target, item.context)
        cost = item.cost + chart.task.prices.table[INSERT][written]
        chart.here.add(Move(place, Way(cost, item.lost, item.number, INSERT, edge.label, move.label)))
        if column.may_change and not matches:
            cost = item.cost + chart.task.prices.table[SUBSTITUTE][column.symbol]
            chart.ahead.add(Move(place, Way(cost, item.lost + 1, item.number, SUBSTITUTE, edge.label, move.label)))


@step
def _call_rule(chart: SweepChart, item: _Expanded, call: Edge) -> None:
    finish = chart.task.grammar.states[call.target].finish
    if finish == DEAD or chart.task.grammar.states[call.entry].finish == DEAD:
        return
    abstract: int = 0
    if chart.task.rule_guide.path.size:
        first_site = chart.task.rule_guide.bases[_abstract_context(chart, item.context)].sites
        abstract = chart.task.rule_guide.push[first_site + call.site]
    if chart.task.earley:
        way = Way(item.cost, item.lost, item.number, PREDICT, call.target)
        chart.here.add(Move(Place(call.entry, item.q, ~abstract), way))
    else:
        chart.here.add(_free_move(item, call.entry, item.q, _pushed(chart, item.context, call, finish, abstract)))


@step
def _pushed(chart: SweepChart, stack: int, call: Edge, finish: int, abstract: int) -> int:
    """`stack` with one more frame."""
    frame: int = chart.frames[stack].child
    while frame and chart.frames[frame].site != call.site:
        frame = chart.frames[frame].sibling
    if not frame:
        rest = min(chart.frames[stack].rest + finish, HUGE)
        frame = chart.frames.add(
            Frame(call.target, stack, call.site, abstract, rest, sibling=chart.frames[stack].child)
        )
        chart.frames[stack].child = frame
    return frame


@step
def _end_rule(chart: SweepChart, column: _Column, item: _Expanded) -> None:
    if item.context == 0:
        if not column.remaining and chart.task.automaton.states[item.q].final:
            chart.goal = item.number if chart.goal < 0 else chart.goal
            if chart.task.keeps_ties:
                chart.ties.add(Tie(GOAL, Way(item.cost, item.lost, item.number, FREE)))
    elif not chart.task.earley:
        frame = chart.frames[item.context]
        chart.here.add(_free_move(item, frame.resume, item.q, frame.parent))
    else:
        if item.context >= chart.first:  # it was predicted in this column, so more callers may come
            chart.items[item.context].way.y = chart.links.add(Link(item.number, chart.items[item.context].way.y))
        cell = chart.items[item.context].way.x
        while cell >= 0:
            _return_to(chart, chart.links[cell], item.number, item.context)
            cell = chart.links[cell].next


@step
def _add_caller(chart: SweepChart, prediction: int, caller: int, resume: int) -> None:
    """A caller joins a prediction, and takes the returns that it has missed."""
    link = Link(caller, chart.items[prediction].way.x, resume)
    chart.items[prediction].way.x = chart.links.add(link)
    missed = chart.items[prediction].way.y
    while missed >= 0:
        _return_to(chart, link, chart.links[missed].item, prediction)
        missed = chart.links[missed].next


@step
def _return_to(chart: SweepChart, link: Link, done: int, prediction: int) -> None:
    """Moves the caller in `link` on, by the cost from `prediction` to the item `done`."""
    caller, start, end = _read_item(chart, link.item), chart.items[prediction].way, chart.items[done].way
    way = Way(caller.cost + end.cost - start.cost, caller.lost + end.lost - start.lost, caller.number, RETURN, done)
    chart.here.add(Move(Place(link.resume, chart.items[done].place.q, caller.context), way))

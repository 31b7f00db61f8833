"""What is read off the chart of a finished sweep: the path to an item, its edits, and the ways that tie with it.

Edits are rows of (edit, position, the grammar's label, the automaton's label), in order.
"""

from grammarc.engine.arrays import Ints, ints_in
from grammarc.engine.dialect import Rows, byte, compiled, copied, int32, record, step
from grammarc.engine.machines import SUBSTITUTE, MachineTables
from grammarc.engine.sweep_chart import GOAL, PREDICT, RETURN, Place, SweepChart, Tie, Way

_MOST_TIES = 32  # that `tied_edits` follows, each through the whole text


@record
class _Edit:
    kind: int32
    position: int32
    rule_label: int32
    label: int32


@record
class _Visit:
    position: int32
    place: Place


@record
class _TiedWay:
    item: int32
    previous: int32
    how: int32
    x: int32
    y: int32


@compiled
class _Findings:
    """Edits and visits are last first."""

    edits: Rows[_Edit]
    visits: Rows[_Visit]
    ways: Rows[_TiedWay]
    items: Rows[int32]


def edits_to(chart: SweepChart, item: int) -> Ints:
    """The edits on the path to an item. From an Earley item inside a rule, it goes through its cheapest callers."""
    found = _Findings()
    _trace(chart, item, found)
    return ints_in(copied(found.edits), 4)[::-1].copy()


def path_to(chart: SweepChart, item: int) -> Ints:
    """The items that lead to it, in order, as rows of (position, the grammar's state, the automaton's, the context)."""
    found = _Findings()
    _visit(chart, item, found)
    return ints_in(copied(found.visits), 4)[::-1]


def position_of(chart: SweepChart, item: int) -> int:
    return chart.items[item].position


def tied_ways(chart: SweepChart) -> Ints:
    """Every cheapest way into every item and into GOAL, as rows of (item, previous, how, x, y)."""
    found = _Findings()
    _list_ties(chart, found)
    return ints_in(copied(found.ways), 5)


def last_goals(chart: SweepChart, grammar: MachineTables, automaton: MachineTables) -> list[int]:
    """The cheapest items that end a whole output, in the last column but the first that has any."""
    found = _Findings()
    _find_last_goals(chart, grammar, automaton, found)
    return ints_in(copied(found.items)).tolist()  # type: ignore[no-any-return]


def cheapest_last_item(chart: SweepChart) -> int:
    """Of the last column."""
    best, item = chart.items.size - 1, chart.items.size - 1
    while item >= 0 and chart.items[item].position == chart.items[best].position:
        best = item if chart.items[item].way.cost <= chart.items[best].way.cost else best
        item -= 1
    return best


def tied_edits(chart: SweepChart, goal: int) -> list[Ints]:
    """The edits on each path that leaves the one to `goal` once, at no cost."""
    found, paths = _Findings(), []
    _find_detours(chart, goal, found)
    for index in found.items:
        tie = chart.ties[index]
        first = chart.items[tie.item].way
        chart.items[tie.item].way = tie.way
        paths.append(edits_to(chart, goal))
        chart.items[tie.item].way = first
    return paths


@step
def _trace(chart: SweepChart, item: int, found: _Findings) -> None:
    callers = Rows[int32](0)
    while item >= 0:
        way = chart.items[item].way
        item = way.previous
        if way.how == PREDICT and callers.size:
            item = callers.pop()
        elif way.how == RETURN and way.cost > chart.items[way.previous].way.cost:
            callers.add(way.previous)
            item = way.x
        elif way.how <= SUBSTITUTE:
            found.edits.add(_Edit(way.how, chart.items[way.previous].position, way.x, way.y))


@step
def _visit(chart: SweepChart, item: int, found: _Findings) -> None:
    found.items.add(item)
    while found.items.size:
        reached = chart.items[found.items.pop()]
        found.visits.add(_Visit(reached.position, reached.place))
        if reached.way.how != PREDICT:
            found.items.add(reached.way.previous)
        if reached.way.how == RETURN:
            found.items.add(reached.way.x)


@step
def _is_cheapest(chart: SweepChart, tie: Tie) -> bool:
    """A way was recorded when it was the cheapest, but a later one may have been cheaper still."""
    return tie.way.how != PREDICT and (tie.item == GOAL or tie.way.cost == chart.items[tie.item].way.cost)


@step
def _list_ties(chart: SweepChart, found: _Findings) -> None:
    for tie in chart.ties:
        if _is_cheapest(chart, tie):
            found.ways.add(_TiedWay(tie.item, tie.way.previous, tie.way.how, tie.way.x, tie.way.y))


@step
def _find_last_goals(chart: SweepChart, grammar: MachineTables, automaton: MachineTables, found: _Findings) -> None:
    for number in range(chart.items.size - 1, -1, -1):
        item = chart.items[number]
        best = chart.items[found.items[0]] if found.items.size else item
        if item.position == 0 or item.position < best.position:
            break
        if item.place.context == 0 and grammar.states[item.place.p].final and automaton.states[item.place.q].final:
            if item.way.cost < best.way.cost:
                found.items.resize(0)
            if item.way.cost <= best.way.cost and found.items.size < _MOST_TIES:
                found.items.add(number)


@step
def _find_detours(chart: SweepChart, goal: int, found: _Findings) -> None:
    """The ties that are further ways into an item on the path to `goal`."""
    on_path, waiting = Rows[byte](chart.items.size), Rows[int32](0)
    if chart.items[goal].way.cost:
        waiting.add(goal)
    while waiting.size:
        item = waiting.pop()
        while chart.items[item].way.how != PREDICT and not on_path[item]:
            on_path[item] = True
            if chart.items[item].way.how == RETURN:
                waiting.add(chart.items[item].way.x)
            item = chart.items[item].way.previous
    for index in range(chart.ties.size):
        tie = chart.ties[index]
        if tie.item != GOAL and on_path[tie.item] and _is_cheapest(chart, tie) and found.items.size < _MOST_TIES:
            first = chart.items[tie.item].way
            if (tie.way.previous != first.previous or tie.way.x != first.x) and not _comes_from(
                chart, tie.way, tie.item
            ):
                found.items.add(index)


@step
def _comes_from(chart: SweepChart, way: Way, item: int) -> bool:
    """Whether this way into an item leads round from that item itself, within its column."""
    position, earlier = chart.items[item].position, way.previous
    while earlier != item and chart.items[earlier].position == position and chart.items[earlier].way.how != PREDICT:
        earlier = chart.items[earlier].way.previous
    return earlier == item

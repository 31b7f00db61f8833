"""Reading one whole text with the closure. It serves grammars that count, which the sweep cannot read; and trees."""

from grammarc.engine.arrays import Ints, as_int32, ints_in
from grammarc.engine.automata import Pair
from grammarc.engine.closure import ONE, ROOT, Chart, Item, can_read, close, is_goal, restart, scan, seed
from grammarc.engine.dialect import Rows, View, compiled, copied, int32, nogil, step, view


@compiled
class _Places:
    """For each node, the grammar's state and the position in the text. Node 0 is ONE."""

    nodes: Rows[Pair]


def parse(chart: Chart, output: Ints) -> tuple[int, Ints, Ints] | None:
    """None unless the text is valid. If the new `chart` records derivations, also the node that ends the parse, each
    node's state and position [N, 2], and the derivations [D, 3]."""
    output, places = as_int32(output), _Places()
    symbols = view[int32](output)
    with nogil:
        goal = _parse_text(chart, symbols, places)
    return (goal, ints_in(copied(places.nodes), 2), ints_in(copied(chart.derivations), 3)) if goal else None


@step
def _parse_text(chart: Chart, symbols: View[int32], places: _Places) -> int:
    restart(chart)
    places.nodes.resize(1)
    seed(chart, Item(0, 0, ROOT, 0), ONE, ONE)
    goal: int = 0
    for position in range(symbols.size + 1):
        if not chart.seeds.size:
            break
        close(chart)
        for number in range(1, chart.items.size):
            item = chart.items[number]
            node = places.nodes.add(Pair(item.p, position)) if chart.most_derivations else number
            if position == symbols.size:
                goal = node if is_goal(chart, item) else goal
            elif can_read(chart, item):
                scan(chart, item, node, symbols[position])
        chart.first_node = places.nodes.size - 1
    return goal

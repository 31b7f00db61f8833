"""The parse forest of every string of one length, from Earley's closure over a grammar × an automaton.

Each item is a node whose value is ⊕ over its edges of value[left] ⊗ value[right], as in Goodman's (1999) semiring
parsing. A *group* is a class of symbols that the vocabulary can write. Node 0 is the constant one, and node
1 + t·G + g is the leaf for group g at position t.

For T symbols and Q automaton states that is O(T·Q) edges if no rule is called, and at most O((T·Q)³) otherwise.
"""

from grammarc.engine.arrays import Ints, as_int32
from grammarc.engine.automata import CALL, EPSILON, Pair
from grammarc.engine.closure import ONE, ROOT, Chart, Item, can_read, close, derive, is_goal, restart, seed
from grammarc.engine.dialect import Rows, View, compiled, int32, interrupt, nogil, step, view
from grammarc.engine.machines import edges_from, reads

_UNSEEN, _OPEN = -1, -2


@compiled
class Forest:
    """Inner node i has the edges `children[first[i]:first[i + 1]]`. Inner nodes are numbered after the leaves, each
    after its children unless the forest is `cyclic`, and the last is the root."""

    first: Rows[int32]
    children: Rows[Pair]
    leaves: int
    cyclic: bool

    def __init__(self, chart: Chart, length: int, classes: Ints) -> None:
        """Group g is `classes[g]`. Raises `InterruptedError` if the new `chart` may not record so many derivations."""
        classes, self.leaves = as_int32(classes), 1 + length * len(classes)
        groups = view[int32](classes)
        with nogil:
            root = _parse_every_text(chart, length, groups)
            _keep_needed(self, chart, root)

    def is_empty(self) -> bool:
        return not self.children.size

    def nbytes(self) -> int:
        return self.first.nbytes() + self.children.nbytes()


@step
def _parse_every_text(chart: Chart, length: int, classes: View[int32]) -> int:
    """Leaves the edges in the chart's derivations, and returns the root, which is the last node."""
    if length * classes.size >= chart.most_derivations:
        interrupt()
    group_of = Rows[int32](chart.member.columns)
    group_of.fill(-1)
    for group in range(classes.size):
        group_of[classes[group]] = group
    restart(chart)
    chart.first_node = length * classes.size
    seed(chart, Item(0, 0, ROOT, 0), ONE, ONE)
    for position in range(length):
        close(chart)
        for number in range(1, chart.items.size):
            if can_read(chart, chart.items[number]):
                _scan_every_group(chart, number, classes, group_of, 1 + position * classes.size)
        chart.first_node += chart.items.size - 1
    close(chart)
    root = chart.first_node + chart.items.size
    for number in range(1, chart.items.size):
        if is_goal(chart, chart.items[number]):
            derive(chart, root, chart.first_node + number, ONE)
    return root


@step
def _scan_every_group(chart: Chart, number: int, classes: View[int32], group_of: View[int32], first_leaf: int) -> None:
    """As `closure.scan` for each group, but an edge that names one class is met once."""
    item = chart.items[number]
    for edge in edges_from(chart.grammar, item.p):
        for move in edges_from(chart.automaton, item.q):
            named = max(edge.label, move.label)
            if named >= CALL or named == EPSILON or (named >= 0 and group_of[named] < 0):
                continue
            for group in range(
                group_of[named] if named >= 0 else 0, group_of[named] + 1 if named >= 0 else classes.size
            ):
                if reads(chart.member, edge.label, classes[group]) and reads(chart.member, move.label, classes[group]):
                    after = Item(edge.target, move.target, item.context, 0)
                    seed(chart, after, chart.first_node + number, first_leaf + group)
        if chart.seeds.size > chart.most_derivations:
            interrupt()


@step
def _keep_needed(forest: Forest, chart: Chart, root: int) -> None:
    """Keeps the nodes that the root needs, numbered in the order in which a depth-first search leaves them."""
    starts, below = Rows[int32](root + 3), Rows[int32](2 * chart.derivations.size)
    for way in chart.derivations:
        starts[way.node + 2] += 2
    for node in range(root + 2):
        starts[node + 1] += starts[node]
    for way in chart.derivations:  # afterwards, the children of node n are below[starts[n]:starts[n + 1]]
        below[starts[way.node + 1]], below[starts[way.node + 1] + 1] = way.left, way.right
        starts[way.node + 1] += 2

    numbers, followed, path, order = Rows[int32](root + 1), Rows[int32](root + 1), Rows[int32](0), Rows[int32](0)
    for node in range(root + 1):
        numbers[node] = node if node < forest.leaves else _UNSEEN
    numbers[root] = _OPEN
    path.add(root)
    while path.size:
        node = path[path.size - 1]
        if starts[node] + followed[node] == starts[node + 1]:
            numbers[node] = forest.leaves + order.add(path.pop())
            continue
        child = below[starts[node] + followed[node]]
        followed[node] += 1
        forest.cyclic |= numbers[child] == _OPEN
        if numbers[child] == _UNSEEN:
            numbers[child] = _OPEN
            path.add(child)

    forest.first.add(0)
    for node in order:
        for place in range(starts[node], starts[node + 1], 2):
            forest.children.add(Pair(numbers[below[place]], numbers[below[place + 1]]))
        forest.first.add(forest.children.size)

"""The loops over an automaton's edges that run for every example: trimming, ε-removal and the product.

From Python, `edges` is [E, 3] and `final` is [states]. The start state is 0. `automata/labels.py` explains the labels.
"""

from grammarc.engine.arrays import Flags, Ints, as_int32, flags_in, ints_in
from grammarc.engine.dialect import (
    Grid,
    Numbering,
    Rows,
    View,
    byte,
    compiled,
    copied,
    grid,
    int32,
    nogil,
    record,
    step,
    view,
)

CALL = 1 << 30
EPSILON = -1
ANY = -2

_DIRECT_EDGES, _SPARE_EDGES = 4, 2_000  # ε-removal may look at so many edges for each that there is, and so many more
_EDGES_PER_PAIR = 8  # a product that has more is as large as one with too many states


@record
class Arc:
    source: int32
    label: int32
    target: int32


@record
class Pair:
    left: int32
    right: int32


@compiled
class Result:
    """An automaton that is being made. `origins` says where each of its states came from."""

    arcs: Rows[Arc]
    final: Rows[byte]
    origins: Rows[int32]
    pairs: Numbering[Pair]


@step
def sorted_arcs(arcs: View[Arc], first: View[int32], by_target: bool) -> Rows[Arc]:
    """A counting sort. `first` has two zeros more than there are states, and gets where each state's arcs start."""
    for arc in arcs:
        first[(arc.target if by_target else arc.source) + 2] += 1
    for state in range(2, first.size):
        first[state] += first[state - 1]
    in_order = Rows[Arc](arcs.size)
    for arc in arcs:
        state = arc.target if by_target else arc.source
        in_order[first[state + 1]] = arc
        first[state + 1] += 1
    return in_order


def trim(edges: Ints, final: Flags) -> tuple[Ints, Flags, Ints]:
    """Drops useless states, and returns the edges sorted by source, the final flags, and each state's old number.

    States are numbered in reverse postorder, so only an edge that closes a cycle goes backward.
    """
    edges, result = as_int32(edges), Result()
    arcs, flags = view[Arc](edges), view[byte](final)
    with nogil:
        _trim(arcs, flags, result)
    return ints_in(copied(result.arcs), 3), flags_in(copied(result.final)), ints_in(copied(result.origins))


@step
def _trim(arcs: View[Arc], final: View[byte], result: Result) -> None:
    useful, first = _reaching(arcs, final), Rows[int32](final.size + 2)
    leaving = sorted_arcs(arcs, first, False)
    finished, numbers = _postorder(leaving, first, useful), Rows[int32](final.size)
    while finished.size:
        state = finished.pop()
        numbers[state] = result.origins.add(state)
        result.final.add(final[state])
    for state in result.origins:
        for arc in leaving.part(first[state], first[state + 1]):
            if useful[arc.target]:
                result.arcs.add(Arc(numbers[state], arc.label, numbers[arc.target]))


@step
def _reaching(arcs: View[Arc], final: View[byte]) -> Rows[byte]:
    """Marks the states from which a final one can be reached."""
    first, marked, waiting = Rows[int32](final.size + 2), Rows[byte](final.size), Rows[int32](0)
    entering = sorted_arcs(arcs, first, True)
    for state in range(final.size):
        if final[state]:
            marked[state] = True
            waiting.add(state)
    while waiting.size:
        state = waiting.pop()
        for arc in entering.part(first[state], first[state + 1]):
            if not marked[arc.source]:
                marked[arc.source] = True
                waiting.add(arc.source)
    return marked


@step
def _postorder(leaving: View[Arc], first: View[int32], useful: View[byte]) -> Rows[int32]:
    """The start and the useful states that it reaches, in the order in which a depth-first search leaves them."""
    followed, seen = Rows[int32](useful.size), Rows[byte](useful.size)
    path, finished = Rows[int32](1), Rows[int32](0)
    seen[0] = True
    while path.size:
        state = path[path.size - 1]
        if first[state] + followed[state] == first[state + 1]:
            finished.add(path.pop())
            continue
        target = leaving[first[state] + followed[state]].target
        followed[state] += 1
        if useful[target] and not seen[target]:
            seen[target] = True
            path.add(target)
    return finished


def runs_forward(edges: Ints) -> bool:
    """Whether the edges are sorted by source, all read a symbol, and none goes backward."""
    edges, previous = as_int32(edges), 0
    arcs = view[Arc](edges)
    for arc in arcs:
        if not previous <= arc.source <= arc.target or arc.label == EPSILON:
            return False
        previous = arc.source
    return True


def remove_epsilon(edges: Ints, final: Flags) -> tuple[Ints, Flags]:
    """The same language without ε-edges, or the automaton unchanged where that would multiply its edges."""
    edges, result = as_int32(edges), Result()
    arcs, flags = view[Arc](edges), view[byte](final)
    with nogil:
        is_small = _remove_epsilon(arcs, flags, result)
    return (ints_in(copied(result.arcs), 3), flags_in(copied(result.final))) if is_small else (edges, final)


@step
def _remove_epsilon(arcs: View[Arc], final: View[byte], result: Result) -> bool:
    first, entered, seen_from = Rows[int32](final.size + 2), Rows[byte](final.size), Rows[int32](final.size)
    leaving, waiting = sorted_arcs(arcs, first, False), Rows[int32](0)
    entered[0] = True
    for arc in arcs:
        entered[arc.target] |= arc.label != EPSILON
    result.final.resize(final.size)
    allowance = _DIRECT_EDGES * arcs.size + _SPARE_EDGES
    for source in range(final.size):
        if entered[source]:
            seen_from[source] = source + 1
            waiting.add(source)
        while waiting.size:
            state = waiting.pop()
            result.final[source] |= final[state]
            allowance -= first[state + 1] - first[state]
            if allowance < 0:
                return False
            for arc in leaving.part(first[state], first[state + 1]):
                if arc.label != EPSILON:
                    result.arcs.add(Arc(source, arc.label, arc.target))
                elif seen_from[arc.target] != source + 1:
                    seen_from[arc.target] = source + 1
                    waiting.add(arc.target)
    return True


@record
class Meeting:
    """`both[places[0][i]][places[1][j]]` is the label of what the sets i and j share, or EPSILON if that is nothing."""

    member: Grid[byte]
    both: Grid[int32]
    places: Grid[int32]


def product(
    left: Ints, left_states: int, right: Ints, right_states: int, member: Flags, both: Ints, places: Ints, most: int
) -> tuple[Ints, Ints] | None:
    """The edges of the reachable product, and each of its states as a row of the two that it pairs. None if it has
    more than `most` states. The last arrays are those of a `Meeting`."""
    left, right, both, places, result = as_int32(left), as_int32(right), as_int32(both), as_int32(places), Result()
    lefts, rights = view[Arc](left), view[Arc](right)
    meeting = Meeting(grid[byte](member), grid[int32](both), grid[int32](places))
    with nogil:
        is_small = _product(lefts, left_states, rights, right_states, meeting, most, result)
    return (ints_in(copied(result.arcs), 3), ints_in(copied(result.pairs), 2)[1:]) if is_small else None


@step
def _product(
    lefts: View[Arc],
    left_states: int,
    rights: View[Arc],
    right_states: int,
    meeting: Meeting,
    most: int,
    result: Result,
) -> bool:
    left_first, right_first = Rows[int32](left_states + 2), Rows[int32](right_states + 2)
    left_arcs, right_arcs = sorted_arcs(lefts, left_first, False), sorted_arcs(rights, right_first, False)
    source = result.pairs.number(Pair(0, 0))
    while source < result.pairs.size:
        here = result.pairs[source]
        others = right_arcs.part(right_first[here.right], right_first[here.right + 1])
        for one in left_arcs.part(left_first[here.left], left_first[here.left + 1]):
            if one.label == EPSILON:
                _join(result, source, EPSILON, Pair(one.target, here.right))
                continue
            for other in others:
                label = _common_label(meeting, one.label, other.label)
                if label != EPSILON:
                    _join(result, source, label, Pair(one.target, other.target))
        for other in others:
            if other.label == EPSILON:
                _join(result, source, EPSILON, Pair(here.left, other.target))
        if result.pairs.size - 1 > most or result.arcs.size > _EDGES_PER_PAIR * most:
            return False
        source += 1
    return True


@step
def _common_label(meeting: Meeting, one: int, other: int) -> int:
    """The label of the symbols that both read, or EPSILON if there are none."""
    if other == EPSILON:
        return EPSILON
    if one >= 0:
        return one if (one == other if other >= 0 else meeting.member[ANY - other][one] != 0) else EPSILON
    if other >= 0:
        return other if meeting.member[ANY - one][other] else EPSILON
    return meeting.both[meeting.places[0][ANY - one]][meeting.places[1][ANY - other]]


@step
def _join(result: Result, source: int, label: int, target: Pair) -> None:
    """A pair's number is one more than its state's, as 0 is never given out."""
    result.arcs.add(Arc(source - 1, label, result.pairs.number(target) - 1))

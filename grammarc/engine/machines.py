"""What every search reads: a grammar or an automaton as flat tables, and the prices of edits."""

from collections.abc import Sequence

from grammarc.engine.arrays import Flags, Ints, as_int32, flags_in, ints_in
from grammarc.engine.automata import ANY, CALL, EPSILON, Arc, Pair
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

HUGE = 1 << 26
"""Costs saturate here."""
DEAD = 1 << 30
"""The cost of what cannot be done."""
INSERT, DELETE, SUBSTITUTE = 0, 1, 2
"""The rows of a table of costs. A substitution is priced by the symbol that it replaces."""

_CLASS_BITS = 23  # of an entry of `Prices.known`; the pair of sets has the rest
_MOST_KNOWN = 1 << 16


@record
class State:
    """Its edges are those from `first` to `end`.

    `finish` is the cost of the cheapest insertions that finish its rule, and `longest` the most symbols that can follow
    in an automaton. It `reads` if some edge has a symbol. The last three fields are for `counters.py`.
    """

    first: int32
    end: int32
    final: int32
    finish: int32
    longest: int32
    reads: int32
    loop: int32
    mark: int32
    marks_ahead: int32


@record
class Edge:
    """A call has the `entry` state of its rule. Its `site` numbers the pair of that rule and the state to return to."""

    source: int32
    label: int32
    target: int32
    entry: int32 = 0
    site: int32 = 0


@record
class LoopTerms:
    """A rule that counts its members, from `low` to `high`. `start` and `separator` are the entries of rules, and its
    members are those from `first` to `end`. So many are `needed`, and they have this length together."""

    low: int32
    high: int32
    start: int32
    separator: int32
    first: int32
    end: int32
    needed: int32
    needed_length: int32


@record
class LoopMember:
    """`cycle` is the state from which a later one of these is read, separator first."""

    kind: int32
    cycle: int32


@record
class Tables:
    """LoopTerms 0 and member 0 stand for none."""

    states: View[State]
    edges: View[Edge]
    loops: View[LoopTerms]
    members: View[LoopMember]


@record
class Prices:
    """`table` is [edit][class], and `member` is [set][class]. `of_labels[label + shift]` is a label's cheapest
    insertion. `dearest` bounds every cost that is not DEAD. `known` keeps the cheapest class that two sets share."""

    table: Grid[int32]
    member: Grid[byte]
    of_labels: View[int32]
    known: View[int]
    shift: int
    dearest: int


@step
def edges_from(tables: Tables, state: int) -> View[Edge]:
    return tables.edges.part(tables.states[state].first, tables.states[state].end)


@step
def reads(member: Grid[byte], label: int, symbol: int) -> bool:
    """Whether an edge with this label can read a symbol of this class."""
    return label == symbol if label > ANY else member[ANY - label][symbol] != 0


@step
def cheapest_in_both(prices: Prices, label: int, other: int) -> int:
    """The class under both labels that costs least to insert, or -1."""
    if label >= 0:
        return label if reads(prices.member, other, label) else -1
    if other >= 0:
        return other if reads(prices.member, label, other) else -1
    # One word holds a pair of sets and its answer, so threads that race here do no harm.
    pair = (ANY - label) * prices.member.rows + ANY - other + 1
    known = prices.known[pair & (prices.known.size - 1)]
    if known >> _CLASS_BITS == pair:
        return (known & (1 << _CLASS_BITS) - 1) - 1
    inserting, one, another = prices.table[INSERT], prices.member[ANY - label], prices.member[ANY - other]
    best: int = -1
    for symbol in range(inserting.size):
        if one[symbol] and another[symbol] and (best < 0 or inserting[symbol] < inserting[best]):
            best = symbol
    prices.known[pair & (prices.known.size - 1)] = pair << _CLASS_BITS | best + 1
    return best


@compiled
class PriceList:
    """Owns a `Prices`. It never changes."""

    prices: Prices
    _arrays: object
    _of_labels: Rows[int32]
    _known: Rows[int]

    def __init__(self, table: Ints, member: Flags, dearest: int) -> None:
        table, member = as_int32(table), member if member.flags.c_contiguous else member.copy()
        self._arrays = table, member
        self.prices.table, self.prices.member, self.prices.dearest = grid[int32](table), grid[byte](member), dearest
        _price_labels(self)

    def of_labels(self, labels: Ints) -> Ints:
        """The cheapest insertion for each of these labels, none of which is a call."""
        return ints_in(copied(self._of_labels)).take(labels + self.prices.shift)


@step
def _price_labels(owner: PriceList) -> None:
    member, inserting = owner.prices.member, owner.prices.table[INSERT]
    owner._of_labels.resize(member.rows + 1)
    for row in range(member.rows):
        cheapest: int32 = DEAD
        for symbol in range(member.columns):
            cheapest = min(cheapest, inserting[symbol] if member[row][symbol] else DEAD)
        owner._of_labels[member.rows - 1 - row] = cheapest
    for price in inserting:
        owner._of_labels.add(price)
    slots: int = 4
    while slots < min(2 * member.rows * member.rows, _MOST_KNOWN):
        slots *= 2
    owner._known = Rows[int](slots)
    owner.prices.of_labels, owner.prices.known = owner._of_labels.whole(), owner._known.whole()
    owner.prices.shift = member.rows - 1 - ANY


@compiled
class MachineTables:
    """Owns a `Tables`. `edges` are sorted by source, and rule i starts at the state `entries[i]`."""

    tables: Tables
    states: Rows[State]
    edges: Rows[Edge]
    loops: Rows[LoopTerms]
    members: Rows[LoopMember]
    _sites: Numbering[Pair]

    def __init__(self, edges: Ints, final: Flags, entries: Sequence[int], costs: PriceList) -> None:
        edges, first_states = as_int32(edges), as_int32(entries)
        arcs, flags, starts = view[Arc](edges), view[byte](final), view[int32](first_states)
        with nogil:
            _tabulate(self, arcs, flags, starts)
            _find_finishes(self.tables, costs.prices)

    def sites(self) -> Ints:
        """For each site, the rule that is called and the state that it returns to."""
        return ints_in(copied(self._sites), 2)[1:]

    def is_empty(self) -> bool:
        return self.states[0].finish == DEAD

    def finishes(self) -> Ints:
        """Each state's `finish`."""
        return ints_in(copied(self.states), 9)[:, 3]

    def forget_bounds(self) -> None:
        """Makes every live state seem able to end at once, or to go on for ever. Only a new machine may do so."""
        for state in range(self.states.size):
            self.states[state].finish = DEAD if self.states[state].finish == DEAD else 0
            self.states[state].longest = HUGE

    def nbytes(self) -> int:
        return self.states.nbytes() + self.edges.nbytes()

    def free_states(self, costs: PriceList, classes: Ints) -> Flags:
        """Marks the states that can read any text of these classes and still finish. One that counts is not free."""
        classes, free = as_int32(classes), bytearray(self.states.size)
        _find_free(self.tables, costs.prices.member, view[int32](classes), view[byte](free))
        return flags_in(free)


@step
def _tabulate(owner: MachineTables, arcs: View[Arc], final: View[byte], entries: View[int32]) -> None:
    owner.states.resize(final.size)
    for arc in arcs:
        edge = Edge(arc.source, arc.label, arc.target)
        if arc.label >= CALL:
            edge.entry = entries[arc.label - CALL]
            edge.site = owner._sites.number(Pair(arc.label - CALL, arc.target)) - 1
        owner.states[arc.source].reads |= arc.label != EPSILON and arc.label < CALL
        owner.states[arc.source].end += 1
        owner.edges.add(edge)
    first: int32 = 0
    for state in range(final.size):
        owner.states[state].first, owner.states[state].final = first, final[state]
        first += owner.states[state].end
        owner.states[state].end, owner.states[state].finish = first, 0 if final[state] else DEAD
    owner.tables = Tables(owner.states, owner.edges, owner.loops, owner.members)


@step
def _find_finishes(tables: Tables, prices: Prices) -> None:
    """By Bellman-Ford. States are in reverse postorder, so it takes only a few passes."""
    states, changed = tables.states, True
    while changed:
        changed = False
        for index in range(tables.edges.size - 1, -1, -1):
            edge = tables.edges[index]
            price = states[edge.entry].finish if edge.label >= CALL else prices.of_labels[edge.label + prices.shift]
            if price < DEAD and states[edge.target].finish < DEAD:
                total = min(price + states[edge.target].finish, HUGE)
                if total < states[edge.source].finish:
                    states[edge.source].finish, changed = total, True
                longest = min(states[edge.target].longest + (edge.label != EPSILON), HUGE)
                longest = HUGE if edge.target <= edge.source else longest
                states[edge.source].longest = max(states[edge.source].longest, longest)


@step
def _find_free(tables: Tables, member: Grid[byte], classes: View[int32], free: View[byte]) -> None:
    """Clears marks until each state that is left has, for each class, an edge to another."""
    for state in range(free.size):
        free[state] = tables.states[state].finish < DEAD and not tables.states[state].mark
    changed = True
    while changed:
        changed = False
        for state in range(free.size - 1, -1, -1):
            for symbol in classes:
                if not free[state]:
                    break
                if not _leads_to_free(edges_from(tables, state), member, free, symbol):
                    free[state], changed = False, True


@step
def _leads_to_free(edges: View[Edge], member: Grid[byte], free: View[byte], symbol: int) -> bool:
    for edge in edges:
        if free[edge.target] and reads(member, edge.label, symbol):
            return True
    return False

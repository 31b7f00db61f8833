"""The closure as a deterministic automaton, built as far as texts lead it.

A *state* is the set of a column's items that can read a symbol, with their contexts shared. Equal sets get one number,
so texts with the same future share a state, its steps and its mask. Each state has its *distance*: the least length of
a text that makes it valid. One that has none is NOWHERE, so no step ever leads into a dead end.
"""

from grammarc.engine.arrays import Ints, as_int32, ints_in
from grammarc.engine.automata import ANY, CALL, EPSILON, Pair
from grammarc.engine.closure import ONE, ROOT, Cell, Chart, Item, can_read, close, is_goal, restart, scan, seed
from grammarc.engine.counters import finish
from grammarc.engine.dialect import (
    Numbering,
    Rows,
    View,
    byte,
    compiled,
    copied,
    int32,
    interrupt,
    nogil,
    record,
    step,
    view,
)
from grammarc.engine.endings import Endings, length_from
from grammarc.engine.machines import DEAD, HUGE, Edge, edges_from

NOWHERE, UNKNOWN = 0, -1
MOST_STATES = 1 << 24
"""They would take several gigabytes."""

_SEPARATELY, _JOINTLY, _ON_REQUEST = 0, 1, 2
"""Where distances come from: each machine's own tables; the `Endings` of both; or the caller."""


@record
class DfaState:
    """`items` is a list of the chart's. One way here is from `parent`, on reading a symbol of the class `read`."""

    items: int32 = 0
    valid: int32 = 0
    distance: int32 = 0
    parent: int32 = 0
    read: int32 = 0


@compiled
class Dfa:
    """One thread at a time may use it.

    Whatever takes a step may raise `InterruptedError`. Then the caller must `decide` the distance of the state that is
    `undecided`, and try again; if that is NOWHERE, there are too many states.
    """

    chart: Chart
    states: Rows[DfaState]
    steps: Rows[int32]  # [state, class]: a state, NOWHERE or UNKNOWN. A last column is always UNKNOWN
    width: int
    undecided: int
    _numbers: Numbering[Pair]  # of states, by their items and whether they are valid
    _leads_to: Rows[int32]  # the state of each list of seeds
    _context_numbers: Numbering[Pair]
    _measured: int  # the last shared context that has its `rest`
    _distances: int
    _endings: Endings
    _after: Rows[int32]  # [context, q]: the least length that finishes the output, once that context returns in q
    _alike: Rows[byte]  # scratch space, with a flag for each class

    def __init__(self, chart: Chart, is_separable: bool) -> None:
        """If the language `is_separable`, the two machines' own tables give true distances."""
        self.chart, self.width, self._endings = chart, chart.member.columns + 1, Endings()
        self._distances = _SEPARATELY if is_separable else _ON_REQUEST
        _add_nowhere(self)

    def step(self, state: int, symbol: int) -> int:
        """The state after a symbol of this class. From NOWHERE, any symbol leads to the start."""
        target: int = self.steps[state * self.width + symbol]
        if target == UNKNOWN:
            with nogil:
                target = find_step(self, state, symbol)
        return target

    def explore(self, first: int, end: int, classes: Ints, allowance: int) -> None:
        """Finds the steps of a range of states on each of `classes`, unless the chart's work passes `allowance`."""
        classes = as_int32(classes)
        symbols = view[int32](classes)
        with nogil:
            _explore(self, first, end, symbols, allowance)

    def known_steps(self, first: int, end: int) -> Ints:
        """[end - first, classes]"""
        return ints_in(copied(self.steps.part(first * self.width, end * self.width)), self.width)[:, :-1]

    def is_valid(self, state: int) -> bool:
        return self.states[state].valid != 0

    def distance(self, state: int) -> int:
        return self.states[state].distance

    def text_to(self, state: int) -> list[int]:
        """The classes of one text that leads to the state."""
        backwards = []
        while self.states[state].parent != NOWHERE:
            backwards.append(self.states[state].read)
            state = self.states[state].parent
        return backwards[::-1]

    def decide(self, state: int, distance: int) -> None:
        self.states[state].distance = distance

    def use(self, endings: Endings) -> None:
        """From now on, distances come from these."""
        self._endings, self._distances, self._measured = endings, _JOINTLY, ROOT
        _measure_root(self)

    def work(self) -> int:
        return self.chart.work

    def size(self) -> int:
        return self.states.size

    def nbytes(self) -> int:
        rows = self.states.nbytes() + self.steps.nbytes() + self._numbers.nbytes() + self._after.nbytes()
        return rows + self._leads_to.nbytes() + self.chart.lists.nbytes() + self._context_numbers.nbytes()


@step
def _add_nowhere(dfa: Dfa) -> None:
    dfa.states.add(DfaState(distance=DEAD))
    dfa.steps.resize(dfa.width)
    dfa.steps.fill(UNKNOWN)
    dfa._alike.resize(dfa.width - 1)
    dfa.chart.contexts.resize(1)


@step
def _explore(dfa: Dfa, first: int, end: int, symbols: View[int32], allowance: int) -> None:
    for state in range(first, end):
        for symbol in symbols:
            is_alive = advance(dfa, state, symbol) != NOWHERE
            dfa.chart.work += is_alive
        if dfa.chart.work > allowance:
            return


@step
def advance(dfa: Dfa, state: int, symbol: int) -> int:
    target = dfa.steps[state * dfa.width + symbol]
    return find_step(dfa, state, symbol) if target == UNKNOWN else target


@step
def find_step(dfa: Dfa, state: int, symbol: int) -> int:
    restart(dfa.chart)
    if state == NOWHERE:
        seed(dfa.chart, Item(0, 0, ROOT, 0), ONE, ONE)
    cell = dfa.states[state].items
    while cell:
        scan(dfa.chart, dfa.chart.lists[cell].item, ONE, symbol)
        cell = dfa.chart.lists[cell].next
    seeds = _as_list(dfa.chart)
    dfa._leads_to.resize(dfa.chart.lists.size)
    target: int = dfa._leads_to[seeds]
    if seeds and not target:
        target = _state_of(dfa, seeds, state, symbol)
        dfa._leads_to[seeds] = target
    if dfa.states[target].distance == UNKNOWN:
        dfa.undecided = target
        interrupt()
    target = target if dfa.states[target].distance < DEAD else NOWHERE
    _remember(dfa, state, symbol, target)
    return target


@step
def _state_of(dfa: Dfa, seeds: int, parent: int, symbol: int) -> int:
    if dfa.states.size == MOST_STATES:
        dfa.undecided = NOWHERE
        interrupt()
    cell = seeds
    while cell:
        seed(dfa.chart, dfa.chart.lists[cell].item, ONE, ONE)
        cell = dfa.chart.lists[cell].next
    close(dfa.chart)
    _share_contexts(dfa, seeds)
    _measure_contexts(dfa)
    valid = False
    for item in dfa.chart.items.part(1, dfa.chart.items.size):
        valid |= is_goal(dfa.chart, item)
        if can_read(dfa.chart, item):
            seed(dfa.chart, Item(item.p, item.q, _shared(dfa.chart, item.context), item.register), ONE, ONE)
    items = _as_list(dfa.chart)
    state = dfa._numbers.number(Pair(items, valid))
    if state == dfa.states.size:
        dfa.states.add(DfaState(items, valid, 0 if valid else _distance(dfa, items), parent, symbol))
        _mark_expected(dfa, state)
    return state


@step
def _as_list(chart: Chart) -> int:
    """Uses the seeds up as a set, and gives its number: that of the list of its members, in order."""
    chart.seeds.sort()
    cell: int = 0
    for member in chart.seeds:
        item, last = member.item, chart.lists[cell].item
        is_in_same_states = item.p == last.p and item.q == last.q
        if not (cell and is_in_same_states and item.context == last.context and item.register == last.register):
            cell = chart.lists.number(Cell(item, cell))
    chart.seeds.resize(0)
    return cell


# Contexts


@step
def _shared(chart: Chart, context: int) -> int:
    return chart.calls[-context].shared if context < 0 else context


@step
def _share_contexts(dfa: Dfa, seeds: int) -> None:
    """Gives each open context its shared twin, callers first."""
    calls = dfa.chart.calls.whole()
    progress = True
    while progress:
        progress = False
        for call in range(1, calls.size):
            if not calls[call].shared and _callers_are_shared(dfa.chart, call):
                callers = _callers(dfa.chart, call)
                calls[call].shared, progress = _context_number(dfa, Pair(callers, 0)), True
                dfa.chart.contexts[calls[call].shared].callers = callers
    # Under left recursion a context is among its own callers, so it is named after the seeds that made it.
    for call in range(1, calls.size):
        if not calls[call].shared:
            calls[call].shared = _context_number(dfa, Pair(seeds, call))
    for call in range(1, calls.size):
        if not dfa.chart.contexts[calls[call].shared].callers:
            dfa.chart.contexts[calls[call].shared].callers = _callers(dfa.chart, call)


@step
def _context_number(dfa: Dfa, name: Pair) -> int:
    context = dfa._context_numbers.number(name)
    dfa.chart.contexts.resize(dfa._context_numbers.size)
    return context


@step
def _callers_are_shared(chart: Chart, call: int) -> bool:
    cell = chart.calls[call].callers
    while cell and (chart.links[cell].item.context >= 0 or _shared(chart, chart.links[cell].item.context)):
        cell = chart.links[cell].next
    return not cell


@step
def _callers(chart: Chart, call: int) -> int:
    cell = chart.calls[call].callers
    while cell:
        caller = chart.links[cell].item
        seed(chart, Item(caller.p, ONE, _shared(chart, caller.context), caller.register), ONE, ONE)
        cell = chart.links[cell].next
    return _as_list(chart)


# Distances


@step
def _after(dfa: Dfa, context: int) -> View[int32]:
    """For each state of the automaton; or none, unless distances come from `Endings`."""
    states = dfa.chart.automaton.states.size if dfa._distances == _JOINTLY else 0
    return dfa._after.part(context * states, (context + 1) * states)


@step
def _measure_root(dfa: Dfa) -> None:
    for state in dfa.chart.automaton.states:
        dfa._after.add(0 if state.final else DEAD)


@step
def _measure_contexts(dfa: Dfa) -> None:
    """Finds what is left to write after each new context returns. Left recursion takes more than one pass."""
    first, end = dfa._measured + 1, dfa.chart.contexts.size
    dfa._after.resize(end * _after(dfa, ROOT).size)
    for context in range(first, end):
        dfa.chart.contexts[context].rest = DEAD
        _after(dfa, context).fill(DEAD)
    changed = True
    while changed:
        changed = False
        for context in range(first, end):
            changed |= _measure_context(dfa, context)
    dfa._measured = end - 1


@step
def _measure_context(dfa: Dfa, context: int) -> bool:
    """Whether any of its lengths fell."""
    cell, after, changed = dfa.chart.contexts[context].callers, _after(dfa, context), False
    while cell:
        caller = dfa.chart.lists[cell].item
        rest = grammar_distance(dfa.chart, caller)
        if rest < dfa.chart.contexts[context].rest:
            dfa.chart.contexts[context].rest, changed = rest, True
        for q in range(after.size):
            rest = length_from(dfa._endings, caller.p, q, _after(dfa, caller.context))
            if rest < after[q]:
                after[q], changed = rest, True
        cell = dfa.chart.lists[cell].next
    return changed


@step
def grammar_distance(chart: Chart, item: Item) -> int:
    """The least length that finishes the output from an item with a shared context, if the automaton has no say."""
    own, rest = finish(chart.grammar, chart.registers, item.p, item.register), chart.contexts[item.context].rest
    return DEAD if max(own, rest) == DEAD else min(own + rest, HUGE)


@step
def _distance(dfa: Dfa, cell: int) -> int:
    """That of the list of items which starts at `cell`."""
    if cell and dfa._distances == _ON_REQUEST:
        return UNKNOWN
    best: int = DEAD
    while cell:
        item = dfa.chart.lists[cell].item
        if dfa._distances == _JOINTLY:
            best = min(best, length_from(dfa._endings, item.p, item.q, _after(dfa, item.context)))
        else:
            length, other = grammar_distance(dfa.chart, item), dfa.chart.automaton.states[item.q]
            best = min(best, max(length, other.finish) if length <= other.longest else DEAD)
        cell = dfa.chart.lists[cell].next
    return best


# Rows of steps


@step
def _edges_of(chart: Chart, cell: int, of_grammar: bool) -> View[Edge]:
    """The edges of an item in one of the machines; none if the next item has the same, as it often does once sorted."""
    item, following = chart.lists[cell].item, chart.lists[chart.lists[cell].next].item
    edges = edges_from(chart.grammar, item.p) if of_grammar else edges_from(chart.automaton, item.q)
    is_repeated = chart.lists[cell].next != 0 and (item.p == following.p if of_grammar else item.q == following.q)
    return edges.part(0, 0 if is_repeated else edges.size)


@step
def _mark_expected(dfa: Dfa, state: int) -> None:
    """Starts the state's row: UNKNOWN for the classes that both machines can read, and NOWHERE for the rest."""
    dfa.steps.resize((state + 1) * dfa.width)
    row, readable, exists = (
        dfa.steps.part(state * dfa.width, dfa.steps.size),
        dfa._alike.whole(),
        dfa.chart.member[0],
    )
    _find_readable(dfa.chart, dfa.states[state].items, True, readable)
    for symbol in range(readable.size):
        row[symbol] = readable[symbol] & exists[symbol]
    _find_readable(dfa.chart, dfa.states[state].items, False, readable)
    for symbol in range(readable.size):
        row[symbol] = UNKNOWN if row[symbol] & readable[symbol] else NOWHERE
    row[readable.size] = UNKNOWN


@step
def _find_readable(chart: Chart, cell: int, of_grammar: bool, readable: View[byte]) -> None:
    readable.fill(False)
    while cell:
        for edge in _edges_of(chart, cell, of_grammar):
            if edge.label < EPSILON:
                inside = chart.member[ANY - edge.label]
                for symbol in range(readable.size):
                    readable[symbol] |= inside[symbol]
            elif EPSILON < edge.label < CALL:
                readable[edge.label] = True
        cell = chart.lists[cell].next


@step
def _remember(dfa: Dfa, state: int, symbol: int, target: int) -> None:
    """Records the step, for every class that no edge of the state tells apart from `symbol`."""
    row, alike = dfa.steps.part(state * dfa.width, dfa.steps.size), dfa._alike.whole()
    row[symbol] = target
    for other in range(alike.size):
        alike[other] = row[other] == UNKNOWN
    items = dfa.states[state].items
    if _keep_alike(dfa.chart, items, symbol, True, alike) and _keep_alike(dfa.chart, items, symbol, False, alike):
        for other in range(alike.size):
            row[other] = target if alike[other] else row[other]


@step
def _keep_alike(chart: Chart, cell: int, symbol: int, of_grammar: bool, alike: View[byte]) -> bool:
    """False where an edge reads `symbol` alone, so that no class is like it."""
    while cell:
        for edge in _edges_of(chart, cell, of_grammar):
            if edge.label == symbol:
                return False
            if edge.label < ANY:
                inside = chart.member[ANY - edge.label]
                has_symbol = inside[symbol]
                for other in range(alike.size):
                    alike[other] &= inside[other] == has_symbol
            elif EPSILON < edge.label < CALL:
                alike[edge.label] = False
        cell = chart.lists[cell].next
    return True

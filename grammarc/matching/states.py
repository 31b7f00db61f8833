"""The closure as a deterministic automaton, built as far as texts lead it.

A *state* is the set of a column's items that can read a symbol, with their contexts shared. Equal sets get one number,
so texts with the same future share a state, its steps and its mask. Each state has its *distance*: the least length of
a text that makes it valid. One that has none is NOWHERE, so no step ever leads into a dead end.
"""

from __future__ import annotations

from typing import NamedTuple

from grammarc.automata.labels import ANY, CALL, EPSILON
from grammarc.jit import Flags, Ints, lean_kernel, step, subroutine
from grammarc.machine.closure import (
    CALLERS,
    CONTEXT,
    MEASURED,
    MET_TWICE,
    NEXT,
    ONE,
    REGISTER,
    REST,
    ROOT,
    SEEDS,
    SHARED,
    WORK,
    Chart,
    Machines,
    P,
    Q,
    can_read,
    close,
    is_goal,
    restart,
    scan,
    seed,
)
from grammarc.machine.counters import finish
from grammarc.machine.interning import DATA, intern, size
from grammarc.machine.tables import DEAD, FINISH, FIRST, HUGE, LABEL, LONGEST, Tables, reads
from grammarc.matching.endings import Endings, length_from

NOWHERE, UNKNOWN = 0, -1
MOST_STATES = 1 << 24
"""They would take several gigabytes."""
# Columns of `states`: the list of items; whether the text is valid; the distance; and one step that leads here.
ITEMS, VALID = 0, 1
DISTANCE, PARENT, READ = range(DATA, DATA + 3)
# Where distances come from: each machine's own tables; the `Endings` of both; or the caller, on `Undecided`.
SEPARATELY, JOINTLY, ON_REQUEST = range(3)

_LEADS_TO = DATA  # of a list of seeds: their state


class Undecided(Exception):
    """The last state that was made needs its distance from the caller, who then calls again."""


class Dfa(NamedTuple):
    """`steps[state, class]` is a state, NOWHERE or UNKNOWN; a last column is always UNKNOWN.
    `alike` is scratch space, with a flag for each class."""

    machines: Machines
    chart: Chart
    endings: Endings
    states: Ints
    steps: Ints
    alike: Flags
    distances: int


@lean_kernel
def explore(dfa: Dfa, first: int, end: int, symbols: Ints, allowance: int) -> None:
    """Finds the steps of a range of states on each of `symbols`, unless the chart's work passes `allowance`. From
    NOWHERE, any symbol leads to the start."""
    counts = dfa.chart.counts
    for state in range(first, end):
        for symbol in symbols:
            counts[WORK] += advance(dfa, state, symbol) != NOWHERE
        if counts[WORK] > allowance:
            return


@step
def advance(dfa: Dfa, state: int, symbol: int) -> int:
    target: int = dfa.steps[state, symbol]
    return _find_step(dfa, state, symbol) if target == UNKNOWN else target


@subroutine
def _find_step(dfa: Dfa, state: int, symbol: int) -> int:
    machines, chart, states = dfa.machines, dfa.chart, dfa.states
    restart(chart)
    if state == NOWHERE:
        seed(chart, 0, 0, ROOT, 0, ONE, ONE)
    cell = states[state, ITEMS]
    while cell:
        scan(machines, chart, chart.lists, cell, symbol)
        cell = chart.lists[cell, NEXT]
    seeds = _as_list(chart)
    target: int = chart.lists[seeds, _LEADS_TO]
    if seeds and not target:
        target = chart.lists[seeds, _LEADS_TO] = _state_of(dfa, seeds, state, symbol)
    if states[target, DISTANCE] == UNKNOWN:
        raise Undecided
    target = target if states[target, DISTANCE] < DEAD else NOWHERE
    _remember(dfa, state, symbol, target)
    return target


@step
def _state_of(dfa: Dfa, seeds: int, parent: int, symbol: int) -> int:
    machines, chart, states = dfa.machines, dfa.chart, dfa.states
    items, lists, cell = chart.items, chart.lists, seeds
    while cell:
        seed(chart, lists[cell, P], lists[cell, Q], lists[cell, CONTEXT], lists[cell, REGISTER], ONE, ONE)
        cell = lists[cell, NEXT]
    close(machines, chart)
    _share_contexts(chart, seeds)
    _measure_contexts(dfa)
    valid = False
    for item in range(1, size(items)):
        valid |= is_goal(machines, chart, item)
        if can_read(machines, chart, item):
            context = _shared(chart, items[item, CONTEXT])
            seed(chart, items[item, P], items[item, Q], context, items[item, REGISTER], ONE, ONE)
    first_new = size(states)
    state = intern(states, _as_list(chart), int(valid), 0, 0, 0)
    if state == first_new:
        states[state, PARENT], states[state, READ] = parent, symbol
        states[state, DISTANCE] = 0 if valid else _distance(dfa, state)
        _mark_expected(dfa, state)
    return state


# Lists


@subroutine
def _as_list(chart: Chart) -> int:
    """Uses the seeds up as a set, and gives its number: that of the list of its members, in order."""
    seeds, count, cell = chart.seeds, chart.counts[SEEDS], 0
    _sort(seeds, count)
    for row in range(count):
        if row and _key(seeds, row) == _key(seeds, row - 1):
            chart.counts[MET_TWICE] = 1
        else:
            cell = intern(chart.lists, seeds[row, P], seeds[row, Q], seeds[row, CONTEXT], seeds[row, REGISTER], cell)
    chart.counts[SEEDS] = 0
    return cell


@step
def _key(seeds: Ints, row: int) -> tuple[int, int]:
    return (int(seeds[row, P]) << 32) + seeds[row, Q], (int(seeds[row, CONTEXT]) << 32) + seeds[row, REGISTER]


@step
def _sort(seeds: Ints, count: int) -> None:
    """Shell's sort, with Knuth's gaps: it needs no memory, and is quick on the usual few rows."""
    gap = 1
    while gap < count // 3:
        gap = 3 * gap + 1
    while gap:
        for last in range(gap, count):
            row = last
            while row >= gap and _key(seeds, row) < _key(seeds, row - gap):
                for column in range(REGISTER + 1):
                    seeds[row, column], seeds[row - gap, column] = seeds[row - gap, column], seeds[row, column]
                row -= gap
        gap //= 3


# Contexts


@step
def _shared(chart: Chart, context: int) -> int:
    return int(chart.calls[-context, SHARED]) if context < 0 else context


@step
def _share_contexts(chart: Chart, seeds: int) -> None:
    """Gives each open context its shared twin, callers first."""
    calls, progress = chart.calls, True
    while progress:
        progress = False
        for call in range(1, size(calls)):
            if not calls[call, SHARED] and _callers_are_shared(chart, call):
                callers = _callers(chart, call)
                context = calls[call, SHARED] = intern(chart.contexts, callers, 0, 0, 0, 0)
                chart.contexts[context, CALLERS], progress = callers, True
    # Under left recursion a context is among its own callers, so it is named after the seeds that made it.
    for call in range(1, size(calls)):
        if not calls[call, SHARED]:
            calls[call, SHARED] = intern(chart.contexts, seeds, call, 0, 0, 0)
    for call in range(1, size(calls)):
        if not chart.contexts[calls[call, SHARED], CALLERS]:
            chart.contexts[calls[call, SHARED], CALLERS] = _callers(chart, call)


@step
def _callers_are_shared(chart: Chart, call: int) -> bool:
    cell = chart.calls[call, CALLERS]
    while cell and (chart.links[cell, CONTEXT] >= 0 or _shared(chart, chart.links[cell, CONTEXT])):
        cell = chart.links[cell, NEXT]
    return not cell


@step
def _callers(chart: Chart, call: int) -> int:
    links, cell = chart.links, chart.calls[call, CALLERS]
    while cell:
        seed(chart, links[cell, P], ONE, _shared(chart, links[cell, CONTEXT]), links[cell, REGISTER], ONE, ONE)
        cell = links[cell, NEXT]
    return _as_list(chart)


# Distances


@step
def _measure_contexts(dfa: Dfa) -> None:
    """Finds what is left to write after each new context returns. Left recursion takes more than one pass."""
    chart, after = dfa.chart, dfa.endings.after
    new = range(chart.counts[MEASURED] + 1, size(chart.contexts))
    for context in new:
        chart.contexts[context, REST] = DEAD
        for q in range(after.shape[1]):
            after[context, q] = DEAD
    changed = True
    while changed:
        changed = False
        for context in new:
            changed |= _measure_context(dfa, context)
    chart.counts[MEASURED] = size(chart.contexts) - 1


@step
def _measure_context(dfa: Dfa, context: int) -> bool:
    """Whether any of its lengths fell."""
    contexts, lists, after = dfa.chart.contexts, dfa.chart.lists, dfa.endings.after
    cell, changed = contexts[context, CALLERS], False
    while cell:
        rest = grammar_distance(dfa, cell)
        if rest < contexts[context, REST]:
            contexts[context, REST], changed = rest, True
        for q in range(after.shape[1]):
            rest = length_from(dfa.endings, lists[cell, P], q, lists[cell, CONTEXT])
            if rest < after[context, q]:
                after[context, q], changed = rest, True
        cell = lists[cell, NEXT]
    return changed


@step
def grammar_distance(dfa: Dfa, cell: int) -> int:
    """The least length that finishes the output from an item of `lists`, if the automaton has no say."""
    machines, chart, lists = dfa.machines, dfa.chart, dfa.chart.lists
    own = finish(machines.counters, machines.grammar.states, chart.registers, lists[cell, P], lists[cell, REGISTER])
    rest = chart.contexts[lists[cell, CONTEXT], REST]
    return DEAD if max(own, rest) == DEAD else int(min(own + rest, HUGE))


@step
def _distance(dfa: Dfa, state: int) -> int:
    lists, moves = dfa.chart.lists, dfa.machines.automaton.states
    cell, best = dfa.states[state, ITEMS], DEAD
    if cell and dfa.distances == ON_REQUEST:
        return UNKNOWN
    while cell:
        q = lists[cell, Q]
        if dfa.distances == JOINTLY:
            best = min(best, length_from(dfa.endings, lists[cell, P], q, lists[cell, CONTEXT]))
        else:
            length = grammar_distance(dfa, cell)
            best = min(best, max(length, moves[q, FINISH]) if length <= moves[q, LONGEST] else DEAD)
        cell = lists[cell, NEXT]
    return best


# Rows of steps


@step
def _mark_expected(dfa: Dfa, state: int) -> None:
    """Starts the state's row: UNKNOWN for the classes that both machines can read, and NOWHERE for the rest."""
    machines, steps, readable = dfa.machines, dfa.steps, dfa.alike
    _find_readable(dfa, state, machines.grammar, P)
    for symbol in range(len(readable)):
        steps[state, symbol] = readable[symbol] & machines.member[0, symbol]
    _find_readable(dfa, state, machines.automaton, Q)
    for symbol in range(len(readable)):
        steps[state, symbol] = UNKNOWN if steps[state, symbol] and readable[symbol] else NOWHERE
    steps[state, len(readable)] = UNKNOWN


@step
def _find_readable(dfa: Dfa, state: int, machine: Tables, side: int) -> None:
    lists, member, readable = dfa.chart.lists, dfa.machines.member, dfa.alike
    for symbol in range(len(readable)):
        readable[symbol] = False
    cell, previous = dfa.states[state, ITEMS], -1
    while cell:
        here = lists[cell, side]
        for edge in _edges_unless_repeated(machine, here, previous):
            label = machine.edges[edge, LABEL]
            if label < EPSILON:
                for symbol in range(len(readable)):
                    readable[symbol] |= member[ANY - label, symbol]
            elif EPSILON < label < CALL:
                readable[label] = True
        cell, previous = lists[cell, NEXT], here


@step
def _edges_unless_repeated(machine: Tables, here: int, previous: int) -> range:
    """Items are sorted, so a state that several share is mostly looked at once."""
    return range(machine.states[here, FIRST], machine.states[here if here == previous else here + 1, FIRST])


@step
def _remember(dfa: Dfa, state: int, symbol: int, target: int) -> None:
    """Records the step, for every class that no edge of the state tells apart from `symbol`."""
    machines, steps, alike = dfa.machines, dfa.steps, dfa.alike
    steps[state, symbol] = target
    for other in range(len(alike)):
        alike[other] = steps[state, other] == UNKNOWN
    if _keep_alike(dfa, state, symbol, machines.grammar, P) and _keep_alike(dfa, state, symbol, machines.automaton, Q):
        for other in range(len(alike)):
            steps[state, other] = target if alike[other] else steps[state, other]


@step
def _keep_alike(dfa: Dfa, state: int, symbol: int, machine: Tables, side: int) -> bool:
    """False where an edge reads `symbol` alone, so that no class is like it."""
    lists, member, alike = dfa.chart.lists, dfa.machines.member, dfa.alike
    cell, previous = dfa.states[state, ITEMS], -1
    while cell:
        here = lists[cell, side]
        for edge in _edges_unless_repeated(machine, here, previous):
            label = machine.edges[edge, LABEL]
            if label == symbol:
                return False
            if label < ANY:
                inside = reads(member, label, symbol)
                for other in range(len(alike)):
                    alike[other] &= member[ANY - label, other] == inside
            elif EPSILON < label < CALL:
                alike[label] = False
        cell, previous = lists[cell, NEXT], here
    return True

"""Rules that count, so that a long repetition or a set of keys needs no state for each number or subset.

Such a rule is a *loop* over *members*. Some of its states are marked with a member, and an item that enters one notes
that in its *register*: how many members have come, and which. The rule may end once the register meets its terms.

Each later member is a cycle from the loop's final state back to it, with the separator first. What a register still
owes is thus a sum of cycles, whatever their order, and the fewest symbols that finish a rule stay exact. A state's
`marks_ahead` are the fewest marks between it and the end of its rule.
"""

from grammarc.engine.arrays import Ints, as_int32
from grammarc.engine.automata import CALL, Pair
from grammarc.engine.dialect import Numbering, View, compiled, int32, record, step, view
from grammarc.engine.machines import DEAD, HUGE, LoopMember, LoopTerms, MachineTables, PriceList, Prices, Tables

REPEATED, OPTIONAL, REQUIRED = 0, 1, 2
"""The kinds of member."""
NO_BOUND = (1 << 31) - 1
"""No text is this long, so a higher bound needs no counting."""
BARRED = -1

_WORD_BITS = 31  # those of an int32 that are not its sign


@record
class Register:
    """`seen` is the set of the members that have come. `met` of those are required, and have `met_length` together."""

    count: int32
    seen: int32
    loop: int32
    met: int32
    met_length: int32


@record
class _Word:
    """A set is a list of words of bits."""

    bits: int32
    next: int32


@compiled
class Registers:
    """Register 0 has counted nothing, and set 0 is empty."""

    rows: Numbering[Register]
    words: Numbering[_Word]


def add_counters(machine: MachineTables, loops: Ints, members: Ints, roles: Ints, costs: PriceList) -> None:
    """Makes a new machine count. The rows are those of `LoopTerms`, of `LoopMember`, and each state's loop and mark."""
    loops, members, roles = as_int32(loops), as_int32(members), as_int32(roles)
    _add_counters(machine, view[LoopTerms](loops), view[LoopMember](members), view[Pair](roles))
    _count_marks_ahead(machine.tables, costs.prices)
    _find_counted_finishes(machine.tables, Registers(), costs.prices)


@step
def enter(grammar: Tables, registers: Registers, p: int, register: int) -> int:
    """The register of an item that comes to state `p`; BARRED if its rule could then never end."""
    if grammar.states[p].mark:
        register = _marked(grammar, registers, p, register)
    return register if register != BARRED and finish(grammar, registers, p, register) < DEAD else BARRED


@step
def may_end(grammar: Tables, registers: Registers, p: int, register: int) -> bool:
    state = grammar.states[p]
    if not (state.final and state.loop):
        return state.final != 0
    loop, counted = grammar.loops[state.loop], registers.rows[register]
    return counted.met == loop.needed and counted.count >= loop.low


@step
def finish(grammar: Tables, registers: Registers, p: int, register: int) -> int:
    """The length of the shortest way to the rule's end, or DEAD."""
    if grammar.states[p].finish == DEAD or not grammar.states[p].loop:
        return grammar.states[p].finish
    return _finish_loop(grammar, registers, p, registers.rows[register])


@step
def _finish_loop(grammar: Tables, registers: Registers, p: int, counted: Register) -> int:
    state = grammar.states[p]
    loop = grammar.loops[state.loop]
    least_count: int = counted.count
    least_count += state.marks_ahead + loop.needed - counted.met
    fillers = _shortest_fillers(grammar, registers, loop, counted.seen, loop.low - least_count)
    if max(least_count, loop.low) > loop.high or max(loop.needed_length, fillers) == DEAD:
        return DEAD
    owed = loop.needed_length - counted.met_length + fillers
    if owed and p == loop.start:  # the first member has no separator
        owed -= grammar.states[loop.separator].finish
    return min(state.finish + owed, HUGE)


@step
def _shortest_fillers(grammar: Tables, registers: Registers, loop: LoopTerms, seen: int, count: int) -> int:
    """The least length of `count` more members, besides the required ones. It takes them shortest first."""
    total: int = 0
    taken = Pair(-1, 0)  # the length and the number of the last one
    while count > 0:
        best = Pair(DEAD, 0)
        for number in range(loop.first, loop.end):
            member = grammar.members[number]
            length = grammar.states[member.cycle].finish
            is_later = length > taken.left or (length == taken.left and number > taken.right)
            is_free = member.kind != REQUIRED and not _has(registers, seen, number - loop.first)
            if is_free and is_later and length < best.left:
                best = Pair(length, number)
        if best.left == DEAD:
            return DEAD
        times = count if grammar.members[best.right].kind == REPEATED else 1
        total, count, taken = min(total + times * best.left, HUGE), count - times, best
    return total


@step
def _marked(grammar: Tables, registers: Registers, p: int, register: int) -> int:
    state, counted = grammar.states[p], registers.rows[register]
    loop, member = grammar.loops[state.loop], grammar.members[state.mark]
    counted.count, counted.loop = counted.count + 1, state.loop
    if loop.high == NO_BOUND:  # so that items merge, once the count has nothing more to tell
        counted.count = min(counted.count, loop.low)
    if member.kind != REPEATED:
        if _has(registers, counted.seen, state.mark - loop.first):
            return BARRED
        counted.seen = _adding(registers, counted.seen, state.mark - loop.first, loop.end - loop.first)
    if member.kind == REQUIRED:
        counted.met += 1
        counted.met_length = min(counted.met_length + grammar.states[member.cycle].finish, HUGE)
    return registers.rows.number(counted) if counted.count or counted.seen else 0


@step
def _word(registers: Registers, seen: int, number: int) -> int:
    for _ in range(number):
        seen = registers.words[seen].next
    return registers.words[seen].bits


@step
def _has(registers: Registers, seen: int, place: int) -> bool:
    return _word(registers, seen, place // _WORD_BITS) >> place % _WORD_BITS & 1 != 0


@step
def _adding(registers: Registers, seen: int, place: int, places: int) -> int:
    """The set `seen`, with `place`."""
    words: int = 0
    for number in range((places - 1) // _WORD_BITS, -1, -1):
        added = 1 << place % _WORD_BITS if number == place // _WORD_BITS else 0
        words = registers.words.number(_Word(_word(registers, seen, number) | added, words))
    return words


@step
def _add_counters(machine: MachineTables, loops: View[LoopTerms], members: View[LoopMember], roles: View[Pair]) -> None:
    for loop in loops:
        machine.loops.add(loop)
    for member in members:
        machine.members.add(member)
    for state in range(roles.size):
        machine.states[state].loop, machine.states[state].mark = roles[state].left, roles[state].right
    machine.tables.loops, machine.tables.members = machine.loops.whole(), machine.members.whole()


@step
def _marks_by(grammar: Tables, target: int) -> int:
    """The fewest marks to the rule's end by way of an edge to `target`."""
    return grammar.states[target].marks_ahead + (grammar.states[target].mark > 0)


@step
def _count_marks_ahead(grammar: Tables, prices: Prices) -> None:
    for state in range(grammar.states.size):
        grammar.states[state].marks_ahead = 0 if grammar.states[state].final else HUGE
    changed = True
    while changed:
        changed = False
        for index in range(grammar.edges.size - 1, -1, -1):
            edge = grammar.edges[index]
            is_usable = edge.label >= CALL or prices.of_labels[edge.label + prices.shift] < DEAD
            if is_usable and _marks_by(grammar, edge.target) < grammar.states[edge.source].marks_ahead:
                grammar.states[edge.source].marks_ahead, changed = _marks_by(grammar, edge.target), True


@step
def _find_counted_finishes(grammar: Tables, registers: Registers, prices: Prices) -> None:
    """Finds each `finish` again, by Bellman-Ford, with each call of a loop costing all that its terms ask for. Only the
    ways with the fewest marks are measured, since a bound on the count may bar the others."""
    states = grammar.states
    for state in range(states.size):
        states[state].finish = 0 if states[state].final else DEAD
    changed = True
    while changed:
        changed = False
        for index in range(grammar.edges.size - 1, -1, -1):
            edge = grammar.edges[index]
            if edge.label >= CALL:
                _sum_required(grammar, states[edge.entry].loop)
                price = finish(grammar, registers, edge.entry, 0)
            else:
                price = prices.of_labels[edge.label + prices.shift]
            has_fewest_marks = _marks_by(grammar, edge.target) == states[edge.source].marks_ahead
            if has_fewest_marks and max(price, states[edge.target].finish) < DEAD:
                total = min(price + states[edge.target].finish, HUGE)
                if total < states[edge.source].finish:
                    states[edge.source].finish, changed = total, True


@step
def _sum_required(grammar: Tables, loop: int) -> None:
    total: int = 0
    for member in grammar.members.part(grammar.loops[loop].first, grammar.loops[loop].end):
        if member.kind == REQUIRED:
            length = grammar.states[member.cycle].finish
            total = DEAD if max(total, length) == DEAD else min(total + length, HUGE)
    grammar.loops[loop].needed_length = total

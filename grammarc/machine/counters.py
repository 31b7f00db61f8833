"""Rules that count, so that a long repetition or a set of keys needs no state for each number or subset.

Such a rule is a *loop* over *members*. Some of its states are marked with a member, and an item that enters one notes
that in its *register*: how many members have come, and which. The rule may end once the register meets its terms.

Each later member is a cycle from the loop's final state back to it, with the separator first. What a register still
owes is thus a sum of cycles, whatever their order, and the fewest symbols that finish a rule stay exact.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from grammarc.automata.labels import CALL
from grammarc.automata.nfa import Nfa
from grammarc.jit import Ints, lean_kernel, step
from grammarc.machine.interning import DATA, intern, new_table
from grammarc.machine.tables import DEAD, ENTRY, FINAL, FINISH, HUGE, LABEL, SOURCE, TARGET, Costs, Machine, Tables

REPEATED, OPTIONAL, REQUIRED = range(3)
NO_BOUND = np.iinfo(np.int32).max
"""No text is this long, so a higher bound needs no counting."""
BARRED = -1

# Columns of `roles`, for each state: its rule's loop; its mark; the fewest marks between it and the rule's end.
LOOP, MARK, _MARKS_AHEAD = range(3)
# Columns of `loops`: bounds on the count; the entries of the rule and of its separator; its rows of `members`; and
# the number and the total length of the required ones.
_LOW, _HIGH, _START, _SEPARATOR, _FIRST, _END, _NEEDED, _NEEDED_LENGTH = range(8)
# Columns of `members`: the kind, and the state from which its cycle starts.
_KIND, _CYCLE = range(2)
# Columns of `registers`: the count; the set of members; and the number and the total length of the required ones in it.
_COUNT, _SEEN, _MET, _MET_LENGTH = 0, 1, DATA, DATA + 1
# A set is a list of words of bits, whose cells are rows of the same table. A tag in the key tells them apart.
_BITS, _NEXT_WORD = 0, 1
_WORD_TAG = 1
_WORD = 31  # bits of an int32 that are not its sign


class Member(NamedTuple):
    """`states` are marked with it, and the first of them starts its cycle."""

    kind: int
    states: Sequence[int]


class Loop(NamedTuple):
    """`rule` and `separator` are numbers of rules. It takes from `low` to `high` members."""

    rule: int
    members: Sequence[Member]
    low: int
    high: int
    separator: int


class Counters(NamedTuple):
    """Row 0 of `loops` and of `members` stands for none. `roles` is empty where no rule counts."""

    roles: Ints
    loops: Ints
    members: Ints


NO_COUNTERS = Counters(*(np.zeros((0, columns), np.int32) for columns in (3, 8, 2)))


def new_registers() -> Ints:
    return new_table(_MET_LENGTH + 1)


class CountingMachine(Machine):
    """Only the closure can read it: to the sweep, it would be a machine whose loops have no terms."""

    def __init__(self, rules: Sequence[Nfa], costs: Costs, loops: Sequence[Loop]) -> None:
        super().__init__(rules, costs)
        self.loops = loops
        roles = np.zeros((self.flat.states, 3), np.int32)
        loop_rows, member_rows = [(0,) * 8], [(0, 0)]
        for loop in loops:
            start, first = self.entries[loop.rule], len(member_rows)
            roles[start : start + rules[loop.rule].states, LOOP] = len(loop_rows)
            for kind, states in loop.members:
                roles[start:, MARK][list(states)] = len(member_rows)
                member_rows.append((kind, start + states[0]))
            needed = sum(member.kind == REQUIRED for member in loop.members)
            bounds = min(loop.low, NO_BOUND), min(loop.high, NO_BOUND)
            loop_rows.append((*bounds, start, self.entries[loop.separator], first, len(member_rows), needed, 0))
        self.counters = Counters(roles, np.array(loop_rows, np.int32), np.array(member_rows, np.int32))
        _count_marks_ahead(self.tables, roles, costs.prices, costs.shift)
        _measure(self.tables, self.counters, new_registers(), costs.prices, costs.shift)

    def repriced(self, costs: Costs) -> Machine:
        return CountingMachine(self.rules, costs, self.loops)


@step
def enter(counters: Counters, states: Ints, registers: Ints, p: int, register: int) -> int:
    """The register of an item that comes to state `p`; BARRED if its rule could then never end."""
    if len(counters.roles) and counters.roles[p, MARK]:
        register = _marked(counters, states, registers, p, register)
    return register if register != BARRED and finish(counters, states, registers, p, register) < DEAD else BARRED


@step
def may_end(counters: Counters, states: Ints, registers: Ints, p: int, register: int) -> bool:
    if not states[p, FINAL] or not in_loop(counters, p):
        return bool(states[p, FINAL])
    loop, loops = counters.roles[p, LOOP], counters.loops
    return bool(registers[register, _MET] == loops[loop, _NEEDED] and registers[register, _COUNT] >= loops[loop, _LOW])


@step
def in_loop(counters: Counters, p: int) -> bool:
    return len(counters.roles) > 0 and counters.roles[p, LOOP] > 0


@step
def finish(counters: Counters, states: Ints, registers: Ints, p: int, register: int) -> int:
    """The length of the shortest way to the rule's end, or DEAD."""
    length: int = states[p, FINISH]
    if length == DEAD or not in_loop(counters, p):
        return length
    loop, loops = counters.roles[p, LOOP], counters.loops
    missing = loops[loop, _NEEDED] - registers[register, _MET]
    least_count = registers[register, _COUNT] + counters.roles[p, _MARKS_AHEAD] + missing
    fillers = _shortest_fillers(counters, states, registers, loop, register, loops[loop, _LOW] - least_count)
    if max(least_count, loops[loop, _LOW]) > loops[loop, _HIGH] or max(loops[loop, _NEEDED_LENGTH], fillers) == DEAD:
        return DEAD
    owed = loops[loop, _NEEDED_LENGTH] - registers[register, _MET_LENGTH] + fillers
    if owed and p == loops[loop, _START]:  # the first member has no separator
        owed -= states[loops[loop, _SEPARATOR], FINISH]
    return int(min(length + owed, HUGE))


@step
def _shortest_fillers(counters: Counters, states: Ints, registers: Ints, loop: int, register: int, count: int) -> int:
    """The least length of `count` more members, besides the required ones."""
    members, first, end = counters.members, counters.loops[loop, _FIRST], counters.loops[loop, _END]
    total, last = 0, (-1, 0)
    while count > 0:
        best = DEAD, 0
        for member in range(first, end):
            option = int(states[members[member, _CYCLE], FINISH]), member
            is_free = members[member, _KIND] != REQUIRED and not _has(registers, register, member - first)
            if is_free and last < option < best:
                best = option
        if best[0] == DEAD:
            return DEAD
        times = count if members[best[1], _KIND] == REPEATED else 1
        total, count, last = min(total + times * best[0], HUGE), count - times, best
    return total


@step
def _marked(counters: Counters, states: Ints, registers: Ints, p: int, register: int) -> int:
    loops, loop, member = counters.loops, counters.roles[p, LOOP], counters.roles[p, MARK]
    kind, place = counters.members[member, _KIND], member - loops[loop, _FIRST]
    count, seen = registers[register, _COUNT] + 1, registers[register, _SEEN]
    if loops[loop, _HIGH] == NO_BOUND:  # so that items merge, once the count has nothing more to tell
        count = min(count, loops[loop, _LOW])
    if kind != REPEATED:
        if _has(registers, register, place):
            return BARRED
        seen = _adding(registers, seen, place, loops[loop, _END] - loops[loop, _FIRST])
    if not count and not seen:
        return 0
    marked = intern(registers, count, seen, 0, loop, 0)
    length = states[counters.members[member, _CYCLE], FINISH] if kind == REQUIRED else 0
    met, met_length = registers[register, _MET] + (kind == REQUIRED), registers[register, _MET_LENGTH] + length
    registers[marked, _MET], registers[marked, _MET_LENGTH] = met, min(met_length, HUGE)
    return marked


@step
def _word(registers: Ints, seen: int, number: int) -> int:
    for _ in range(number):
        seen = registers[seen, _NEXT_WORD]
    return int(registers[seen, _BITS])


@step
def _has(registers: Ints, register: int, place: int) -> bool:
    return bool(_word(registers, registers[register, _SEEN], place // _WORD) >> place % _WORD & 1)


@step
def _adding(registers: Ints, seen: int, place: int, places: int) -> int:
    """The set `seen`, with `place`."""
    words = 0
    for number in range((places - 1) // _WORD, -1, -1):
        bits = _word(registers, seen, number) | (number == place // _WORD) << place % _WORD
        words = intern(registers, bits, words, _WORD_TAG, 0, 0)
    return words


@step
def _marks_by(roles: Ints, target: int) -> int:
    """The fewest marks to the rule's end by way of an edge to `target`."""
    return int(roles[target, _MARKS_AHEAD] + (roles[target, MARK] > 0))


@lean_kernel
def _count_marks_ahead(machine: Tables, roles: Ints, prices: Ints, shift: int) -> None:
    for state in range(len(roles)):
        roles[state, _MARKS_AHEAD] = 0 if machine.states[state, FINAL] else HUGE
    changed = True
    while changed:
        changed = False
        for edge in range(len(machine.edges) - 1, -1, -1):
            source, label = machine.edges[edge, SOURCE], machine.edges[edge, LABEL]
            marks = _marks_by(roles, machine.edges[edge, TARGET])
            if marks < roles[source, _MARKS_AHEAD] and (label >= CALL or prices[label + shift] < DEAD):
                roles[source, _MARKS_AHEAD], changed = marks, True


@lean_kernel
def _measure(machine: Tables, counters: Counters, registers: Ints, prices: Ints, shift: int) -> None:
    """Finds FINISH again, by Bellman-Ford, with each call of a loop costing all that its terms ask for. Only the ways
    with the fewest marks are measured, since a bound on the count may bar the others."""
    states, edges = machine
    for state in range(len(counters.roles)):
        states[state, FINISH] = 0 if states[state, FINAL] else DEAD
    changed = True
    while changed:
        changed = False
        for edge in range(len(edges) - 1, -1, -1):
            source, label, target = edges[edge, SOURCE], edges[edge, LABEL], edges[edge, TARGET]
            if label >= CALL:
                _sum_required(counters, states, counters.roles[edges[edge, ENTRY], LOOP])
            price = (
                finish(counters, states, registers, edges[edge, ENTRY], 0) if label >= CALL else prices[label + shift]
            )
            has_fewest_marks = _marks_by(counters.roles, target) == counters.roles[source, _MARKS_AHEAD]
            if has_fewest_marks and max(price, states[target, FINISH]) < DEAD:
                total = min(price + states[target, FINISH], HUGE)
                if total < states[source, FINISH]:
                    states[source, FINISH], changed = total, True


@step
def _sum_required(counters: Counters, states: Ints, loop: int) -> None:
    total = 0
    for member in range(counters.loops[loop, _FIRST], counters.loops[loop, _END]):
        if counters.members[member, _KIND] == REQUIRED:
            length = states[counters.members[member, _CYCLE], FINISH]
            total = DEAD if max(total, length) == DEAD else min(total + length, HUGE)
    counters.loops[loop, _NEEDED_LENGTH] = total

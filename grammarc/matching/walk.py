"""The walk over the token trie that finds a position's mask. Nearly every step is one lookup in the automaton."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from grammarc.jit import Flags, Ints, lean_kernel, step
from grammarc.machine.closure import NEXT
from grammarc.machine.interning import intern
from grammarc.machine.tables import DEAD, FIRST, LABEL, TARGET, Tables, reads
from grammarc.matching.positions import FIRST_CONTINUATION, FIRST_LEAD, after_byte, distance_at, is_valid_at
from grammarc.matching.spelling import Spelling
from grammarc.matching.states import (
    DISTANCE,
    ITEMS,
    MOST_STATES,
    NOWHERE,
    UNKNOWN,
    Dfa,
    advance,
    grammar_distance,
)
from grammarc.matching.vocabulary import BYTE, DEPTH, LONGEST_SLICED, NO_BYTE, SKIP, SLICES, TOKEN, Tokens

# What a walk is for: a mask; where every token leads; or where those do that only ever get nearer the end.
MASK, EVERY_TOKEN, NEARING_TOKENS = range(3)
MOST_SLICED_STATES = 64
"""Where a slice's texts lead to more states than this, telling them apart costs more than walking does."""
DIGIT_BITS = 21
_POSITION, _DISTANCE = range(2)  # rows of `Walker.path`, which has a column for each depth in the trie
_MIXED = -1
_SLICES = len(SLICES)
_MOST_BYTES_TO_COME = 3


class Walker(NamedTuple):
    """`columns[byte]` is the class of the symbols that start with it, or else the last column of steps.

    `classes[starts[s]:starts[s + 1]]` are those of slice s's characters. `free` marks the states of one machine (`side`
    is P or Q) that can read any text of any slice, and none is over `free_distance` from its rule's end. The rest is
    scratch space.
    """

    columns: Ints
    classes: Ints
    starts: Ints
    free: Flags
    side: int
    free_distance: int
    path: Ints
    queue: Ints


class Destinations(NamedTuple):
    """A token leads to the position in row `leads_to[token]` of the table `positions`, or is barred if that is 0. A row
    holds a position as its digits in base 2^DIGIT_BITS, lowest first."""

    positions: Ints
    leads_to: Ints


@lean_kernel
def walk(
    dfa: Dfa,
    spelling: Spelling,
    tokens: Tokens,
    walker: Walker,
    start: int,
    goal: int,
    mask: Ints,
    found: Destinations,
) -> int:
    """Fills `mask`, and returns a bound on the distance after any token in it. Other goals fill `found` too."""
    chosen, length, farthest = _SLICES, 0, 0
    if goal == MASK and start < MOST_STATES and len(walker.classes):
        chosen, length, farthest = _choose_slice(dfa, walker, start)
    for word in range(len(mask)):
        mask[word] = tokens.sliced[chosen, length, word]
    trie = tokens.tries[tokens.starts[chosen] : tokens.starts[chosen + 1]]
    farthest = _walk_trie(dfa, spelling, walker, trie, start, goal, farthest, mask, found)
    if is_valid_at(dfa, spelling, start):
        for stop in tokens.stops:
            mask[stop >> 5] |= 1 << (stop & 31)
    return farthest


@step
def _walk_trie(
    dfa: Dfa,
    spelling: Spelling,
    walker: Walker,
    trie: Ints,
    start: int,
    goal: int,
    farthest: int,
    mask: Ints,
    found: Destinations,
) -> int:
    """Indices are unsigned, which spares a check for negative ones."""
    steps, states, columns, path = dfa.steps, dfa.states, walker.columns, walker.path
    path[_POSITION, 0], path[_DISTANCE, 0] = start, distance_at(dfa, spelling, start)
    node, no_token = np.uint64(0), 32 * (len(mask) - 1)
    while node < np.uint64(len(trie)):
        depth, byte = np.uint64(trie[node, DEPTH]), np.uint64(trie[node, BYTE])
        here = path[_POSITION, depth]
        there = steps[np.uint64(here), np.uint64(columns[byte])] if here < MOST_STATES else UNKNOWN
        if there != NOWHERE and byte >= FIRST_CONTINUATION:
            there = NOWHERE if here < MOST_STATES and byte < FIRST_LEAD else UNKNOWN
        if there == NOWHERE:
            distance = DEAD
        elif there == UNKNOWN:
            there = after_byte(dfa, spelling, here, trie[node, BYTE])
            distance = distance_at(dfa, spelling, there) if there else DEAD
        else:
            distance = states[np.uint64(there), DISTANCE]
        if distance == DEAD or (
            goal == NEARING_TOKENS and distance >= path[_DISTANCE, depth] and trie[node, BYTE] != NO_BYTE
        ):
            node = np.uint64(trie[node, SKIP])
            continue
        token, below = trie[node, TOKEN], depth + np.uint64(1)
        path[_POSITION, below], path[_DISTANCE, below], farthest = there, distance, max(farthest, distance)
        mask[np.uint64(token >> 5)] |= 1 << (token & 31)
        if goal != MASK and token != no_token:
            found.leads_to[token] = intern(found.positions, _digit(there, 0), _digit(there, 1), _digit(there, 2), 0, 0)
        node += np.uint64(1)
    return farthest


@step
def _choose_slice(dfa: Dfa, walker: Walker, start: int) -> tuple[int, int, int]:
    """The first slice that serves, or else the empty one, with what `_sliced_length` says of it."""
    for chosen in range(_SLICES):
        length, farthest = _sliced_length(dfa, walker, chosen, start)
        if length != _MIXED:
            return chosen, length, farthest
    return _SLICES, 0, 0


@step
def _digit(position: int, number: int) -> int:
    return position >> number * DIGIT_BITS & (1 << DIGIT_BITS) - 1


@step
def _sliced_length(dfa: Dfa, walker: Walker, chosen: int, start: int) -> tuple[int, int]:
    """The k for which just those texts of the slice that have at most k characters can come next, or _MIXED if there
    is none; and a bound on the distance after them. It is a breadth-first search, one length at a time."""
    classes = walker.classes[walker.starts[chosen] : walker.starts[chosen + 1]]
    queue, first, end = walker.queue, 0, 1
    queue[0], farthest, some_are_free = start, 0, False
    for length in range(LONGEST_SLICED):
        some_go_on, some_end, last = False, False, end
        for place in range(first, end):
            distance = _distance_if_free(dfa, walker, queue[place])
            if distance < DEAD:
                some_are_free, farthest = True, max(farthest, distance)
                continue
            for symbol in classes:
                state = advance(dfa, queue[place], symbol)
                some_go_on, some_end = some_go_on or state != NOWHERE, some_end or state == NOWHERE
                if state != NOWHERE and not _is_among(queue, end, last, state):
                    queue[last], farthest = state, max(farthest, dfa.states[state, DISTANCE])
                    last += 1
                if (some_end and some_go_on) or last == len(queue):
                    return _MIXED, 0
        if some_end:
            return _MIXED if some_are_free else length, farthest + _MOST_BYTES_TO_COME
        if last == end or (last - end == end - first == 1 and queue[end] == queue[first]):
            break
        first, end = end, last
    return LONGEST_SLICED, farthest + _MOST_BYTES_TO_COME


@step
def _is_among(queue: Ints, first: int, end: int, state: int) -> bool:
    while first < end and queue[first] != state:
        first += 1
    return first < end


@step
def _distance_if_free(dfa: Dfa, walker: Walker, state: int) -> int:
    """If one of the state's items is free, a bound on the distance afterwards; or else DEAD."""
    lists, cell = dfa.chart.lists, dfa.states[state, ITEMS]
    while cell and len(walker.free):
        if walker.free[lists[cell, walker.side]]:
            return min(grammar_distance(dfa, cell) + walker.free_distance, DEAD)
        cell = lists[cell, NEXT]
    return DEAD


@lean_kernel
def keep_free(machine: Tables, member: Flags, classes: Ints, free: Flags) -> None:
    """Clears the `free` states until each that is left has, for each of `classes`, an edge to another."""
    changed = True
    while changed:
        changed = False
        for state in range(len(free) - 1, -1, -1):
            for symbol in classes:
                if not free[state]:
                    break
                if not _leads_to_free(machine, member, free, state, symbol):
                    free[state], changed = False, True


@step
def _leads_to_free(machine: Tables, member: Flags, free: Flags, state: int, symbol: int) -> bool:
    for edge in range(machine.states[state, FIRST], machine.states[state + 1, FIRST]):
        if free[machine.edges[edge, TARGET]] and reads(member, machine.edges[edge, LABEL], symbol):
            return True
    return False

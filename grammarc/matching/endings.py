"""The shortest ways to finish, where a grammar and an automaton both have a say.

A *fact* (p, q, end) has the least length of a text that takes the grammar from p to the end of its rule, and the
automaton from q to `end`. Facts are found backward, from the rules' ends:

    length[p, q, end] = min(symbol + length[p', q', end], length[callee's entry, q, m] + length[resume, m, end])

With P and Q states that is at most P·Q² facts in time O(P·Q³), and far fewer where the two machines constrain each
other. They are found once. An item's distance from a valid output is then a lookup, given the same for its context.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from grammarc.automata.labels import CALL, EPSILON
from grammarc.jit import Ints, OutOfSpace, lean_kernel, step, subroutine
from grammarc.machine.interning import DATA, GROWTH, find, intern, new_table, size
from grammarc.machine.intersection import Intersection
from grammarc.machine.tables import DEAD, ENTRY, HUGE, INSERT, LABEL, SOURCE, TARGET, Prices, cheapest_in_both

# A row of the table is a fact, or heads a list of them: those that start at (p, q), or that start at p and end at q.
_P, _Q, _END = range(3)
_FACT, _STARTING, _ENDING = range(3)
_LENGTH, _NEXT_STARTING, _NEXT_ENDING, _NEXT_QUEUED = range(DATA, DATA + 4)
_HEAD = _LENGTH
# Columns of `_Backward.edges`: the label; the source; and for a call, the state at its other side.
_LABEL, _SOURCE, _OTHER = range(3)
_AS_CALLEE = CALL - 1  # the label of a call, as seen from the entry of the rule that it calls

_FIRST_ROWS = 1 << 12
_MOST_ROWS = 1 << 20  # 46 MB


class Endings(NamedTuple):
    """`after[context, q]` is the least length that finishes the output, once that context returns in state q."""

    facts: Ints
    after: Ints


NO_ENDINGS = Endings(new_table(_NEXT_QUEUED + 1, 1), np.zeros((0, 0), np.int32))


class _Backward(NamedTuple):
    """The edges that enter state s are `edges[first[s]:first[s + 1]]`."""

    first: Ints
    edges: Ints


def find_endings(language: Intersection, allowance: int) -> Endings | None:
    """None if there are too many, or they take more than `allowance` steps."""
    grammar, automaton = language.grammar, language.automaton
    edges, calls = grammar.edges, grammar.edges[grammar.edges[:, LABEL] >= CALL]
    as_callee = calls[:, [ENTRY, LABEL, SOURCE, TARGET]]
    as_callee[:, 1] = _AS_CALLEE
    rules = _backward(np.concatenate([edges[:, [TARGET, LABEL, SOURCE, ENTRY]], as_callee]), grammar.flat.states)
    moves = _backward(automaton.edges[:, [TARGET, LABEL, SOURCE, ENTRY]], automaton.flat.states)
    ends = grammar.flat.finals, automaton.flat.finals, grammar.rules[0].states
    rows = _FIRST_ROWS
    while rows <= min(_MOST_ROWS, max(allowance, _FIRST_ROWS)):
        facts = new_table(_NEXT_QUEUED + 1, rows)
        try:
            is_whole = _find_facts(facts, rules, moves, language.costs.tables, *ends, allowance)
        except OutOfSpace:
            rows *= GROWTH
        else:
            return Endings(facts, np.where(automaton.flat.final, 0, DEAD).astype(np.int32)[None]) if is_whole else None
    return None


def _backward(edges: Ints, states: int) -> _Backward:
    edges = edges[edges[:, 0].argsort()]
    return _Backward(edges[:, 0].searchsorted(np.arange(states + 1)), np.ascontiguousarray(edges[:, 1:]))


@step
def length_from(endings: Endings, p: int, q: int, context: int) -> int:
    """The least length that finishes the output from this item, or DEAD."""
    facts, best = endings.facts, DEAD
    fact = _first(facts, p, q, _STARTING)
    while fact:
        rest = endings.after[context, facts[fact, _END]]
        if rest < DEAD:
            best = min(best, facts[fact, _LENGTH] + rest, HUGE)
        fact = facts[fact, _NEXT_STARTING]
    return best


@step
def _first(facts: Ints, p: int, q: int, kind: int) -> int:
    return int(facts[find(facts, p, q, 0, kind, 0), _HEAD])


@lean_kernel
def _find_facts(
    facts: Ints,
    rules: _Backward,
    moves: _Backward,
    prices: Prices,
    rule_ends: Ints,
    finals: Ints,
    root_states: int,
    allowance: int,
) -> bool:
    """A queue holds the facts that have got shorter, until none does. False if that is too much work."""
    for p in rule_ends:
        if p < root_states:  # the root only ever ends the output, so one final state can stand for all
            for q in finals:
                _improve(facts, p, q, finals[0], 0)
        else:
            for q in range(len(moves.first) - 1):
                _improve(facts, p, q, q, 0)
    work = 0
    while facts[0, _NEXT_QUEUED] and work < allowance:
        work += _extend(facts, rules, moves, prices, _dequeue(facts))
    return work < allowance


@step
def _extend(facts: Ints, rules: _Backward, moves: _Backward, prices: Prices, fact: int) -> int:
    """Puts each edge before the fact that can stand there. Returns the work."""
    p, q, end, length = facts[fact, _P], facts[fact, _Q], facts[fact, _END], facts[fact, _LENGTH]
    work = 1
    for move in range(moves.first[q], moves.first[q + 1]):
        if moves.edges[move, _LABEL] == EPSILON:
            _improve(facts, p, moves.edges[move, _SOURCE], end, length)
    for edge in range(rules.first[p], rules.first[p + 1]):
        label, source, other = rules.edges[edge, _LABEL], rules.edges[edge, _SOURCE], rules.edges[edge, _OTHER]
        if label == EPSILON:
            _improve(facts, source, q, end, length)
        elif label == _AS_CALLEE:
            rest = _first(facts, other, end, _STARTING)
            while rest:
                _improve(facts, source, q, facts[rest, _END], length + facts[rest, _LENGTH])
                rest, work = facts[rest, _NEXT_STARTING], work + 1
        elif label >= CALL:
            callee = _first(facts, other, q, _ENDING)
            while callee:
                _improve(facts, source, facts[callee, _Q], end, facts[callee, _LENGTH] + length)
                callee, work = facts[callee, _NEXT_ENDING], work + 1
        else:
            work += moves.first[q + 1] - moves.first[q]
            for move in range(moves.first[q], moves.first[q + 1]):
                read = moves.edges[move, _LABEL]
                symbol = -1 if read == EPSILON else cheapest_in_both(prices, label, read)
                if symbol >= 0 and prices.table[INSERT, symbol] < DEAD:
                    _improve(facts, source, moves.edges[move, _SOURCE], end, prices.table[INSERT, symbol] + length)
    return work


@subroutine
def _improve(facts: Ints, p: int, q: int, end: int, length: int) -> None:
    first_new, length = size(facts), min(length, HUGE)
    fact = intern(facts, p, q, end, _FACT, 0)
    if fact == first_new:
        starting, ending = intern(facts, p, q, 0, _STARTING, 0), intern(facts, p, end, 0, _ENDING, 0)
        facts[fact, _NEXT_STARTING], facts[starting, _HEAD] = facts[starting, _HEAD], fact
        facts[fact, _NEXT_ENDING], facts[ending, _HEAD] = facts[ending, _HEAD], fact
    elif length >= facts[fact, _LENGTH]:
        return
    facts[fact, _LENGTH] = length
    if not facts[fact, _NEXT_QUEUED]:  # the queue is a ring, and row 0 names its last fact
        last = facts[0, _NEXT_QUEUED] or fact
        facts[fact, _NEXT_QUEUED] = facts[last, _NEXT_QUEUED]
        facts[last, _NEXT_QUEUED] = facts[0, _NEXT_QUEUED] = fact


@step
def _dequeue(facts: Ints) -> int:
    last = facts[0, _NEXT_QUEUED]
    fact: int = facts[last, _NEXT_QUEUED]
    facts[last, _NEXT_QUEUED] = facts[fact, _NEXT_QUEUED]
    facts[fact, _NEXT_QUEUED] = 0
    if fact == last:
        facts[0, _NEXT_QUEUED] = 0
    return fact

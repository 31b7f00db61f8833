"""Reading an output one symbol at a time: Earley's algorithm, as a lazily built deterministic automaton.

A state is a set of (rule state, automaton state, context). A context is the set of (return state, context) pairs that
wait for a rule. Equal sets are one object, so texts with the same future share a state and all that is known of it.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from functools import cached_property

import numpy as np

from grammarc.automata.labels import ANY, CALL, EPSILON
from grammarc.jit import Flags, Ints
from grammarc.machine.intersection import Intersection as Problem
from grammarc.machine.tables import DEAD, ENTRY, FINAL, FINISH, FIRST, INSERT, LABEL, TARGET, Costs, Machine
from grammarc.repair import search


class _Context:
    __slots__ = ("callers",)

    def __init__(self, callers: Iterable[tuple[int, _Context]] = ()) -> None:
        self.callers = set(callers)


_ROOT = _Context()
Item = tuple[int, int, _Context]


class _Moves(dict[int, tuple[bool, list[int], list[tuple[int, int]], list[tuple[int, int]]]]):
    """For each state, on demand: whether it is final, and the ε-moves, calls and reads that can still finish."""

    def __init__(self, machine: Machine) -> None:
        self.machine = machine

    def __missing__(self, state: int) -> tuple[bool, list[int], list[tuple[int, int]], list[tuple[int, int]]]:
        states = self.machine.states
        edges = self.machine.edges[states[state, FIRST] : states[state + 1, FIRST]]
        rows = edges[states[edges[:, TARGET], FINISH] < DEAD].tolist()
        self[state] = (
            bool(states[state, FINAL]),
            [row[TARGET] for row in rows if row[LABEL] == EPSILON],
            [(row[ENTRY], row[TARGET]) for row in rows if row[LABEL] >= CALL and states[row[ENTRY], FINISH] < DEAD],
            [(row[LABEL], row[TARGET]) for row in rows if EPSILON != row[LABEL] < CALL],
        )
        return self[state]


class Recogniser:
    """Threads may share one: a race only builds a state twice."""

    def __init__(self, problem: Problem, allowed: Flags | None = None) -> None:
        """Only the classes `allowed` may be written. Lengths count symbols, whatever the spec's costs."""
        member, grammar = problem.costs.member, problem.grammar
        self.allowed = member[0] if allowed is None else member[0] & allowed
        table = np.ones((3, member.shape[1]), np.int32)
        table[INSERT, ~self.allowed] = DEAD
        costs = Costs(table, member, 1)
        ladder = Machine(grammar.rules, costs, left_recursive=grammar.left_recursive)
        self.problem = Problem(ladder, Machine(problem.automaton.rules, costs), costs, problem.limits)
        # With one side unconstrained, whatever can finish its own machine can finish the output.
        self.one_sided = grammar.accepts_everything or problem.automaton.accepts_everything
        self.rule_moves, self.moves = _Moves(ladder), _Moves(self.problem.automaton)
        self._contexts: dict[Hashable, _Context] = {}
        self._states: dict[Hashable, State] = {}
        self.start = self.state([(0, 0, _ROOT)], None, 0)

    def state(self, seeds: list[Item], parent: State | None, read: int) -> State:
        seen, stack = set(seeds), list(set(seeds))
        entered: dict[tuple[int, int], _Context] = {}
        returned: dict[_Context, set[int]] = {}
        reading, valid = [], False
        while stack:
            p, q, context = item = stack.pop()
            ends, silent, calls, reads = self.rule_moves[p]
            accepts, automaton_silent, _, automaton_reads = self.moves[q]
            found = [(onward, q, context) for onward in silent] + [(p, onward, context) for onward in automaton_silent]
            if reads and automaton_reads:
                reading.append(item)
            for entry, resume in calls:
                callee = entered.setdefault((entry, q), _Context())
                callee.callers.add((resume, context))
                found += [(entry, q, callee), *((resume, end, context) for end in returned.get(callee, ()))]
            if ends:
                valid |= accepts and context is _ROOT
                returned.setdefault(context, set()).add(q)
                found += [(resume, q, caller) for resume, caller in context.callers]
            for item in found:
                if item not in seen:
                    seen.add(item)
                    stack.append(item)
        same = self._interned(list(entered.values()))
        items = frozenset((p, q, same.get(context, context)) for p, q, context in reading)
        return self._states.setdefault((items, valid), State(self, items, valid, parent, read))

    def _interned(self, fresh: list[_Context]) -> dict[_Context, _Context]:
        """The shared object for each new context, callers first. Those on a left-recursive cycle stay apart."""
        same: dict[_Context, _Context] = {}
        waiting = dict.fromkeys(fresh)
        while ready := [it for it in waiting if not any(caller in waiting for _, caller in it.callers)]:
            for context in ready:
                callers = frozenset((resume, same.get(caller, caller)) for resume, caller in context.callers)
                same[context] = self._contexts.setdefault(callers, _Context(callers))
                del waiting[context]
        return same


class State:
    """`parent` and `read` spell one text that leads here, from which the sweep finds how to finish."""

    def __init__(self, owner: Recogniser, items: frozenset[Item], valid: bool, parent: State | None, read: int) -> None:
        self.owner, self.items, self.valid = owner, items, valid
        self._parent, self._read = parent, read
        self._steps: dict[int, State | None] = {}

    def step(self, symbol: int) -> State | None:
        """The state after a symbol of this class; None if no valid output goes on so."""
        if symbol not in self._steps:
            owner, seeds = self.owner, []
            if self.expected[symbol]:
                holds = {symbol, *(ANY - owner.problem.costs.member[:, symbol].nonzero()[0]).tolist()}
                for p, q, context in self.items:
                    for p_next in (target for label, target in owner.rule_moves[p][3] if label in holds):
                        seeds += [(p_next, target, context) for label, target in owner.moves[q][3] if label in holds]
            state = owner.state(seeds, self, symbol) if seeds else None
            self._steps[symbol] = state if state and (owner.one_sided or state.ending is not None) else None
        return self._steps[symbol]

    @cached_property
    def expected(self) -> Flags:
        """The classes that both machines can read here. `step` may still refuse some."""
        member, sides = self.owner.problem.costs.member, []
        for side, moves in enumerate((self.owner.rule_moves, self.owner.moves)):
            labels = {label for state in {item[side] for item in self.items} for label, _ in moves[state][3]}  # type: ignore[index]
            flags = np.logical_or.reduce(member[[ANY - label for label in labels if label < 0]])
            flags[[label for label in labels if label >= 0]] = True
            sides.append(flags)
        both: Flags = sides[0] & sides[1] & self.owner.allowed
        return both

    @cached_property
    def ending(self) -> list[int] | None:
        """The classes of a shortest way to finish."""
        if self.valid:
            return []
        problem = self.owner.problem
        edits = search.complete(problem, self._text())
        if edits is None:
            return None
        return [problem.costs.writable(a, b, inserted=True)[0] for _, _, a, b in edits.tolist()]

    def _text(self) -> Ints:
        read, state = [], self
        while state._parent is not None:
            read.append(state._read)
            state = state._parent
        return np.array(read[::-1], np.int32)

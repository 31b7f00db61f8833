"""Machines over *groups*: the classes of symbols that one vocabulary can write, numbered from 0."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from grammarc.automata import nfa
from grammarc.automata.labels import ANY, CALL, EPSILON
from grammarc.automata.nfa import Nfa
from grammarc.engine.problem import Problem
from grammarc.engine.recogniser import Recogniser
from grammarc.jit import Flags, Ints
from grammarc.limits import Limits

EDGE_WORK = 10
"""What one stored edge counts for against `Limits.work`."""
_SUBSET_WORK = 100  # likewise, one item of a state that the subset construction reaches


class Table(NamedTuple):
    """State s has the edges `first[s]:first[s + 1]`, sorted by label: EPSILON, a group, or CALL + an entry state."""

    first: Ints
    labels: Ints
    targets: Ints
    final: Flags

    @property
    def is_deterministic(self) -> bool:
        repeats = (self.labels[1:] == self.labels[:-1]).nonzero()[0] + 1
        return bool(np.isin(repeats, self.first).all()) and EPSILON not in self.labels


def _table(edges: Ints, final: Flags) -> Table:
    sources, labels, targets = np.ascontiguousarray(edges[np.lexsort((edges[:, 1], edges[:, 0]))].T)
    return Table(sources.searchsorted(np.arange(len(final) + 1)), labels, targets, final)


def anything(groups: int) -> Table:
    return _table(nfa.links(0, np.arange(groups), 0), np.ones(1, np.bool_))


def tabulate(rules: Sequence[Nfa], member: Flags, classes: Ints, limits: Limits) -> Table:
    """`rules` in one numbering, with an edge for each group. `member` is [set, class]; group g is `classes[g]`."""
    parts, entries = nfa.side_by_side(rules)
    sources, labels, targets = np.concatenate(parts).T
    group_of = np.full(member.shape[1], -1)
    group_of[classes] = np.arange(len(classes))
    silent, calls = labels == EPSILON, labels >= CALL
    plain = ((labels >= 0) & ~calls).nonzero()[0]
    plain = plain[group_of[labels[plain]] >= 0]
    edges = [
        nfa.links(sources[silent], EPSILON, targets[silent]),
        nfa.links(sources[calls], CALL + np.take(entries, labels[calls] - CALL), targets[calls]),
        nfa.links(sources[plain], group_of[labels[plain]], targets[plain]),
    ]
    count = 0
    for label in np.unique(labels[labels <= ANY]):
        chosen, groups = (labels == label).nonzero()[0], member[ANY - label, classes].nonzero()[0]
        count += len(chosen) * len(groups)
        limits.check("work", EDGE_WORK * count, "spelling the spec out in this vocabulary")
        edges.append(nfa.links(sources[chosen, None], groups, targets[chosen, None]))
    return _table(np.concatenate(edges), np.concatenate([rule.final for rule in rules]))


def deterministic(problem: Problem, classes: Ints, length: int) -> Table:
    """An automaton with one path for each string of a regular `problem`, as far as `length` symbols reach."""
    if problem.grammar.accepts_everything:
        table = tabulate(problem.automaton.rules, problem.costs.member, classes, problem.limits)
        if table.is_deterministic:
            return table
    states = [Recogniser(problem).start]
    numbers, depths = {states[0]: 0}, [0]
    edges, work = [], 0
    for source, (state, depth) in enumerate(zip(states, depths, strict=True)):
        if depth == length:
            break
        for group in state.expected[classes].nonzero()[0].tolist():
            if after := state.step(int(classes[group])):
                if numbers.setdefault(after, len(states)) == len(states):
                    states.append(after)
                    depths.append(depth + 1)
                edges.append((source, group, numbers[after]))
                work += _SUBSET_WORK * (1 + len(after.items))
        problem.limits.check("work", work, "making the regular constraints deterministic")
    return _table(np.array(edges, np.int32).reshape(-1, 3), np.array([state.valid for state in states]))

"""Machines over *groups*: the classes of symbols that one vocabulary can write, numbered from 0."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from grammarc.automata import nfa
from grammarc.automata.labels import ANY, CALL, EPSILON
from grammarc.automata.nfa import Nfa
from grammarc.jit import Flags, Ints
from grammarc.limits import Limits

EDGE_WORK = 10
"""What one stored edge counts for against `Limits.work`."""


class Table(NamedTuple):
    """State s has the edges `first[s]:first[s + 1]`, sorted by label: EPSILON, a group, or CALL + an entry state."""

    first: Ints
    labels: Ints
    targets: Ints
    final: Flags

    @property
    def has_calls(self) -> bool:
        return bool((self.labels >= CALL).any())

    @property
    def is_deterministic(self) -> bool:
        """Whether it is a plain automaton, with at most one path for each string."""
        repeats = (self.labels[1:] == self.labels[:-1]).nonzero()[0] + 1
        return bool(np.isin(repeats, self.first).all()) and EPSILON not in self.labels and not self.has_calls


def from_edges(edges: Ints, final: Flags) -> Table:
    sources, labels, targets = np.ascontiguousarray(edges[np.lexsort((edges[:, 1], edges[:, 0]))].T, np.int64)
    return Table(sources.searchsorted(np.arange(len(final) + 1)), labels, targets, final)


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
    return from_edges(np.concatenate(edges), np.concatenate([rule.final for rule in rules]))

"""Automata made straight from an example's values: lists of strings, and counters."""

from __future__ import annotations

import operator
from collections.abc import Iterable

import numpy as np

from grammarc.automata.labels import Labels
from grammarc.automata.nfa import Nfa, from_edges, links
from grammarc.engine import ANY
from grammarc.limits import Limits

_COMPARISONS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def trie(strings: Iterable[list[int]], labels: Labels, limits: Limits) -> Nfa:
    """The given strings of labels. They share their prefixes, and their last symbols end in one state."""
    end = 1
    inner: dict[tuple[int, int], int] = {}
    last: dict[int, set[int]] = {}
    finals = [end]
    for string in strings:
        state = 0
        for label in string[:-1]:
            state = inner.setdefault((state, label), len(inner) + 2)
        limits.check("states", len(inner), "a list")
        if string:
            last.setdefault(state, set()).add(string[-1])
        else:
            finals.append(0)
    edges = [(source, label, target) for (source, label), target in inner.items()]
    edges += [(source, labels.union(ending), end) for source, ending in last.items()]
    return from_edges(edges, len(inner) + 2, finals)


def all_but(strings: Iterable[list[int]], classes: int, labels: Labels, limits: Limits) -> Nfa:
    """Every string of the mask `classes` except the given ones: their trie, and state 1 for whatever leaves it."""
    children: dict[tuple[int, int], int] = {}
    listed = set()
    for string in strings:
        state = 0
        for label in string:
            state = children.setdefault((state, label), len(children) + 2)
        limits.check("states", len(children), "a list")
        listed.add(state)
    others = [classes] * (len(children) + 2)
    for state, label in children:
        others[state] &= ~labels.mask(label)
    edges = [(state, label, child) for (state, label), child in children.items()]
    edges += [(state, labels.label(mask), 1) for state, mask in enumerate(others) if mask]
    return from_edges(edges, len(others), set(range(len(others))) - listed)


def counter(counted: int, comparison: str, bound: int, labels: Labels, limits: Limits) -> Nfa:
    """The strings for which `count comparison bound` holds, where `count` is of the symbols in the mask `counted`."""
    limits.check("states", bound + 2, f"a count of {bound:,}")
    bound = max(bound, -1)
    counts = np.arange(bound + 2)  # the last state stands for every count above the bound
    edges = []
    if counted:
        edges.append(links(counts, labels.label(counted), np.minimum(counts + 1, bound + 1)))
    if others := labels.mask(ANY) & ~counted:
        edges.append(links(counts, labels.label(others), counts))
    return Nfa(np.concatenate(edges), _COMPARISONS[comparison](counts, bound))

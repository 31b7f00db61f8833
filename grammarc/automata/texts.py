"""Automata made straight from an example's values: lists of strings, and counters."""

from __future__ import annotations

import itertools
import operator
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from grammarc.automata.alphabet import Alphabet
from grammarc.automata.labels import Labels
from grammarc.automata.nfa import Nfa, from_edges, links, trim
from grammarc.engine import ANY
from grammarc.limits import Limits
from grammarc.units import Unit, symbols_of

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


class SharedTrie:
    """The trie of a long list, over its own symbols, so that an example has only to give those their classes."""

    def __init__(self, texts: Iterable[str], unit: Unit) -> None:
        end, numbers = 1, defaultdict[str, int](itertools.count().__next__)
        inner: dict[tuple[int, int], int] = {}
        last, finals = set[tuple[int, int, int]](), {end}
        for symbols in (symbols_of(text, unit) for text in texts):
            state = 0
            for symbol in symbols[:-1]:
                state = inner.setdefault((state, numbers[symbol]), len(inner) + 2)
            if symbols:
                last.add((state, numbers[symbols[-1]], end))
            else:
                finals.add(0)
        edges = [(source, number, target) for (source, number), target in inner.items()]
        self._trie, self._symbols = trim(from_edges([*edges, *sorted(last)], len(inner) + 2, finals)), list(numbers)

    def automaton(self, alphabet: Alphabet, limits: Limits) -> Nfa:
        limits.check("states", self._trie.states, "a list")
        edges = self._trie.edges.copy()
        edges[:, 1] = alphabet.classify(self._symbols).take(edges[:, 1])
        return Nfa(edges, self._trie.final)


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

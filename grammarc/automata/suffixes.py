"""The deterministic automaton of a text's stretches: the suffix automaton of Blumer et al. (1985).

A state stands for the substrings that end at the same places. There are fewer than 2n states and 3n edges, built in
one pass. Stretches must start and end at marked symbols, so we depart from the paper in two ways. A symbol at which
one may start counts as a different symbol, and only those leave the start state. A state is final if one of its places
is an end. The result is deterministic if the mark of a start follows from its symbol and the one before.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from grammarc.automata.nfa import Nfa, trim
from grammarc.jit import Flags, Ints, claim, lean_kernel, step

# Columns of `states`: the length of its longest string; its suffix link; its list of edges; whether it is final.
_LONGEST, _LINK, _FIRST, _FINAL = range(4)
# Columns of `edges`. Row 0 stands for none.
_SOURCE, _SYMBOL, _TARGET, _NEXT = range(4)
_STATES, _EDGES = range(2)


class _Index(NamedTuple):
    """`from_start` has the start state's edge for each symbol, as its list is long in a script of many symbols."""

    states: Ints
    edges: Ints
    from_start: Ints
    counts: Ints


def indexed_stretches(text: Ints, may_start: Flags, may_end: Flags) -> Nfa:
    """The non-empty stretches of `text` that start and end at symbols so marked."""
    symbols = (2 * text + may_start).astype(np.int32)
    states, edges = np.zeros((2 * len(text) + 1, 4), np.int32), np.zeros((3 * len(text) + 1, 4), np.int32)
    index = _Index(states, edges, np.zeros(symbols.max(initial=0) + 1, np.int32), np.ones(2, np.int64))
    _build(index, symbols, may_end)
    edges, final = edges[1 : index.counts[_EDGES]], states[: index.counts[_STATES], _FINAL] != 0
    edges = edges[:, :_NEXT].compress((edges[:, _SOURCE] > 0) | (edges[:, _SYMBOL] % 2 == 1), axis=0)
    edges[:, _SYMBOL] //= 2
    return trim(Nfa(edges, final))


@lean_kernel
def _build(index: _Index, symbols: Ints, may_end: Flags) -> None:
    states, last = index.states, 0
    states[0, _LINK] = -1
    for position in range(len(symbols)):
        last = _extend(index, last, symbols[position])
        suffix = last
        while may_end[position] and suffix and not states[suffix, _FINAL]:
            states[suffix, _FINAL], suffix = 1, states[suffix, _LINK]


@step
def _extend(index: _Index, last: int, symbol: int) -> int:
    """The state of the whole text, once it has one more symbol."""
    states, whole = index.states, claim(index.counts, _STATES, len(index.states))
    states[whole, _LONGEST] = states[last, _LONGEST] + 1
    suffix = last
    while suffix >= 0:
        edge = _find(index, suffix, symbol)
        if edge:
            states[whole, _LINK] = _split(index, suffix, symbol, index.edges[edge, _TARGET])
            return whole
        _add(index, suffix, symbol, whole)
        suffix = states[suffix, _LINK]
    return whole


@step
def _split(index: _Index, suffix: int, symbol: int, known: int) -> int:
    """The state for those strings of `known` that now end at one more place: a new one, unless they all do."""
    states, edges = index.states, index.edges
    if states[known, _LONGEST] == states[suffix, _LONGEST] + 1:
        return known
    shorter = claim(index.counts, _STATES, len(states))
    states[shorter, _LONGEST], states[shorter, _FINAL] = states[suffix, _LONGEST] + 1, states[known, _FINAL]
    states[shorter, _LINK], states[known, _LINK] = states[known, _LINK], shorter
    edge = states[known, _FIRST]
    while edge:
        _add(index, shorter, edges[edge, _SYMBOL], edges[edge, _TARGET])
        edge = edges[edge, _NEXT]
    while suffix >= 0:
        edge = _find(index, suffix, symbol)
        if edges[edge, _TARGET] != known:
            break
        edges[edge, _TARGET], suffix = shorter, states[suffix, _LINK]
    return shorter


@step
def _find(index: _Index, state: int, symbol: int) -> int:
    edge: int = index.states[state, _FIRST] if state else index.from_start[symbol]
    while edge and index.edges[edge, _SYMBOL] != symbol:
        edge = index.edges[edge, _NEXT]
    return edge


@step
def _add(index: _Index, source: int, symbol: int, target: int) -> None:
    edges, edge = index.edges, claim(index.counts, _EDGES, len(index.edges))
    edges[edge, _SOURCE], edges[edge, _SYMBOL], edges[edge, _TARGET] = source, symbol, target
    edges[edge, _NEXT], index.states[source, _FIRST] = index.states[source, _FIRST], edge
    if not source:
        index.from_start[symbol] = edge

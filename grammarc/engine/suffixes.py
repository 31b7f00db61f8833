"""The deterministic automaton of a text's stretches: the suffix automaton of Blumer et al. (1985).

A state stands for the substrings that end at the same places. There are fewer than 2n states and 3n edges, built in
one pass. Stretches must start and end at marked symbols, so we depart from the paper in two ways. A symbol at which
one may start counts as a different symbol, and only those leave the start state. A state is final if one of its places
is an end. The result is deterministic if the mark of a start follows from its symbol and the one before.
"""

from grammarc.engine.arrays import Flags, Ints, as_int32, flags_in, ints_in
from grammarc.engine.automata import Arc, Result
from grammarc.engine.dialect import Rows, View, byte, compiled, copied, int32, nogil, record, step, view


@record
class _Suffixes:
    """A state: the length of its longest string, its suffix link, and the first edge of its list."""

    longest: int32
    link: int32 = 0
    first: int32 = 0
    final: int32 = 0


@record
class _Extension:
    source: int32
    symbol: int32
    target: int32
    next: int32


@compiled
class _SuffixIndex:
    """Edge 0 stands for none. `from_start` has the start state's edge for each symbol, as its list may be long."""

    states: Rows[_Suffixes]
    edges: Rows[_Extension]
    from_start: Rows[int32]


def suffix_automaton(text: Ints, may_start: Flags, may_end: Flags) -> tuple[Ints, Flags]:
    """The edges and the final flags of the stretches of `text` that start and end where they may. It is not trimmed."""
    marked, index, result = as_int32(2 * text + may_start), _SuffixIndex(), Result()
    symbols, ends = view[int32](marked), view[byte](may_end)
    with nogil:
        _index_suffixes(index, symbols, ends, result)
    return ints_in(copied(result.arcs), 3), flags_in(copied(result.final))


@step
def _index_suffixes(index: _SuffixIndex, symbols: View[int32], may_end: View[byte], result: Result) -> None:
    index.edges.resize(1)
    last = index.states.add(_Suffixes(0, link=-1))
    for position in range(symbols.size):
        index.from_start.resize(max(index.from_start.size, symbols[position] + 1))
        last = _append_symbol(index, last, symbols[position])
        suffix = last
        while may_end[position] and suffix and not index.states[suffix].final:
            index.states[suffix].final = True
            suffix = index.states[suffix].link
    for state in index.states:
        result.final.add(state.final)
    for edge in index.edges.part(1, index.edges.size):
        if edge.source or edge.symbol % 2:
            result.arcs.add(Arc(edge.source, edge.symbol // 2, edge.target))


@step
def _append_symbol(index: _SuffixIndex, last: int, symbol: int) -> int:
    """The state of the whole text, once it has one more symbol."""
    whole, suffix = index.states.add(_Suffixes(index.states[last].longest + 1)), last
    while suffix >= 0:
        edge = _extension(index, suffix, symbol)
        if edge:
            link = _split(index, suffix, symbol, index.edges[edge].target)
            index.states[whole].link = link
            break
        _add_extension(index, suffix, symbol, whole)
        suffix = index.states[suffix].link
    return whole


@step
def _split(index: _SuffixIndex, suffix: int, symbol: int, known: int) -> int:
    """The state for those strings of `known` that now end at one more place: a new one, unless they all do."""
    old, longest = index.states[known], index.states[suffix].longest + 1
    if old.longest == longest:
        return known
    shorter = index.states.add(_Suffixes(longest, old.link, final=old.final))
    index.states[known].link = shorter
    edge: int = old.first
    while edge:
        _add_extension(index, shorter, index.edges[edge].symbol, index.edges[edge].target)
        edge = index.edges[edge].next
    while suffix >= 0:
        edge = _extension(index, suffix, symbol)
        if index.edges[edge].target != known:
            break
        index.edges[edge].target = shorter
        suffix = index.states[suffix].link
    return shorter


@step
def _extension(index: _SuffixIndex, state: int, symbol: int) -> int:
    edge = index.states[state].first if state else index.from_start[symbol]
    while edge and index.edges[edge].symbol != symbol:
        edge = index.edges[edge].next
    return edge


@step
def _add_extension(index: _SuffixIndex, source: int, symbol: int, target: int) -> None:
    edge = index.edges.add(_Extension(source, symbol, target, index.states[source].first))
    index.states[source].first = edge
    if not source:
        index.from_start[symbol] = edge

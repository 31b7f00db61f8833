"""The walk over the token trie that finds a position's mask. Nearly every step is one lookup in the automaton."""

from typing import Any

import numpy as np

from grammarc.engine.arrays import Flags, Ints, as_int32
from grammarc.engine.dialect import (
    Grid,
    Numbering,
    Rows,
    View,
    byte,
    compiled,
    copied,
    grid,
    int32,
    nogil,
    record,
    step,
    view,
)
from grammarc.engine.machines import DEAD
from grammarc.engine.positions import (
    FIRST_CONTINUATION,
    FIRST_LEAD,
    NO_BYTE,
    ByteReader,
    after_byte,
    distance_at,
    is_valid_at,
    only_class,
)
from grammarc.engine.states import MOST_STATES, NOWHERE, UNKNOWN, Dfa, advance, grammar_distance
from grammarc.engine.tries import TrieNode

LONGEST_SLICED = 20
"""Characters. Longer tokens are few, and each length costs a look ahead in a string that is counted."""

_MASK, _EVERY_TOKEN, _NEARING_TOKENS = 0, 1, 2
"""What a walk is for: a mask; where every token leads; or where those do that only ever get nearer the end."""
_MOST_SLICED_STATES = 64
"""Where a slice's texts lead to more states than this, telling them apart costs more than walking does."""
_MIXED = -1
_MOST_BYTES_TO_COME = 3


@record
class _Place:
    position: int
    distance: int


@record
class _Slice:
    """The tokens of slice `number` that have at most `length` characters can all come next, and no others of it. After
    any of them, the distance is at most `farthest`."""

    number: int
    length: int
    farthest: int


@compiled
class Walker:
    """One thread at a time may use it, and its methods may raise as a `Dfa`'s do.

    `tokens` is a `matching.vocabulary.Tokens`. `classes[starts[s]:starts[s + 1]]` are those of slice s's characters.
    `free` marks the states of one machine that can read any text of any slice, none of them over `free_distance` from
    the end of its rule.
    """

    reader: ByteReader
    dfa: Dfa
    _text: View[byte]
    _offsets: View[int32]
    _stops: View[int32]
    _sliced: Grid[int32]
    _tries: View[TrieNode]
    _trie_starts: View[int32]
    _classes: View[int32]
    _class_starts: View[int32]
    _free: View[byte]
    _is_grammar_free: bool
    _free_distance: int
    _columns: Rows[int32]  # for each byte, the column of the automaton's steps that tells where it leads
    _path: Rows[_Place]  # for each depth in the trie
    _queue: Rows[int32]
    _positions: Numbering[int]  # that tokens lead to
    _arrays: object

    def __init__(
        self,
        reader: ByteReader,
        tokens: Any,
        classes: Ints,
        starts: Ints,
        free: Flags,
        is_grammar_free: bool,
        free_distance: int,
    ) -> None:
        self.reader, self.dfa, self._is_grammar_free, self._free_distance = (
            reader,
            reader.dfa,
            is_grammar_free,
            free_distance,
        )
        classes, starts = as_int32(classes), as_int32(starts)
        self._arrays = tokens, classes, starts, free
        self._text, self._offsets, self._stops = (
            view[byte](tokens.text),
            view[int32](tokens.offsets),
            view[int32](tokens.stops),
        )
        self._sliced, self._tries, self._trie_starts = (
            grid[int32](tokens.sliced),
            view[TrieNode](tokens.tries),
            view[int32](tokens.starts),
        )
        self._classes, self._class_starts, self._free = view[int32](classes), view[int32](starts), view[byte](free)
        longest: int = tokens.longest
        _prepare_walks(self, longest)

    def after(self, position: int, token: int) -> tuple[int, int, bool]:
        """Where the token leads: the position, its distance, and whether it is valid."""
        place = _after_token(self, position, token)
        return place.position, place.distance, is_valid_at(self.reader, place.position)

    def mask(self, position: int) -> tuple[Ints, int]:
        """The bitmask of the tokens that may come next, with a spare word; and a bound on the distance after any."""
        mask = np.empty(self._sliced.columns, np.int32)
        words = view[int32](mask)
        with nogil:
            farthest = _walk(self, position, _MASK, words, words)
        return mask, farthest

    def successors(self, position: int, nearing: bool) -> tuple[list[int], Ints]:
        """The positions that tokens lead to; and for each token, one more than its position's place among them, or 0 if
        it is barred. With `nearing`, just the tokens that get nearer the end at each byte."""
        mask, leads_to = np.empty(self._sliced.columns, np.int32), np.zeros(self._offsets.size - 2, np.int32)
        words, numbers = view[int32](mask), view[int32](leads_to)
        with nogil:
            _walk(self, position, _NEARING_TOKENS if nearing else _EVERY_TOKEN, words, numbers)
        return np.frombuffer(copied(self._positions), np.int64)[1:].tolist(), leads_to


@step
def _prepare_walks(walker: Walker, longest: int) -> None:
    walker._path.resize(longest + 2)
    for value in range(NO_BYTE + 1):
        of_class = only_class(walker.reader, value)
        walker._columns.add(of_class if of_class >= 0 else walker.dfa.width - 1)


@step
def _after_token(walker: Walker, position: int, token: int) -> _Place:
    for value in walker._text.part(walker._offsets[token], walker._offsets[token + 1]):
        position = after_byte(walker.reader, position, value) if position else NOWHERE
    distance = distance_at(walker.reader, position)
    return _Place(position if distance < DEAD else NOWHERE, distance)


@step
def _walk(walker: Walker, start: int, goal: int, mask: View[int32], leads_to: View[int32]) -> int:
    chosen = _Slice(walker._trie_starts.size - 2, 0, 0)  # the last slice is empty, and so has the whole trie
    if goal == _MASK and start < MOST_STATES:
        chosen = _first_slice_that_serves(walker, start, chosen)
    stored = walker._sliced[chosen.number * (LONGEST_SLICED + 1) + chosen.length]
    for word in range(mask.size):
        mask[word] = stored[word]
    walker._positions.clear()
    trie = walker._tries.part(walker._trie_starts[chosen.number], walker._trie_starts[chosen.number + 1])
    farthest = _walk_trie(walker, trie, start, goal, mask, leads_to)
    if is_valid_at(walker.reader, start):
        for stop in walker._stops:
            mask[stop >> 5] |= 1 << (stop & 31)
    return max(farthest, chosen.farthest)


@step
def _walk_trie(
    walker: Walker, trie: View[TrieNode], start: int, goal: int, mask: View[int32], leads_to: View[int32]
) -> int:
    """Returns the largest distance that it meets. A node where no token ends sets a bit of the mask's spare word."""
    path = walker._path.whole()
    path[0] = _Place(start, distance_at(walker.reader, start))
    farthest: int = 0
    index: int = 0
    while index < trie.size:
        node = trie[index]
        here = path[node.depth]
        there = _after_node(walker, here.position, node.value)
        is_no_nearer = goal == _NEARING_TOKENS and there.distance >= here.distance and node.value != NO_BYTE
        if there.distance == DEAD or is_no_nearer:
            index = node.skip
            continue
        path[node.depth + 1], farthest, index = there, max(farthest, there.distance), index + 1
        mask[node.token >> 5] |= 1 << (node.token & 31)
        if goal != _MASK and node.token < leads_to.size:
            leads_to[node.token] = walker._positions.number(there.position)
    return farthest


@step
def _after_node(walker: Walker, here: int, value: int) -> _Place:
    there: int = walker.dfa.steps[here * walker.dfa.width + walker._columns[value]] if here < MOST_STATES else UNKNOWN
    if there == NOWHERE or (here < MOST_STATES and FIRST_CONTINUATION <= value < FIRST_LEAD):
        return _Place(NOWHERE, DEAD)
    if there != UNKNOWN and value < FIRST_CONTINUATION:
        return _Place(there, walker.dfa.states[there].distance)
    there = after_byte(walker.reader, here, value)
    return _Place(there, distance_at(walker.reader, there) if there else DEAD)


@step
def _first_slice_that_serves(walker: Walker, start: int, otherwise: _Slice) -> _Slice:
    for number in range(walker._class_starts.size - 1):
        found = _sliced(walker, number, start)
        if found.length != _MIXED:
            return found
    return otherwise


@step
def _sliced(walker: Walker, number: int, start: int) -> _Slice:
    """A breadth-first search over the slice's texts, one length at a time. The length is _MIXED if some texts of one
    length can come next, and others cannot."""
    classes = walker._classes.part(walker._class_starts[number], walker._class_starts[number + 1])
    walker._queue.resize(0)
    first = walker._queue.add(start)
    farthest: int = 0
    some_are_free = False
    for length in range(LONGEST_SLICED):
        some_go_on, some_end, end = False, False, walker._queue.size
        for place in range(first, end):
            distance = _distance_if_free(walker, walker._queue[place])
            if distance < DEAD:
                some_are_free, farthest = True, max(farthest, distance)
                continue
            for symbol in classes:
                state = advance(walker.dfa, walker._queue[place], symbol)
                some_go_on, some_end = some_go_on or state != NOWHERE, some_end or state == NOWHERE
                if state != NOWHERE and not _is_among(walker._queue.part(end, walker._queue.size), state):
                    farthest = max(farthest, walker.dfa.states[state].distance)
                    walker._queue.add(state)
                if (some_end and some_go_on) or walker._queue.size == _MOST_SLICED_STATES:
                    return _Slice(number, _MIXED, 0)
        if some_end:
            return _Slice(number, _MIXED if some_are_free else length, farthest + _MOST_BYTES_TO_COME)
        found = walker._queue.size - end
        if not found or (found == end - first == 1 and walker._queue[end] == walker._queue[first]):
            break
        first = end
    return _Slice(number, LONGEST_SLICED, farthest + _MOST_BYTES_TO_COME)


@step
def _is_among(states: View[int32], state: int) -> bool:
    for other in states:
        if other == state:
            return True
    return False


@step
def _distance_if_free(walker: Walker, state: int) -> int:
    """If one of the state's items is free, a bound on the distance afterwards; or else DEAD."""
    cell = walker.dfa.states[state].items
    while cell and walker._free.size:
        item = walker.dfa.chart.lists[cell].item
        if walker._free[item.p if walker._is_grammar_free else item.q]:
            return min(grammar_distance(walker.dfa.chart, item) + walker._free_distance, DEAD)
        cell = walker.dfa.chart.lists[cell].next
    return DEAD

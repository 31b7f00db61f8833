"""Reading an output one byte at a time.

A *position* is one integer. From its low bits up it holds the recogniser's state after the last whole symbol, the
speller's state in a half-written word, and the bytes so far of a half-written character. Between symbols it is thus
just the state, and 0 is NOWHERE. Distances are in bytes, and count a space after each word.
"""

from typing import Any

from grammarc.engine.arrays import as_int32
from grammarc.engine.automata import Pair
from grammarc.engine.dialect import Grid, View, compiled, grid, int32, record, step, view
from grammarc.engine.machines import DEAD
from grammarc.engine.states import MOST_STATES, NOWHERE, Dfa, advance

BETWEEN_WORDS, NO_WORD = 0, -1
MOST_WORD_STATES = 1 << 20
NO_BYTE = 256
"""In a trie of tokens, it leads to a further token with the same bytes as the node above."""
FIRST_CONTINUATION, FIRST_LEAD = 0x80, 0xC0
FIRST_SURROGATE, LAST_SURROGATE = 0xD800, 0xDFFF

_WORD_SHIFT = MOST_STATES.bit_length() - 1
_PARTIAL_SHIFT = _WORD_SHIFT + MOST_WORD_STATES.bit_length() - 1
# A half-written character is its bits so far, then two bits for its size less one, and two for the bytes to come.
_SIZE_SHIFT, _BITS_SHIFT = 2, 4
_SPACE_MAY_COME = 1  # in place of a character, as none has this code
_SYMBOLS = (1 << _PARTIAL_SHIFT) - 1
BEFORE_SPACE = _SPACE_MAY_COME << _PARTIAL_SHIFT
"""Added to the start, it says that one space may come first, and is no part of the text. Distances count it."""
_SPACE, _LAST_CODE_POINT = 0x20, 0x10FFFF


@record
class _WordState:
    """The class of the word that ends in this state, or NO_WORD; and the state's first row of `ahead`."""

    of_class: int32
    first_ahead: int32


@record
class _Ahead:
    """A class that a half-written word can still come to have, and the fewest bytes that this takes."""

    of_class: int32
    size: int32


@compiled
class ByteReader:
    """The arrays are those of a `matching.spelling.Spelling`."""

    dfa: Dfa
    starts: View[int32]
    classes: View[int32]
    ascii: View[int32]
    moves: Grid[int32]
    words: View[_WordState]
    ahead: View[_Ahead]
    _arrays: object

    def __init__(self, dfa: Dfa, spelling: Any) -> None:
        self.dfa, self._arrays = dfa, list(map(as_int32, spelling))
        starts, classes, ascii, moves, words, ahead = self._arrays
        self.starts, self.classes, self.ascii = view[int32](starts), view[int32](classes), view[int32](ascii)
        self.moves, self.words, self.ahead = grid[int32](moves), view[_WordState](words), view[_Ahead](ahead)


@step
def after_byte(reader: ByteReader, position: int, value: int) -> int:
    """NOWHERE if the byte is barred outright. A half-written symbol may lead nowhere too, as its distance tells."""
    if value == NO_BYTE:
        return position
    partial, position = position >> _PARTIAL_SHIFT, position & _SYMBOLS
    if partial == _SPACE_MAY_COME:
        if value == _SPACE:
            return position
        partial = 0
    if value < FIRST_CONTINUATION:
        return NOWHERE if partial else _after_character(reader, position, reader.ascii[value])
    partial = _with_byte(partial, value)
    codes = _code_points(partial)
    if not partial or codes.left > codes.right:
        return NOWHERE
    if _bytes_to_come(partial):
        return position | partial << _PARTIAL_SHIFT
    return _after_character(reader, position, reader.classes[_interval(reader.starts, codes.left)])


@step
def distance_at(reader: ByteReader, position: int) -> int:
    """The fewest bytes that make the text valid, or DEAD."""
    partial, position = position >> _PARTIAL_SHIFT, position & _SYMBOLS
    if partial <= _SPACE_MAY_COME:
        distance = _distance_in_word(reader, position) + (partial == _SPACE_MAY_COME)
        return min(distance, DEAD)
    codes = _code_points(partial)
    interval = _interval(reader.starts, codes.left)
    best: int = DEAD
    while interval < reader.starts.size and reader.starts[interval] <= codes.right:
        after = _after_character(reader, position, reader.classes[interval])
        distance = _distance_in_word(reader, after) + _bytes_to_come(partial)
        best, interval = min(best, distance), interval + 1
    return best


@step
def is_valid_at(reader: ByteReader, position: int) -> bool:
    if position >> _PARTIAL_SHIFT > _SPACE_MAY_COME:
        return False
    state = _closed(reader, position & _SYMBOLS)
    return reader.dfa.states[state].valid != 0


@step
def only_class(reader: ByteReader, value: int) -> int:
    """The class of every symbol that starts with this byte; or -1 if they differ, as words do."""
    codes = Pair(value, value) if value < FIRST_CONTINUATION else _code_points(_with_byte(0, value))
    interval = _interval(reader.starts, codes.left)
    is_alone = value != NO_BYTE and not reader.moves.rows and interval == _interval(reader.starts, codes.right)
    return reader.classes[interval] if is_alone else -1


@step
def _after_character(reader: ByteReader, position: int, of_class: int) -> int:
    if not reader.moves.rows:
        return advance(reader.dfa, position, of_class)
    word: int = reader.moves[position >> _WORD_SHIFT][of_class]
    if word == BETWEEN_WORDS:
        return _closed(reader, position)
    return NOWHERE if word == NO_WORD else position & MOST_STATES - 1 | word << _WORD_SHIFT


@step
def _closed(reader: ByteReader, position: int) -> int:
    """The state if the word ends here."""
    if position < MOST_STATES:
        return position
    of_class = reader.words[position >> _WORD_SHIFT].of_class
    return NOWHERE if of_class == NO_WORD else advance(reader.dfa, position & MOST_STATES - 1, of_class)


@step
def _distance_in_word(reader: ByteReader, position: int) -> int:
    if position < MOST_STATES:
        return reader.dfa.states[position].distance
    word = position >> _WORD_SHIFT
    best: int = DEAD
    for ahead in reader.ahead.part(reader.words[word].first_ahead, reader.words[word + 1].first_ahead):
        state = advance(reader.dfa, position & MOST_STATES - 1, ahead.of_class)
        best = min(best, ahead.size + 1 + reader.dfa.states[state].distance)
    return best


# UTF-8, as RFC 3629 has it


@step
def _with_byte(partial: int, value: int) -> int:
    """The half-written character after a byte that is not ASCII; 0 if it cannot come here."""
    continues = value < FIRST_LEAD
    if continues != (partial != 0) or value >= 0xF8:
        return 0
    if continues:
        return ((partial >> _BITS_SHIFT) << 6 | value & 0x3F) << _BITS_SHIFT | (partial & (1 << _BITS_SHIFT) - 1) - 1
    to_come = 1 if value < 0xE0 else 2 if value < 0xF0 else 3
    return (value & 0x3F >> to_come) << _BITS_SHIFT | to_come << _SIZE_SHIFT | to_come


@step
def _bytes_to_come(partial: int) -> int:
    return partial & (1 << _SIZE_SHIFT) - 1


@step
def _code_points(partial: int) -> Pair:
    """The first and the last that a half-written character can become."""
    bits, free, size = partial >> _BITS_SHIFT, 6 * _bytes_to_come(partial), (partial >> _SIZE_SHIFT & 3) + 1
    least = 0 if size == 1 else 0x80 if size == 2 else 0x800 if size == 3 else 0x10000
    last = min((bits + 1 << free) - 1, _LAST_CODE_POINT)
    return Pair(max(bits << free, least), FIRST_SURROGATE - 1 if FIRST_SURROGATE <= last <= LAST_SURROGATE else last)


@step
def _interval(starts: View[int32], code: int) -> int:
    first: int = 0
    end = starts.size
    while end - first > 1:
        middle = (first + end) // 2
        if starts[middle] <= code:
            first = middle
        else:
            end = middle
    return first

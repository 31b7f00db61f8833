"""Reading an output one byte at a time.

A *position* is one integer. From its low bits up it holds the recogniser's state after the last whole symbol, the
speller's state in a half-written word, and the bytes so far of a half-written character. Between symbols it is thus
just the state, and 0 is NOWHERE. Distances are in bytes, and count a space after each word.
"""

from __future__ import annotations

from grammarc.jit import Ints, lean_kernel, step
from grammarc.machine.tables import DEAD
from grammarc.matching.spelling import (
    BETWEEN_WORDS,
    BYTES,
    CLASS,
    FIRST_AHEAD,
    FIRST_OF_SIZE,
    FIRST_SURROGATE,
    LAST_SURROGATE,
    MOST_WORD_STATES,
    NO_WORD,
    Spelling,
)
from grammarc.matching.states import DISTANCE, MOST_STATES, NOWHERE, VALID, Dfa, advance
from grammarc.matching.vocabulary import NO_BYTE, Tokens
from grammarc.units import MAX_CODE_POINT

_WORD_SHIFT = MOST_STATES.bit_length() - 1
_PARTIAL_SHIFT = _WORD_SHIFT + MOST_WORD_STATES.bit_length() - 1
# A half-written character is its bits so far, then two bits for its size less one, and two for the bytes to come.
_SIZE_SHIFT, _BITS_SHIFT = 2, 4
_SPACE_MAY_COME = 1  # in place of a character, as none has this code
_SYMBOLS = (1 << _PARTIAL_SHIFT) - 1
BEFORE_SPACE = _SPACE_MAY_COME << _PARTIAL_SHIFT
"""Added to the start, it says that one space may come first, and is no part of the text. Distances count it."""
_SPACE = 0x20
FIRST_CONTINUATION, FIRST_LEAD = 0x80, 0xC0


@lean_kernel
def feed(dfa: Dfa, spelling: Spelling, tokens: Tokens, position: int, token: int) -> tuple[int, int, bool]:
    """Where the token leads: the position, its distance, and whether it is valid."""
    for at in range(tokens.offsets[token], tokens.offsets[token + 1]):
        position = after_byte(dfa, spelling, position, tokens.text[at]) if position else NOWHERE
    distance = distance_at(dfa, spelling, position)
    return position if distance < DEAD else NOWHERE, distance, is_valid_at(dfa, spelling, position)


@step
def after_byte(dfa: Dfa, spelling: Spelling, position: int, byte: int) -> int:
    """NOWHERE if the byte is barred outright. A half-written symbol may lead nowhere too, as its distance tells."""
    if byte == NO_BYTE:
        return position
    partial, position = position >> _PARTIAL_SHIFT, position & _SYMBOLS
    if partial == _SPACE_MAY_COME:
        if byte == _SPACE:
            return position
        partial = 0
    if byte < FIRST_CONTINUATION:
        return NOWHERE if partial else _after_character(dfa, spelling, position, spelling.ascii[byte])
    partial = _with_byte(partial, byte)
    low, high = _code_points(partial)
    if not partial or low > high:
        return NOWHERE
    if _bytes_to_come(partial):
        return position | partial << _PARTIAL_SHIFT
    return _after_character(dfa, spelling, position, spelling.classes[_interval(spelling.starts, low)])


@step
def distance_at(dfa: Dfa, spelling: Spelling, position: int) -> int:
    """The fewest bytes that make the text valid, or DEAD."""
    partial, position = position >> _PARTIAL_SHIFT, position & _SYMBOLS
    if partial <= _SPACE_MAY_COME:
        return min(_distance_in_word(dfa, spelling, position) + (partial == _SPACE_MAY_COME), DEAD)
    low, high = _code_points(partial)
    interval, best = _interval(spelling.starts, low), DEAD
    while interval < len(spelling.starts) and spelling.starts[interval] <= high:
        after = _after_character(dfa, spelling, position, spelling.classes[interval])
        best = min(best, _distance_in_word(dfa, spelling, after) + _bytes_to_come(partial))
        interval += 1
    return best


@step
def is_valid_at(dfa: Dfa, spelling: Spelling, position: int) -> bool:
    if position >> _PARTIAL_SHIFT > _SPACE_MAY_COME:
        return False
    return bool(dfa.states[_closed(dfa, spelling, position & _SYMBOLS), VALID])


@step
def _after_character(dfa: Dfa, spelling: Spelling, position: int, of_class: int) -> int:
    if not len(spelling.moves):
        return advance(dfa, position, of_class)
    word = spelling.moves[position >> _WORD_SHIFT, of_class]
    if word == BETWEEN_WORDS:
        return _closed(dfa, spelling, position)
    return NOWHERE if word == NO_WORD else position & MOST_STATES - 1 | int(word) << _WORD_SHIFT


@step
def _closed(dfa: Dfa, spelling: Spelling, position: int) -> int:
    """The state if the word ends here."""
    if position < MOST_STATES:
        return position
    of_class = spelling.words[position >> _WORD_SHIFT, CLASS]
    return NOWHERE if of_class == NO_WORD else advance(dfa, position & MOST_STATES - 1, of_class)


@step
def _distance_in_word(dfa: Dfa, spelling: Spelling, position: int) -> int:
    if position < MOST_STATES:
        return int(dfa.states[position, DISTANCE])
    word, best = position >> _WORD_SHIFT, DEAD
    for row in range(spelling.words[word, FIRST_AHEAD], spelling.words[word + 1, FIRST_AHEAD]):
        state = advance(dfa, position & MOST_STATES - 1, spelling.ahead[row, CLASS])
        best = min(best, spelling.ahead[row, BYTES] + 1 + dfa.states[state, DISTANCE])
    return best


# UTF-8, as RFC 3629 has it


@step
def _with_byte(partial: int, byte: int) -> int:
    """The half-written character after a byte that is not ASCII; 0 if it cannot come here."""
    continues = byte < FIRST_LEAD
    if continues != (partial != 0) or byte >= 0xF8:
        return 0
    if continues:
        return ((partial >> _BITS_SHIFT) << 6 | byte & 0x3F) << _BITS_SHIFT | (partial & (1 << _BITS_SHIFT) - 1) - 1
    to_come = 1 if byte < 0xE0 else 2 if byte < 0xF0 else 3
    return (byte & 0x3F >> to_come) << _BITS_SHIFT | to_come << _SIZE_SHIFT | to_come


@step
def _bytes_to_come(partial: int) -> int:
    return partial & (1 << _SIZE_SHIFT) - 1


@step
def _code_points(partial: int) -> tuple[int, int]:
    """The first and the last that a half-written character can become."""
    bits, free = partial >> _BITS_SHIFT, 6 * _bytes_to_come(partial)
    low = max(bits << free, FIRST_OF_SIZE[partial >> _SIZE_SHIFT & 3])
    high = min((bits + 1 << free) - 1, MAX_CODE_POINT)
    return low, FIRST_SURROGATE - 1 if FIRST_SURROGATE <= high <= LAST_SURROGATE else high


@step
def _interval(starts: Ints, code: int) -> int:
    first, end = 0, len(starts)
    while end - first > 1:
        middle = (first + end) // 2
        first, end = (middle, end) if starts[middle] <= code else (first, middle)
    return first


@lean_kernel
def find_columns(spelling: Spelling, columns: Ints) -> None:
    """Notes the class of each byte that starts characters of only one class."""
    for byte in range(NO_BYTE):
        low, high = (byte, byte) if byte < FIRST_CONTINUATION else _code_points(_with_byte(0, byte))
        if _interval(spelling.starts, low) == _interval(spelling.starts, high):
            columns[byte] = spelling.classes[_interval(spelling.starts, low)]

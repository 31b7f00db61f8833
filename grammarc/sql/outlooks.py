"""What can be told of a query's next characters at little cost. `matching/foresight.py` says what that is for."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from enum import Enum, IntEnum
from typing import NamedTuple

import numpy as np

from grammarc.engine import Ints
from grammarc.matching.foresight import ASK
from grammarc.names.sets import NO_NAMES, Trie
from grammarc.sql.reading import CLOSERS, NUMBER_STARTS, SPACES, Query, is_in_words, is_letter


class _Class(IntEnum):
    LETTER, OTHER_IN_WORDS, BEYOND_ASCII, SPACE, SIGN = range(5)


class _Fixed(Enum):
    """The outlooks that have no words of their own."""

    NEXT_SIGN = "before a sign, perhaps after spaces"
    AFTER_A_SIGN = "where only a word that starts with a letter could be barred"
    APART = "after a sign, and then a dot or a space: where any word could be barred"
    ODD_START = "before a word that follows a sign, and does not start with a letter"
    LETTERS = "in a word that may be any, and may yet be a keyword"
    ODD_WORD = "in a word that may be any, and is no keyword"


class _Place(Enum):
    BEFORE_A_SPACE, AMONG_SPACES, HERE, FURTHER_ON = range(4)


class _Word(NamedTuple):
    """What is left of some known words, or None for any; and where the text is, on its way to or through one."""

    rests: Trie | None
    place: _Place


_Moves = dict[int | str, Hashable]
_ODD = _Class.OTHER_IN_WORDS, _Class.BEYOND_ASCII
_SIGNS: _Moves = {_Class.SIGN: _Fixed.AFTER_A_SIGN, ".": _Fixed.APART, _Class.SPACE: _Fixed.APART}
_TO_ODD_WORD: _Moves = dict.fromkeys(_ODD, _Fixed.ODD_WORD)
_TO_NUMBER: _Moves = dict.fromkeys(NUMBER_STARTS, _Fixed.ODD_WORD)
_AT_ITS_END: _Moves = {_Class.SPACE: ASK, _Class.SIGN: ASK}
_MOVES: dict[_Fixed, _Moves] = {
    _Fixed.NEXT_SIGN: _SIGNS | {_Class.SPACE: _Fixed.NEXT_SIGN, "'": "'", '"': '"'},
    _Fixed.AFTER_A_SIGN: _SIGNS | _TO_ODD_WORD | {_Class.LETTER: ASK},
    _Fixed.APART: _SIGNS | dict.fromkeys((_Class.LETTER, *_ODD), ASK),
    _Fixed.ODD_START: _TO_ODD_WORD,
    _Fixed.LETTERS: _AT_ITS_END | _TO_ODD_WORD | {_Class.LETTER: _Fixed.LETTERS},
    _Fixed.ODD_WORD: _SIGNS | _TO_ODD_WORD | {_Class.LETTER: _Fixed.ODD_WORD},
}


class Outlooks:
    """Inside quotes or a comment, the outlook is the character that may close them."""

    def symbol_classes(self) -> tuple[Ints, Ints]:
        return np.arange(129), np.array([*(_class_of(chr(code)) for code in range(128)), _Class.BEYOND_ASCII])

    def outlooks(self, state: Query) -> list[Hashable]:
        if state.opener:
            return [CLOSERS[state.opener][-1]]
        is_in_a_word, ended = bool(state.token) and is_in_words(state.token[0]), state.ended()
        found: list[Hashable] = [_Word(it, _Place.HERE) for it in state.words or [None] if is_in_a_word]
        if ended is None:
            return found
        place = _Place.BEFORE_A_SPACE if is_in_a_word else _Place.AMONG_SPACES
        found += (_Word(it, place) for it in ([None] if ended.words is None else ended.words or [NO_NAMES]))
        return [*found, _Fixed.NEXT_SIGN, *[_Fixed.ODD_START] * state.follows_a_sign]

    def moves(self, outlook: _Fixed | _Word | str) -> Iterable[tuple[int | str, Hashable]]:
        if isinstance(outlook, str):
            closed = _Fixed.APART if outlook in SPACES else _Fixed.AFTER_A_SIGN
            return [*((of_class, outlook) for of_class in _Class), (outlook, closed)]
        return (_MOVES[outlook] if isinstance(outlook, _Fixed) else _of_a_word(*outlook)).items()


def _of_a_word(rests: Trie | None, place: _Place) -> _Moves:
    spaces: _Moves = {_Class.SPACE: _Word(rests, _Place.AMONG_SPACES)}
    if place is _Place.BEFORE_A_SPACE:
        return spaces
    moves = spaces | _TO_NUMBER if place is _Place.AMONG_SPACES else {}
    if rests is None:
        return moves | _TO_ODD_WORD | {_Class.LETTER: _Fixed.LETTERS}
    for char, rest in rests.children.items():
        if not char.isascii():
            moves[_Class.BEYOND_ASCII] = ASK
        elif is_in_words(char) and char not in moves:
            moves |= dict.fromkeys((char, char.upper()), _Word(rest, _Place.FURTHER_ON))
    return moves | _AT_ITS_END if place is _Place.FURTHER_ON and rests.is_end else moves


def _class_of(char: str) -> _Class:
    if is_in_words(char):
        return _Class.LETTER if is_letter(char) else _Class.OTHER_IN_WORDS
    return _Class.SPACE if char in SPACES else _Class.SIGN

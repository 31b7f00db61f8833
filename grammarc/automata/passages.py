"""The languages of a passage's parts: its subsequences, substrings and spans."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Iterator
from functools import lru_cache

import numpy as np

from grammarc.automata.alphabet import Alphabet, code_points
from grammarc.automata.nfa import Nfa, links, trim
from grammarc.engine import EPSILON, Flags, Ints, suffix_automaton
from grammarc.units import symbols_of

Boundaries = tuple[Flags, Flags]
"""For each character, whether a stretch may start with it, and whether one may end with it."""

# How the Unicode names start in the scripts that put no spaces between words, and in Korean, which joins a particle
# to each name.
_UNSPACED = (
    *("CJK", "IDEOGRAPHIC", "HIRAGANA", "KATAKANA", "HALFWIDTH KATAKANA", "BOPOMOFO", "YI ", "HANGUL SYLLABLE"),
    *("THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN", "TAI ", "NEW TAI", "BALINESE", "JAVANESE"),
)
# The bits of a character's kind. Shifted by `_JOINS`, they say what it cannot be parted from, if that comes before it.
_IN_SPACED_WORD, _IN_WORD, _WHITESPACE = 1, 2, 4
_JOINS = 4
_JOINTS_OF_NUMBERS = re.compile(
    r"(?P<separator>(?<=\d)(?:[.,'’](?=\d)|[\xa0\u2009\u202f](?=\d{3}(?!\d))))"  # as in 1,500 and 3.5
    r"|(?<![^\s(\[=$€£¥])(?:[-−]\.?|\.)(?=\d)"  # as in -5 and .5, but not in 3-5
)
_KEPT_KINDS = 8192  # more than the distinct characters of a long Chinese text


def classes_of(text: str, alphabet: Alphabet) -> Ints:
    return alphabet.classify(symbols_of(text, alphabet.unit))


def subsequences(text: str, alphabet: Alphabet) -> Nfa:
    """The text with any of its symbols left out."""
    classes = classes_of(text, alphabet)
    before = np.arange(len(classes))
    edges = np.concatenate([links(before, classes, before + 1), links(before, EPSILON, before + 1)])
    return Nfa(edges, np.ones(len(classes) + 1, np.bool_))


def substrings(text: str, alphabet: Alphabet) -> Nfa:
    classes = classes_of(text, alphabet)
    return _stretches(classes, *_anywhere(classes))


def spans(text: str, alphabet: Alphabet) -> Nfa:
    """The substrings that cut no word and no number."""
    if alphabet.unit == "words":
        return substrings(text, alphabet)
    return _stretches(classes_of(text, alphabet), *_between_words(text))


def _stretches(text: Ints, may_start: Flags, may_end: Flags) -> Nfa:
    """The non-empty stretches of `text` that start and end at symbols so marked. State i has just read symbol i - 1."""
    starts = may_start.nonzero()[0]
    inner = np.arange(1, len(text))
    edges = np.concatenate([links(0, text[starts], starts + 1), links(inner, text[1:], inner + 1)])
    return Nfa(edges, np.concatenate([[False], may_end]))


def _anywhere(text: str | Ints) -> Boundaries:
    return np.ones(len(text), np.bool_), np.ones(len(text), np.bool_)


def _between_words(text: str) -> Boundaries:
    """A span neither starts nor ends on whitespace, or inside a word or a number. In a script that has no spaces, each
    character counts as a word."""
    kinds = _kinds(text)
    are_apart = kinds[:-1] & kinds[1:] >> _JOINS == 0
    for joint in _JOINTS_OF_NUMBERS.finditer(text):
        first = joint.start() - (joint["separator"] is not None)
        are_apart[first : joint.end()] = False
    may_start, may_end = kinds != _WHITESPACE, kinds != _WHITESPACE
    may_start[1:] &= are_apart
    may_end[:-1] &= are_apart
    return may_start, may_end


BOUNDARIES: dict[str, Callable[[str], Boundaries]] = {"span": _between_words, "substring": _anywhere}
"""For each built-in whose strings are stretches of a text, the function that finds their boundaries."""


def index(function: str, text: str, alphabet: Alphabet) -> Nfa:
    """Such a built-in over characters, as a deterministic automaton: slower to build, but quick to enter often."""
    return trim(Nfa(*suffix_automaton(classes_of(text, alphabet), *BOUNDARIES[function](text))))


def places(part: str, text: str, boundaries: Boundaries) -> Iterator[int]:
    """Each place where `part` stands in `text` as a stretch, in order."""
    may_start, may_end = boundaries
    start = text.find(part) if part else -1
    while start >= 0:
        if may_start[start] and may_end[start + len(part) - 1]:
            yield start
        start = text.find(part, start + 1)


@lru_cache(_KEPT_KINDS)
def _kind(char: str) -> int:
    """Combining marks are parts of words: they are the vowels of many scripts, and the accents of decomposed text."""
    is_mark = unicodedata.category(char)[0] == "M"
    if not (is_mark or char.isalnum()):
        return _WHITESPACE if char.isspace() else 0
    is_spaced = char.isdecimal() or not unicodedata.name(char, "").startswith(_UNSPACED)
    joins = _IN_WORD if is_mark else _IN_SPACED_WORD * is_spaced
    return _IN_WORD | _IN_SPACED_WORD * is_spaced | joins << _JOINS


_ASCII_KINDS = np.array([_kind(chr(code)) for code in range(128)], np.int8)


def _kinds(text: str) -> Ints:
    codes = code_points(text)
    kinds: Ints = _ASCII_KINDS.take(codes, mode="clip")
    if not text.isascii():
        places = (codes >= len(_ASCII_KINDS)).nonzero()[0]
        kinds[places] = [_kind(text[place]) for place in places.tolist()]
    return kinds

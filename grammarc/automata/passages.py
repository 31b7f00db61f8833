"""The languages of a passage's parts: its subsequences, substrings and spans."""

from __future__ import annotations

import unicodedata

import numpy as np

from grammarc.automata import texts
from grammarc.automata.alphabet import Alphabet, code_points
from grammarc.automata.nfa import Nfa
from grammarc.jit import Ints
from grammarc.units import symbols_of


def classes_of(text: str, alphabet: Alphabet) -> Ints:
    return alphabet.classify(symbols_of(text, alphabet.unit))


def subsequences(text: str, alphabet: Alphabet) -> Nfa:
    return texts.subsequences(classes_of(text, alphabet))


def substrings(text: str, alphabet: Alphabet) -> Nfa:
    classes = classes_of(text, alphabet)
    anywhere = np.ones(len(classes), np.bool_)
    return texts.stretches(classes, anywhere, anywhere)


def spans(text: str, alphabet: Alphabet) -> Nfa:
    """The stretches that neither start nor end with whitespace, or inside a word."""
    if alphabet.unit == "words":
        return substrings(text, alphabet)
    kinds = _kinds(text)
    between_words = ~((kinds[1:] == _LETTER) & (kinds[:-1] == _LETTER))
    may_start, may_end = kinds != _WHITESPACE, kinds != _WHITESPACE
    may_start[1:] &= between_words
    may_end[:-1] &= between_words
    return texts.stretches(classes_of(text, alphabet), may_start, may_end)


_OTHER, _WHITESPACE, _LETTER = range(3)


def _kind(char: str) -> int:
    """Combining marks count as letters: they are the vowels of many scripts, and the accents of decomposed text."""
    if char.isspace():
        return _WHITESPACE
    return _LETTER if char.isalnum() or unicodedata.category(char)[0] == "M" else _OTHER


_ASCII_KINDS = np.array([_kind(chr(code)) for code in range(128)], np.int8)


def _kinds(text: str) -> Ints:
    codes = code_points(text)
    kinds: Ints = _ASCII_KINDS.take(codes, mode="clip")
    if not text.isascii():
        places = (codes >= len(_ASCII_KINDS)).nonzero()[0]
        kinds[places] = [_kind(text[place]) for place in places.tolist()]
    return kinds

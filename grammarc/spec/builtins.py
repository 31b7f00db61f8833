"""The built-ins of the spec language. The parser, the checks and the compiler all read this one table."""

from __future__ import annotations

import unicodedata
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from grammarc.automata import nfa, texts
from grammarc.automata.alphabet import Alphabet, code_points
from grammarc.automata.nfa import Nfa
from grammarc.jit import Ints
from grammarc.limits import Limits
from grammarc.spec import tree
from grammarc.units import symbols_of


def items_of(data: str | Sequence[str]) -> Sequence[str]:
    """A list's items, or a text's words."""
    return data.split() if isinstance(data, str) else data


class FromValue(NamedTuple):
    """`name(value)`, for a value of one of the `kinds`.

    `texts` gives the texts that the language is made from. It is just those texts, unless `automaton` makes another
    language from each; that may use no symbol but the text's own.
    """

    texts: Callable[[Any], Sequence[str]] = lambda text: [text]
    automaton: Callable[[str, Alphabet], Nfa] | None = None
    kinds: tuple[tree.Kind, ...] = ("text",)
    usual_states: int = 100  # a guess, for the compiler's plan

    def build(self, value: tree.Data, alphabet: Alphabet, limits: Limits) -> Nfa:
        given = self.texts(value)
        if self.automaton is not None:
            return nfa.union([self.automaton(text, alphabet) for text in given])
        if len(given) == 1:
            return nfa.chain(_classes(given[0], alphabet))
        return texts.trie((_classes(text, alphabet).tolist() for text in given), alphabet.labels, limits)


class FromLanguages(NamedTuple):
    """`name(A, ...)`, for `arity` languages. `node` takes them, and the call's position as `at`."""

    node: Callable[..., tree.Expr]
    arity: int = 1


class Comprehension:
    """`name(A for item in list)`, which becomes a `tree.Each`."""


def _classes(text: str, alphabet: Alphabet) -> Ints:
    return alphabet.classify(symbols_of(text, alphabet.unit))


def _subsequences(text: str, alphabet: Alphabet) -> Nfa:
    return texts.subsequences(_classes(text, alphabet))


def _substrings(text: str, alphabet: Alphabet) -> Nfa:
    classes = _classes(text, alphabet)
    anywhere = np.ones(len(classes), np.bool_)
    return texts.stretches(classes, anywhere, anywhere)


def _spans(text: str, alphabet: Alphabet) -> Nfa:
    """The stretches that neither start nor end with whitespace, or inside a word."""
    if alphabet.unit == "words":
        return _substrings(text, alphabet)
    kinds = _kinds(text)
    between_words = ~((kinds[1:] == _LETTER) & (kinds[:-1] == _LETTER))
    may_start, may_end = kinds != _WHITESPACE, kinds != _WHITESPACE
    may_start[1:] &= between_words
    may_end[:-1] &= between_words
    return texts.stretches(_classes(text, alphabet), may_start, may_end)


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


BUILT_INS: dict[str, FromValue | FromLanguages | Comprehension] = {
    "copy": FromValue(usual_states=10),
    "one_of": FromValue(texts=items_of, kinds=("list", "text")),
    "substring": FromValue(automaton=_substrings),
    "span": FromValue(automaton=_spans),
    "subsequence": FromValue(automaton=_subsequences),
    "any": Comprehension(),
    "all": Comprehension(),
    "escaped": FromLanguages(tree.Escaped),
    "token": FromLanguages(tree.Token),
    "ignoring": FromLanguages(tree.Ignoring, arity=2),
}


def meaning(node: tree.FromText) -> FromValue:
    found = BUILT_INS[node.function]
    assert isinstance(found, FromValue)
    return found

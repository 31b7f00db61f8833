"""From productions over classes of symbols to productions over characters."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, cached_property
from typing import Any

import numpy as np

from grammarc.automata.alphabet import Alphabet, CharAlphabet
from grammarc.automata.dfa import reduce
from grammarc.automata.nfa import Nfa, links
from grammarc.compiler.words import WordAlphabet, whitespace
from grammarc.engine import BETWEEN_WORDS
from grammarc.export.left_recursion import nonempty_tails
from grammarc.export.machines import Classes
from grammarc.export.productions import ROOT, Body, Naming, Productions, generated, nullable, with_terminals
from grammarc.limits import Limits
from grammarc.matching.spelling import CLASS, Speller
from grammarc.spec.syntax import charsets
from grammarc.units import Ranges

_Key = tuple[Any, ...]
"""A method of `_Words`, and its arguments."""


def spelled(
    rules: Productions[Classes], alphabet: Alphabet, limits: Limits, *, any_whitespace: bool
) -> Productions[Ranges]:
    """Words are parted by one space, or with `any_whitespace` by any, which may also stand at either end."""
    if isinstance(alphabet, WordAlphabet):
        words = _Words(rules, alphabet, limits, any_whitespace)
        return generated((words.output,), lambda key, name: key[0](name, *key[1:]), limits)
    assert isinstance(alphabet, CharAlphabet)
    chars = alphabet
    return with_terminals(rules, lambda classes: chars.ranges(sum(1 << of_class for of_class in classes)))


class _Words:
    """Each public method lists the bodies of one kind of rule. A gap comes before every word but the first."""

    def __init__(
        self, rules: Productions[Classes], alphabet: WordAlphabet, limits: Limits, any_whitespace: bool
    ) -> None:
        self._rules, self._empty = rules, nullable(rules)
        self._alphabet, self._limits, self._any_whitespace = alphabet, limits, any_whitespace
        self._space = charsets.merged(whitespace()) if any_whitespace else charsets.of(" ")
        self._automaton = cache(self._build_automaton)

    def output(self, name: Naming[_Key]) -> Iterator[Body[Ranges]]:
        margin = name((self.margin,))
        yield margin, name((self.opening, ROOT)), margin
        if ROOT in self._empty:
            yield (margin,)

    def margin(self, name: Naming[_Key]) -> Iterator[Body[Ranges]]:
        yield ()
        if self._any_whitespace:
            yield self._space, name((self.margin,))

    def gap(self, name: Naming[_Key]) -> Iterator[Body[Ranges]]:
        yield self._space, name((self.margin,))

    def opening(self, name: Naming[_Key], head: int) -> Iterator[Body[Ranges]]:
        """A rule's strings that hold the first word."""
        for body in self._rules[head]:
            for first, *rest in nonempty_tails(body, self._empty):
                opening = (self.opening, first) if isinstance(first, int) else (self.word, first)
                yield name(opening), *self._later(name, tuple(rest))

    def later(self, name: Naming[_Key], head: int) -> Iterator[Body[Ranges]]:
        return (tuple(self._later(name, body)) for body in self._rules[head])

    def _later(self, name: Naming[_Key], body: Body[Classes]) -> Iterator[int]:
        for symbol in body:
            yield from map(
                name, [(self.later, symbol)] if isinstance(symbol, int) else [(self.gap,), (self.word, symbol)]
            )

    def word(self, name: Naming[_Key], classes: Classes) -> Iterator[Body[Ranges]]:
        alphabet = self._alphabet
        if all(of_class < len(alphabet.named) or of_class >= len(alphabet.sizes) for of_class in classes):
            yield from (tuple(map(charsets.of, alphabet.plainest(of_class))) for of_class in sorted(classes))
        else:
            yield (name((self.rest_of_word, classes, 0)),)

    def rest_of_word(self, name: Naming[_Key], classes: Classes, state: int) -> Iterator[Body[Ranges]]:
        automaton, chars = self._automaton(classes), self._speller.chars
        if automaton.final[state]:
            yield ()
        for _, label, target in automaton.edges[automaton.edges[:, 0] == state].tolist():
            yield chars.ranges(chars.labels.mask(label)), name((self.rest_of_word, classes, target))

    def _build_automaton(self, classes: Classes) -> Nfa:
        final = np.isin(self._speller.tables.words[:-1, CLASS], list(classes))
        return reduce(Nfa(self._all_words.edges, final), self._speller.chars.labels)

    @cached_property
    def _speller(self) -> Speller:
        return Speller(self._alphabet, self._limits)

    @cached_property
    def _all_words(self) -> Nfa:
        """The speller's automaton of words, with no final states yet."""
        moves = self._speller.tables.moves
        sources, read = np.nonzero(moves > BETWEEN_WORDS)
        return Nfa(links(sources, read, moves[sources, read]), np.zeros(len(moves), np.bool_))

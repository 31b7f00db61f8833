"""Classes of words.

A word's *signature* is the set of the spec's patterns that match it, found by one deterministic automaton over
characters. Each word that the spec names is a class; all other words are grouped by signature.
"""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property

import numpy as np

from grammarc.automata import nfa
from grammarc.automata.alphabet import Alphabet
from grammarc.automata.dfa import determinise, reduce
from grammarc.compiler.expressions import Expressions, char_alphabet
from grammarc.engine import ANY, Ints
from grammarc.limits import Limits
from grammarc.spec import tree

Signature = frozenset[int]
_ENDLESS = sys.maxsize >> 8


@cache
def whitespace() -> tree.Ranges:
    return tuple((code, code) for code in range(0x3001) if chr(code).isspace())  # none lies higher


class WordPatterns:
    """Tells which of several patterns match a text. State 0 is the start, and every state has every move."""

    def __init__(self, patterns: Sequence[tree.Expr], limits: Limits) -> None:
        self.chars = char_alphabet((node for it in patterns for node in tree.walk(it)), limits, [whitespace()])
        builder = Expressions[None](self.chars, limits)
        labels = self.chars.labels
        parts = [reduce(builder.build(pattern, None), labels) for pattern in patterns]
        joint = nfa.union([*parts, nfa.EVERYTHING, nfa.NOTHING])
        found = determinise(joint, labels, limits.states)
        if found is None:
            raise limits.exceeded("states", "the automaton that sorts words by their patterns")
        dfa, members = found
        owner = [-1] + [number for number, part in enumerate(parts) for _ in range(part.states)] + [-1, -1]
        self.signatures = [Signature()] * dfa.states
        for state, member in members[joint.final[members[:, 1]]].tolist():
            self.signatures[state] |= {owner[member]} - {-1}
        moves = np.zeros((dfa.states, labels.classes), np.int32)
        for source, label, target in dfa.edges.tolist():
            moves[source, labels.flags(label)] = target
        self.moves: list[list[int]] = moves.tolist()
        solid = labels.mask(ANY) & ~self.chars.mask(whitespace())
        self.solid = [number for number in range(labels.classes) if solid >> number & 1]

    def state_after(self, text: str, state: int = 0) -> int:
        for char in text:
            state = self.moves[state][self.chars.shared_class(char)]
        return state

    def signature(self, text: str) -> Signature:
        return self.signatures[self.state_after(text)]

    def census(self) -> Counter[Signature]:
        """The number of words with each signature. States on or after a cycle are never released, and stay endless."""
        reached, entering = [0], Counter[int]()
        for state in reached:
            for number in self.solid:
                target = self.moves[state][number]
                entering[target] += 1
                if entering[target] == 1:
                    reached.append(target)
        words, released = Counter({0: 1}), [0]
        for state in released:
            for number in self.solid:
                target = self.moves[state][number]
                words[target] = min(words[target] + words[state] * self.chars.sizes[number], _ENDLESS)
                entering[target] -= 1
                if not entering[target]:
                    released.append(target)
        sizes = Counter[Signature]()
        for state in reached[1:]:
            sizes[self.signatures[state]] += _ENDLESS if entering[state] else words[state]
        return sizes

    def leading_to(self, signature: Signature) -> set[int]:
        """The states from which a word can still come to have it."""
        ends = (state for state, found in enumerate(self.signatures) if found == signature)
        return nfa.reachable(dict(enumerate(self._entering)), ends)

    def endings(self, state: int, signature: Signature) -> Iterator[str]:
        """The texts without whitespace that lead from `state` to `signature`, shortest first; never the empty word."""
        away = [{it for it, found in enumerate(self.signatures) if found == signature}]  # by exact number of steps
        useful = self.leading_to(signature)

        def onward(here: int, text: str, left: int) -> Iterator[tuple[int, str]]:
            for number in self.solid:
                if (target := self.moves[here][number]) in away[left - 1]:
                    yield from ((target, text + char) for char in self.chars.shared_members(number))

        ahead = {state} & useful
        while ahead:
            length = len(away) - 1
            trail: list[Iterator[tuple[int, str]]] = [iter([(state, "")])] if state or length else []
            while trail and state in away[length]:
                step = next(trail[-1], None)
                if step is None:
                    trail.pop()
                elif len(step[1]) == length:
                    yield step[1]
                else:
                    trail.append(onward(*step, length - len(step[1])))
            away.append({source for target in away[-1] for source in self._entering[target]})
            ahead = {self.moves[here][number] for here in ahead for number in self.solid} & useful

    @cached_property
    def _entering(self) -> list[set[int]]:
        entering: list[set[int]] = [set() for _ in self.moves]
        for source, row in enumerate(self.moves):
            for number in self.solid:
                entering[row[number]].add(source)
        return entering


class WordAlphabet(Alphabet):
    unit = "words"

    def __init__(self, nodes: Iterable[tree.Node], limits: Limits) -> None:
        self.named: dict[str, int] = {}
        self._numbers: dict[tree.Expr, int] = {}
        for node in nodes:
            if isinstance(node, tree.Literal):
                for word in node.text.split():
                    self.named.setdefault(word, len(self.named))
            elif isinstance(node, tree.Pattern):
                self._numbers.setdefault(node, len(self._numbers))
        self.patterns = WordPatterns(list(self._numbers), limits)
        self._words = list(self.named)
        self.signatures = [self.patterns.signature(word) for word in self._words]
        unnamed = self.patterns.census() - Counter(self.signatures)
        self.unnamed = {signature: number for number, signature in enumerate(unnamed, len(self.named))}
        self.signatures += unnamed
        super().__init__([1] * len(self.named) + list(unnamed.values()))

    def shared_class(self, symbol: str) -> int:
        if symbol in self.named:
            return self.named[symbol]
        return self.unnamed[self.patterns.signature(symbol)] if self._numbers else len(self.named)

    def classify(self, symbols: Sequence[str]) -> Ints:
        own, named = self.own, self.named
        return np.array([own.get(it) or named.get(it) or self.class_of(it) for it in symbols], np.int32)

    def shared_members(self, of_class: int) -> Iterator[str]:
        if of_class < len(self._words):
            return iter([self._words[of_class]])
        return (word for word in self.patterns.endings(0, self.signatures[of_class]) if word not in self.named)

    def mask(self, pattern: tree.Pattern) -> int:
        """The classes, before any example's are split off, that `pattern` matches."""
        number = self._numbers[pattern]
        return sum(1 << of_class for of_class, signature in enumerate(self.signatures) if number in signature)

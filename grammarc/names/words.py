"""Under `words`: which words a kernel can read next, so that a word can be barred before it has ended."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from functools import cache
from typing import NamedTuple

from grammarc.compiler.words import Signature, WordAlphabet
from grammarc.engine import Ints
from grammarc.matching.foresight import ASK
from grammarc.names.automaton import Kernel
from grammarc.names.outlooks import KNOWN_NAMES
from grammarc.names.rules import Rules
from grammarc.names.sets import Catalogue, Trie


class NextWords(NamedTuple):
    """`known` has the characters of the names and literals that may come. Any other word must keep the automaton of
    the spec's patterns within the states that are `open`."""

    known: Trie
    open: frozenset[int]


class WordOutlooks:
    """An outlook is a state of the patterns' automaton with the states that are open, or is that of a known word."""

    def __init__(self, rules: Rules) -> None:
        assert isinstance(rules.alphabet, WordAlphabet)
        self._rules, self._alphabet, self._patterns = rules, rules.alphabet, rules.alphabet.patterns
        self._leading_to = cache(self._patterns.leading_to)

    def next_words(self, kernel: Kernel) -> NextWords:
        if kernel.outlooks is None:
            alphabet, mask, known, signatures = self._alphabet, 0, set[str](), set[Signature]()
            for item in kernel.closure().items:
                known.update(item.reading.children if item.reading else ())
                for classes, _ in () if item.reading else self._rules.moves(item.state).reads:
                    mask |= classes
            for of_class in (it for it in range(mask.bit_length()) if mask >> it & 1):
                if len(alphabet.named) <= of_class < len(alphabet.signatures):
                    signatures.add(alphabet.signatures[of_class])
                else:
                    known.add(alphabet.plainest(of_class))
            states = frozenset[int]().union(*map(self._leading_to, signatures))
            kernel.outlooks = [NextWords(Catalogue.of(sorted(known), "chars"), states)]
        [found] = kernel.outlooks
        assert isinstance(found, NextWords)
        return found

    def may_start_with(self, kernel: Kernel, word: str) -> bool:
        known, open_states = self.next_words(kernel)
        return self._patterns.state_after(word) in open_states or known.after(word) is not None

    def symbol_classes(self) -> tuple[Ints, Ints]:
        return self._patterns.chars.intervals()

    def outlooks(self, state: tuple[Kernel, str]) -> list[Hashable]:
        (known, open_states), word = self.next_words(state[0]), state[1]
        rest = known.after(word)
        return [(self._patterns.state_after(word), open_states), *(KNOWN_NAMES.outlooks(rest) if rest else ())]

    def moves(self, outlook: tuple[int, frozenset[int]]) -> Iterator[tuple[int | str, Hashable]]:
        state, open_states = outlook
        for of_class, after in enumerate(self._patterns.moves[state]):
            if of_class not in self._patterns.solid:
                yield of_class, ASK
            elif after in open_states:
                yield of_class, (after, open_states)

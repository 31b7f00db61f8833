"""What can be told of a kernel's next characters without its memory. `matching/foresight.py` says what that is for."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator

import numpy as np

from grammarc.automata.alphabet import CharAlphabet
from grammarc.engine import Ints
from grammarc.matching.foresight import ASK, Borrowed
from grammarc.names.automaton import Automaton, Kernel
from grammarc.names.reader import Callers, Item, Reader
from grammarc.names.rules import Rules
from grammarc.names.sets import NO_NAMES, Trie


class KnownNames:
    """An outlook is the `Trie` of what is left of some names, and whether any of them has been read yet. No grammar
    comes into it, so the examples that share a catalogue share its masks."""

    _ASCII, _OTHER = 0, 1

    def symbol_classes(self) -> tuple[Ints, Ints]:
        return np.array([0, 128]), np.array([self._ASCII, self._OTHER])

    def outlooks(self, state: Trie) -> list[Hashable]:
        return [Borrowed(self, (state, False))]

    def moves(self, outlook: tuple[Trie, bool]) -> Iterator[tuple[int | str, Hashable]]:
        names, has_read = outlook
        for char, rest in names.children.items():
            yield (char, (rest, True) if rest.children else ASK) if char.isascii() else (self._OTHER, ASK)
        yield from ((of_class, ASK) for of_class in (self._ASCII, self._OTHER) if names.is_end and has_read)


KNOWN_NAMES = KnownNames()
_ASK_AT_ONCE = Borrowed(KNOWN_NAMES, (NO_NAMES.adding(""), True))


class Outlooks:
    """An outlook is a kernel of a reader that forgets, or is that of a known name."""

    def __init__(self, rules: Rules) -> None:
        assert isinstance(rules.alphabet, CharAlphabet)
        self._rules, self._alphabet = rules, rules.alphabet
        self._automaton = Automaton(Reader(rules, None, {}))

    def symbol_classes(self) -> tuple[Ints, Ints]:
        return self._alphabet.intervals()

    def outlooks(self, state: Kernel) -> list[Hashable]:
        if state.outlooks is None:
            others = (it._replace(reading=None) for it in state.items if not it.reading or it.reading.is_end)
            forgetful = self._automaton.kernel(list(map(self._forgetting, others)))
            may_recall = any(it.reading for it in state.items) or (forgetful and forgetful.before_tests.recalled)
            names = dict.fromkeys(it.reading for it in (state.before_tests.items if may_recall else ()) if it.reading)
            state.outlooks = [*filter(None, [forgetful]), *(it for each in names for it in KNOWN_NAMES.outlooks(each))]
            if may_recall and any(each.is_end for _, each in state.before_tests.recalled):  # an empty name
                state.outlooks = [_ASK_AT_ONCE]
        return state.outlooks

    def moves(self, kernel: Kernel) -> Iterator[tuple[int | str, Hashable]]:
        closure, ahead = kernel.before_tests, 0
        for item in kernel.items:
            ahead |= self._rules.ahead(item.state)
        for of_class in self._classes(ahead):
            if closure.has_untried_test and kernel.closure(1 << of_class).has_untried_test:
                yield of_class, ASK
            elif after := self._automaton.kernel(self._automaton.reader.scanned(closure, "", of_class)):
                yield of_class, ASK if after.is_at_a_test or after.before_tests.recalled else after

    def _classes(self, mask: int) -> Iterator[int]:
        return (of_class for of_class in range((mask % self._rules.end).bit_length()) if mask >> of_class & 1)

    def _forgetting(self, item: Item) -> Item:
        """The item as the reader that forgets would have it. Callers are done outermost first, to need no recursion."""
        assert item.callers is not None
        waiting = [item.callers]
        while waiting:
            callers = waiting[-1]
            outer = (it.callers for items in callers.given.values() for it in items if it.callers)
            if callers.forgetful:
                waiting.pop()
            elif undone := [it for it in outer if not it.forgetful]:
                waiting += undone
            else:
                callers.forgetful = self._without_memories(callers)
        return _translated(item, {})

    def _without_memories(self, callers: Callers) -> tuple[Callers, dict[Hashable, Hashable]]:
        """Two calls of one rule, with different memories, stay apart by a number."""
        if not callers.given:
            return self._automaton.reader.root, {None: None}
        calls: dict[Hashable, Hashable] = {None: None}
        counts = Counter[int]()
        for call in (call for call in callers.given if isinstance(call, tuple)):
            calls[call] = call[0], counts[call[0]] or None
            counts[call[0]] += 1
        waiting = {calls[call]: [_translated(it, calls) for it in items] for call, items in callers.given.items()}
        return self._automaton.reader.callers(waiting), calls


def _translated(item: Item, own_calls: dict[Hashable, Hashable]) -> Item:
    callers, calls = (item.callers and item.callers.forgetful) or (None, own_calls)
    return Item(item.state, callers, calls[item.call], None)

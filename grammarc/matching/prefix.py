"""The start of a valid output, as text: what masked decoding asks of a language."""

from __future__ import annotations

import itertools
from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from grammarc.automata.alphabet import CharAlphabet
from grammarc.compiler.binding import Binding
from grammarc.compiler.words import WordAlphabet
from grammarc.errors import EmptyLanguageError, InputError
from grammarc.matching.emptiness import emptiness
from grammarc.matching.recogniser import Recogniser, State


class _Writer:
    """What one language's prefixes share."""

    def __init__(self, binding: Binding, symbols: frozenset[str] | None) -> None:
        self.alphabet, self.symbols = binding.alphabet, symbols
        self.prefixes: dict[object, Prefix] = {}
        self._plainest: dict[int, str] = {}
        allowed = None
        if symbols is not None:
            ordered = sorted(symbols, key=lambda it: (it.isprintable(), it.isascii(), it.isalnum(), it), reverse=True)
            for of_class, symbol in zip(self.alphabet.classify(ordered).tolist(), ordered, strict=True):
                self._plainest.setdefault(of_class, symbol)
            allowed = np.zeros(self.alphabet.labels.classes, np.bool_)
            allowed[list(self._plainest)] = True
            for of_class in self._plainest:
                if (plain := self.alphabet.plainest(of_class)) in symbols:
                    self._plainest[of_class] = plain
        self.start = Recogniser(binding.language, allowed).start

    def step(self, state: State, symbol: str) -> State | None:
        return state.step(self.alphabet.class_of(symbol)) if self.symbols is None or symbol in self.symbols else None

    def ending(self, state: State) -> list[str]:
        assert state.ending is not None
        for of_class in set(state.ending) - self._plainest.keys():
            self._plainest[of_class] = self.alphabet.plainest(of_class)
        return [self._plainest[of_class] for of_class in state.ending]

    @cached_property
    def listed(self) -> list[str]:
        """The symbols that are known one by one, in order."""
        if self.symbols is not None:
            return sorted(self.symbols)
        assert isinstance(self.alphabet, WordAlphabet)
        return sorted([*self.alphabet.named, *self.alphabet.own])

    def listed_from(self, start: str) -> Iterator[str]:
        listed = self.listed
        return (listed[place] for place in range(bisect_left(listed, start), len(listed)))


class Prefix(ABC):
    """Text that some valid output starts with. It never changes, and equal prefixes can be finished in equal ways."""

    def __init__(self, writer: _Writer, state: State) -> None:
        self._writer, self._state = writer, state
        self._after: dict[str, Prefix | None] = {}

    def extend(self, text: str) -> Prefix | None:
        """This prefix followed by `text`, or None if no valid output starts so."""
        if not isinstance(text, str):
            raise InputError(f"a prefix is extended by a text, not {type(text).__name__}")
        prefix = self
        for char in text:
            try:
                after = prefix._after[char]
            except KeyError:
                after = prefix._after[char] = prefix._step(char)
            if after is None:
                return None
            prefix = after
        return prefix

    @property
    @abstractmethod
    def valid(self) -> bool:
        """Whether the text so far is a valid output."""

    @abstractmethod
    def completion(self) -> str:
        """A text with the fewest symbols that finishes this one."""

    def first_in(self, low: int, high: int) -> str | None:
        """A character with a code point from `low` to `high` that can come next."""
        return next((char for char in self._candidates(low, high) if self.extend(char)), None)

    @abstractmethod
    def _step(self, char: str) -> Prefix | None: ...

    @abstractmethod
    def _candidates(self, low: int, high: int) -> Iterator[str]:
        """Characters in the range, among them one of each kind that could come next."""


def _one_of_each(alphabet: CharAlphabet, classes: list[int], low: int, high: int, many: int = 1) -> Iterator[str]:
    for of_class in classes:
        ranges = (range(max(first, low), min(last, high) + 1) for first, last in alphabet.ranges(of_class))
        yield from map(chr, itertools.islice(itertools.chain.from_iterable(ranges), many))


class _CharPrefix(Prefix):
    @property
    def valid(self) -> bool:
        return self._state.valid

    def completion(self) -> str:
        return "".join(self._writer.ending(self._state))

    def _step(self, char: str) -> Prefix | None:
        state = self._writer.step(self._state, char)
        return self._writer.prefixes.setdefault(state, _CharPrefix(self._writer, state)) if state else None

    def _candidates(self, low: int, high: int) -> Iterator[str]:
        writer = self._writer
        if writer.symbols is not None:
            return itertools.takewhile(lambda char: ord(char) <= high, writer.listed_from(chr(low)))
        assert isinstance(writer.alphabet, CharAlphabet)
        return _one_of_each(writer.alphabet, self._state.expected.nonzero()[0].tolist(), low, high)


class _WordPrefix(Prefix):
    """Whole words have led to `state`, and `word` is half written.

    Once `word` starts no listed word, only its state in the patterns' automaton matters, and prefixes merge on that.
    """

    def __init__(self, writer: _Writer, state: State, word: str = "") -> None:
        super().__init__(writer, state)
        assert isinstance(writer.alphabet, WordAlphabet)
        self._alphabet, self._word = writer.alphabet, word

    @property
    def valid(self) -> bool:
        state = self._closed()
        return state is not None and state.valid

    def completion(self) -> str:
        return self._completion

    @cached_property
    def _completion(self) -> str:
        if not self._word:
            return " ".join(self._writer.ending(self._state))
        rests: dict[State, str] = {}
        for rest, state in self._rests():
            rests[state] = min(rests.get(state, rest), rest, key=len)
        endings = ([rest, *self._writer.ending(state)] for state, rest in rests.items())
        return " ".join(min(endings, key=lambda words: (len(words), len(words[0]))))

    def _closed(self) -> State | None:
        return self._writer.step(self._state, self._word) if self._word else self._state

    def _listed(self) -> Iterator[str]:
        return itertools.takewhile(lambda it: it.startswith(self._word), self._writer.listed_from(self._word))

    def _rests(self) -> Iterator[tuple[str, State]]:
        """Ways to finish the word, with the state after each."""
        alphabet, word = self._alphabet, self._word
        for whole in self._listed():
            if state := self._writer.step(self._state, whole):
                yield whole[len(word) :], state
        if self._writer.symbols is None:
            for signature, of_class in alphabet.unnamed.items():
                if state := self._state.step(of_class):
                    rests = alphabet.patterns.endings(alphabet.patterns.state_after(word), signature)
                    unlisted = (rest for rest in rests if alphabet.class_of(word + rest) == of_class)
                    yield from ((rest, state) for rest in itertools.islice(unlisted, 1))

    def _step(self, char: str) -> Prefix | None:
        writer = self._writer
        if char.isspace():
            state = self._closed()
            return writer.prefixes.setdefault(state, _WordPrefix(writer, state)) if state else None
        longer = _WordPrefix(writer, self._state, self._word + char)
        listed = next(longer._listed(), None) is not None
        key = self._state, longer._word if listed else self._alphabet.patterns.state_after(longer._word)
        if key not in writer.prefixes and next(longer._rests(), None) is None:
            return None
        return writer.prefixes.setdefault(key, longer)

    def _candidates(self, low: int, high: int) -> Iterator[str]:
        listed = {whole[len(self._word)] for whole in self._listed() if whole != self._word}
        yield from sorted(char for char in listed if low <= ord(char) <= high)
        chars = self._alphabet.patterns.chars
        yield from _one_of_each(chars, list(range(chars.labels.classes)), low, high, many=len(listed) + 1)


def empty_prefix(binding: Binding, symbols: frozenset[str] | None) -> Prefix:
    writer = _Writer(binding, symbols)
    if writer.start.ending is None:
        if symbols is None:
            raise emptiness(binding)
        whole = _Writer(binding, None)
        if whole.start.ending is None:
            raise emptiness(binding)
        lacking = ", ".join(map(repr, dict.fromkeys(it for it in whole.ending(whole.start) if it not in symbols)))
        raise EmptyLanguageError(
            f"no valid output can be written with the symbols at hand; the shortest needs {lacking}"
        )
    kind = _CharPrefix if binding.alphabet.unit == "chars" else _WordPrefix
    return writer.prefixes.setdefault(writer.start, kind(writer, writer.start))

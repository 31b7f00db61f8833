"""The start of a valid output, as text."""

from __future__ import annotations

import numpy as np

from grammarc import memory
from grammarc.compiler.binding import Binding
from grammarc.engine import BETWEEN_WORDS, DEAD, NO_WORD, NOWHERE, Ints
from grammarc.errors import EmptyLanguageError, InputError
from grammarc.matching.emptiness import emptiness
from grammarc.matching.recogniser import Recogniser
from grammarc.matching.spelling import CLASS, Speller
from grammarc.units import join

_PREFIX_BYTES = 1_000  # a prefix, and its state
_CHARGED_TOGETHER = 16  # prefixes; charging `memory` for each would take as long as making it


class _Prefixes:
    """What the prefixes of one language share. They may write only `symbols`, if those are given."""

    def __init__(self, binding: Binding, symbols: frozenset[str] | None) -> None:
        self.alphabet, self.symbols = binding.alphabet, symbols
        self.speller = Speller(self.alphabet, binding.program.limits, symbols)
        self._by_state: dict[tuple[int, int], Prefix] = {}
        self._plainest: dict[int, str] = {}  # of the `symbols` in each class
        lengths = None
        if symbols is not None:
            ordered = sorted(symbols, key=lambda it: (it.isprintable(), it.isascii(), it.isalnum(), it))
            self._plainest = dict(zip(self.alphabet.classify(ordered).tolist(), ordered, strict=True))
            self._plainest |= {it: plain for it in self._plainest if (plain := self.alphabet.plainest(it)) in symbols}
            lengths = np.full(self.alphabet.labels.classes, DEAD)
            lengths[list(self._plainest)] = 1
        self.recogniser = Recogniser(binding.language, lengths, self)

    def prefix(self, state: int, word: int = BETWEEN_WORDS) -> Prefix:
        if (state, word) not in self._by_state:
            if len(self._by_state) % _CHARGED_TOGETHER == 0:
                memory.charge(id(self), _CHARGED_TOGETHER * _PREFIX_BYTES)
            self._by_state.setdefault((state, word), Prefix(self, state, word))
        return self._by_state[state, word]

    def ending(self, state: int) -> list[str]:
        return [self._plainest.get(it) or self.alphabet.plainest(it) for it in self.recogniser.ending(state)]


class Prefix:
    """A text that some valid output starts with. `Language.prefix` gives the empty one.

    A prefix never changes. Two prefixes that are equal can be finished in the same ways.

    >>> start = grammarc.from_regex("ab+c").bind().prefix()
    >>> start.extend("ab").completion(), start.extend("c")
    ('c', None)
    """

    def __init__(self, shared: _Prefixes, state: int, word: int) -> None:
        """Whole symbols have led to `state`. `word` is the speller's state, where a word is half written."""
        self._shared, self._state, self._word = shared, state, word
        self._after: dict[str, Prefix | None] = {}
        self._completion: str | None = None

    def extend(self, text: str) -> Prefix | None:
        """Returns this prefix followed by `text`, or None if no valid output starts that way.

        Raises `InputError` if `text` is not a string.
        """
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
    def valid(self) -> bool:
        """Whether the text so far is a valid output."""
        return self._shared.recogniser.is_valid(self._closed())

    def completion(self) -> str:
        """Returns a text with the fewest symbols that makes this prefix a valid output. It is empty if none are needed.

        Raises `LimitError` if that text is longer than `Limits.output_length`.
        """
        if self._completion is None:
            self._completion = join(self._shortest_ending(), self._shared.alphabet.unit)
        return self._completion

    @property
    def fewest_symbols(self) -> int:
        """A lower bound on the whole symbols that must still be added to make the text valid."""
        return self._shared.recogniser.distance(self._state) - (self._word != BETWEEN_WORDS)

    def intervals(self) -> tuple[Ints, Ints]:
        """Returns `starts` and `kinds`, which cut the code points into intervals. Interval i begins at `starts[i]`.

        The language does not tell apart the characters of intervals that have the same number in `kinds`.
        """
        shared = self._shared
        if shared.symbols is None or shared.alphabet.unit == "words":
            return shared.speller.tables.starts, shared.speller.tables.classes
        return shared.speller.chars.refined(shared.symbols).intervals()

    def first_in(self, low: int, high: int) -> str | None:
        """Returns a character that can come next, with a code point from `low` to `high`; None if there is none."""
        codes = [max(low, 0), *self.intervals()[0].tolist()]
        return next((chr(code) for code in codes if low <= code <= high and self.extend(chr(code))), None)

    def _step(self, char: str) -> Prefix | None:
        shared, word = self._shared, BETWEEN_WORDS
        of_class = shared.speller.chars.class_of(char)
        if shared.alphabet.unit == "chars":
            at_hand = shared.symbols is None or char in shared.symbols
            state = shared.recogniser.step(self._state, of_class) if at_hand else NOWHERE
        elif (word := int(shared.speller.tables.moves[self._word, of_class])) == BETWEEN_WORDS:
            state = self._closed()
        else:
            ahead = () if word == NO_WORD else shared.speller.ahead(word)
            state = self._state if any(shared.recogniser.step(self._state, it) for it, _ in ahead) else NOWHERE
        return shared.prefix(state, word) if state else None

    def _closed(self) -> int:
        """The state if the word ends here."""
        if self._word == BETWEEN_WORDS:
            return self._state
        of_class = int(self._shared.speller.tables.words[self._word, CLASS])
        return NOWHERE if of_class == NO_WORD else self._shared.recogniser.step(self._state, of_class)

    def _shortest_ending(self) -> list[str]:
        shared, recogniser = self._shared, self._shared.recogniser
        if self._word == BETWEEN_WORDS:
            return shared.ending(self._state)
        _, size, of_class = min(
            (recogniser.distance(recogniser.step(self._state, of_class)), size, of_class)
            for of_class, size in shared.speller.ahead(self._word)
        )
        return [shared.speller.rest(self._word, of_class, size), *shared.ending(recogniser.step(self._state, of_class))]


def empty_prefix(binding: Binding, symbols: frozenset[str] | None) -> Prefix:
    """The start of the outputs that use only `symbols`, or any if that is None. `EmptyLanguageError` if none does."""
    shared = memory.kept(
        binding, (Prefix, symbols), lambda: _Prefixes(binding, symbols), lambda it: it.recogniser.nbytes
    )
    if shared.recogniser.start:
        return shared.prefix(shared.recogniser.start)
    if symbols is None:
        raise emptiness(binding)
    needed = empty_prefix(binding, None)._shortest_ending()
    lacking = ", ".join(map(repr, dict.fromkeys(symbol for symbol in needed if symbol not in symbols)))
    raise EmptyLanguageError(f"no valid output can be written with the symbols at hand; the shortest needs {lacking}")

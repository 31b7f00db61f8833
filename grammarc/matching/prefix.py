"""The start of a valid output, as text."""

from __future__ import annotations

import numpy as np

from grammarc import memory
from grammarc.compiler.binding import Binding
from grammarc.errors import EmptyLanguageError, InputError
from grammarc.jit import Ints
from grammarc.machine.tables import DEAD
from grammarc.matching.emptiness import emptiness
from grammarc.matching.recogniser import Recogniser
from grammarc.matching.spelling import BETWEEN_WORDS, CLASS, NO_WORD, Speller
from grammarc.matching.states import NOWHERE
from grammarc.units import join

_PREFIX_BYTES = 1_000  # a prefix, and its state


class _Writer:
    """What the prefixes of one language share. They may write only `symbols`, if those are given."""

    def __init__(self, binding: Binding, symbols: frozenset[str] | None) -> None:
        self.alphabet, self.symbols = binding.alphabet, symbols
        self.speller = Speller(self.alphabet, binding.program.limits, symbols)
        self._prefixes: dict[tuple[int, int], Prefix] = {}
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
        if (state, word) not in self._prefixes:
            memory.charge(id(self), _PREFIX_BYTES)
            self._prefixes.setdefault((state, word), Prefix(self, state, word))
        return self._prefixes[state, word]

    def ending(self, state: int) -> list[str]:
        return [self._plainest.get(it) or self.alphabet.plainest(it) for it in self.recogniser.ending(state)]


class Prefix:
    """Text that some valid output starts with. It never changes, and equal prefixes can be finished in equal ways."""

    def __init__(self, writer: _Writer, state: int, word: int) -> None:
        """Whole symbols have led to `state`. `word` is the speller's state, where a word is half written."""
        self._writer, self._state, self._word = writer, state, word
        self._after: dict[str, Prefix | None] = {}
        self._completion: str | None = None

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
    def valid(self) -> bool:
        """Whether the text so far is a valid output."""
        return self._writer.recogniser.is_valid(self._closed())

    def completion(self) -> str:
        """A text with the fewest symbols that finishes this one."""
        if self._completion is None:
            self._completion = join(self._shortest_ending(), self._writer.alphabet.unit)
        return self._completion

    @property
    def fewest_symbols(self) -> int:
        """No ending has fewer whole symbols."""
        return self._writer.recogniser.distance(self._state) - (self._word != BETWEEN_WORDS)

    def intervals(self) -> tuple[Ints, Ints]:
        """The code points at which what may come can change, and a number for the kind of characters from each on."""
        writer = self._writer
        if writer.symbols is None or writer.alphabet.unit == "words":
            return writer.speller.tables.starts, writer.speller.tables.classes
        return writer.speller.chars.refined(writer.symbols).intervals()

    def first_in(self, low: int, high: int) -> str | None:
        """A character with a code point from `low` to `high` that can come next."""
        codes = [max(low, 0), *self.intervals()[0].tolist()]
        return next((chr(code) for code in codes if low <= code <= high and self.extend(chr(code))), None)

    def _step(self, char: str) -> Prefix | None:
        writer, word = self._writer, BETWEEN_WORDS
        of_class = writer.speller.chars.class_of(char)
        if writer.alphabet.unit == "chars":
            at_hand = writer.symbols is None or char in writer.symbols
            state = writer.recogniser.step(self._state, of_class) if at_hand else NOWHERE
        elif (word := int(writer.speller.tables.moves[self._word, of_class])) == BETWEEN_WORDS:
            state = self._closed()
        else:
            ahead = () if word == NO_WORD else writer.speller.ahead(word)
            state = self._state if any(writer.recogniser.step(self._state, it) for it, _ in ahead) else NOWHERE
        return writer.prefix(state, word) if state else None

    def _closed(self) -> int:
        """The state if the word ends here."""
        if self._word == BETWEEN_WORDS:
            return self._state
        of_class = int(self._writer.speller.tables.words[self._word, CLASS])
        return NOWHERE if of_class == NO_WORD else self._writer.recogniser.step(self._state, of_class)

    def _shortest_ending(self) -> list[str]:
        writer, recogniser = self._writer, self._writer.recogniser
        if self._word == BETWEEN_WORDS:
            return writer.ending(self._state)
        _, size, of_class = min(
            (recogniser.distance(recogniser.step(self._state, of_class)), size, of_class)
            for of_class, size in writer.speller.ahead(self._word)
        )
        return [writer.speller.rest(self._word, of_class, size), *writer.ending(recogniser.step(self._state, of_class))]


def empty_prefix(binding: Binding, symbols: frozenset[str] | None) -> Prefix:
    writer = memory.kept(binding, (Prefix, symbols), lambda: _Writer(binding, symbols), lambda it: it.recogniser.nbytes)
    if writer.recogniser.start:
        return writer.prefix(writer.recogniser.start)
    if symbols is None:
        raise emptiness(binding)
    needed = empty_prefix(binding, None)._shortest_ending()
    lacking = ", ".join(map(repr, dict.fromkeys(symbol for symbol in needed if symbol not in symbols)))
    raise EmptyLanguageError(f"no valid output can be written with the symbols at hand; the shortest needs {lacking}")

"""How characters spell a language's symbols.

Under `chars` a character is a symbol. Under `words` an automaton reads each word and tells its class: it is a trie of
the words that are known one by one, and off the trie it is the automaton of the spec's patterns.
"""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from grammarc.automata.alphabet import Alphabet, CharAlphabet
from grammarc.compiler.words import WordAlphabet
from grammarc.engine import BETWEEN_WORDS, DEAD, FIRST_SURROGATE, LAST_SURROGATE, MOST_WORD_STATES, NO_WORD, Ints
from grammarc.errors import LimitError
from grammarc.limits import Limits
from grammarc.units import Ranges

# Columns of `words`: the class of the word that ends in this state, or NO_WORD; its first row of `ahead`.
CLASS, FIRST_AHEAD = 0, 1
# A row of `ahead` has a class that the word can still come to have, and the fewest bytes that this takes.

FIRST_OF_SIZE = (0, 0x80, 0x800, 0x10000)
"""The least code point that takes 1, 2, 3 and 4 bytes of UTF-8."""
_ASCII = bytes(range(FIRST_OF_SIZE[1])).decode()
_MOVES_PER_STATE = 64  # of `Limits.states`, which bounds the table of moves at 256 MB by default


class Spelling(NamedTuple):
    """The characters from `starts[i]` on are of the class `classes[i]`, and `ascii` has the first 128 again.
    `moves[word state, character class]` is the next word state; whitespace leads BETWEEN_WORDS. Under `chars` there are
    no word states."""

    starts: Ints
    classes: Ints
    ascii: Ints
    moves: Ints
    words: Ints
    ahead: Ints


class Speller:
    """`chars` are the classes of characters, and `sizes` the fewest bytes for one of each."""

    def __init__(self, alphabet: Alphabet, limits: Limits, only: Collection[str] | None = None) -> None:
        """With `only`, no other word is spelled."""
        self.alphabet = alphabet
        if isinstance(alphabet, WordAlphabet):
            listed = sorted({*alphabet.named, *alphabet.own} if only is None else only)
            self.chars = alphabet.patterns.chars.refined(set("".join(listed)))
        else:
            assert isinstance(alphabet, CharAlphabet)
            self.chars = alphabet
        starts, classes = self.chars.intervals()
        self.sizes = _sizes(starts, classes, self.chars.labels.classes)
        self.tables = Spelling(
            starts, classes, self.chars.classify(_ASCII), *(np.zeros((0, 2), np.int32) for _ in range(3))
        )
        if isinstance(alphabet, WordAlphabet):
            self._add_words(alphabet, listed, only is None, limits)

    def classes_in(self, ranges: Ranges) -> Ints:
        """The classes of the characters in `ranges`."""
        starts, classes = self.tables.starts, self.tables.classes
        pieces = (
            classes[starts.searchsorted(first, "right") - 1 : starts.searchsorted(last, "right")]
            for first, last in ranges
        )
        return np.array(sorted({of_class for piece in pieces for of_class in piece.tolist()}), np.int64)

    def ahead(self, word: int) -> list[tuple[int, int]]:
        first, end = self.tables.words[word : word + 2, FIRST_AHEAD]
        return list(map(tuple, self.tables.ahead[first:end].tolist()))

    def lengths(self) -> Ints:
        """The fewest bytes for a symbol of each class, with the space after a word."""
        if self.alphabet.unit == "chars":
            return self.sizes
        lengths = np.full(self.alphabet.labels.classes, DEAD, np.int32)
        for of_class, size in self.ahead(BETWEEN_WORDS):
            lengths[of_class] = min(lengths[of_class], size + 1)
        return lengths

    def rest(self, word: int, of_class: int, size: int) -> str:
        """The plainest text of `size` bytes that gives the word this class."""
        text = ""
        while size:
            options = (
                (self.chars.plainest(char), after, size - int(self.sizes[char]))
                for char, after in enumerate(self.tables.moves[word].tolist())
                if after > BETWEEN_WORDS
            )
            char, word, size = next(option for option in options if (of_class, option[2]) in self.ahead(option[1]))
            text += char
        return text

    def _add_words(self, alphabet: WordAlphabet, listed: list[str], others: bool, limits: Limits) -> None:
        """State 1 + s is the patterns' state s, for a word that has left the trie. The trie's other nodes follow."""
        patterns = alphabet.patterns
        pattern_states = [0, *range(len(patterns.moves))]
        children: dict[tuple[int, int], int] = {}
        ahead: list[tuple[int, int, int]] = []  # state, class, bytes
        for word, of_class in zip(listed, alphabet.classify(listed).tolist(), strict=True):
            state = BETWEEN_WORDS
            for position, char in enumerate(word):
                ahead.append((state, of_class, len(word[position:].encode(errors="surrogatepass"))))
                parent, state = state, children.setdefault((state, self.chars.class_of(char)), len(pattern_states))
                if state == len(pattern_states):
                    pattern_states.append(patterns.state_after(char, pattern_states[parent]))
            ahead.append((state, of_class, 0))
        size = max(len(pattern_states), len(pattern_states) * len(self.sizes) // _MOVES_PER_STATE)
        limits.check("states", size, "the automaton that spells this example's words")
        if len(pattern_states) > MOST_WORD_STATES:
            raise LimitError(f"the words of one example may have at most {MOST_WORD_STATES:,} distinct beginnings")

        moves = 1 + np.array(patterns.moves, np.int32).take(self.chars.parents, axis=1)[pattern_states]
        moves[:, (self.sizes == DEAD) | (not others)] = NO_WORD
        moves[:, ~np.isin(self.chars.parents, patterns.solid)] = BETWEEN_WORDS
        for (parent, read), child in children.items():
            moves[parent, read] = child
        unnamed = [alphabet.unnamed.get(it, NO_WORD) if others else NO_WORD for it in patterns.signatures]
        classes = np.array(unnamed, np.int32)[pattern_states]
        classes[BETWEEN_WORDS] = NO_WORD
        for state, of_class, size in ahead:
            classes[state] = classes[state] if size else of_class
        for of_class in set(unnamed) - {NO_WORD}:
            sizes = self._bytes_to(moves, classes == of_class)
            ahead += [(state, of_class, size) for state, size in enumerate(sizes.tolist()) if size < DEAD]
        rows = np.array(sorted(ahead), np.int32).reshape(-1, 3)
        words = np.column_stack([[*classes, NO_WORD], rows[:, 0].searchsorted(np.arange(len(classes) + 1))])
        self.tables = self.tables._replace(moves=moves, words=words.astype(np.int32), ahead=rows[:, 1:].copy())

    def _bytes_to(self, moves: Ints, goals: Ints) -> Ints:
        """The fewest bytes from each word state to one of `goals`, by Bellman-Ford."""
        sizes = np.where(goals, 0, DEAD)
        while True:
            nearer = np.minimum(sizes, (sizes[moves] + self.sizes).min(1, where=moves > BETWEEN_WORDS, initial=DEAD))
            if (nearer == sizes).all():
                return sizes
            sizes = nearer


def _sizes(starts: Ints, classes: Ints, count: int) -> Ints:
    """UTF-8 has no surrogates, so a class of nothing else is DEAD, as is an empty one."""
    only_surrogates = (starts >= FIRST_SURROGATE) & (np.append(starts[1:], DEAD) <= LAST_SURROGATE + 1)
    sizes = np.full(count, DEAD, np.int32)
    np.minimum.at(sizes, classes, np.where(only_surrogates, DEAD, np.searchsorted(FIRST_OF_SIZE, starts, "right")))
    return sizes

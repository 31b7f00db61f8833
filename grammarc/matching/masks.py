"""The masks of one language under one vocabulary, which all its matchers share."""

from __future__ import annotations

import math
from typing import NamedTuple, Protocol

import numpy as np

from grammarc import memory
from grammarc.automata.alphabet import Alphabet, CharAlphabet
from grammarc.automata.labels import ANY, CALL, EPSILON
from grammarc.compiler.binding import Binding
from grammarc.jit import Flags, Ints, bytes_of
from grammarc.machine.closure import P, Q
from grammarc.machine.counters import MARK
from grammarc.machine.interning import new_table, rows_in
from grammarc.machine.tables import DEAD, FINISH, LABEL, Machine
from grammarc.matching.positions import BEFORE_SPACE, feed, find_columns
from grammarc.matching.recogniser import Recogniser
from grammarc.matching.spelling import FIRST_OF_SIZE, Speller
from grammarc.matching.vocabulary import NO_BYTE, SLICES, TokenTrie
from grammarc.matching.walk import (
    DIGIT_BITS,
    EVERY_TOKEN,
    MASK,
    MOST_SLICED_STATES,
    NEARING_TOKENS,
    Destinations,
    Walker,
    keep_free,
    walk,
)

_KEPT_BYTES = 32 << 20  # past this, all of one language's masks are dropped, as most are quick to find again
_CHARGED_AHEAD = 1 << 18  # bytes that `memory` is told of in advance, so that it need not be told of each mask
_POINT_BYTES = 200
_NO_DESTINATIONS = Destinations(new_table(rows=1), np.empty(0, np.int32))
_CONTINUATION_BYTES = bytes(range(0x80, 0xC0))


class Point(NamedTuple):
    """A position, with the fewest bytes that finish it. It is NOWHERE, at the distance DEAD, after a barred token."""

    position: int
    distance: int
    valid: bool


class Successors(NamedTuple):
    """Token t leads to `points[leads_to[t] - 1]`, or is barred where `leads_to` is 0."""

    points: list[Point]
    leads_to: Ints


class MaskSource(Protocol):
    """What a matcher asks of a language under one vocabulary."""

    vocabulary: TokenTrie
    point_cost: int
    """What it takes to find a point, as a multiple of what compiled masks take."""

    def start(self, strip_space: bool) -> Point: ...

    def after(self, position: int, token: int) -> Point: ...

    def mask(self, position: int) -> tuple[Ints, float]:
        """The tokens after which the output can still become valid, and a number of tokens that is then enough."""

    def successors(self, position: int, *, nearing: bool = False) -> Successors:
        """Where each token leads; with `nearing`, just the points that are reached by getting nearer at each byte."""

    def needed_bytes(self, point: Point) -> int:
        """The distance, without any space that need not be written."""

    def least_bytes(self, point: Point) -> int:
        """A lower bound on the bytes of any ending."""

    def enough_tokens(self, point: Point) -> float:
        """The distance, if there is surely a token for each of its bytes; or else infinity."""


class Masks:
    """The `MaskSource` of a compiled language. Threads may share it."""

    point_cost = 1

    def __init__(self, binding: Binding, vocabulary: TokenTrie, only_written: bool) -> None:
        """With `only_written`, an ending that needs a symbol which no token writes does not count."""
        self.vocabulary, self.unit = vocabulary, binding.alphabet.unit
        self._speller = Speller(binding.alphabet, binding.program.limits)
        lengths = self._speller.lengths()
        if only_written:
            lengths = np.where(_written_classes(binding.alphabet, vocabulary), lengths, DEAD)
        self.recogniser = Recogniser(binding.language, lengths, self)
        self._tables = self._speller.tables, vocabulary.tables
        self._walker = self._new_walker()
        self._spells_by_bytes = only_written and self._has_a_token_for_each_byte()
        self._masks: dict[int, tuple[Ints, float]] = {}
        self._successors: dict[tuple[int, bool], Successors] = {}
        self._kept_bytes = self._charged_bytes = 0

    @staticmethod
    def of(binding: Binding, vocabulary: TokenTrie, only_written: bool) -> Masks:
        def size(masks: Masks) -> int:
            return masks.recogniser.nbytes + bytes_of(masks._speller.tables)

        return memory.kept(binding, (vocabulary, only_written), lambda: Masks(binding, vocabulary, only_written), size)

    def mask(self, position: int) -> tuple[Ints, float]:
        known = self._masks.get(position)
        if known is None:
            mask = np.empty(self.vocabulary.words + 1, np.int32)
            farthest = self.recogniser.run(walk, *self._tables, self._walker, position, MASK, mask, _NO_DESTINATIONS)
            self._make_room(mask.nbytes)
            known = self._masks[position] = mask[:-1], farthest if self._spells_by_bytes else math.inf
        return known

    def after(self, position: int, token: int) -> Point:
        return Point(*self.recogniser.run(feed, self._speller.tables, self.vocabulary.tables, position, token))

    def point(self, position: int) -> Point:
        return self.after(position, self.vocabulary.size)

    def needed_bytes(self, point: Point) -> int:
        return point.distance - (point.position == self.recogniser.start + BEFORE_SPACE) - (self.unit == "words")

    def least_bytes(self, point: Point) -> int:
        return self.needed_bytes(point)

    def enough_tokens(self, point: Point) -> float:
        return point.distance if self._spells_by_bytes else math.inf

    def start(self, strip_space: bool) -> Point:
        return self.point(self.recogniser.start and self.recogniser.start + BEFORE_SPACE * strip_space)

    def successors(self, position: int, *, nearing: bool = False) -> Successors:
        known = self._successors.get((position, nearing))
        if known is None:
            vocabulary, goal = self.vocabulary, NEARING_TOKENS if nearing else EVERY_TOKEN
            mask = np.empty(vocabulary.words + 1, np.int32)
            found = Destinations(new_table(rows=2 << vocabulary.size.bit_length()), np.zeros(vocabulary.size, np.int32))
            self.recogniser.run(walk, *self._tables, self._walker, position, goal, mask, found)
            digits = found.positions[1 : rows_in(found.positions), :3].tolist()
            positions = [low | middle << DIGIT_BITS | high << 2 * DIGIT_BITS for low, middle, high in digits]
            known = Successors(
                list(map(self.point, positions)), _NO_DESTINATIONS.leads_to if nearing else found.leads_to
            )
            self._make_room(bytes_of(known) + _POINT_BYTES * (len(positions) + 2))
            self._successors[position, nearing] = known
        return known

    def _has_a_token_for_each_byte(self) -> bool:
        """Whether some shortest ending always has a token for each byte or character, so that its distance bounds the
        tokens that it takes."""
        vocabulary, chars, language = self.vocabulary, self._speller.chars, self.recogniser.language

        def is_written(of_class: int) -> bool:
            data = chars.plainest(of_class).encode(errors="surrogatepass")
            is_at_hand = not data.translate(None, vocabulary.single_bytes) or data in vocabulary.written
            return is_at_hand and len(data) == self._speller.sizes[of_class]

        if vocabulary.has_partial_characters and _CONTINUATION_BYTES.translate(None, vocabulary.single_bytes):
            return False
        sizes = self._speller.sizes
        written = np.array([size < DEAD and is_written(of_class) for of_class, size in enumerate(sizes)])
        if self.unit == "words":
            return bool((written == (sizes < DEAD)).all())
        # What any two edges can read together, they can read as briefly in what is written.
        member = language.costs.member
        both = _labels(language.grammar, member)[:, None] & _labels(language.automaton, member)
        return bool((np.where(both, sizes, DEAD).min(2) == np.where(both & written, sizes, DEAD).min(2)).all())

    def _make_room(self, size: int) -> None:
        self._kept_bytes += size
        if self._kept_bytes > self._charged_bytes:
            if self._kept_bytes > _KEPT_BYTES:
                self._masks, self._successors, self._kept_bytes = {}, {}, size
            charged, self._charged_bytes = self._charged_bytes, self._kept_bytes + _CHARGED_AHEAD
            memory.charge(id(self), self._charged_bytes - charged)

    def _new_walker(self) -> Walker:
        language, speller = self.recogniser.language, self._speller
        columns = np.full(NO_BYTE + 1, language.costs.member.shape[1], np.int32)
        slices = [np.empty(0, np.int64)]
        if self.unit == "chars":
            find_columns(speller.tables, columns)
            slices = [speller.classes_in(ranges) for ranges in SLICES]
        starts = np.cumsum([0, *map(len, slices)])
        path, queue = np.empty((2, self.vocabulary.longest + 2), np.int64), np.empty(MOST_SLICED_STATES, np.int64)
        return Walker(columns, np.concatenate(slices), starts, *self._free_states(slices[0]), path, queue)

    def _free_states(self, classes: Ints) -> tuple[Flags, int, int]:
        """`Walker`'s `free`, `side` and `free_distance`. A state that counts characters is never free."""
        language, roles = self.recogniser.language, self.recogniser.dfa.machines.counters.roles
        if not (len(classes) and language.is_one_sided):
            return np.empty(0, np.bool_), P, 0
        machine, side = (language.automaton, Q) if language.grammar.accepts_everything else (language.grammar, P)
        lengths = machine.states[:-1, FINISH]
        free = (lengths < DEAD) & (roles[:, MARK] == 0 if len(roles) else True)
        keep_free(machine.tables, language.costs.member, classes, free)
        return free, side, int(lengths.max(where=free, initial=0))


def _written_classes(alphabet: Alphabet, vocabulary: TokenTrie) -> Flags:
    """False for the classes of which the tokens can surely write no symbol."""
    symbols = vocabulary.characters if alphabet.unit == "chars" else vocabulary.whole_words
    written = np.full(alphabet.labels.classes, symbols is None)
    written[alphabet.classify(symbols or "")] = True
    if isinstance(alphabet, CharAlphabet) and vocabulary.has_partial_characters:
        starts, classes = alphabet.intervals()
        written[classes[starts.searchsorted(FIRST_OF_SIZE[1], "right") - 1 :]] = True
    return written


def _labels(machine: Machine, member: Flags) -> Flags:
    """[label, class], for the terminal labels that the machine uses."""
    labels = np.unique(machine.edges[:, LABEL])
    named = labels[(labels > EPSILON) & (labels < CALL)]
    return np.concatenate([member[ANY - labels[labels <= ANY]], named[:, None] == np.arange(member.shape[1])])

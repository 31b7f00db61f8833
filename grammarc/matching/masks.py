"""The masks of one language under one vocabulary, which all its matchers share."""

from __future__ import annotations

import math
from typing import NamedTuple, Protocol

import numpy as np

from grammarc import memory
from grammarc.automata.alphabet import Alphabet, CharAlphabet
from grammarc.compiler.binding import Binding
from grammarc.engine import ANY, BEFORE_SPACE, CALL, DEAD, EPSILON, ByteReader, Flags, Ints, Walker
from grammarc.machine.tables import Machine
from grammarc.matching.recogniser import Recogniser
from grammarc.matching.spelling import FIRST_OF_SIZE, Speller
from grammarc.matching.vocabulary import SLICES, TokenTrie

_KEPT_BYTES = 32 << 20  # past this, all of one language's masks are dropped, as most are quick to find again
_CHARGED_AHEAD = 1 << 18  # bytes that `memory` is told of in advance, so that it need not be told of each mask
_POINT_BYTES = 200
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
        self._walker = self._new_walker()
        self._spells_by_bytes = only_written and self._has_a_token_for_each_byte()
        self._masks: dict[int, tuple[Ints, float] | None] = {}
        self._successors: dict[tuple[int, bool], Successors] = {}
        self._kept_bytes = self._charged_bytes = 0

    @staticmethod
    def of(binding: Binding, vocabulary: TokenTrie, only_written: bool) -> Masks:
        def size(masks: Masks) -> int:
            return masks.recogniser.nbytes + sum(table.nbytes for table in masks._speller.tables)

        return memory.kept(binding, (vocabulary, only_written), lambda: Masks(binding, vocabulary, only_written), size)

    def mask(self, position: int) -> tuple[Ints, float]:
        """A mask is kept from its second use on. Most are used once, and fresh memory costs as much as their walk."""
        known = self._masks.get(position)
        if known is None:
            mask, farthest = self.recogniser.run(self._walker.mask, position)
            known = mask[:-1], farthest if self._spells_by_bytes else math.inf
            if position in self._masks:
                self._make_room(mask.nbytes)
            self._masks[position] = known if position in self._masks else None
        return known

    def after(self, position: int, token: int) -> Point:
        return Point(*self.recogniser.run(self._walker.after, position, token))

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
            positions, leads_to = self.recogniser.run(self._walker.successors, position, nearing)
            known = Successors(list(map(self.point, positions)), leads_to[:0].copy() if nearing else leads_to)
            self._make_room(known.leads_to.nbytes + _POINT_BYTES * (len(positions) + 2))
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
        slices = [speller.classes_in(ranges) for ranges in SLICES if self.unit == "chars"]
        classes, starts = np.concatenate([*slices, []]), np.cumsum([0, *map(len, slices)])
        is_grammar = not language.grammar.accepts_everything
        tables = (language.grammar if is_grammar else language.automaton).tables
        free, distance = np.empty(0, np.bool_), 0
        if slices and language.is_one_sided:
            free = tables.free_states(language.costs.prices, slices[0])
            distance = int(tables.finishes().max(where=free, initial=0))
        reader = ByteReader(self.recogniser.dfa, speller.tables)
        return Walker(reader, self.vocabulary.tables, classes, starts, free, is_grammar, distance)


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
    labels = np.unique(machine.edges[:, 1])
    named = labels[(labels > EPSILON) & (labels < CALL)]
    return np.concatenate([member[ANY - labels[labels <= ANY]], named[:, None] == np.arange(member.shape[1])])

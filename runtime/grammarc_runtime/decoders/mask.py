"""Which tokens leave a valid output within reach, in the tokens that remain.

A token is allowed when the text so far still begins a valid output, and a known ending can be written in the room
that is left. Each place carries such an ending as its `plan`, so decoding never runs into a dead end. The endings
tried are the one with the fewest symbols and the rest of the plan; where a longer text would take fewer tokens, the
mask can thus bar a token near the cap that a full search would allow. With one token for each symbol it is exact.
"""

from __future__ import annotations

import codecs
from typing import NamedTuple

from grammarc import EmptyLanguageError, InputError, Language, Prefix
from grammarc_runtime.backends.vocabulary import Vocabulary

SEARCHED_TOKENS = 20_000
"""Where the shortest text does not fit, this many tokens are tried in search of a text that does."""

Spot = tuple[Prefix, bytes]
"""The whole characters written so far, and the first bytes of the next."""


class Place(NamedTuple):
    spot: Spot
    plan: bytes
    room: int
    first: bool = False  # nothing is written yet, and the tokenizer's leading space is still to come

    @property
    def valid(self) -> bool:
        return self.spot[0].valid and not self.spot[1]


class Mask:
    """The mask of one language. Raises `InputError` where the model can write no valid output in `room` tokens."""

    def __init__(self, language: Language, vocabulary: Vocabulary, room: int) -> None:
        self._vocabulary = vocabulary
        self._endings: dict[Spot, bytes] = {}
        self._fits: dict[tuple[bytes, int], bool] = {}
        self._viable: dict[tuple[Spot, bool], dict[Spot, list[int]]] = {}
        try:
            spot = (language.prefix(vocabulary.alphabet()), b"")
            plan = self._first_plan(spot, room)
        except EmptyLanguageError:
            plan = None
        if plan is None:
            raise InputError(_why_not(language, vocabulary, room))
        self.start = Place(spot, plan, room, vocabulary.strips_space)

    def step(self, place: Place, token: int) -> Place | None:
        """The place after `token`, or None where it is barred. End tokens are for the caller: see `Place.valid`."""
        piece = self._vocabulary.pieces[token]
        if not piece or not place.room:
            return None
        spot = _feed(place.spot, piece.removeprefix(b" ") if place.first else piece)
        if spot is None:
            return None
        room = place.room - 1
        if self._within(ending := self._ending(spot), room):
            return Place(spot, ending, room)
        if place.plan.startswith(piece) and self._within(rest := place.plan[len(piece) :], room):
            return Place(spot, rest, room)
        return None

    def viable(self, spot: Spot, first: bool) -> dict[Spot, list[int]]:
        """The tokens that keep to the language, whatever the room, by where they lead. One walk of the token trie."""
        if (spot, first) not in self._viable:
            branches, tokens = self._vocabulary.branches, self._vocabulary.tokens
            found: dict[Spot, list[int]] = {}
            stack = [(b"", spot)]
            while stack:
                stem, here = stack.pop()
                if stem in tokens:
                    found.setdefault(here, []).extend(tokens[stem])
                for byte in branches[stem]:
                    longer = stem + bytes((byte,))
                    there = here if first and longer == b" " else _feed(here, longer[-1:])
                    if there is not None:
                        stack.append((longer, there))
            self._viable[spot, first] = found
        return self._viable[spot, first]

    def allowed(self, place: Place) -> list[int]:
        """Every token that may come next, end tokens included."""
        allowed = list(self._vocabulary.stops) if place.valid else []
        if place.room:
            for spot, tokens in self.viable(place.spot, place.first).items():
                if self._within(self._ending(spot), place.room - 1):
                    allowed += tokens
                else:
                    planned = [token for token in tokens if place.plan.startswith(self._vocabulary.pieces[token])]
                    allowed += [token for token in planned if self.step(place, token)]
        return allowed

    def _ending(self, spot: Spot) -> bytes:
        if spot not in self._endings:
            prefix, partial = spot
            character = (_character_from(prefix, partial) or "") if partial else ""
            after = prefix.extend(character) if character else prefix
            assert after is not None
            self._endings[spot] = self._vocabulary.written(character + after.completion())[len(partial) :]
        return self._endings[spot]

    def _within(self, ending: bytes, room: int) -> bool:
        if (ending, room) not in self._fits:
            self._fits[ending, room] = self._vocabulary.fits(ending, room)
        return self._fits[ending, room]

    def _first_plan(self, start: Spot, room: int) -> bytes | None:
        """Any valid output that fits: the shortest text if it does, else what a breadth-first search finds."""
        vocabulary, ending = self._vocabulary, self._ending(start)
        if vocabulary.strips_space and self._within(b" " + ending, room):
            return b" " + ending
        if self._within(ending, room) and not (vocabulary.strips_space and ending.startswith(b" ")):
            return ending
        level, seen, tried = {start: b""}, set(), 0
        for used in range(1, room + 1):
            earlier, level = level, {}
            for here, written in earlier.items():
                for spot, tokens in self.viable(here, vocabulary.strips_space and used == 1).items():
                    if (tried := tried + len(tokens)) > SEARCHED_TOKENS and used > 1:
                        return None
                    if spot not in seen:
                        seen.add(spot)
                        level[spot] = written + vocabulary.pieces[tokens[0]]
                        if self._within(self._ending(spot), room - used):
                            return level[spot] + self._ending(spot)
        return None


def _feed(spot: Spot, data: bytes) -> Spot | None:
    data = spot[1] + data
    try:
        text, used = codecs.utf_8_decode(data, "strict", False)
    except UnicodeDecodeError:
        return None
    prefix = spot[0].extend(text) if text else spot[0]
    partial = data[used:]
    if prefix is None or (partial and _character_from(prefix, partial) is None):
        return None
    return prefix, partial


def _character_from(prefix: Prefix, partial: bytes) -> str | None:
    """A character that may follow `prefix` and whose UTF-8 begins with `partial`."""
    size = 2 if partial[0] < 0xE0 else 3 if partial[0] < 0xF0 else 4
    code = partial[0] & (0x7F >> size)
    for byte in partial[1:]:
        code = code << 6 | byte & 0x3F
    free = 6 * (size - len(partial))
    low = max(code << free, (0x80, 0x800, 0x10000)[size - 2])
    high = min((code + 1 << free) - 1, 0xD7FF if partial[0] == 0xED else 0x10FFFF)
    return prefix.first_in(low, high) if low <= high else None


def _why_not(language: Language, vocabulary: Vocabulary, room: int) -> str:
    shortest = language.prefix().completion()
    symbols = shortest.split() if vocabulary.unit == "words" and not vocabulary.strips_space else shortest
    lacking = [s for s in dict.fromkeys(symbols) if vocabulary.fewest_tokens(vocabulary.written(s)) == float("inf")]
    if not lacking:
        needed = vocabulary.fewest_tokens(vocabulary.written(shortest))
        return f"no valid output was found within max_length={room}: the shortest takes {needed:g} tokens"
    return (
        f"the model's vocabulary cannot write {', '.join(map(repr, lacking[:10]))}, and no valid output without them "
        f"was found within max_length={room}; the methods 'auto' and 'repair' can add them"
    )

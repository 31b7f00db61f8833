"""Which tokens leave a valid output within reach, in the tokens that remain.

A token is allowed when the text so far still begins a valid output, and a known ending can be written in the room
that is left. Each state carries such an ending as its `plan`, so decoding never runs into a dead end. The endings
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

BytePrefix = tuple[Prefix, bytes]
"""The whole characters written so far, and the first bytes of the next."""


class MaskState(NamedTuple):
    position: BytePrefix
    plan: bytes
    room: int
    first: bool = False  # nothing is written yet, and the tokenizer's leading space is still to come

    @property
    def valid(self) -> bool:
        return self.position[0].valid and not self.position[1]


class Mask:
    """The mask of one language. Raises `InputError` where the model can write no valid output in `room` tokens."""

    def __init__(self, language: Language, vocabulary: Vocabulary, room: int) -> None:
        self._vocabulary = vocabulary
        self._endings: dict[BytePrefix, bytes] = {}
        self._fits: dict[tuple[bytes, int], bool] = {}
        self._viable: dict[tuple[BytePrefix, bool], dict[BytePrefix, list[int]]] = {}
        try:
            position = (language.prefix(vocabulary.alphabet()), b"")
            plan = self._first_plan(position, room)
        except EmptyLanguageError:
            plan = None
        if plan is None:
            raise InputError(_why_not(language, vocabulary, room))
        self.start = MaskState(position, plan, room, vocabulary.strips_space)

    def step(self, state: MaskState, token: int) -> MaskState | None:
        """The state after `token`, or None where it is barred. End tokens are for the caller: see `MaskState.valid`."""
        piece = self._vocabulary.pieces[token]
        if not piece or not state.room:
            return None
        position = _feed(state.position, piece.removeprefix(b" ") if state.first else piece)
        if position is None:
            return None
        room = state.room - 1
        if self._within(ending := self._ending(position), room):
            return MaskState(position, ending, room)
        if state.plan.startswith(piece) and self._within(rest := state.plan[len(piece) :], room):
            return MaskState(position, rest, room)
        return None

    def viable(self, position: BytePrefix, first: bool) -> dict[BytePrefix, list[int]]:
        """The tokens that keep to the language, whatever the room, by where they lead. One walk of the token trie."""
        if (position, first) not in self._viable:
            branches, tokens = self._vocabulary.branches, self._vocabulary.tokens
            found: dict[BytePrefix, list[int]] = {}
            stack = [(b"", position)]
            while stack:
                stem, here = stack.pop()
                if stem in tokens:
                    found.setdefault(here, []).extend(tokens[stem])
                for byte in branches[stem]:
                    longer = stem + bytes((byte,))
                    there = here if first and longer == b" " else _feed(here, longer[-1:])
                    if there is not None:
                        stack.append((longer, there))
            self._viable[position, first] = found
        return self._viable[position, first]

    def allowed(self, state: MaskState) -> list[int]:
        """Every token that may come next, end tokens included."""
        allowed = list(self._vocabulary.stops) if state.valid else []
        if state.room:
            for position, tokens in self.viable(state.position, state.first).items():
                if self._within(self._ending(position), state.room - 1):
                    allowed += tokens
                else:
                    planned = [token for token in tokens if state.plan.startswith(self._vocabulary.pieces[token])]
                    allowed += [token for token in planned if self.step(state, token)]
        return allowed

    def _ending(self, position: BytePrefix) -> bytes:
        if position not in self._endings:
            prefix, partial = position
            character = (_character_from(prefix, partial) or "") if partial else ""
            after = prefix.extend(character) if character else prefix
            assert after is not None
            self._endings[position] = self._vocabulary.written(character + after.completion())[len(partial) :]
        return self._endings[position]

    def _within(self, ending: bytes, room: int) -> bool:
        if (ending, room) not in self._fits:
            self._fits[ending, room] = self._vocabulary.fits(ending, room)
        return self._fits[ending, room]

    def _first_plan(self, start: BytePrefix, room: int) -> bytes | None:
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
                for position, tokens in self.viable(here, vocabulary.strips_space and used == 1).items():
                    if (tried := tried + len(tokens)) > SEARCHED_TOKENS and used > 1:
                        return None
                    if position not in seen:
                        seen.add(position)
                        level[position] = written + vocabulary.pieces[tokens[0]]
                        if self._within(self._ending(position), room - used):
                            return level[position] + self._ending(position)
        return None


def _feed(position: BytePrefix, data: bytes) -> BytePrefix | None:
    data = position[1] + data
    try:
        text, used = codecs.utf_8_decode(data, "strict", False)
    except UnicodeDecodeError:
        return None
    prefix = position[0].extend(text) if text else position[0]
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

"""What masks need of a model's tokens, whatever the spec. After llguidance's token trie and slicer.

The trie is flattened in depth-first order, so a barred byte skips its subtree in one jump. A *slice* is the tokens made
of one set of characters. Where a state allows any text of those up to some length, the slice's stored mask is copied
unseen, and only the trie of the other tokens is walked.
"""

from __future__ import annotations

import codecs
import re
from collections import deque
from collections.abc import Iterable, Sequence
from functools import cached_property
from numbers import Integral
from typing import NamedTuple

import numpy as np

from grammarc.engine import LONGEST_SLICED, Ints, flat_trie
from grammarc.errors import InputError
from grammarc.forking import new_lock
from grammarc.spec.syntax import charsets
from grammarc.units import MAX_CODE_POINT, Ranges

_PLAIN: Ranges = ((0x20, 0x21), (0x23, 0x5B), (0x5D, 0x2027), (0x202A, 0xD7FF), (0xE000, MAX_CODE_POINT))
_ALPHANUMERIC: Ranges = ((0x30, 0x39), (0x41, 0x5A), (0x61, 0x7A))
SLICES = _PLAIN, _ALPHANUMERIC
"""The larger slice comes first. It serves JSON strings and a pattern's `.`; the smaller serves names and the like."""
_NOT_SURELY_PLAIN = re.compile(rb"\xe2\x80?|\xed[\xa0-\xbf]")  # the starts of U+2028, U+2029 and surrogates

_KEPT_VOCABULARIES = 8


class Tokens(NamedTuple):
    """Token t writes `text[offsets[t]:offsets[t + 1]]`; one more token writes nothing.

    `sliced[s * (LONGEST_SLICED + 1) + k]` is the bitmask of slice s's tokens of at most k characters, and
    `tries[starts[s]:starts[s + 1]]` the trie of all those in no such mask. After the `SLICES` comes an empty one, which
    thus has the whole trie.
    """

    text: bytes
    offsets: Ints
    stops: Ints
    sliced: Ints
    tries: Ints
    starts: Ints
    longest: int


class TokenTrie:
    """A model's tokens, indexed for masks. `pieces[t]` is the bytes of token t, and is empty for a special token or a
    stop. `words` is the length of a bitmask, in 32-bit words."""

    def __init__(self, given: Sequence[bytes | None], stops: frozenset[int]) -> None:
        self.given, self.stops = given, stops
        self.size, self.words = len(given), -(-len(given) // 32)
        self.pieces = [b"" if token in stops else _checked(token, piece) for token, piece in enumerate(given)]
        self.longest = max(map(len, self.pieces), default=0)
        self.single_bytes = b"".join(piece for piece in self.pieces if len(piece) == 1)
        text, offsets = b"".join(self.pieces), np.cumsum([0, *map(len, self.pieces), 0], dtype=np.int32)
        ordered = np.array(sorted(filter(self.pieces.__getitem__, range(self.size)), key=self.pieces.__getitem__), int)
        lengths = [_lengths_in(self.pieces, ranges) for ranges in (*SLICES, ())]
        sliced = np.array([self.bitmask(each <= most) for each in lengths for most in range(LONGEST_SLICED + 1)])
        tries = [flat_trie(text, offsets, ordered[it[ordered] > LONGEST_SLICED], 32 * self.words) for it in lengths]
        self.nodes, starts = len(tries[-1]), np.cumsum([0, *map(len, tries)], dtype=np.int32)
        ends = np.array(sorted(stops), np.int32)
        self.tables = Tokens(text, offsets, ends, sliced, np.concatenate(tries), starts, self.longest)
        self.only_stops = self.bitmask(np.isin(np.arange(self.size), list(stops)))[:-1]

    @cached_property
    def written(self) -> frozenset[bytes]:
        return frozenset(self.pieces)

    @cached_property
    def has_partial_characters(self) -> bool:
        return any(piece.decode(errors="ignore").encode() != piece for piece in self.pieces)

    @cached_property
    def characters(self) -> str:
        """The characters that some token holds whole."""
        return "".join(set(b"\xff".join(self.pieces).decode(errors="ignore")))

    @cached_property
    def whole_words(self) -> list[str] | None:
        """The words that the tokens write, if each token closes its last with whitespace."""
        texts = [piece.decode(errors="replace") for piece in self.pieces if piece]
        return "".join(texts).split() if all(text[-1].isspace() for text in texts) else None

    def can_write(self, text: str) -> bool:
        """Whether some token holds the text, or each of its bytes is a token."""
        data = text.encode(errors="surrogatepass")
        return not data.translate(None, self.single_bytes) or any(data in piece for piece in self.pieces)

    def bitmask(self, flags: Ints) -> Ints:
        """Packs one flag for each token. A spare last word takes the kernels' writes for nodes where no token ends."""
        packed = np.packbits(flags, bitorder="little")
        return np.pad(packed, (0, 4 * (self.words + 1) - len(packed))).view("<i4").astype(np.int32)


_recent: deque[TokenTrie] = deque(maxlen=_KEPT_VOCABULARIES)
_lock = new_lock()


def vocabulary_of(tokens: Iterable[bytes | None], stops: Iterable[int]) -> TokenTrie:
    """The trie of these tokens, which is reused if it is among the latest few. A list is compared with those rather
    than hashed, which is quicker and notices if the caller has changed it."""
    if isinstance(tokens, str | bytes | dict) or not isinstance(tokens, Iterable):
        raise InputError(f"tokens must list each token's bytes, in the order of their ids, not {tokens!r:.60}")
    given = tokens if isinstance(tokens, list | tuple) else list(tokens)
    if not isinstance(stops, Iterable):
        raise InputError(f"stops must be a list of token ids, not {stops!r:.60}")
    ends = frozenset(token_id(stop, len(given)) for stop in stops)
    with _lock:
        found = next((it for it in _recent if it.stops == ends and (it.given is given or it.given == given)), None)
        if found:
            _recent.remove(found)
        _recent.appendleft(found or TokenTrie(given[:], ends))
        return _recent[0]


def token_id(token: object, size: int) -> int:
    """`token` as a checked `int`. It may also be a NumPy or torch scalar."""
    if type(token) is int and 0 <= token < size:
        return token
    number = token.item() if getattr(token, "shape", None) == () else token  # type: ignore[attr-defined]
    if isinstance(number, bool) or not isinstance(number, Integral) or not 0 <= int(number) < size:
        raise InputError(f"a token id is a whole number from 0 to {size - 1:,}, not {token!r:.60}")
    return int(number)


def _checked(token: int, piece: object) -> bytes:
    if not isinstance(piece, bytes | None):
        raise InputError(f"each token is its bytes, or None if it is special; token {token} is {piece!r:.60}")
    return piece or b""


def _lengths_in(pieces: list[bytes], ranges: Ranges) -> Ints:
    """Each token's characters, with one that it only starts; or more than `LONGEST_SLICED` if it has any others."""
    inside = re.compile(f"[{charsets.as_class(ranges)}]*" if ranges else "").fullmatch

    def length(piece: bytes) -> int:
        try:
            text, used = codecs.utf_8_decode(piece, "strict", False)
        except UnicodeDecodeError:
            return LONGEST_SLICED + 1
        ends_inside = used == len(piece) or (ranges is _PLAIN and not _NOT_SURELY_PLAIN.fullmatch(piece, used))
        return len(text) + (used < len(piece)) if piece and ends_inside and inside(text) else LONGEST_SLICED + 1

    return np.array(list(map(length, pieces)), int)

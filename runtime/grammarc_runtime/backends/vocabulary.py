"""What each output token writes, as UTF-8 bytes, and the way back from text to tokens."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property

from grammarc import Constraint, Language, Matcher


class Vocabulary:
    """A model's output tokens, where token `i` writes `symbols[i]` and symbols are joined as `unit` says.

    Decoding starts from `bos` and ends at `eos`. These two and the `silent` tokens (padding) write nothing.
    """

    strips_space = False
    """Whether a space that opens the first token is no part of the output."""
    unknown: int | None = None
    """The token, if any, that stands for a character which the model cannot write, and writes nothing."""

    def __init__(self, symbols: Sequence[str], unit: str, *, bos: int, eos: int, silent: Iterable[int] = ()) -> None:
        silent = list(silent)
        mute = {bos, eos, *silent}
        self.unit = unit
        self.bos = bos
        self.pad = silent[0] if silent else eos
        self.stops: tuple[int, ...] = (eos,)
        self.pieces = [b"" if token in mute else self.written(symbol) for token, symbol in enumerate(symbols)]

    def for_spec(self, constraint: Constraint) -> Vocabulary:
        """The same tokens, but that a special one which the spec names, such as a tag, writes its name."""
        return self

    def written(self, text: str) -> bytes:
        """The bytes that tokens must write to add `text`. A word carries its closing space, so it is never partial."""
        if self.unit == "words":
            text = "".join(f"{word} " for word in text.split())
        return text.encode(errors="surrogatepass")

    def decode(self, tokens: Iterable[int]) -> str:
        text = self.spelling(tokens).decode(errors="replace")
        return text.removesuffix(" ") if self.unit == "words" else text

    def with_gaps(self, tokens: Iterable[int]) -> str:
        """The text, with U+FFFD for each unknown token."""
        gap = "\ufffd".encode()
        return b"".join(gap if token == self.unknown else self.pieces[token] for token in tokens).decode(
            errors="replace"
        )

    def encode(self, text: str, like: Sequence[int] = ()) -> list[int]:
        """Tokens for scoring `text`, without an end token; what cannot be written is left out.

        `like` is the model's own output, whose leading space, if it has one, a tokenizer follows.
        """
        table = self._symbol_tokens
        return [table[symbol] for symbol in (text.split() if self.unit == "words" else text) if symbol in table]

    def spelling(self, tokens: Iterable[int]) -> bytes:
        return b"".join([self.pieces[token] for token in tokens])

    def matcher(self, language: Language, max_tokens: int | None, whitespace: int | None = None) -> Matcher:
        """The language's masks over these tokens. Raises `InputError` if no valid output fits in `max_tokens`."""
        options = {"max_tokens": max_tokens, "whitespace": whitespace}
        return language.matcher(self._fixed_pieces, self.stops, strip_space=self.strips_space, **options)

    @property
    def bitmask_words(self) -> int:
        return -(-len(self.pieces) // 32)

    def alphabet(self) -> frozenset[str] | None:
        """The output symbols that tokens can write, or None where there is no list of them."""
        return self._alphabet

    def fewest_tokens(self, data: bytes) -> float:
        """How many tokens it takes to write exactly `data`; infinite where none do."""
        fewest = [0.0] + [float("inf")] * len(data)
        for start in range(len(data)):
            end, count = start + 1, fewest[start] + 1
            while end <= len(data) and (stem := data[start:end]) in self.branches:
                if count < fewest[end] and stem in self.tokens:
                    fewest[end] = count
                end += 1
        return fewest[-1]

    def fits(self, data: bytes, room: int) -> bool:
        if len(data) <= room and not data.translate(None, self._single_bytes):
            return True
        return self.fewest_tokens(data) <= room

    @cached_property
    def tokens(self) -> dict[bytes, list[int]]:
        """The tokens that write each piece."""
        tokens: dict[bytes, list[int]] = {}
        for token, piece in enumerate(self.pieces):
            if piece:
                tokens.setdefault(piece, []).append(token)
        return tokens

    @cached_property
    def branches(self) -> dict[bytes, bytes]:
        """The pieces as a trie: for each beginning of a piece, the bytes that can come next."""
        branches = {b"": b""}
        for piece in self.tokens:
            for end in range(1, len(piece) + 1):
                if piece[:end] not in branches:
                    branches[piece[:end]] = b""
                    branches[piece[: end - 1]] += piece[end - 1 : end]
        return branches

    @cached_property
    def _fixed_pieces(self) -> tuple[bytes, ...]:
        """A tuple is known again by its identity, where a list would be compared."""
        return tuple(self.pieces)

    @cached_property
    def _single_bytes(self) -> bytes:
        return b"".join(piece for piece in self.tokens if len(piece) == 1)

    @cached_property
    def _symbol_tokens(self) -> dict[str, int]:
        return {self.decode(tokens[:1]): tokens[0] for tokens in self.tokens.values()}

    @cached_property
    def _alphabet(self) -> frozenset[str]:
        text = b"".join(self.tokens).decode(errors="ignore")
        return frozenset(text.split() if self.unit == "words" else text)

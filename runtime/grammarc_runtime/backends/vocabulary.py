"""What each output token writes, as UTF-8 bytes, and the way back from text to tokens."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from cachetools import LRUCache

from grammarc import Constraint, Language, Matcher

_KEPT_WITH_MARKUP = 8  # each is a whole vocabulary, and a server meets any number of specs


class Tokenizer(NamedTuple):
    """What a vocabulary needs of a tokenizer whose tokens cut across the spec's symbols."""

    tokenize: Callable[..., list[int]]
    """`tokenize(text, with_markup=...)`. With markup, the name of a special token in the text becomes that token."""
    markup: Mapping[int, str]
    """The names of the special tokens, such as tags, that a spec may ask for. Otherwise they write nothing."""
    unknown: int | None
    """The token that stands for any character which the tokenizer lacks."""


class Vocabulary:
    """A model's output tokens.

    Args:
        symbols: What each token writes, in the order of their ids. Bytes are written exactly as they are.
        unit: The spec's `%output`. Under "words", texts are joined with spaces, and under "chars" with nothing.
        bos: The id from which decoding starts.
        eos: The id at which decoding ends, or several such ids.
        silent: Other ids that write nothing, like those two. The first is used for padding.
        tokenizer: For subwords. One space at the start of an output is then the tokenizer's, and is dropped.
    """

    def __init__(
        self,
        symbols: Sequence[str | bytes],
        unit: str,
        *,
        bos: int,
        eos: int | Sequence[int],
        silent: Iterable[int] = (),
        tokenizer: Tokenizer | None = None,
    ) -> None:
        self.unit, self.bos, self._tokenizer = unit, bos, tokenizer
        self.stops = tuple(eos) if isinstance(eos, Sequence) else (eos,)
        silent = list(silent)
        self.pad = silent[0] if silent else self.stops[0]
        self.strips_space = tokenizer is not None
        self.unknown = tokenizer.unknown if tokenizer else None
        self._spaces_words = unit == "words" and tokenizer is None
        mute = {bos, *self.stops, *silent}
        written = (symbol if isinstance(symbol, bytes) else self.written(symbol) for symbol in symbols)
        self.pieces = tuple(b"" if token in mute else piece for token, piece in enumerate(written))
        self._writes_markup = any(self.pieces[token] for token in tokenizer.markup) if tokenizer else False
        self._with_markup = LRUCache[tuple[int, ...], Vocabulary](_KEPT_WITH_MARKUP)

    def for_spec(self, constraint: Constraint) -> Vocabulary:
        """The same tokens, except that each special token which the spec names, such as a tag, writes its name."""
        markup = self._tokenizer.markup if self._tokenizer else {}
        source = constraint.source.replace("\\", "")  # a regular expression escapes the bars of <|tag|>
        named = tuple(token for token, tag in markup.items() if tag in source)
        if named and named not in self._with_markup:
            pieces = [markup[token].encode() if token in named else own for token, own in enumerate(self.pieces)]
            marked = Vocabulary(pieces, self.unit, bos=self.bos, eos=self.stops, tokenizer=self._tokenizer)
            marked.unknown = None if self.unknown in named else self.unknown
            self._with_markup[named] = marked
        return self._with_markup.get(named, self)

    def written(self, text: str) -> bytes:
        """The bytes that tokens must write to add `text`. A token for a whole word also writes the space after it."""
        if self._spaces_words:
            text = "".join(f"{word} " for word in text.split())
        return text.encode(errors="surrogatepass")

    def decode(self, tokens: Iterable[int]) -> str:
        """The text that `tokens` write."""
        text = b"".join([self.pieces[token] for token in tokens]).decode(errors="replace")
        if self.strips_space:
            return text.removeprefix(" ")
        return text.removesuffix(" ") if self._spaces_words else text

    def with_gaps(self, tokens: Iterable[int]) -> str:
        """The text that `tokens` write, with U+FFFD for each unknown token."""
        pieces = ("\ufffd".encode() if token == self.unknown else self.pieces[token] for token in tokens)
        return b"".join(pieces).decode(errors="replace")

    def encode(self, text: str, like: Sequence[int] = ()) -> list[int]:
        """The tokens by which to score `text`, without an end token. What no token can write is left out.

        `like` is the model's own output. If that starts with a space, subwords for `text` start with one too.
        """
        if self._tokenizer is None:
            table = self._symbol_tokens
            return [table[symbol] for symbol in (text.split() if self._spaces_words else text) if symbol in table]
        if text and not self._adds_space and (text[0] == " " or self._starts_with_space(like[:2])):
            text = " " + text
        return self._tokenize(text)

    def matcher(self, language: Language, max_tokens: int | None, whitespace: int | None = None) -> Matcher:
        """The language's masks over these tokens. Raises `InputError` if no valid output fits in `max_tokens`."""
        options = {"max_tokens": max_tokens, "whitespace": whitespace}
        return language.matcher(self.pieces, self.stops, strip_space=self.strips_space, **options)

    def fewest_tokens(self, text: str) -> float:
        """How many tokens it takes to write exactly `text`. It is infinite if no tokens do."""
        data = self.written(text)
        fewest = [0.0] + [math.inf] * len(data)  # for each prefix of `data`
        for start in range(len(data)):
            for end in range(start + 1, len(data) + 1):
                is_piece = self._stems.get(data[start:end])
                if is_piece is None:
                    break
                if is_piece:
                    fewest[end] = min(fewest[end], fewest[start] + 1)
        return fewest[-1]

    def _tokenize(self, text: str) -> list[int]:
        assert self._tokenizer is not None
        tokens = self._tokenizer.tokenize(text, with_markup=self._writes_markup)
        return [token for token in tokens if token < len(self.pieces)]

    def _starts_with_space(self, tokens: Iterable[int]) -> bool:
        return b"".join(self.pieces[token] for token in tokens).startswith(b" ")

    @cached_property
    def _adds_space(self) -> bool:
        return self._starts_with_space(self._tokenize("a"))

    @cached_property
    def _stems(self) -> dict[bytes, bool]:
        """Every beginning of a piece, and whether it is a whole piece."""
        stems = {piece[:end]: False for piece in self.pieces for end in range(1, len(piece))}
        return stems | dict.fromkeys(self.pieces, True)

    @cached_property
    def _symbol_tokens(self) -> dict[str, int]:
        """The first token that writes each symbol."""
        return {self.decode([token]): token for token, piece in reversed(list(enumerate(self.pieces))) if piece}

"""The vocabulary of a Hugging Face tokenizer: SentencePiece, byte-level BPE, WordPiece or bytes."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import Any

from grammarc import Constraint, InputError
from grammarc_runtime.backends.vocabulary import Vocabulary

_BYTE_TOKEN = re.compile(r"<0x([0-9A-F]{2})>")
_ASCII_AND_CONTINUATION_BYTES = bytes([*range(0x20, 0x7F), *range(0x80, 0xC0)])
_UNPRINTABLE = [byte for byte in range(256) if not chr(byte).isprintable() or byte == ord(" ")]
_BYTE_ALPHABET = {chr(rank): byte for rank, byte in enumerate([*range(256), *_UNPRINTABLE])}
"""ByT5 shows each byte as itself. Byte-level BPE does so for the printable ones, and numbers the others from U+0100."""


def check_encodable(text: str) -> None:
    """Tokenizers take only what UTF-8 can hold."""
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise InputError(f"the input holds a lone surrogate, {text[error.start]!r}, so it is not text") from None


def _output_tokens(tokenizer: Any, text: str, **options: Any) -> list[int]:
    """Marian's tokenizer cuts an output in another way than an input."""
    side = "text_target" if hasattr(tokenizer, "spm_target") else "text"
    return list(tokenizer(**{side: text}, add_special_tokens=False, verbose=False, **options)["input_ids"])


def _special_tokens(tokenizer: Any) -> dict[int, str]:
    added = {token: str(added) for token, added in tokenizer.added_tokens_decoder.items() if added.special}
    return dict(zip(tokenizer.all_special_ids, tokenizer.all_special_tokens, strict=True)) | added


def read_pieces(tokenizer: Any, size: int) -> list[bytes]:
    """The bytes that each of a model's `size` tokens adds in mid-text; none for special tokens and unused rows."""
    known = list(range(min(size, max(len(tokenizer), len(getattr(tokenizer, "target_encoder", ()))))))
    special, added = _special_tokens(tokenizer), tokenizer.added_tokens_decoder
    anchor = _output_tokens(tokenizer, "a")
    before, *texts = tokenizer.batch_decode(
        [anchor, *([*anchor, token] for token in known)], clean_up_tokenization_spaces=False
    )
    names = tokenizer.convert_ids_to_tokens(known)
    pieces = [b""] * size
    for token, name, whole in zip(known, names, texts, strict=True):
        text = whole.removeprefix(before)
        is_hidden = token in added and not text  # as Whisper's timestamps are
        if name is not None and token not in special and not is_hidden:
            pieces[token] = _piece(name, text)
    return pieces


def _piece(name: str, text: str) -> bytes:
    """`text` is what the tokenizer makes of the token, which is nothing or U+FFFD for part of a character."""
    if byte := _BYTE_TOKEN.fullmatch(name):
        return bytes.fromhex(byte[1])
    if (not text or "\ufffd" in text) and all(character in _BYTE_ALPHABET for character in name):
        return bytes(_BYTE_ALPHABET[character] for character in name)
    return b" " if name == "▁" else text.encode()


class Subwords(Vocabulary):
    """Tokens that cut across the spec's symbols. One leading space of the output is the tokenizer's, and is dropped."""

    strips_space = True

    def __init__(self, tokenizer: Any, pieces: list[bytes], unit: str, *, bos: int, stops: Sequence[int]) -> None:
        super().__init__((), unit, bos=bos, eos=stops[0])
        self.stops = tuple(stops)
        self.pieces = [b"" if token in stops else piece for token, piece in enumerate(pieces)]
        self._tokenizer = tokenizer
        controls = {*stops, tokenizer.bos_token_id, tokenizer.pad_token_id}
        unknown = tokenizer.unk_token_id
        if unknown not in controls and unknown is not None and unknown < len(pieces) and not pieces[unknown]:
            self.unknown = unknown
        self._markup = {
            token: tag
            for token, tag in _special_tokens(tokenizer).items()
            if token < len(pieces) and token not in controls
        }
        self._writes_markup = any(pieces[token] for token in self._markup)
        self._with_markup: dict[tuple[int, ...], Subwords] = {}
        self._adds_space = self.spelling(self._tokenize("a")).startswith(b" ")

    def for_spec(self, constraint: Constraint) -> Subwords:
        source = constraint.source.replace("\\", "")  # a regular expression escapes the bars of <|tag|>
        named = tuple(token for token, tag in self._markup.items() if tag in source)
        if named and named not in self._with_markup:
            pieces = [self._markup[token].encode() if token in named else own for token, own in enumerate(self.pieces)]
            self._with_markup[named] = Subwords(self._tokenizer, pieces, self.unit, bos=self.bos, stops=self.stops)
        return self._with_markup.get(named, self)

    def written(self, text: str) -> bytes:
        return text.encode(errors="surrogatepass")

    def decode(self, tokens: Iterable[int]) -> str:
        return self.spelling(tokens).removeprefix(b" ").decode(errors="replace")

    def encode(self, text: str, like: Sequence[int] = ()) -> list[int]:
        if text and not self._adds_space and (text[0] == " " or self.spelling(like[:2]).startswith(b" ")):
            text = " " + text
        return self._tokenize(text)

    def alphabet(self) -> frozenset[str] | None:
        writes_any_byte = not _ASCII_AND_CONTINUATION_BYTES.translate(None, self._single_bytes)
        return None if self.unit == "words" or writes_any_byte else self._alphabet

    def _tokenize(self, text: str) -> list[int]:
        text = text.encode(errors="replace").decode()
        tokens = _output_tokens(self._tokenizer, text, split_special_tokens=not self._writes_markup)
        return [token for token in tokens if token < len(self.pieces)]

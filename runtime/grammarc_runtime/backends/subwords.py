"""The vocabulary of a Hugging Face tokenizer: SentencePiece, byte-level BPE or WordPiece."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import Any

from grammarc import InputError
from grammarc_runtime.backends.vocabulary import Vocabulary

_BYTE_TOKEN = re.compile(r"<0x([0-9A-F]{2})>")
_ASCII_AND_CONTINUATION_BYTES = bytes([*range(0x20, 0x7F), *range(0x80, 0xC0)])


def _byte_level_alphabet() -> dict[str, int]:
    """Byte-level BPE shows a printable byte as itself, and numbers the others from U+0100."""
    printable = [byte for byte in range(256) if chr(byte).isprintable() and byte != ord(" ")]
    others = [byte for byte in range(256) if byte not in printable]
    return {chr(byte): byte for byte in printable} | {chr(256 + rank): byte for rank, byte in enumerate(others)}


def check_encodable(text: str) -> None:
    """Tokenizers take only what UTF-8 can hold."""
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise InputError(f"the input holds a lone surrogate, {text[error.start]!r}, so it is not text") from None


def read_pieces(tokenizer: Any, size: int) -> list[bytes]:
    """The bytes that each of a model's `size` tokens adds in mid-text; none for special tokens and unused rows."""
    known = list(range(min(size, len(tokenizer))))
    special = set(tokenizer.all_special_ids)
    special |= {token for token, added in tokenizer.added_tokens_decoder.items() if added.special}
    anchor = tokenizer.encode("a", add_special_tokens=False)
    before, *texts = tokenizer.batch_decode(
        [anchor, *([*anchor, token] for token in known)], clean_up_tokenization_spaces=False
    )
    names = tokenizer.convert_ids_to_tokens(known)
    alphabet = _byte_level_alphabet()
    pieces = [b""] * size
    for token, name, text in zip(known, names, texts, strict=True):
        if token in special or name is None:
            continue
        text = text.removeprefix(before)
        if byte := _BYTE_TOKEN.fullmatch(name):
            pieces[token] = bytes.fromhex(byte[1])
        elif (not text or "\ufffd" in text) and all(character in alphabet for character in name):
            pieces[token] = bytes(alphabet[character] for character in name)  # part of a character
        else:
            pieces[token] = text.replace("▁", " ").encode() if name == "▁" else text.encode()
    return pieces


class Subwords(Vocabulary):
    """Tokens that cut across the spec's symbols. One leading space of the output is the tokenizer's, and is dropped."""

    strips_space = True

    def __init__(self, tokenizer: Any, pieces: list[bytes], unit: str, *, bos: int, stops: Sequence[int]) -> None:
        super().__init__((), unit, bos=bos, eos=stops[0])
        self.stops = tuple(stops)
        self.pieces = [b"" if token in stops else piece for token, piece in enumerate(pieces)]
        self._tokenizer = tokenizer
        self._adds_space = self.spelling(self._tokenize("a")).startswith(b" ")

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
        tokens = self._tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True, verbose=False)
        return [token for token in tokens if token < len(self.pieces)]

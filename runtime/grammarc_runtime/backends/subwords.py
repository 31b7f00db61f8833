"""The vocabulary of a Hugging Face tokenizer: SentencePiece, byte-level BPE, WordPiece or bytes."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import partial
from typing import Any

from grammarc import InputError
from grammarc_runtime.backends.vocabulary import Tokenizer, Vocabulary

_BYTE_TOKEN = re.compile(r"<0x([0-9A-F]{2})>")
_UNPRINTABLE = [byte for byte in range(256) if not chr(byte).isprintable() or byte == ord(" ")]
_BYTE_ALPHABET = {chr(rank): byte for rank, byte in enumerate([*range(256), *_UNPRINTABLE])}
"""ByT5 shows each byte as itself. Byte-level BPE does so for the printable ones, and numbers the others from U+0100."""


def check_encodable(text: str) -> None:
    """Tokenizers take only what UTF-8 can hold."""
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise InputError(f"the input holds a lone surrogate, {text[error.start]!r}, so it is not text") from None


def _output_tokens(tokenizer: Any, text: str, with_markup: bool = False) -> list[int]:
    """Marian's tokenizer cuts an output in another way than an input."""
    side = "text_target" if hasattr(tokenizer, "spm_target") else "text"
    options = {side: text.encode(errors="replace").decode(), "split_special_tokens": not with_markup}
    return list(tokenizer(**options, add_special_tokens=False, verbose=False)["input_ids"])


def _special_tokens(tokenizer: Any) -> dict[int, str]:
    added = {token: str(added) for token, added in tokenizer.added_tokens_decoder.items() if added.special}
    return dict(zip(tokenizer.all_special_ids, tokenizer.all_special_tokens, strict=True)) | added


def read_pieces(tokenizer: Any, size: int) -> list[bytes]:
    """The bytes that each of a model's `size` tokens adds in mid-text; none for special tokens and unused rows."""
    known = list(range(min(size, max(len(tokenizer), len(getattr(tokenizer, "target_encoder", ()))))))
    special, added = _special_tokens(tokenizer), tokenizer.added_tokens_decoder
    anchor = _output_tokens(tokenizer, "a", with_markup=True)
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


def vocabulary_of(tokenizer: Any, pieces: Sequence[bytes], unit: str, stops: Sequence[int]) -> Vocabulary:
    """`pieces` come from `read_pieces`. The first stop serves as bos, since adapters replace that token."""
    controls = {*stops, tokenizer.bos_token_id, tokenizer.pad_token_id}
    special = {token: name for token, name in _special_tokens(tokenizer).items() if token < len(pieces)}
    markup = {token: name for token, name in special.items() if token not in controls}
    unknown = tokenizer.unk_token_id if tokenizer.unk_token_id in markup else None
    return Vocabulary(
        pieces, unit, bos=stops[0], eos=stops, tokenizer=Tokenizer(partial(_output_tokens, tokenizer), markup, unknown)
    )

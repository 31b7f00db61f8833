"""Decodes users' files, however they were saved.

charset_normalizer tells UTF-16 and UTF-32 from a file's first bytes. All else streams as UTF-8, in which a stray byte
is Windows-1252: a large file's first accent may come long after any sample. Every line ending becomes `\\n`.
"""

from __future__ import annotations

import codecs
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import TextIO, cast

from charset_normalizer import from_bytes

from grammarc.errors import InputError

_SAMPLE_BYTES = 4096  # one read of a pipe
_STRAY_ZEROS = 0.02  # the largest share of NUL characters that a text may have, as from a fixed-width export
_FALLBACK = "grammarc-windows-1252"
_MARKED = ["utf_16", "utf_32"]  # which the library offers only after a byte-order mark
_UNMARKED = ["utf_16_le", "utf_16_be", "utf_8", "latin_1"]
_HIGH_SURROGATE_BYTES = frozenset(range(0xD8, 0xDC))
_NOT_TEXT = {
    b"\x1f\x8b": "compressed with gzip; unpack it first",
    b"PK\x03\x04": "a zip archive or a spreadsheet; unpack it, or save it as CSV",
    b"PAR1\x15": "a Parquet file; save it as JSON Lines or CSV",
}


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    byte = error.object[error.start : error.start + 1]
    return byte.decode("cp1252", "ignore") or byte.decode("latin-1"), error.start + 1


codecs.register_error(_FALLBACK, _as_windows_1252)


def _sample(stream: io.BufferedReader) -> bytes:
    """The first bytes, without half a UTF-16 character at their end."""
    head = stream.peek(_SAMPLE_BYTES)[:_SAMPLE_BYTES]
    head = head[: len(head) // 2 * 2]
    while len(head) > _SAMPLE_BYTES // 2 and _HIGH_SURROGATE_BYTES.intersection(head[-2:]):
        head = head[:-4]
    return head


def _encoding(head: bytes, name: str) -> str:
    for magic, kind in _NOT_TEXT.items():
        if head.startswith(magic):
            raise InputError(f"cannot read {name}: it is {kind}")
    # Offered for every file, unmarked UTF-16 wins on short UTF-8 texts such as "5 €". Real UTF-16 has zero bytes.
    has_zeros = head.count(0) > 1
    match = from_bytes(head, cp_isolation=_MARKED + _UNMARKED * has_zeros, threshold=1).best()
    if has_zeros and (match is None or str(match).count("\0") > max(2, _STRAY_ZEROS * len(head))):
        raise InputError(f"cannot read {name}: it is not a text file")
    return match.encoding.replace("_", "-") if match and match.encoding.startswith(tuple(_MARKED)) else "utf-8-sig"


@contextmanager
def open_text(path: str | os.PathLike[str]) -> Iterator[TextIO]:
    """`with open_text(path) as lines:` streams a file as text; `"-"` is standard input. Raises `InputError`."""
    name = "standard input" if path == "-" else os.fspath(path)
    try:
        opened = nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb")  # noqa: SIM115
    except FileNotFoundError:
        raise InputError(f"cannot read {name}: no such file") from None
    except IsADirectoryError:
        raise InputError(f"cannot read {name}: it is a folder, not a file") from None
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {name}: {getattr(error, 'strerror', None) or error}") from None
    with opened as binary:
        buffered = io.BufferedReader(cast(io.RawIOBase, binary)) if not hasattr(binary, "peek") else binary
        stream = cast(io.BufferedReader, buffered)
        encoding = _encoding(_sample(stream), name)
        text = io.TextIOWrapper(stream, encoding, _FALLBACK if encoding == "utf-8-sig" else "strict")
        try:
            yield text
        except UnicodeDecodeError as error:
            raise InputError(f"cannot read {name}: it starts as {encoding.upper()}, but has {error.reason}") from None
        finally:
            if not text.closed:  # standard input must stay open
                text.detach()
                if stream is not binary:
                    stream.detach()


@contextmanager
def open_lines(path: str | os.PathLike[str]) -> Iterator[Iterator[str]]:
    """A data file's lines, without the byte-order marks that joining files leaves between them."""
    with open_text(path) as text:
        yield (line.removeprefix("\ufeff") for line in text)


def read_text(path: str | os.PathLike[str], most: int = -1) -> str:
    """A whole file as text, or its first `most` characters."""
    with open_text(path) as text:
        return text.read(most)

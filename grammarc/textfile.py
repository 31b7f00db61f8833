"""Decodes users' files, however they were saved.

A byte-order mark decides the encoding; without one, zero bytes at every other place mean UTF-16. All else is UTF-8,
where a byte that UTF-8 cannot explain is read as Windows-1252, a superset of printable Latin-1. That needs no second
pass, so pipes work too. Every line ending becomes `\\n`.
"""

from __future__ import annotations

import codecs
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import TextIO, cast

from grammarc.errors import InputError

_FALLBACK = "grammarc-windows-1252"
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),  # before UTF-16, whose mark it starts with
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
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


def _encoding(head: bytes, name: str) -> str:
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return encoding
    for magic, kind in _NOT_TEXT.items():
        if head.startswith(magic):
            raise InputError(f"cannot read {name}: it is {kind}")
    even, odd = head[0::2].count(0), head[1::2].count(0)
    wide = "utf-16-le" if odd > even else "utf-16-be"
    if max(even, odd) > max(4 * min(even, odd), len(head) / 8):
        return wide
    line_ends = sum(map(head.decode(wide, "ignore").count, "\r\n"))
    if line_ends >= max(2, head.count(b"\n") / 2) and "\ufffd" in head.decode("utf-8", "replace")[:-1]:
        return wide  # Chinese or Japanese, say, whose only zeros are in the line ends
    if even + odd > max(2, len(head) / 50):
        raise InputError(f"cannot read {name}: it is not a text file")
    return "utf-8-sig"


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
        encoding = _encoding(stream.peek(4096)[:4096], name)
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


def read_text(path: str | os.PathLike[str], most: int = -1) -> str:
    """A whole file as text, or its first `most` characters."""
    with open_text(path) as text:
        return text.read(most)

"""Opens users' text files. chardet detects the encoding, and every line ending becomes `\\n`."""

from __future__ import annotations

import io
import os
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, TextIO

import chardet

from grammarc.errors import InputError

UNDECODED = re.compile("[\udc80-\udcff]")
"""Matches the characters that stand for bytes which could not be decoded."""

_SAMPLE_BYTES = 1 << 18  # the encoding is detected from this many, or from as many as a pipe has ready


@contextmanager
def open_text(path: str | os.PathLike[str], encoding: str | None = None) -> Iterator[TextIO]:
    """Yields the file at `path` as a stream of text; `"-"` is standard input. `encoding` is detected if it is None.

    Raises `InputError` if the file cannot be opened or is not text, or if there is no such encoding."""
    name = "standard input" if path == "-" else os.fspath(path)
    with ExitStack() as stack:
        source: Any = getattr(sys.stdin.buffer, "raw", sys.stdin.buffer) if path == "-" else None
        stream = io.BufferedReader(source or stack.enter_context(open_bytes(path)), _SAMPLE_BYTES)
        stack.callback(stream.detach)  # standard input must stay open
        encoding = encoding or _encoding(stream.peek(), name)
        try:
            text = io.TextIOWrapper(stream, encoding, "surrogateescape")
        except LookupError:
            raise InputError(f"there is no encoding named {encoding!r}; try utf-8, cp1252 or shift_jis") from None
        stack.callback(text.detach)
        try:
            yield text
        except UnicodeError as error:
            raise InputError(f"cannot read {name} as {encoding}: {getattr(error, 'reason', error)}") from None


def open_bytes(path: str | os.PathLike[str]) -> io.FileIO:
    """Returns the file at `path`, open for reading bytes. Raises `InputError`, with the cause, if that fails."""
    try:
        return io.FileIO(path)
    except FileNotFoundError:
        raise InputError(f"cannot read {os.fspath(path)}: no such file") from None
    except IsADirectoryError:
        raise InputError(f"cannot read {os.fspath(path)}: it is a folder, not a file") from None
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {os.fspath(path)}: {getattr(error, 'strerror', None) or error}") from None


def _encoding(sample: bytes, name: str) -> str:
    found = chardet.detect(sample, max_bytes=_SAMPLE_BYTES, encoding_era=chardet.EncodingEra.MODERN_WEB)
    encoding, kind = found["encoding"], found["mime_type"]
    # chardet takes a text with a control character for binary data of no known kind, so that alone is not enough.
    if encoding is None and (kind != "application/octet-stream" or b"\0\0" in sample):
        raise InputError(f"cannot read {name}: it is not a text file, but {kind}")
    if encoding in (None, "ascii"):
        return "utf-8"
    if not encoding.lower().startswith("utf"):
        warnings.warn(
            f"{name} is read as {encoding}; if that is wrong, save it as UTF-8, or use --encoding", stacklevel=2
        )
    return encoding


def read_text(path: str | os.PathLike[str], most: int = -1) -> str:
    """Returns the text of the file at `path`, or only its first `most` characters. Raises as `open_text` does."""
    with open_text(path) as lines:
        return lines.read(most)

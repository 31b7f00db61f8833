"""Writes a file that a command generates."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from grammarc.errors import InputError


def check_suffix(path: Path, *suffixes: str) -> None:
    """Generated files are replaced without asking, so a slip of the hand must not name a spec or a result file."""
    if path.suffix.lower() not in suffixes:
        raise InputError(f"-o must name a {suffixes[0]} file, not {str(path)!r}")


def write_whole(path: Path, text: str) -> None:
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8", errors="backslashreplace")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a file to write, which then replaces `path` in one step. A failure leaves the old file."""
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        yield partial
        partial.replace(path)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
    finally:
        if partial.exists():
            partial.unlink()

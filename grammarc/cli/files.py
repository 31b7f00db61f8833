"""Writes a file that a command generates."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from grammarc.errors import InputError


def check_suffix(path: Path, *suffixes: str) -> None:
    """Raises `InputError` unless `path` has one of `suffixes`, so that a mistyped -o cannot replace a spec or data."""
    if path.suffix.lower() not in suffixes:
        raise InputError(f"-o must name a {suffixes[0]} file, not {str(path)!r}")


def write_whole(path: Path, text: str) -> None:
    """Writes `text` to `path` as UTF-8, through `replacing`."""
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8", errors="backslashreplace")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a path to write, which then replaces `path` in one step. If that fails, raises `InputError`."""
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        yield partial
        partial.replace(path)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
    finally:
        if partial.exists():
            partial.unlink()

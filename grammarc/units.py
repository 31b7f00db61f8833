"""Text as symbols: code points under `chars`, whitespace-separated words under `words`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Literal, TypeAlias

from grammarc.errors import InputError

Unit: TypeAlias = Literal["chars", "words"]
Ranges: TypeAlias = tuple[tuple[int, int], ...]
"""Code points, as sorted, disjoint, inclusive (first, last) pairs."""

MAX_CODE_POINT = 0x10FFFF


def split(text: str, unit: str) -> list[str]:
    """The symbols of `text`."""
    return list(symbols_of(text, unit))


def join(symbols: Iterable[str], unit: str) -> str:
    """The text of `symbols`."""
    return ("" if _is_chars(unit) else " ").join(symbols)


def symbols_of(text: str, unit: str) -> Sequence[str]:
    """As `split`, without copying characters into a list."""
    return text if _is_chars(unit) else text.split()


def _is_chars(unit: str) -> bool:
    if unit not in ("chars", "words"):
        raise InputError(f"a unit is 'chars' or 'words', not {unit!r}")
    return unit == "chars"

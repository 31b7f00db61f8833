"""Text as symbols: code points under `chars`, whitespace-separated words under `words`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from grammarc.tree import Unit


def split(text: str, unit: Unit) -> list[str]:
    """The symbols of `text`."""
    return list(symbols_of(text, unit))


def join(symbols: Iterable[str], unit: Unit) -> str:
    """The text of `symbols`."""
    return ("" if unit == "chars" else " ").join(symbols)


def symbols_of(text: str, unit: Unit) -> Sequence[str]:
    """As `split`, without copying characters into a list."""
    return text if unit == "chars" else text.split()

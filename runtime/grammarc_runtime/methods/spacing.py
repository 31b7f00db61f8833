"""Mending the whitespace of a text, where a model spaces its output otherwise than the spec does."""

from __future__ import annotations

from typing import NamedTuple

from grammarc import Language, Prefix

MOST_PREFIXES = 64
"""The cheapest prefixes kept at each character, which holds the time linear in the text."""


class _Spelling(NamedTuple):
    changes: int
    text: str


def respaced(language: Language, text: str) -> str | None:
    """`text` with the fewest whitespace characters dropped, or spaces added beside punctuation, that make it valid.

    Where it has other faults too, it is mended up to the first of them, if each such change brings it nearer.
    One pass over the text, which keeps the cheapest spelling that leads to each distinct prefix state.
    """
    spellings, unread = {language.prefix(): _Spelling(0, "")}, ""
    for position, (before, character) in enumerate(zip(" " + text, text, strict=False)):
        kept = dict(sorted(spellings.items(), key=lambda entry: entry[1].changes)[:MOST_PREFIXES])
        spellings = _extended(kept, _ways_to_write(before, character))
        if not spellings:
            spellings, unread = kept, text[position:]
            break
    if valid := [spelling for prefix, spelling in spellings.items() if prefix.valid and not unread]:
        return min(valid).text
    changes, written = min(spellings.values())
    if changes and language.distance(written + unread) + changes <= language.distance(text):
        return written + unread
    return None


def _ways_to_write(before: str, character: str) -> list[_Spelling]:
    unchanged = _Spelling(0, character)
    if character.isspace():
        return [unchanged, _Spelling(1, ""), _Spelling(1, " ")]
    return [unchanged] if before.isalnum() and character.isalnum() else [unchanged, _Spelling(1, " " + character)]


def _extended(spellings: dict[Prefix, _Spelling], pieces: list[_Spelling]) -> dict[Prefix, _Spelling]:
    extended: dict[Prefix, _Spelling] = {}
    for prefix, spelling in spellings.items():
        for piece in pieces:
            after = prefix.extend(piece.text) if piece.text else prefix
            changes = spelling.changes + piece.changes
            if after is not None and (after not in extended or changes < extended[after].changes):
                extended[after] = _Spelling(changes, spelling.text + piece.text)
    return extended

"""Closes an answer that was cut off, without choosing anything for its writer."""

from __future__ import annotations

import re
import string

from grammarc.matching.prefix import Prefix
from grammarc.recovery.result import Fix
from grammarc.units import split

_MOST_DROPPED = 200  # characters of an unfinished token, such as a key, that may go
_HALF_A_PAIR = re.compile(r"\\u[dD][89abAB]..")  # an escape that is no character without the next
_PLAIN_CLOSERS = ")]}"


def closing(empty: Prefix, text: str, unit: str) -> Fix | None:
    """The fix that keeps the most of `text`, and adds the one shortest ending. It may drop an unfinished token, but
    only from inside something that it closes. Where the shortest endings differ, they hold data, so none is taken."""
    first = max(0, len(text) - _MOST_DROPPED)
    prefixes: list[Prefix] = []
    prefix = empty.extend(text[:first])
    while prefix is not None:
        prefixes.append(prefix)
        position = first + len(prefixes) - 1
        prefix = prefix.extend(text[position]) if position < len(text) else None
    for kept, prefix in reversed(list(enumerate(prefixes, first))):
        ending, is_all = prefix.completion(), not text[kept:].strip()
        if not kept or not (ending or is_all):
            return None
        if _is_unbegun(text, kept, ending):
            continue
        if _is_forced(prefix, ending, unit) and (is_all or ending[-1] in _PLAIN_CLOSERS):
            return Fix("close", kept, text[kept:], ending)
    return None


def _is_unbegun(text: str, kept: int, ending: str) -> bool:
    """Whether the ending would close a string that has nothing in it yet, or that stops inside a character."""
    last = text[max(0, kept - len("\\ud800")) : kept]
    is_empty = ending[:1] in ('"', "'") and last.endswith(ending[0]) and not last.endswith("\\" + ending[0])
    return is_empty or bool(_HALF_A_PAIR.fullmatch(last))


def _is_forced(prefix: Prefix, ending: str, unit: str) -> bool:
    """Whether no other ending is as short."""
    length = len(split(ending, unit))
    for done, character in enumerate(ending.rstrip(_PLAIN_CLOSERS)):
        for other in string.printable.strip() if character != " " else "":
            after = prefix.extend(other) if other != character else None
            if after and len(split(ending[:done] + other + after.completion(), unit)) <= length:
                return False
        following = prefix.extend(character)
        assert following
        prefix = following
    return True

"""What can come next after the start of an output, in words."""

from __future__ import annotations

import string
from typing import NamedTuple

from grammarc.matching.prefix import Prefix

_GROUPS = {"a digit": string.digits, "a letter": string.ascii_lowercase, "a capital letter": string.ascii_uppercase}
_IN_WORDS = string.ascii_letters + string.digits + "_"
_CHARACTERS = _IN_WORDS + string.punctuation.replace("_", "")
_MOST_STARTS = 400  # of words, that are followed to their ends
_NEARLY_ALL = 0.9
LONGEST_WORD = 60


class Option(NamedTuple):
    """`text` is one way to write what `name` describes."""

    name: str
    text: str


def options(prefix: Prefix, unit: str, *, whole_words: bool = True) -> list[Option] | None:
    """None if whole words are asked for, and there are too many to list."""
    following = _following(prefix, _CHARACTERS)
    if len(following) > _NEARLY_ALL * len(_CHARACTERS):
        return [Option("more text" if unit == "chars" else "a word", next(iter(following)))]
    found = []
    for name, members in _GROUPS.items():
        if len(allowed := [it for it in members if it in following]) >= _NEARLY_ALL * len(members):
            found.append(Option(name, allowed[-1]))
            following = {first: after for first, after in following.items() if first not in members}
    inside = _CHARACTERS if unit == "words" else _IN_WORDS if whole_words else ""
    words = _words({first: after for first, after in following.items() if first in inside}, inside)
    if words is None:
        return None
    texts = [*words, *(first for first in following if first not in inside)]
    if not (texts or found or prefix.valid):
        texts = list(_following(prefix, " \n"))
    return [Option(repr(text), text) for text in texts] + found


def _following(prefix: Prefix, characters: str) -> dict[str, Prefix]:
    """A letter that may come in either case is listed once."""
    following = {character: after for character in characters if (after := prefix.extend(character))}
    twice = [it for it in following if it.islower() and following.get(it.upper()) is following[it]]
    return (
        following
        if len(twice) == len(string.ascii_lowercase)
        else {k: v for k, v in following.items() if k not in twice}
    )


def _words(starts: dict[str, Prefix], inside: str) -> list[str] | None:
    ends = " " + "".join(it for it in _CHARACTERS if it not in inside + "\\")  # an escape goes on with a word
    words, waiting = [], list(starts.items())
    for word, here in waiting:
        if here.valid or any(map(here.extend, ends)):
            words.append(word)
        waiting += [(word + character, after) for character, after in _following(here, inside).items()]
        if len(waiting) > _MOST_STARTS or len(word) > LONGEST_WORD:
            return None
    return list({word.lower(): word for word in words}.values())

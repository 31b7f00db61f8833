"""Where a text stops being the start of a valid output, again and again.

After each fault, reading goes on from the change of one token that lets it get furthest, as in Burke and Fisher (1987).
Where no such change gets anywhere, what follows cannot be judged, and is not.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from grammarc.explanation.expecting import LONGEST_WORD, Option, options
from grammarc.explanation.problem import Fault, alternatives, found_and_expected
from grammarc.matching.prefix import Prefix
from grammarc.recovery.result import quoted

_MOST_FAULTS = 50
_LOOKAHEAD = 8  # characters over which changes are compared; over more, opening a string would always win
_LEAST_PROGRESS = 4  # characters, without which the next fault is taken to be the same one
_WORD = {"chars": re.compile(r"\w+"), "words": re.compile(r"\S+")}


def faults(prefix: Prefix, text: str, unit: str) -> Iterator[Fault]:
    position, gap = 0, " " * (unit == "words")
    for _ in range(_MOST_FAULTS):
        stop, last = _read(prefix, text, position, len(text))
        if stop == len(text) and last.valid:
            return
        start, end = _word_at(text, position, stop, unit)
        before = _read(prefix, text, position, start)[1]
        if gap and stop == len(text) and (after_word := last.extend(gap)):  # the last word is right, and more is due
            start, end, before = stop, stop, after_word
        found = options(before, unit)
        if found is None and text[start:end].isidentifier() and start < stop:
            yield _unknown_word(text, start, stop, end, last)
            found = _stand_ins(before)
        else:
            if found is None or (unit == "chars" and start < stop and not any(map(_is_word, found))):
                start, end, before = stop, min(stop + 1, len(text)), last
                found = options(last, "chars", whole_words=False) or []
            expected = [option.name for option in found] + ["the end"] * before.valid
            yield Fault(start, found_and_expected(text[start:end], expected), expected)
        changes = [(before, end)] if start < end else []
        changes += [(after, to) for it in found if (after := before.extend(it.text + gap)) for to in (end, start)]
        if end == len(text) or not changes:
            return
        prefix, position = max(changes, key=lambda change: _progress(change[0], text, change[1], end))
        if _progress(prefix, text, position, end) < min(_LEAST_PROGRESS, len(text) - end):
            return


def _is_word(option: Option) -> bool:
    return option.name[0] == "'" and option.text.isalpha()


def _unknown_word(text: str, start: int, stop: int, end: int, last: Prefix) -> Fault:
    """Too many words could stand here to list them, so this tells how far the one that does was right."""
    following = [option.name for option in options(last, "chars", whole_words=False) or []]
    reason = f"{quoted(text[start:stop])} can only go on with {alternatives(following)}"
    return Fault(start, f"{found_and_expected(text[start:end], ['another word'])}: {reason}", ["another word"])


def _stand_ins(before: Prefix) -> list[Option]:
    """Letters and digits to read on with in place of a word. Digits come first, as a number commits to the least."""
    found = [option for option in options(before, "chars", whole_words=False) or [] if option.text.isalnum()]
    return sorted(found, key=lambda option: option.text.isalpha())


def _read(prefix: Prefix, text: str, position: int, limit: int) -> tuple[int, Prefix]:
    while position < limit and (after := prefix.extend(text[position])):
        prefix, position = after, position + 1
    return position, prefix


def _progress(prefix: Prefix, text: str, position: int, origin: int) -> int:
    """How far past `origin` reading gets; a valid end counts as one more."""
    stop, last = _read(prefix, text, position, min(origin + _LOOKAHEAD, len(text)))
    return stop - origin + (stop == len(text) and last.valid)


def _word_at(text: str, first: int, stop: int, unit: str) -> tuple[int, int]:
    """The word that reading stopped in, or else the one character."""
    for word in _WORD[unit].finditer(text, max(first, stop - LONGEST_WORD), stop + LONGEST_WORD):
        if word.start() <= stop < word.end() + (unit == "words"):
            return word.span()
    return stop, min(stop + 1, len(text))

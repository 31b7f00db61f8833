"""Whether two values are the same data in other spellings."""

from __future__ import annotations

import re
from collections.abc import Collection
from datetime import datetime
from decimal import Decimal
from typing import TypeAlias

from dateutil import parser as dates

Scalar: TypeAlias = str | Decimal | bool | None
"""A JSON value that holds no other. Numbers are exact."""

NUMBER = re.compile(r"(?:(?<![\w.])[-−])?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+|(?<![\w.])(?=\.\d))(?:\.\d+)?")
LETTERS = re.compile(r"[^\W\d_]+")
_WORD = re.compile(r"[^\W_]+")
_SIGN = re.compile(r"""[^\w\s.,;:!?'"()/\\‘’“”-]|(?<=\w)-(?!\w)""")
_SHORTEST_STEM = 4
"""A choice may stand for a longer word that starts with it, as "oral" for "orally"; but "no" not for "none"."""
_UNLIKE_MOMENTS = datetime(2000, 1, 1, 1, 1), datetime(2004, 3, 3, 3, 3)
"""They fill in what a date leaves out, so that the parts that are left out show. Both are in leap years."""
_LONGEST_DATE = 64  # characters


def numbers_in(text: str) -> list[Decimal]:
    """A comma before three digits groups thousands."""
    return [Decimal(found.replace(",", "").replace("−", "-")) for found in NUMBER.findall(text)]


def words_in(text: str) -> list[str]:
    """Without their case."""
    return _WORD.findall(text.casefold())


def is_written_in(value: Scalar, text: str) -> bool:
    """Whether `text` has this number, or these words in a row."""
    if isinstance(value, Decimal):
        return value in numbers_in(text)
    words = words_in(value) if isinstance(value, str) else []
    return bool(words) and bool(re.search(rf"(?<![a-z\d]){' '.join(words)}(?![a-z\d])", " ".join(words_in(text))))


def is_respelling(old: Scalar, new: Scalar, labels: Collection[str], choices: Collection[str]) -> bool:
    """`labels` are words that say nothing beside the value, such as its key and its unit. `choices` are the strings
    that the spec lists."""
    if not isinstance(old, str | Decimal) or not isinstance(new, str | Decimal):
        return old is new or (isinstance(old, str) and old.strip().lower() == _constant(new))
    if isinstance(old, Decimal) or isinstance(new, Decimal) or NUMBER.fullmatch(old.strip()):
        number = _as_number(old, labels)
        return old == new or (number is not None and number == _as_number(new, ()))
    if old == new or _is_same_moment(old, new):
        return True
    has_same_words = "".join(words_in(old)) == "".join(words_in(new)) != "" and _has_same_figures(old, new)
    return _signs(old) == _signs(new) and (has_same_words or (new in choices and _names_choice(old, new, labels)))


def _signs(text: str) -> list[str]:
    """The marks that mean something, as in "AB-", "C++" and "€20", unlike those that only part or end words."""
    return _SIGN.findall(text)


def _constant(value: Scalar) -> str | None:
    return {None: "null", True: "true", False: "false"}.get(value) if isinstance(value, bool | None) else None


def _as_number(value: str | Decimal, labels: Collection[str]) -> Decimal | None:
    """The one number in a text that has no other word but labels: not the 2.5 of "2.5 million"."""
    if isinstance(value, Decimal):
        return value
    numbers, rest = numbers_in(value), NUMBER.sub(" ", value)
    is_plain = all(word in labels for word in words_in(rest)) and not re.search(r"[-−<>≤≥~+(]", rest)
    return numbers[0] if len(numbers) == 1 and is_plain else None


def _has_same_figures(old: str, new: str) -> bool:
    """Punctuation may change, as in a telephone number, but not where it is a decimal point or a sign."""

    def marked(text: str) -> list[str]:
        return re.findall(r"(?<![\w)])-(?=\d)|(?<![\d.])\d+\.\d+(?![\d.])", text)

    return marked(old) == marked(new)


def _is_same_moment(old: str, new: str) -> bool:
    """Both must give the same parts of a date or a time. Of 3/4/2024, either reading is the writer's to choose."""
    if max(len(old), len(new)) > _LONGEST_DATE or not numbers_in(old):
        return False

    def moments(text: str, day_first: bool) -> list[datetime]:
        return [dates.parse(text, default=it, dayfirst=day_first, tzinfos=_zone) for it in _UNLIKE_MOMENTS]

    try:
        starts_with_year = re.match(r"\s*\d{4}", old)
        readings = [moments(old, day_first) for day_first in ([False] if starts_with_year else [False, True])]
        return moments(new, day_first=False) in readings
    except (ValueError, OverflowError, ArithmeticError):
        return False


def _zone(name: str | None, offset: int | None) -> int | None:
    """A zone that is only named is ambiguous, so such a time equals no other."""
    if name and offset is None:
        raise ValueError(name)
    return offset


def _names_choice(old: str, choice: str, labels: Collection[str]) -> bool:
    """Whether `old` is the choice with labels around it, or with an ending or one more word after it.

    A word before it is no such case, as it may be a negation.
    """
    wanted = words_in(choice)
    words = [word for word in words_in(old) if word in wanted or word not in labels]
    stem = " ".join(wanted)
    is_longer = len(stem) >= _SHORTEST_STEM and " ".join(words).startswith(stem) and len(words) <= len(wanted) + 1
    return bool(wanted) and (words == wanted or is_longer) and numbers_in(old) == numbers_in(choice)

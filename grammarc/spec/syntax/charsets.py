"""Sets of code points, as ranges. Python's `re` itself says what is in `\\w` and what case folding adds."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterable
from functools import cache, lru_cache

import numpy as np

from grammarc.spec.tree import MAX_CODE_POINT, Ranges

EVERY: Ranges = ((0, MAX_CODE_POINT),)
_LAST_CASED = 0x1FFFF  # no plane beyond the first two has letters with case


def merged(ranges: Iterable[tuple[int, int]]) -> Ranges:
    result: list[tuple[int, int]] = []
    for first, last in sorted(ranges):
        if result and first <= result[-1][1] + 1:
            result[-1] = (result[-1][0], max(last, result[-1][1]))
        else:
            result.append((first, last))
    return tuple(result)


def of(characters: Iterable[str]) -> Ranges:
    return merged((ord(c), ord(c)) for c in characters)


def has(ranges: Ranges, code_point: int) -> bool:
    index = bisect_right(ranges, code_point, key=lambda pair: pair[0])
    return index > 0 and code_point <= ranges[index - 1][1]


def complement(ranges: Ranges) -> Ranges:
    starts = (0, *(last + 1 for _, last in ranges))
    ends = (*(first - 1 for first, _ in ranges), MAX_CODE_POINT)
    return tuple((first, last) for first, last in zip(starts, ends, strict=True) if first <= last)


def without(ranges: Ranges, removed: Ranges) -> Ranges:
    return complement(merged(complement(ranges) + removed))


def as_class(ranges: Ranges) -> str:
    """The ranges as they stand between a regex's square brackets."""
    return "".join(f"\\U{first:08x}-\\U{last:08x}" for first, last in ranges)


def characters(last: int = MAX_CODE_POINT) -> str:
    return np.arange(last + 1, dtype="<u4").tobytes().decode("utf-32-le", "surrogatepass")


@cache
def category(letter: str, ascii_only: bool) -> Ranges:
    """What `\\d`, `\\s` or `\\w`, or the capital of one, matches."""
    if letter.isupper():
        return complement(category(letter.lower(), ascii_only))
    runs = re.finditer(rf"\{letter}+", characters(127 if ascii_only else MAX_CODE_POINT), re.A if ascii_only else 0)
    return tuple((run.start(), run.end() - 1) for run in runs)


@cache
def _cased() -> str:
    return "".join(c for c in characters(_LAST_CASED) if c.lower() != c or c.upper() != c)


@lru_cache(maxsize=1024)
def in_any_case(ranges: Ranges, ascii_only: bool) -> Ranges:
    if not ranges:
        return ranges
    matches = re.findall(f"[{as_class(ranges)}]", _cased(), re.I | (re.A if ascii_only else 0))
    return merged(ranges + of(matches))

"""A valid output from any text, by dropping what cannot stay and adding what is missing at the end.

Whole words and numbers are dropped, never a part of one: `13` must not turn into `1`. This is the repair that people
make to a ranking. It is seldom proven to be the least.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from grammarc.errors import EmptyLanguageError, LimitError

if TYPE_CHECKING:
    from grammarc.matching.prefix import Prefix

_NEAR = 60  # characters before and after a fault, among which a stretch is dropped
_LOOKAHEAD = 2  # characters after the fault and after the stretch that must then be read
_KEPT_AT_A_DEAD_END = 70  # percent; each try at an ending is dear, so they must be few


def by_dropping(start: Prefix, text: str) -> str:
    """A valid output that is much like `text`. `start` is the language's empty prefix."""
    kept, trail, rest = list[str](), [start], 0  # trail[i] is the prefix after kept[:i]
    while True:
        while rest < len(text) and (after := trail[-1].extend(text[rest])):
            kept.append(text[rest])
            trail.append(after)
            rest += 1
        try:
            if rest == len(text) and (trail[-1].valid or not _ends_in_a_word(kept, trail[-1])):
                return "".join(kept) + trail[-1].completion()
        except (EmptyLanguageError, LimitError):  # a dead end, which only some languages have
            if not kept:
                raise
            first = _word_start(kept[: len(kept) * _KEPT_AT_A_DEAD_END // 100])
            del kept[first:], trail[first + 1 :]
            continue
        first, rest = next(_stretches(kept, trail, text, rest), (_word_start(kept), _word_end(text, rest)))
        del kept[first:], trail[first + 1 :]


def _ends_in_a_word(kept: list[str], prefix: Prefix) -> bool:
    """Whether the completion would make another word of the last one."""
    return bool(kept) and _joins(kept[-1], prefix.completion()[:1]) and not prefix.extend(" ")


def _stretches(kept: list[str], trail: list[Prefix], text: str, fault: int) -> Iterator[tuple[int, int]]:
    """(characters kept, where the text goes on) for the stretches at the fault that can go, shortest first."""
    after = text[fault : fault + 1]
    firsts = [
        at for at in range(max(0, len(kept) - _NEAR), len(kept) + 1) if not _splits([*kept[at - 1 : at + 1], after], at)
    ]
    ends = [
        at for at in range(fault, min(fault + _NEAR, len(text)) + 1) if not _joins(text[at - 1 : at], text[at : at + 1])
    ]
    for size, first, end in sorted((len(kept) - first + end - fault, first, end) for first in firsts for end in ends):
        glues = first > 0 and _joins(kept[first - 1], text[end : end + 1])
        if size and not glues and trail[first].extend(text[end : end + _LOOKAHEAD]):
            yield first, end


def _splits(around: list[str], at: int) -> bool:
    return at > 0 and _joins(around[0], around[1])


def _joins(before: str, after: str) -> bool:
    return before.isalnum() and after.isalnum()


def _word_start(kept: list[str]) -> int:
    first = len(kept)
    while first and kept[first - 1].isalnum():
        first -= 1
    return first


def _word_end(text: str, at: int) -> int:
    end = min(at + 1, len(text))
    while _joins(text[end - 1 : end], text[end : end + 1]):
        end += 1
    return end

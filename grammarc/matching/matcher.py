"""Token masks for one output, as it is written."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from grammarc.errors import InputError
from grammarc.matching.masks import MaskSource, Point
from grammarc.matching.room import Finisher
from grammarc.matching.vocabulary import token_id

_SHOWN = 10  # symbols that an error names


class _Step(NamedTuple):
    """Where a number of tokens have led. Steps never change, so forks share them."""

    point: Point
    tokens: int
    stopped: bool
    before: _Step | None


class Matcher:
    """Made by `Language.matcher`. One thread at a time may use it; its forks are independent."""

    def __init__(
        self, masks: MaskSource, max_tokens: int | None, strip_space: bool, shortest: Callable[[], list[str]]
    ) -> None:
        """`shortest` gives the symbols of a short valid output, for a message, and raises if there is none."""
        self._masks, self._vocabulary, self._max_tokens = masks, masks.vocabulary, max_tokens
        start = masks.start(strip_space)
        if not start.position:
            raise InputError(self._why_none_fits(shortest(), math.inf))
        self._step = _Step(start, 0, False, None)
        self._finisher = None if max_tokens is None else Finisher(masks)
        if self._finisher and not self._finisher.fits(start, self._room):
            raise InputError(self._why_none_fits(shortest(), self._finisher.greedy(start)))

    @property
    def valid(self) -> bool:
        """Whether the tokens so far make a valid output."""
        return bool(self._step.point.valid)

    @property
    def distance(self) -> int:
        """The fewest bytes that would make the output valid."""
        return self._bytes_to_go(self._step.point)

    def fill(self, bitmask: Any) -> None:
        """Sets bit i % 32 of word i // 32 for each token i that may come next, and clears the others. `bitmask` is an
        int32 array, or a tensor on the CPU, with a word for every 32 tokens."""
        point, _, stopped, _ = self._step
        if stopped:
            mask = self._vocabulary.only_stops
        elif self._finisher:
            mask = self._finisher.mask(point.position, point.valid, self._room - 1)
        else:
            mask = self._masks.mask(point.position)[0]
        _as_words(bitmask, len(mask))[...] = mask

    def advance(self, token: int) -> bool:
        """Adds the token; or returns False, and changes nothing, if it is barred. After a stop only stops may come."""
        token = token_id(token, self._vocabulary.size)
        point = self._after(token)
        if point:
            self._step = _Step(point, self._step.tokens + 1, token in self._vocabulary.stops, self._step)
        return point is not None

    def distances(self, tokens: Iterable[int]) -> NDArray[np.float64]:
        """The `distance` after each of these tokens, were it to come next; infinite for one that is barred."""
        if not isinstance(tokens, Iterable):
            raise InputError(f"distances takes a list of token ids, not {tokens!r:.60}")
        points = [self._after(token_id(token, self._vocabulary.size)) for token in tokens]
        return np.array([self._bytes_to_go(point) if point else math.inf for point in points], np.float64)

    def rollback(self, count: int = 1) -> None:
        """Takes back the last `count` tokens."""
        if isinstance(count, bool) or not isinstance(count, Integral) or not 0 <= count <= self._step.tokens:
            raise InputError(f"cannot roll back {count!r:.60} tokens: this matcher holds {self._step.tokens:,}")
        for _ in range(count):
            self._step = self._step.before or self._step

    def fork(self) -> Matcher:
        """A matcher that has read the same tokens. It takes no time."""
        fork = object.__new__(Matcher)
        vars(fork).update(vars(self))
        return fork

    @property
    def _room(self) -> int:
        """The tokens that are left. A stop does not count."""
        return (self._max_tokens or 0) - self._step.tokens

    def _after(self, token: int) -> Point | None:
        here, _, stopped, _ = self._step
        if token in self._vocabulary.stops:
            return here if here.valid else None
        if stopped or not self._vocabulary.pieces[token]:
            return None
        point = self._masks.after(here.position, token)
        fits = point.position and (self._finisher is None or self._finisher.fits(point, self._room - 1))
        return point if fits else None

    def _bytes_to_go(self, point: Point) -> int:
        return 0 if point.valid else self._masks.needed_bytes(point)

    def _why_none_fits(self, shortest: list[str], needed: float) -> str:
        if needed < math.inf:
            return f"no valid output was found that fits: the shortest takes {needed:,.0f} tokens"
        lacking = [symbol for symbol in dict.fromkeys(shortest) if not self._vocabulary.can_write(symbol)] or shortest
        shown = ", ".join(f"{text!r:.60}" for text in lacking[:_SHOWN])
        return f"the vocabulary cannot write {shown}, and no other valid output was found that fits"


def _as_words(bitmask: Any, words: int) -> NDArray[np.int32]:
    """A view of the caller's memory."""
    array = bitmask
    if not isinstance(bitmask, np.ndarray):
        try:
            array = np.asarray(bitmask.numpy() if hasattr(bitmask, "numpy") else memoryview(bitmask))
        except (TypeError, RuntimeError):
            raise InputError(f"a bitmask is an int32 array, or a tensor on the CPU, not {bitmask!r:.60}") from None
    if array.dtype != np.int32 or array.shape not in ((words,), (1, words)):
        raise InputError(f"the bitmask must be int32 [{words}], not {array.dtype} {list(array.shape)}")
    if not array.flags.writeable:
        raise InputError("the bitmask is read-only")
    return array  # type: ignore[no-any-return]

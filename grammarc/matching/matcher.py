"""Token masks for one output, as it is written."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from numbers import Integral
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from grammarc.engine import Ints
from grammarc.errors import InputError
from grammarc.matching.masks import MaskSource, Point
from grammarc.matching.room import Finisher
from grammarc.matching.vocabulary import token_id

_SHOWN = 10  # symbols that an error names


class Guard(Protocol):
    """A further requirement that narrows the masks, after some bytes. It never changes."""

    @property
    def valid(self) -> bool: ...

    @property
    def distance(self) -> int: ...

    def after(self, data: bytes) -> Guard | None: ...

    def mask(self) -> Ints:
        """The tokens that it allows next, and the stops."""


class _Progress(NamedTuple):
    """Where the tokens so far have led. It never changes, so forks share it."""

    point: Point
    tokens: int
    stopped: bool
    before: _Progress | None
    guards: Sequence[Guard]


class Matcher:
    """Says which tokens may come next in one output, as a model writes it. `Language.matcher` makes one.

    One thread at a time may use a matcher. Its forks are independent of it.

    >>> matcher = grammarc.from_regex("ab").bind().matcher([None, b"a", b"b"], stops=[0])
    >>> matcher.advance(2), matcher.advance(1), matcher.distance
    (False, True, 1)
    """

    def __init__(
        self,
        masks: MaskSource,
        guards: Sequence[Guard],
        max_tokens: int | None,
        strip_space: bool,
        shortest: Callable[[], list[str]],
    ) -> None:
        """`shortest` gives the symbols of a short valid output, for a message, and raises if there is none."""
        self._masks, self._trie, self._max_tokens = masks, masks.vocabulary, max_tokens
        start = masks.start(strip_space)
        if not start.position:
            raise InputError(self._why_none_fits(shortest(), math.inf))
        self._progress = _Progress(start, 0, False, None, guards)
        self._finisher = None if max_tokens is None else Finisher(masks)
        if self._finisher and not self._finisher.fits(start, self._room):
            raise InputError(self._why_none_fits(shortest(), self._finisher.greedy(start)))

    @property
    def valid(self) -> bool:
        """Whether the tokens so far make a valid output."""
        return bool(self._progress.point.valid) and all(guard.valid for guard in self._progress.guards)

    @property
    def distance(self) -> int:
        """The fewest bytes that would make the output valid. Under names, a check or `sql`, it is a lower bound."""
        return self._bytes_to_go(self._progress)

    def fill(self, bitmask: Any) -> None:
        """Writes the tokens that may come next into `bitmask`: token i is bit i % 32 of word i // 32.

        `bitmask` is a writable int32 array, or a tensor on the CPU, with one word for every 32 tokens. The bits of all
        other tokens are cleared. Raises `InputError` if it has another type or shape.
        """
        point, _, stopped, _, guards = self._progress
        if stopped:
            mask = self._trie.only_stops
        elif self._finisher:
            mask = self._finisher.mask(point.position, point.valid, self._room - 1)
        else:
            mask = self._masks.mask(point.position)[0]
        for guard in () if stopped else guards:
            mask = mask & guard.mask()
            if point.valid and not guard.valid:
                mask &= ~self._trie.only_stops
        _as_words(bitmask, len(mask))[...] = mask

    def advance(self, token: int) -> bool:
        """Adds the token with this id and returns True. If the token is barred, returns False and changes nothing.

        After a stop, only stops may come. Raises `InputError` if `token` is not an id of the vocabulary.
        """
        after = self._after(token_id(token, self._trie.size))
        self._progress = after or self._progress
        return after is not None

    def distances(self, tokens: Iterable[int]) -> NDArray[np.float64]:
        """For each id in `tokens`, the `distance` if that token came next, or infinity if it is barred.

        The matcher does not change. Raises `InputError` unless `tokens` lists ids of the vocabulary.
        """
        if not isinstance(tokens, Iterable):
            raise InputError(f"distances takes a list of token ids, not {tokens!r:.60}")
        afters = [self._after(token_id(token, self._trie.size)) for token in tokens]
        return np.array([self._bytes_to_go(after) if after else math.inf for after in afters], np.float64)

    def rollback(self, count: int = 1) -> None:
        """Takes back the last `count` tokens. Raises `InputError` unless that is from 0 to the number added."""
        if isinstance(count, bool) or not isinstance(count, Integral) or not 0 <= count <= self._progress.tokens:
            raise InputError(f"cannot roll back {count!r:.60} tokens: this matcher holds {self._progress.tokens:,}")
        for _ in range(count):
            self._progress = self._progress.before or self._progress

    def fork(self) -> Matcher:
        """Returns an independent matcher that has read the same tokens. Its cost does not depend on their number."""
        fork = object.__new__(Matcher)  # several times as fast as copy.copy
        vars(fork).update(vars(self))
        return fork

    @property
    def _room(self) -> int:
        """The tokens that are left. A stop does not count."""
        return (self._max_tokens or 0) - self._progress.tokens

    def _after(self, token: int) -> _Progress | None:
        here, count, stopped, _, guards = before = self._progress
        if token in self._trie.stops:
            return _Progress(here, count + 1, True, before, guards) if self.valid else None
        if stopped or not (piece := self._trie.pieces[token]):
            return None
        point = self._masks.after(here.position, token)
        if not point.position or (self._finisher and not self._finisher.fits(point, self._room - 1)):
            return None
        if guards:
            guards = [after for guard in guards if (after := guard.after(piece))]
        return _Progress(point, count + 1, False, before, guards) if len(guards) == len(before.guards) else None

    def _bytes_to_go(self, progress: _Progress) -> int:
        fewest = 0 if progress.point.valid else self._masks.needed_bytes(progress.point)
        for guard in progress.guards:
            fewest = max(fewest, guard.distance, int(not fewest and not guard.valid))
        return fewest

    def _why_none_fits(self, shortest: list[str], needed: float) -> str:
        if needed < math.inf:
            return f"no valid output was found that fits: the shortest takes {needed:,.0f} tokens"
        lacking = [symbol for symbol in dict.fromkeys(shortest) if not self._trie.can_write(symbol)] or shortest
        shown = ", ".join(f"{text!r:.60}" for text in lacking[:_SHOWN])
        return f"the vocabulary cannot write {shown}, and no other valid output was found that fits"


def _as_words(bitmask: Any, words: int) -> NDArray[np.int32]:
    """`bitmask` as an array that shares its memory, so that writing to the array fills it."""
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

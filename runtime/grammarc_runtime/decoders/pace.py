"""How long a draft should be: by the chance of each guess, and by what a wider pass has cost on this device."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping
from weakref import WeakKeyDictionary

import numpy as np

from grammarc_runtime.capabilities import StepsTokens, TakesBack
from grammarc_runtime.decoders.drafts import Drafter
from grammarc_runtime.decoders.row import Row, Tokens

LONGEST_DRAFT = 24
"""Even guesses that are right 19 times in 20 seldom get further."""
_LEAST_GAIN = 1.05  # drafts must promise this much more than none do, as the estimates are rough
_SIZES_PER_DOUBLING = 2
_REACH = 3  # a pass may be this many times as large as the largest that has been timed

_paces: WeakKeyDictionary[StepsTokens, dict[type, Pace]] = WeakKeyDictionary()


class Pace:
    """The seconds that passes of each size have taken. A size is the number of tokens in all the rows together."""

    def __init__(self, is_by_row: bool) -> None:
        self._is_by_row = is_by_row
        self._timed: dict[int, tuple[int, float]] = {}  # a size and its seconds, for each band of sizes

    @staticmethod
    def of(backend: StepsTokens, kind_of_cursor: type) -> Pace:
        """It lasts from call to call. Passes under nudged weights have one of their own."""
        return _paces.setdefault(backend, {}).setdefault(kind_of_cursor, Pace(backend.takes_back is TakesBack.EACH_ROW))

    def note(self, size: int, seconds: float) -> None:
        """Other work can make a pass slow but never fast, so a slow one counts for less."""
        band = round(_SIZES_PER_DOUBLING * math.log2(size))
        usual = self._timed[band][1] if band in self._timed else seconds
        self._timed[band] = (
            size,
            (usual + seconds) / 2 if seconds < usual else (7 * usual + min(seconds, 2 * usual)) / 8,
        )

    def drafts(self, drafters: Mapping[Row, Drafter], row_count: int) -> dict[Row, Tokens]:
        """Those that promise the most tokens a second. `row_count` includes any rows that have ended."""
        if not self._timed:
            return {}
        most = min(LONGEST_DRAFT, _REACH * max(self._timed.values())[0] // row_count - 1)
        guesses = [drafter.guesses() for drafter in drafters.values()]
        drafts, chances = {row: list[int]() for row in drafters}, [1.0] * len(drafters)
        tokens, best_length = 1.0, 0
        best = _LEAST_GAIN / self._seconds(row_count)
        for length in range(1, most + 1):
            seconds, gain = self._seconds(row_count * (1 + length)), self._gain(chances)
            if (length > best_length + 1 and (tokens + gain * (most + 1 - length)) / seconds <= best) or not gain:
                break
            for index, (draft, own) in enumerate(zip(drafts.values(), guesses, strict=True)):
                token, chance = next(own, (None, 0.0))
                chances[index] *= chance
                draft += [] if token is None else [token]
            tokens += self._gain(chances)
            if tokens / seconds > best:
                best, best_length = tokens / seconds, length
        return {row: draft[:best_length] for row, draft in drafts.items()}

    def _gain(self, chances: list[float]) -> float:
        """The tokens that one more column adds to a row, if it has these chances of being reached in each."""
        return sum(chances) / len(chances) if self._is_by_row else math.prod(chances)

    def _seconds(self, size: int) -> float:
        """A larger pass is taken to be no quicker; and until one has been timed, no slower, so that it gets tried."""
        sizes, seconds = zip(*sorted(self._timed.values()), strict=True)
        return float(np.interp(size, sizes, list(itertools.accumulate(reversed(seconds), min))[::-1]))

"""The start of an output that several parts must all accept.

Each part can tell its own dead ends, but not those that only the parts together have. So a joint prefix exists only
once a search has found an ending for it. The search finishes one part after another where that works, and otherwise
tries each character that the parts tell apart. Every prefix on the way keeps its ending, for later searches to stop at.
"""

from __future__ import annotations

import heapq
import itertools
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from grammarc.automata.alphabet import plainness
from grammarc.joint.distinct import Stretches
from grammarc.limits import Limits
from grammarc.matching.prefix import Prefix
from grammarc.matching.spelling import FIRST_SURROGATE, LAST_SURROGATE
from grammarc.spec.syntax import charsets
from grammarc.units import MAX_CODE_POINT, Ranges

Parts = tuple[Prefix | Stretches, ...]

_STEP_WORK = 1_000  # what looking into one prefix counts for against `Limits.work`
_TURNS = "finish a part", "try each character"


class Family:
    """The joint prefixes of one language."""

    def __init__(self, parts: Parts, limits: Limits) -> None:
        self._first, self._limits = parts, limits
        self._prefixes: dict[Parts, JointPrefix] = {}

    def start(self) -> JointPrefix | None:
        return self.if_alive(self.prefix(self._first))

    def prefix(self, parts: Parts) -> JointPrefix:
        return self._prefixes.get(parts) or self._prefixes.setdefault(parts, JointPrefix(self, parts))

    def if_alive(self, start: JointPrefix) -> JointPrefix | None:
        """Best first: fewest parts unfinished, then the shortest endings that they have by themselves."""
        if start.ending is not None or start.is_dead:
            return None if start.is_dead else start
        ways, order = {start: (start, "")}, itertools.count()
        queue = [(start.shortfall, turn, next(order), start) for turn in range(len(_TURNS))]
        for _ in range(max(self._limits.work, Limits.work) // _STEP_WORK):
            if not queue:
                for prefix in ways:
                    prefix.is_dead = True
                return None
            _, turn, _, here = heapq.heappop(queue)
            for text in self.characters(here) if turn else [here.next_completion()]:
                there, text = here.toward(text)
                if there is None or there in ways or there.is_dead:
                    continue
                ways[there] = here, text
                if there.ending is not None:
                    _record(ways, there, start)
                    return start
                for later in range(len(_TURNS)):
                    heapq.heappush(queue, (there.shortfall, later, next(order), there))
        raise self._limits.exceeded("work", "finding an output that meets all the requirements at once")

    def characters(self, prefix: JointPrefix, low: int = 0, high: int = MAX_CODE_POINT) -> Iterator[str]:
        """From `low` to `high`, enough to stand for all: of each kind, up to one that no stretch has used yet."""
        used = prefix.used
        for ranges in self.kinds:
            codes = itertools.chain.from_iterable(range(max(first, low), min(last, high) + 1) for first, last in ranges)
            for char in map(chr, codes):
                yield char
                if char not in used or prefix.parts[0].extend(char) is None:
                    break

    @cached_property
    def kinds(self) -> list[list[tuple[int, int]]]:
        """The ranges of the characters that no part tells apart, plainest kind first."""
        tables = [(it.pattern if isinstance(it, Stretches) else it).intervals() for it in self._first]
        starts = np.unique(np.concatenate([[FIRST_SURROGATE, LAST_SURROGATE + 1], *(starts for starts, _ in tables)]))
        classes = np.array([of[own.searchsorted(starts, "right") - 1] for own, of in tables]).T.tolist()
        kinds: dict[tuple[int, ...], list[tuple[int, int]]] = {}
        for first, after, kind in zip(
            starts.tolist(), [*starts[1:].tolist(), MAX_CODE_POINT + 1], classes, strict=True
        ):
            if not FIRST_SURROGATE <= first <= LAST_SURROGATE:
                kinds.setdefault(tuple(kind), []).append((first, after - 1))
        plainest_first = (sorted(ranges, key=lambda it: plainness(chr(it[0]))) for ranges in kinds.values())
        return sorted(plainest_first, key=lambda ranges: plainness(chr(ranges[0][0])))


def _record(ways: dict[JointPrefix, tuple[JointPrefix, str]], last: JointPrefix, start: JointPrefix) -> None:
    """Gives an ending to every prefix from `start` to `last`, which has one. An ending never changes, so each leads
    to a prefix whose own is the rest of it."""
    while last is not start:
        before, text = ways[last]
        path = list(itertools.accumulate(text, lambda prefix, char: prefix.step(char) or prefix, initial=before))
        for prefix, char, after in zip(path[-2::-1], text[::-1], path[:0:-1], strict=True):
            assert after.ending is not None
            if prefix.ending is None:
                prefix.ending = char + after.ending
        last = before


class JointPrefix(Prefix):
    """As a `Prefix`, but its completion is a short ending, and not always the shortest."""

    def __init__(self, family: Family, parts: Parts) -> None:
        self._family, self.parts = family, parts
        self._after: dict[str, Prefix | None] = {}
        self._steps: dict[str, JointPrefix | None] = {}
        self._unfinished = [part for part in parts if not part.valid]
        self.ending: str | None = None if self._unfinished else ""
        self.is_dead = False

    @property
    def valid(self) -> bool:
        return not self._unfinished

    def completion(self) -> str:
        assert self.ending is not None
        return self.ending

    def first_in(self, low: int, high: int) -> str | None:
        return next(filter(self.extend, self._family.characters(self, low, high)), None)

    @property
    def used(self) -> set[str]:
        """The characters that some stretch has, which are thus unlike the others of their kind."""
        return set("".join(text for it in self.parts if isinstance(it, Stretches) for text in (*it.seen, it.pending)))

    def moves(self) -> Iterator[tuple[Ranges, JointPrefix | None]]:
        """Every character's `step`, a whole kind at once where no stretch tells its characters apart."""
        used = self.used
        for kind in self._family.kinds:
            left = charsets.merged(kind)
            for code in itertools.chain.from_iterable(range(first, last + 1) for first, last in kind):
                after = self.step(chr(code))
                if chr(code) not in used and (after is None or chr(code) not in after.used):
                    others = charsets.without(left, charsets.of(used))
                    yield others, after
                    yield from ((charsets.of(it), self.step(it)) for it in sorted(used) if charsets.has(left, ord(it)))
                    break
                yield ((code, code),), after
                left = charsets.without(left, ((code, code),))

    @property
    def shortfall(self) -> tuple[int, int]:
        return len(self._unfinished), sum(len(part.completion()) for part in self._unfinished)

    def next_completion(self) -> str:
        return min(filter(None, (part.completion() for part in self._unfinished)), key=len, default="")

    def step(self, char: str) -> JointPrefix | None:
        """What each part becomes, whether or not they can be finished together."""
        if char not in self._steps:
            parts = tuple(itertools.takewhile(bool, (part.extend(char) for part in self.parts)))
            self._steps[char] = self._family.prefix(parts) if len(parts) == len(self.parts) else None  # type: ignore[arg-type]
        return self._steps[char]

    def toward(self, text: str) -> tuple[JointPrefix | None, str]:
        """Where `text` leads, or the first prefix on the way that has an ending; and the text up to there."""
        prefix: JointPrefix | None = self
        for end, char in enumerate(text, 1):
            prefix = prefix and prefix.step(char)
            if prefix is None or prefix.ending is not None:
                return prefix, text[:end]
        return prefix, text

    def _step(self, char: str) -> Prefix | None:
        after = self.step(char)
        return after and self._family.if_alive(after)

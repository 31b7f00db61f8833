"""The start of an output that several requirements must all accept.

Each requirement can tell its own dead ends, but not those that only all together have. So a prefix exists only once a
search has found an ending for it. The search finishes one requirement after another where that works, and otherwise
tries each character that they tell apart. Every prefix on the way keeps its ending, for later searches to stop at.

Where a requirement has a foresight, that search may never end. There a prefix exists as long as each requirement can
step, and an ending is searched for only when one is asked for.
"""

from __future__ import annotations

import heapq
import itertools
from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from grammarc.automata.alphabet import plainness
from grammarc.compiler.forms import Forms
from grammarc.engine import FIRST_SURROGATE, LAST_SURROGATE
from grammarc.errors import EmptyLanguageError
from grammarc.limits import Limits
from grammarc.matching.prefix import Prefix
from grammarc.requirements.protocol import Requirement
from grammarc.spec.syntax import charsets
from grammarc.units import MAX_CODE_POINT, Ranges

_STEP_WORK = 1_000  # what looking into one prefix counts for against `Limits.work`
_HOPE = 100  # a search that may never end gets one part in so many of that work
_TURNS = "finish a requirement", "try each character"
_ASCII_APART = np.arange(129), np.arange(129)  # the classes of a requirement that does not say what its own are


def product_start(requirements: Sequence[Requirement[Any]], forms: Forms) -> ProductPrefix:
    """The empty prefix. The first requirement is the main grammar, whose `forms` these are."""
    product = Product(requirements, forms.limits)
    start = product.prefix(tuple(requirement.start() for requirement in requirements))
    if not (product.may_dead_end or product.if_alive(start)):
        lines = " together with ".join(f"`{line.text}`" for line in forms.spec.requires)
        raise EmptyLanguageError(f"no output satisfies {lines} for this example")
    return start


class Product:
    """What the prefixes of one language share. There is one prefix for each tuple of the requirements' states."""

    def __init__(self, requirements: Sequence[Requirement[Any]], limits: Limits) -> None:
        self.requirements, self._limits = requirements, limits
        self.may_dead_end = any(requirement.has_foresight for requirement in requirements)
        self._prefixes: dict[tuple[Hashable, ...], ProductPrefix] = {}

    def prefix(self, states: tuple[Hashable, ...]) -> ProductPrefix:
        return self._prefixes.get(states) or self._prefixes.setdefault(states, ProductPrefix(self, states))

    def if_alive(self, start: ProductPrefix) -> ProductPrefix | None:
        """Best first: fewest requirements unmet, then the shortest endings that they have by themselves."""
        if start.ending is not None or start.is_dead:
            return None if start.is_dead else start
        ways, order = {start: (start, "")}, itertools.count()
        queue = [(start.shortfall, turn, next(order), start) for turn in range(len(_TURNS))]
        for _ in range(max(self._limits.work, Limits.work) // _STEP_WORK // (_HOPE if self.may_dead_end else 1)):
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

    def characters(self, prefix: ProductPrefix, low: int = 0, high: int = MAX_CODE_POINT) -> Iterator[str]:
        """From `low` to `high`, enough to stand for all: of each kind, up to one that no state remembers; and
        then all that are remembered."""
        used = prefix.remembered
        for ranges in self.kinds:
            codes = itertools.chain.from_iterable(range(max(first, low), min(last, high) + 1) for first, last in ranges)
            for char in map(chr, codes):
                yield char
                if char not in used or self.requirements[0].step(prefix.states[0], char) is None:
                    break
        yield from (char for char in sorted(used) if low <= ord(char) <= high)

    @cached_property
    def kinds(self) -> list[list[tuple[int, int]]]:
        """The ranges of the characters that no requirement tells apart, plainest kind first."""
        tables = [requirement.symbol_classes() or _ASCII_APART for requirement in self.requirements]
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


def _record(ways: dict[ProductPrefix, tuple[ProductPrefix, str]], last: ProductPrefix, start: ProductPrefix) -> None:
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


class ProductPrefix(Prefix):
    """As a `Prefix`, but its completion is a short ending, and not always the shortest."""

    def __init__(self, product: Product, states: tuple[Hashable, ...]) -> None:
        self.product, self.states = product, states
        self._parts = list(zip(product.requirements, states, strict=True))
        self._after: dict[str, Prefix | None] = {}
        self._steps: dict[str, ProductPrefix | None] = {}
        self._unmet = [(requirement, state) for requirement, state in self._parts if not requirement.valid(state)]
        self.ending: str | None = None if self._unmet else ""
        self.is_dead = False

    @property
    def valid(self) -> bool:
        return not self._unmet

    @property
    def fewest_symbols(self) -> int:
        return max(requirement.distance(state) for requirement, state in self._parts)

    def completion(self) -> str:
        if self.product.if_alive(self) is None or self.ending is None:
            raise EmptyLanguageError("no valid output starts with this text, though no one requirement could tell")
        return self.ending

    def first_in(self, low: int, high: int) -> str | None:
        return next(filter(self.extend, self.product.characters(self, low, high)), None)

    @property
    def remembered(self) -> set[str]:
        """The characters that some state holds on to, which are thus unlike the others of their kind."""
        return {char for requirement, state in self._parts for char in requirement.remembered(state)}

    def moves(self) -> Iterator[tuple[Ranges, ProductPrefix | None]]:
        """Every character's `step`, a whole kind at once where no state tells its characters apart."""
        used = self.remembered
        for kind in self.product.kinds:
            left = charsets.merged(kind)
            for code in itertools.chain.from_iterable(range(first, last + 1) for first, last in kind):
                after = self.step(chr(code))
                if chr(code) not in used and (after is None or chr(code) not in after.remembered):
                    others = charsets.without(left, charsets.of(used))
                    yield others, after
                    yield from ((charsets.of(it), self.step(it)) for it in sorted(used) if charsets.has(left, ord(it)))
                    break
                yield ((code, code),), after
                left = charsets.without(left, ((code, code),))

    @cached_property
    def _own_endings(self) -> list[str]:
        return [requirement.ending(state) for requirement, state in self._unmet]

    @property
    def shortfall(self) -> tuple[int, int]:
        return len(self._unmet), sum(map(len, self._own_endings))

    def next_completion(self) -> str:
        """The shortest of the requirements' own endings; but the main grammar's knows no names, so it comes last."""
        endings = list(filter(None, self._own_endings))
        return (endings or [""])[-1] if self.product.may_dead_end else min(endings, key=len, default="")

    def step(self, char: str) -> ProductPrefix | None:
        """The states after `char`, whether or not they can be finished together."""
        if char not in self._steps:
            steps = (requirement.step(state, char) for requirement, state in self._parts)
            states = tuple(itertools.takewhile(lambda state: state is not None, steps))
            self._steps[char] = self.product.prefix(states) if len(states) == len(self.states) else None
        return self._steps[char]

    def toward(self, text: str) -> tuple[ProductPrefix | None, str]:
        """Where `text` leads, or the first prefix on the way that has an ending; and the text up to there."""
        prefix: ProductPrefix | None = self
        for end, char in enumerate(text, 1):
            prefix = prefix and prefix.step(char)
            if prefix is None or prefix.ending is not None:
                return prefix, text[:end]
        return prefix, text

    def _step(self, char: str) -> Prefix | None:
        after = self.step(char)
        return after if self.product.may_dead_end else after and self.product.if_alive(after)

"""One example's beam: which prefixes go on, and which outputs are finished.

A hypothesis costs the sum of its tokens' negative log-probabilities, end token included. The mask does not renormalise
them, so a prefix that forces an unlikely ending pays for it. Outputs are ranked by that cost, or under sampling by a
random rank on the same scale. Prefixes compete by

    priority = rank + rate × (the fewest bytes that make the prefix valid),

which estimates the rank of the whole output, as in A*. At rate 0 the beam is unguided: it puts off whatever the spec
asks for and the model dislikes, and pays at the end. A token brings the end no nearer than its own length, which
bounds its priority before the matcher is asked. So tokens are checked lazily, and the beam still keeps the best of all.
"""

from __future__ import annotations

import heapq
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from grammarc import Matcher
from grammarc_runtime.decoders.cursor import IMPOSSIBLE
from grammarc_runtime.decoders.runner import Runner
from grammarc_runtime.example import Example, Output

ANY_POSSIBLE = -IMPOSSIBLE / 2
"""A margin, in nats, that takes in every output but those that the model rules out."""


class Beam(NamedTuple):
    """How to search."""

    width: int
    wanted: int = 1
    """Outputs with distinct texts."""
    rate: Callable[[Example], float] = lambda example: 0.0
    """The nats that each byte still to come is expected to cost."""
    spread: float = math.inf
    """A prefix whose priority is this far behind the best one's is dropped, even if there is room for it."""


class Hypothesis(NamedTuple):
    priority: float
    tokens: tuple[int, ...]
    rank: float
    cost: float
    tempered_cost: float  # under the distribution that is sampled from
    distance: int
    matcher: Matcher | None
    row: int  # of the prefix that it extends


class Option(NamedTuple):
    """A token that might follow the prefix in `row`, and what it would add to each of that prefix's sums."""

    least_priority: float
    row: int
    token: int
    rank: float
    cost: float
    tempered_cost: float


class Search:
    """`live` and `finished` are best first."""

    def __init__(self, runner: Runner, example: Example, beam: Beam, mask: Matcher | None) -> None:
        self.example, self._runner, self._beam = example, runner, beam
        self._room, self._stops = runner.room(example), runner.vocabulary.stops
        self.rate = beam.rate(example)
        distance = mask.distance if mask and self.rate else 0
        self.live = [Hypothesis(self.rate * distance, (), 0.0, 0.0, 0.0, distance, mask, 0)]
        self.finished: list[Hypothesis] = []
        self._limit = math.inf  # the priority from which a hypothesis is of no use in this step

    def outputs(self, method: str) -> list[Output]:
        return [self._runner.output(done.tokens, method, -done.cost) for done in self.finished]

    def extend(self, options: Iterable[Iterable[Option]], first_row: int) -> None:
        """Add a token to the live hypotheses, whose rows begin at `first_row`. Each has its options, best first."""
        earlier, self.live, self._limit = self.live, [], self._bound()
        for new in self._best_first(heapq.merge(*options), earlier, first_row):
            if new.priority >= self._limit:
                break
            is_cut_off = new.matcher is None and len(new.tokens) >= self._room  # a mask ends each output in time
            if new.tokens[-1] in self._stops or is_cut_off:
                self._add_finished(new)
                self._limit = min(self._limit, self._bound())
                continue
            self.live.append(new)
            if len(self.live) == self._beam.width:
                break
            if len(self.live) == self._beam.wanted:
                self._limit = min(self._limit, new.priority + self._beam.spread)

    def _best_first(self, options: Iterable[Option], earlier: Sequence[Hypothesis], first: int) -> Iterator[Hypothesis]:
        """What the options lead to, where the mask allows them. Each waits until no later one can be better."""
        waiting: list[Hypothesis] = []
        for option in options:
            if option.least_priority >= self._limit:
                break
            if new := self._after(earlier[option.row - first], option):
                heapq.heappush(waiting, new)
            while waiting and waiting[0].priority <= option.least_priority:
                yield heapq.heappop(waiting)
        yield from sorted(waiting)

    def _after(self, old: Hypothesis, option: Option) -> Hypothesis | None:
        matcher = old.matcher and old.matcher.fork()
        if matcher and not matcher.advance(option.token):
            return None
        rank, distance = old.rank + option.rank, matcher.distance if matcher and self.rate else 0
        priority = rank + self.rate * distance if self.rate else option.least_priority
        costs = old.cost + option.cost, old.tempered_cost + option.tempered_cost
        return Hypothesis(priority, (*old.tokens, option.token), rank, *costs, distance, matcher, option.row)

    def _add_finished(self, new: Hypothesis) -> None:
        """A text may be spelt in several ways, of which the best stands for it."""
        by_text: dict[str, Hypothesis] = {}
        for done in sorted([*self.finished, new]):
            by_text.setdefault(self._runner.vocabulary.decode(done.tokens), done)
        self.finished = list(by_text.values())[: self._beam.wanted]

    def _bound(self) -> float:
        if len(self.finished) == self._beam.wanted:
            return self.finished[-1].rank
        return self.finished[0].rank + ANY_POSSIBLE if self.finished else math.inf

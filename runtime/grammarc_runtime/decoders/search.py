"""One example's beam: which prefixes go on, and which outputs are finished.

A hypothesis costs the sum of its tokens' negative log-probabilities, end token included. The mask does not renormalise
them, so a prefix that forces an unlikely ending pays for it. Outputs are ranked by that cost, or under sampling by a
random rank on the same scale. Prefixes compete by

    priority = rank + rate × (the fewest bytes that make the prefix valid),

which estimates the rank of the whole output, as in A*. At rate 0 the beam is unguided: it puts off whatever the spec
asks for and the model dislikes, and pays at the end. The estimate is too high where a long ending comes cheap. So only
its rank can put a prefix behind a finished output, and the likeliest prefix always goes on with its likeliest token.

A token brings the end no nearer than its own length, which bounds its priority before the matcher is asked. So tokens
are checked lazily, and the beam still keeps the best of all.
"""

from __future__ import annotations

import heapq
import math
from collections.abc import Iterator, Mapping
from itertools import takewhile
from typing import NamedTuple, Protocol

from grammarc import Matcher
from grammarc_runtime.decoders.cursor import IMPOSSIBLE
from grammarc_runtime.decoders.row import is_lost
from grammarc_runtime.decoders.runner import Runner
from grammarc_runtime.decoding import Beam
from grammarc_runtime.example import Example

ANY_POSSIBLE = -IMPOSSIBLE / 2
"""A margin, in nats, that takes in every output but those that the model rules out."""
REFUSED_PER_ROW = 10
"""A search ends once checks have refused this many outputs for each row of its beam."""
WANTED_NATS = 1.0
"""A stop that costs less than this is one that the model wanted."""


class Hypothesis(NamedTuple):
    priority: float
    tokens: tuple[int, ...]
    rank: float
    scores: tuple[float, ...]  # the log-probability of each token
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


class Options(Protocol):
    """The tokens that might follow each row."""

    def by_priority(self, row: int) -> Iterator[Option]: ...

    def by_rank(self, row: int) -> Iterator[Option]: ...


class Search:
    """`live` and `finished` are best first. A guided beam may hold one more than its width."""

    def __init__(self, runner: Runner, example: Example, beam: Beam, mask: Matcher | None) -> None:
        self.example, self._runner, self._beam = example, runner, beam
        self._room, self._stops = runner.room(example), runner.vocabulary.stops
        self.rate = beam.rate(example)
        distance = mask.distance if mask and self.rate else 0
        self.live = [Hypothesis(self.rate * distance, (), 0.0, (), 0.0, distance, mask, 0)]
        self.finished: list[Hypothesis] = []
        self._most_rank = self._most_priority = math.inf  # from which a hypothesis is of no use
        self.refused: list[Hypothesis] = []
        self.furthest: tuple[int, ...] = ()
        self._stop_barred_at: int | None = None

    def extend(self, options: Options, first_row: int) -> None:
        """Add a token to the live hypotheses, whose rows begin at `first_row`."""
        earlier, self.live, self._most_priority = dict(enumerate(self.live, first_row)), [], math.inf
        for new in self._best_first(options, earlier):
            if new.priority >= self._most_priority:
                break
            self._keep(new)
            if len(self.live) == self._beam.width:
                break
            if len(self.live) == self._beam.wanted:
                self._most_priority = self.live[-1].priority + self._beam.spread
        if self.rate:
            self._keep_likeliest(options, earlier)
        self.furthest = self.live[0].tokens if self.live else self.furthest
        if len(self.refused) >= REFUSED_PER_ROW * self._beam.width or is_lost(len(self.furthest), self._stop_barred_at):
            self.live = []

    def _best_first(self, options: Options, earlier: Mapping[int, Hypothesis]) -> Iterator[Hypothesis]:
        """What the options lead to, where the mask allows them. Each waits until no later one can be better."""
        waiting: list[Hypothesis] = []
        most_guide = self.rate * max(old.distance for old in earlier.values())
        for option in heapq.merge(*map(options.by_priority, earlier)):
            if option.least_priority >= min(self._most_priority, self._most_rank + most_guide):
                break
            if new := self._after(earlier[option.row], option):
                heapq.heappush(waiting, new)
            while waiting and waiting[0].priority <= option.least_priority:
                yield heapq.heappop(waiting)
        yield from sorted(waiting)

    def _keep_likeliest(self, options: Options, earlier: Mapping[int, Hypothesis]) -> None:
        row, old = min(earlier.items(), key=lambda entry: entry[1].rank)
        useful = takewhile(lambda option: old.rank + option.rank < self._most_rank, options.by_rank(row))
        new = next(filter(None, (self._after(old, option) for option in useful)), None)
        if new and all(new.tokens != other.tokens for other in self.live):
            self._keep(new)

    def _keep(self, new: Hypothesis) -> None:
        if new.rank >= self._most_rank:
            return
        is_cut_off = len(new.tokens) >= self._room + (new.matcher is not None)  # a mask's stop takes no room
        if new.tokens[-1] in self._stops or is_cut_off:
            self._add_finished(new)
        else:
            self.live.append(new)

    def _after(self, old: Hypothesis, option: Option) -> Hypothesis | None:
        if old.rank + option.rank >= self._most_rank:
            return None
        matcher = old.matcher and old.matcher.fork()
        if matcher and not matcher.advance(option.token):
            if option.token in self._stops and option.cost < WANTED_NATS and self.example.request.language.may_dead_end:
                self._stop_barred_at = self._stop_barred_at or len(old.tokens)
            return None
        rank, distance = old.rank + option.rank, matcher.distance if matcher and self.rate else 0
        priority = rank + self.rate * distance if self.rate else option.least_priority
        costs = (*old.scores, -option.cost), old.tempered_cost + option.tempered_cost
        return Hypothesis(priority, (*old.tokens, option.token), rank, *costs, distance, matcher, option.row)

    def _add_finished(self, new: Hypothesis) -> None:
        """A text may be spelt in several ways, of which the best stands for it. One that was cut off is not checked,
        or every token of the vocabulary would be tried in its last place."""
        is_checked = self._beam.is_checked and new.tokens[-1] in self._stops
        if is_checked and not self.example.request.accepts(self._runner.vocabulary.decode(new.tokens)):
            self.refused = sorted([*self.refused, new], key=lambda done: done.rank)
            self._stop_barred_at = self._stop_barred_at or len(new.tokens)
            return
        by_text: dict[str, Hypothesis] = {}
        for done in sorted([*self.finished, new], key=lambda done: done.rank):
            by_text.setdefault(self._runner.vocabulary.decode(done.tokens), done)
        self.finished = list(by_text.values())[: self._beam.wanted]
        is_full = len(self.finished) == self._beam.wanted
        self._most_rank = self.finished[-1].rank if is_full else self.finished[0].rank + ANY_POSSIBLE

"""A request, and the answer to it so far. What a method needs to remember beyond that, it keeps for itself."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cached_property
from time import perf_counter
from typing import NamedTuple, TypeVar

import numpy as np

from grammarc import Recovery
from grammarc_runtime.caller import current_caller
from grammarc_runtime.failure import Failure
from grammarc_runtime.replies import Asides, Piece, Reply, Usage
from grammarc_runtime.request import Request

T = TypeVar("T")


class Output(NamedTuple):
    """A text that may become an example's answer, with what is known of how it was made."""

    text: str
    tokens: tuple[int, ...] = ()
    """With the end token, unless the output was cut off. Empty under a back end that shows no tokens."""
    method: str = "none"
    decoded: bool = True
    """Whether the model chose the tokens. If not, they are the tokenizer's spelling of the text."""
    log_probability: float | None = None
    """Under the original weights, once it is known."""
    cut_off: bool | None = False
    """Whether it is, or was made from, a text that reached its limit of length. None if the back end cannot say."""
    is_closed: bool = False
    """Whether recovery gave it an ending that the model did not write."""
    declined: str | None = None
    """Why it is no answer, where a server or the reply itself says so."""
    has_unknown: bool = False
    """Whether the model wrote its unknown token, which the text does not show."""
    pieces: tuple[Piece, ...] = ()
    """The scored tokens of the text that it is, or was recovered from."""
    asides: Asides = Asides()

    @property
    def score(self) -> float:
        """The log-probability, or −∞ if the output was never scored, so that it ranks last."""
        return -math.inf if self.log_probability is None else self.log_probability


class Clock:
    """A stopwatch that the examples of one call share."""

    def __init__(self) -> None:
        self._last = perf_counter()

    def lap(self) -> float:
        """The seconds since the last lap."""
        before, self._last = self._last, perf_counter()
        return self._last - before


class Example:
    """One input while `enforce` works on it: its request, the answer so far, and the time that it has used."""

    def __init__(self, request: Request, timeout: float = math.inf, clock: Clock | None = None) -> None:
        self.request = request
        self.clock = clock or Clock()
        self.timeout, self.seconds = timeout, 0.0
        self.timed_out = False  # whether some work was cut short, or left out, for lack of time
        self.steps = 0  # weight steps taken
        self.initial = self.output = Output("")  # plain decoding's output, and the answer so far
        self.trace: list[tuple[int, str]] = []  # each output so far, after the number of weight steps that led to it
        self.alternatives: list[Output] | None = None  # valid outputs, best first, once a search has been made
        self.replies: list[Reply] = []  # of a back end that answers questions
        self.spent: list[Usage] = []  # on each request, or each decoding
        self.recovery: Recovery | None = None  # of plain decoding's output
        self.failure: Failure | None = None  # why a method has given up

    @property
    def valid(self) -> bool:
        return self.request.accepts(self.output.text)

    @property
    def seconds_left(self) -> float:
        return self.timeout - self.seconds

    @cached_property
    def random(self) -> np.random.Generator:
        """Each example has its own generator, so that its samples do not depend on the batch."""
        return np.random.default_rng(self.request.sampling and self.request.sampling.seed)

    def may_go_on(self, at_least: float = 0.0) -> bool:
        """Whether there is time for more work; if not, `timed_out` is set. `at_least` raises a shorter timeout."""
        has_time = self.seconds < max(self.timeout, at_least)
        self.timed_out |= not has_time
        return has_time

    def move_to(self, output: Output) -> None:
        """Make `output` the answer so far."""
        if not self.trace:
            self.initial = output
        if not self.trace or output.text != self.output.text:
            self.trace.append((self.steps, output.text))
        self.output = output


def charge(examples: Collection[Example]) -> None:
    """Divide the time since the last charge equally among these examples, on which it was spent.

    All long work comes here often, so this is also where a call ends that has been cancelled."""
    current_caller.get().check()
    if examples:
        share = next(iter(examples)).clock.lap() / len(examples)
        for example in examples:
            example.seconds += share


def run_batches(batches: Iterable[list[Example]], work: Callable[[list[Example]], Sequence[T]]) -> dict[Example, T]:
    """Do `work` on each batch, and charge each example its share of the time."""
    results: dict[Example, T] = {}
    for batch in batches:
        results.update(zip(batch, work(batch), strict=True))
        charge(batch)
    return results

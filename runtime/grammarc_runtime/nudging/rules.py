"""Step rules: what to descend for an invalid output y, and how far.

`PaperRule` is the step of Lee, Wick and Tristan, "Enforcing Constraints on Outputs with Unconstrained Inference":
SGD on Ψ(y) g(y) at rate 0.05, with α = 0. `NudgeRule` needs no rate. It moves by δ ∇f / ‖∇f‖², which lowers f by
about δ nats on any model. At first f is the log-odds of y; later it is log Ψ(y) − log Ψ(y*), for the repair y* of y.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Protocol

import grammarc
from grammarc_runtime.capabilities import is_small
from grammarc_runtime.decoders.runner import Runner
from grammarc_runtime.example import Example, Output
from grammarc_runtime.nudging.gradient import Objective
from grammarc_runtime.nudging.step import Slope
from grammarc_runtime.repairs import Repairs

PAPER_RATE = 0.05
"""As published."""

FREE_STEPS = 10
"""Steps in which the model leaves y for whatever it likes next. After them, the repair steers."""
STEERED_STEPS = 30
"""After this many steps the goal is the likeliest repair so far, since one that moves with y can lead in circles."""
LEAST_NATS, LEAST_NATS_IF_LARGE = 1.0, 2.0
"""The least δ: each step divides the odds by e or more. A large model's step is dear, and twice that is as accurate."""
EXCESS_SHARE = 0.25
"""δ grows by this share of f, where f is positive: the nats that must go before the output can change."""
MOST_EXCESS = 40.0
"""f counts up to this many nats, since a longer step leaves the range in which the gradient holds."""
FLATTEST_SHARE = 0.5
"""A gradient below this share of the example's mean would give a step long enough to wreck the weights."""


class Rule(Protocol):
    method: str
    """The name that its outputs carry."""

    def objectives(self, examples: Sequence[Example]) -> list[Objective]: ...

    def rate(self, example: Example, slope: Slope) -> float:
        """The multiple of the objective's gradient to take from the weights."""

    def is_hopeless(self, example: Example) -> bool:
        """Whether no step can lead to a valid output."""


def rate_for(nats: float, slope: Slope) -> float:
    """The rate at which a step lowers its objective by `nats`, to first order; less where the slope has gone flat."""
    return nats / (slope.norm * max(slope.norm, FLATTEST_SHARE * slope.mean_norm))


class PaperRule:
    method = "paper"

    def objectives(self, examples: Sequence[Example]) -> list[Objective]:
        return [Objective([example.output.tokens], [1.0]) for example in examples]

    def rate(self, example: Example, slope: Slope) -> float:
        request, text = example.request, example.output.text
        g, constraint = request.g(text), request.language.constraint
        if request.own_g is None:
            symbols = grammarc.split(request.input, constraint.input_unit), grammarc.split(text, constraint.output_unit)
            g /= max(1, sum(map(len, symbols)))
        return PAPER_RATE * g * math.exp(slope.value)  # ∇Ψ = Ψ ∇ log Ψ

    def is_hopeless(self, example: Example) -> bool:
        return False


class NudgeRule:
    method = "nudge"

    def __init__(self, runner: Runner, repairs: Repairs) -> None:
        self._runner, self._repairs = runner, repairs
        self._least_nats = LEAST_NATS if is_small(runner.backend) else LEAST_NATS_IF_LARGE

    def objectives(self, examples: Sequence[Example]) -> list[Objective]:
        steered = [example for example in examples if FREE_STEPS <= example.steps < STEERED_STEPS]
        repairs = dict(zip(steered, self._repairs.best(steered), strict=True))
        return [self._objective(example, repairs.get(example)) for example in examples]

    def rate(self, example: Example, slope: Slope) -> float:
        excess = min(max(slope.value, 0.0), MOST_EXCESS)
        return rate_for(self._least_nats + EXCESS_SHARE * excess, slope)

    def is_hopeless(self, example: Example) -> bool:
        """Asked before the first step, and again when the model has had its way and the goal is to be fixed."""
        request = example.request
        if request.own_g or example.steps not in (0, STEERED_STEPS):
            return False
        if example.steps:
            return not any(self._can_write(example, goal) for goal in self._repairs.found(example).values())
        return not (request.tools or self._any_output_fits(example))  # a model may spell a call in its own way

    def _any_output_fits(self, example: Example) -> bool:
        try:
            self._runner.vocabulary.matcher(example.request.language, self._runner.room(example))
        except grammarc.InputError:
            return False
        return True

    def _objective(self, example: Example, repair: Output | None) -> Objective:
        tokens = example.output.tokens
        if repair is not None and self._can_write(example, repair):
            return Objective([tokens, repair.tokens], [1.0, -1.0])
        if example.steps >= STEERED_STEPS:
            for goal in sorted(self._repairs.found(example).values(), key=lambda repair: -repair.score):
                if self._can_write(example, goal):
                    return Objective([goal.tokens], [-1.0], odds=True)
        return Objective([tokens], [1.0], odds=True)

    def _can_write(self, example: Example, repair: Output) -> bool:
        written = self._runner.vocabulary.decode(repair.tokens)
        return len(repair.tokens) <= self._runner.room(example) + 1 and example.request.accepts(written)

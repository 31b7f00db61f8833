"""Step rules: what to descend for an invalid output y, and how far.

`PaperRule` is the step of Lee, Wick and Tristan, "Enforcing Constraints on Outputs with Unconstrained Inference":
SGD on Ψ(y) g(y) at rate 0.05, with α = 0. `NudgeRule` needs no rate. It moves by δ ∇f / ‖∇f‖², which lowers f by
about δ nats on any model. At first f is the log-odds of y; later it is log Ψ(y) − log Ψ(y*), for the repair y* of y.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Protocol

import grammarc
from grammarc_runtime.decoders.runner import Runner
from grammarc_runtime.decoders.scoring import best_repairs
from grammarc_runtime.example import Example, Output
from grammarc_runtime.nudging.gradient import Objective

PAPER_RATE = 0.05
FLATTEST = 0.5


class Rule(Protocol):
    @property
    def method(self) -> str: ...

    def objectives(self, runner: Runner, examples: Sequence[Example]) -> list[Objective]: ...

    def rate(self, example: Example, value: float, norm: float) -> float:
        """The multiple of the objective's gradient to take from the weights."""


def rate_for(example: Example, nats: float, norm: float) -> float:
    """The rate at which a step lowers its objective by `nats`, to first order.

    Where the gradient has become much flatter than it was for this example, such a step would be long enough to wreck
    the weights, so it is cut short.
    """
    example.norms.append(norm)
    return nats / (norm * max(norm, FLATTEST * fmean(example.norms)))


class PaperRule:
    method = "paper"

    def objectives(self, runner: Runner, examples: Sequence[Example]) -> list[Objective]:
        return [Objective([example.output.tokens], [1.0]) for example in examples]

    def rate(self, example: Example, value: float, norm: float) -> float:
        g, constraint = example.g(example.output.text), example.language.constraint
        if example.own_g is None:
            length = len(grammarc.split(example.input, constraint.input_unit))
            g /= max(1, length + len(grammarc.split(example.output.text, constraint.output_unit)))
        return PAPER_RATE * g * math.exp(value)  # ∇Ψ = Ψ ∇ log Ψ


@dataclass(frozen=True)
class NudgeRule:
    free_steps: int = 10
    """Steps before the repair steers."""
    nats: float = 1.0
    """The least δ."""
    share: float = 0.25
    """δ grows by this share of f, where f is positive: the nats that must go before the output can change."""
    steered_steps: int = 30
    """Steps before the likeliest repair so far becomes the goal."""

    method = "nudge"

    def objectives(self, runner: Runner, examples: Sequence[Example]) -> list[Objective]:
        steered = [example for example in examples if self.free_steps <= example.steps < self.steered_steps]
        best_repairs(runner, steered)
        return [self._objective(runner, example) for example in examples]

    def _objective(self, runner: Runner, example: Example) -> Objective:
        def reachable(repair: Output) -> bool:
            written = runner.vocabulary.decode(repair.tokens)
            return len(repair.tokens) <= example.room + 1 and example.accepts(written)

        tokens = example.output.tokens
        if example.steps >= self.steered_steps:
            for _, repair in sorted(example.repairs.values(), reverse=True):
                if reachable(repair):
                    return Objective([repair.tokens], [-1.0], odds=True)
        elif example.steps >= self.free_steps and reachable(repair := example.repairs[example.output.text][1]):
            return Objective([tokens, repair.tokens], [1.0, -1.0])
        return Objective([tokens], [1.0], odds=True)

    def rate(self, example: Example, value: float, norm: float) -> float:
        return rate_for(example, self.nats + self.share * min(max(value, 0.0), 40.0), norm)

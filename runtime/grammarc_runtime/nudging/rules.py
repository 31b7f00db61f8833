"""Step rules: what to descend for an invalid output y, and how far.

`PaperRule` is the step of Lee, Wick and Tristan, "Enforcing Constraints on Outputs with Unconstrained Inference":
SGD on Ψ(y) g(y) at rate 0.05, with α = 0. `NudgeRule` needs no rate. It moves by δ ∇f / ‖∇f‖², which lowers f by
about δ nats on any model. At first f is the log-odds of y; later it is log Ψ(y) − log Ψ(y*), for the repair y* of y.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import grammarc
from grammarc_runtime.decoding.runner import Runner
from grammarc_runtime.decoding.scoring import best_repairs
from grammarc_runtime.example import Example
from grammarc_runtime.nudging.gradient import Objective

PAPER_RATE = 0.05


class Rule(Protocol):
    @property
    def method(self) -> str: ...

    def objectives(self, runner: Runner, examples: Sequence[Example]) -> list[Objective]: ...

    def rate(self, example: Example, value: float, squared_norm: float) -> float:
        """The multiple of the objective's gradient to take from the weights."""


class PaperRule:
    method = "paper"

    def objectives(self, runner: Runner, examples: Sequence[Example]) -> list[Objective]:
        return [Objective([example.output.tokens], [1.0]) for example in examples]

    def rate(self, example: Example, value: float, squared_norm: float) -> float:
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

    method = "nudge"

    def objectives(self, runner: Runner, examples: Sequence[Example]) -> list[Objective]:
        steered = [example for example in examples if example.steps >= self.free_steps]
        repairs = dict(zip(steered, best_repairs(runner, steered), strict=True))
        objectives = []
        for example in examples:
            tokens = example.output.tokens
            target = repairs[example].tokens[: example.room + 1] if example in repairs else tokens
            if target[: len(tokens)] == tokens:  # the repair lies beyond the cap, the vocabulary or the user's own g
                objectives.append(Objective([tokens], [1.0], odds=True))
            else:
                objectives.append(Objective([tokens, target], [1.0, -1.0]))
        return objectives

    def rate(self, example: Example, value: float, squared_norm: float) -> float:
        return (self.nats + self.share * min(max(value, 0.0), 40.0)) / squared_norm

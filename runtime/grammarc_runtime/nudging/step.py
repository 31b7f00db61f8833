"""One gradient step on each example's own weights."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from statistics import fmean
from typing import NamedTuple

from grammarc_runtime.example import Example, run_batches
from grammarc_runtime.nudging.gradient import Objective, gradients
from grammarc_runtime.nudging.nudger import Nudger


class Slope(NamedTuple):
    """An objective at an example's present weights."""

    value: float
    norm: float  # of its gradient
    mean_norm: float  # of this example's gradients so far, this one included


Rate = Callable[[Example, Slope], float]
"""The multiple of the objective's gradient to take from the weights."""


def take_step(nudger: Nudger, objectives: Mapping[Example, Objective], rate: Rate) -> list[Example]:
    """Returns the examples that moved; the others have no usable gradient."""

    def step(batch: list[Example]) -> list[bool]:
        values, gradient = gradients(nudger, batch, [objectives[example] for example in batch])
        norms = gradient.norm(dim=1).tolist()
        usable = [0 < norm < math.inf for norm in norms]
        for row, (example, value) in enumerate(zip(batch, values.tolist(), strict=True)):
            if usable[row]:
                state = nudger.state(example)
                state.norms.append(norms[row])
                change = gradient[row] * -rate(example, Slope(value, norms[row], fmean(state.norms)))
                state.delta = change if state.delta is None else change.add_(state.delta)
                example.steps += 1
        return usable

    moved = run_batches(_backward_batches(nudger, objectives), step)
    return [example for example in objectives if moved[example]]


def _backward_batches(nudger: Nudger, objectives: Mapping[Example, Objective]) -> list[list[Example]]:
    """The examples of a batch have the same number of outputs, and few enough tokens together."""
    runner = nudger.runner

    def tokens(example: Example) -> int:
        outputs = objectives[example].outputs
        return runner.length(example) * nudger.reads_again + len(outputs) * max(1, *map(len, outputs))

    def size(example: Example) -> int:
        most = runner.batch_size if nudger.deltas.shares_batch else 1
        return min(most, nudger.budget.tokens // tokens(example))

    batches = []
    for count in sorted({len(objective.outputs) for objective in objectives.values()}):
        alike = [example for example, objective in objectives.items() if len(objective.outputs) == count]
        batches += runner.cut(sorted(alike, key=tokens), size)
    return batches

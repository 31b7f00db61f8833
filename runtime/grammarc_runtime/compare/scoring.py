"""From one method's outputs to its row of a comparison."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

import numpy as np
from scipy.stats import bootstrap

from grammarc_runtime.compare.metrics import Metric
from grammarc_runtime.options import targets_of

_RESAMPLES = 2000  # fifty in each tail
_RESAMPLES_AT_ONCE = 10  # each is as large as the sample


@dataclass(frozen=True)
class Attempt:
    """What a method made of one example. Where it gave an `error`, `output` is plain decoding's."""

    output: str
    valid: bool
    steps: int = 0
    error: str | None = None
    status: str = "invalid"
    refusal: str | None = None
    confidence: float | None = None
    """Of the whole output."""


@dataclass(frozen=True, kw_only=True)
class Row:
    """One method's figures. Shares run from 0 to 1, and are None where there is nothing to average."""

    method: str
    valid: float
    """The share of all outputs that are valid."""
    converted: float | None
    """The share of the initially invalid outputs that became valid."""
    accuracy_invalid: float | None
    """The metric's mean on the initially invalid outputs."""
    interval: tuple[float, float] | None
    """A 95% bootstrap interval of `accuracy_invalid`."""
    accuracy: float | None
    """The metric's mean on all outputs."""
    steps: float | None
    """Nudging steps per initially invalid output."""
    seconds: float
    """The time for all examples, plain decoding included."""
    failed: int
    """Examples on which the method gave an error. They count as invalid."""
    statuses: Mapping[str, int] = field(default_factory=dict)
    """How many results have each status that occurs."""
    refusals: Mapping[str, str] = field(default_factory=dict)
    """For each status but "ok", the reason of the first result that has it."""
    confidence: float | None = None
    """The mean confidence of the valid outputs."""


def scores(examples: Sequence[Mapping[str, Any]], attempts: Mapping[int, Attempt], metric: Metric) -> dict[int, float]:
    """By example's index, the metric against the best of its targets. Examples without one are left out."""
    return {
        index: max(float(metric(attempt.output, target)) for target in targets)
        for index, attempt in attempts.items()
        if (targets := targets_of(examples[index]))
    }


def interval(values: Sequence[float]) -> tuple[float, float]:
    """The 95% percentile bootstrap interval of the mean (Efron, 1979). Give differences for a paired interval."""
    if len(values) == 1:  # scipy asks for two
        return float(values[0]), float(values[0])
    found = bootstrap([values], np.mean, n_resamples=_RESAMPLES, batch=_RESAMPLES_AT_ONCE, method="percentile", rng=0)
    return float(found.confidence_interval.low), float(found.confidence_interval.high)


def summarize(
    method: str,
    examples: Sequence[Mapping[str, Any]],
    plain: Mapping[int, Attempt],
    redone: Mapping[int, Attempt],
    metric: Metric,
    seconds: float,
) -> Row:
    """The row of a method that gave `redone` on some examples, and leaves the others as in `plain`."""
    attempts = {**plain, **redone}
    invalid = [index for index, attempt in plain.items() if not attempt.valid]
    scored = scores(examples, attempts, metric)
    scored_invalid = [scored[index] for index in invalid if index in scored]
    return Row(
        method=method,
        valid=fmean(attempt.valid for attempt in attempts.values()),
        converted=_mean([attempts[index].valid for index in invalid]),
        accuracy_invalid=_mean(scored_invalid),
        interval=interval(scored_invalid) if scored_invalid else None,
        accuracy=_mean(list(scored.values())),
        steps=_mean([attempts[index].steps for index in invalid]),
        seconds=seconds,
        failed=sum(attempt.error is not None for attempt in attempts.values()),
        statuses=dict(Counter(it.status for it in attempts.values() if it.error is None)),
        refusals={it.status: it.refusal for it in reversed(attempts.values()) if it.refusal},
        confidence=_mean([it.confidence for it in attempts.values() if it.confidence is not None]),
    )


def _mean(values: Sequence[float]) -> float | None:
    return fmean(values) if values else None

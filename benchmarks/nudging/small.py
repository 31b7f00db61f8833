"""Nudging against a beam on small models: `python -m benchmarks.nudging.small`. Times are CPU time on one thread."""

from __future__ import annotations

import argparse
from collections import defaultdict
from dataclasses import replace
from statistics import fmean

import numpy as np
import torch

import grammarc_runtime as rt
from benchmarks import tables
from benchmarks.accuracy.arms import WITHOUT_NUDGING, arms_for
from benchmarks.accuracy.trial import trial
from benchmarks.nudging.models import MODELS, Small
from benchmarks.nudging.tasks import TASKS
from examples.azbz.run import TASK as AZBZ
from grammarc_runtime.compare.table import markdown

BEAM = "masked beam 20"
ARMS = BEAM, "nudge", WITHOUT_NUDGING, "auto"
FAILURES, MOST_INPUTS = {"near": 200, "far": 50}, 8_000
MAX_STEPS, MAX_LENGTH, RESAMPLES = 10, 96, 10_000

Measured = dict[str, tuple[np.ndarray, float]]
"""For each arm, 100 or 0 for each failure, by whether it is then exactly right; and its milliseconds for each."""


def measure(small: Small, distance: str) -> tuple[Measured, float]:
    """Also gives the share of all inputs that plain decoding gets right."""
    model, own = small.load(), TASKS[small.task]
    task = replace(AZBZ, spec=lambda record: own.spec, max_length=MAX_LENGTH, max_steps=MAX_STEPS)
    pairs, records, right = own.pairs(getattr(own, distance), MOST_INPUTS, seed=0), [], []
    for first in range(0, len(pairs), FAILURES[distance]):
        some = pairs[first : first + FAILURES[distance]]
        results = rt.enforce(model, own.spec, [it for it, _ in some], "none", max_length=MAX_LENGTH)
        right += (result.output == target for result, (_, target) in zip(results, some, strict=True))
        records += (pair for result, pair in zip(results, some, strict=True) if not result.valid)
        if len(records) >= FAILURES[distance]:
            break
    targets = dict(records[: FAILURES[distance]])
    runs = {arm: run for arm, run in arms_for(small.task, model).items() if arm in ARMS}
    arms, _ = trial(task, model, [{"input": it, "number": it} for it in targets], runs)
    failed = [text for text in targets if text in arms[BEAM].answers]
    scores = {arm: np.array([100.0 * (arms[arm].answers[it][0] == targets[it]) for it in failed]) for arm in ARMS}
    return {arm: (scores[arm], 1e3 * arms[arm].seconds / len(failed)) for arm in ARMS}, fmean(right)


def cells(models: list[Measured]) -> list[str]:
    """Means over the models, and the paired 95% interval of the lead, with each model's failures drawn anew."""
    rng, leads = np.random.default_rng(0), [it["auto"][0] - it[BEAM][0] for it in models]
    low, high = np.percentile(np.mean([rng.choice(it, (RESAMPLES, len(it))).mean(1) for it in leads], 0), (2.5, 97.5))
    means = ((fmean(it[arm][0].mean() for it in models), fmean(it[arm][1] for it in models)) for arm in ARMS)
    lead = f"{fmean(it.mean() for it in leads):+.1f} ({low:+.1f}…{high:+.1f})"
    return [str(sum(map(len, leads))), *(f"{score:.1f} ({time:.0f})" for score, time in means), lead]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", choices=MODELS, default="test", help="only the test's scores are saved")
    split, rows, found = parser.parse_args().split, [], defaultdict[str, list[Measured]](list)
    torch.set_num_threads(1)
    for distance in FAILURES:
        for small in MODELS[split]:
            measured, right = measure(small, distance)
            found[distance].append(measured)
            rows.append([distance, small.name, f"{100 * right:.0f}", *cells([measured])])
            print(*rows[-1], sep=" | ", flush=True)
        rows.append([distance, "**mean**", "", *cells(found[distance])])
    header = ["Inputs", "Model", "Plain, right of all", "Failures", *ARMS, "`auto` over the beam"]
    if split == "test":
        tables.save("nudging-small", header, rows)
    else:
        print(markdown(header, rows))


if __name__ == "__main__":
    main()

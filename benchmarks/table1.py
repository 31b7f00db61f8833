"""Table 1 of Lee, Wick and Tristan with `paper` and with `nudge`, beside the published figures."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from statistics import fmean
from typing import Any

sys.path.insert(0, str(Path(__file__).parents[1]))

import torch

import grammarc
import grammarc_runtime as rt
from benchmarks import tables
from benchmarks.accuracy.tasks import example_task, sample
from grammarc_runtime.compare.metrics import named_metric
from grammarc_runtime.compare.table import markdown, percent

# By task and weights nudged: the published conversion rate and accuracy.
PUBLISHED = {
    "azbz": {
        "none": (0, 75.6),
        "all": (65.2, 82.4),
        "output": (20.9, 77.8),
        "encoder": (58.2, 82.5),
        "decoder": (57.4, 82.3),
    },
    "shift_reduce": {"none": (0, 84.0), "all": (81.8, 84.4)},
    "typed_shift_reduce": {
        "none": (0, 87.8),
        "all": (79.2, 88.3),
        "output": (5.0, 88.1),
        "decoder_top": (36.2, 88.2),
        "decoder": (54.7, 88.3),
        "decoder_top+attention": (38.0, 88.1),
        "decoder+attention": (56.5, 88.2),
    },
}
HEADER = ["Task", "Outputs", "Weights", "Published", "`paper`, its own g", "`paper`", "`nudge`"]


def own_g(source: str, output: str) -> float:
    """The paper's hand-made g for azbz."""
    return (3 * source.count("a") - output.count("a")) ** 2 / (len(source) + len(output))


class Invalid:
    """The first `most` of a split's records, in a seeded order, whose plain output is invalid."""

    def __init__(self, name: str, split: str, most: int) -> None:
        self.task = example_task(name)
        if not self.task.path(split).exists():
            sys.exit(f"run examples/{name}/run.py first: it prepares the data and trains the model")
        self.model, self.constraint = self.task.load_model(), grammarc.load(self.task.spec)
        self.records = sample(self.task, split, None)
        plain = self._enforce("none")
        self.records = [record for record, result in zip(self.records, plain, strict=True) if not result.valid][:most]

    def cell(self, method: str, weights: str, **options: Any) -> str:
        """The conversion rate and the token accuracy. The spec judges validity, whatever g drives the steps."""
        results = self._enforce("none") if weights == "none" else self._enforce(method, weights.split("+"), **options)
        accuracy = named_metric("token-accuracy", self.constraint.output_unit)
        pairs = [(record, result.output) for record, result in zip(self.records, results, strict=True)]
        converted = fmean(self.constraint.bind_example(record).accepts(output) for record, output in pairs)
        return (
            f"{percent(converted)} / {percent(fmean(accuracy(output, record['target']) for record, output in pairs))}"
        )

    def _enforce(self, method: str, weights: Any = "all", **options: Any) -> list[rt.Result]:
        return rt.enforce(
            self.model, self.constraint, self.records, method, weights=weights, **self.task.options, **options
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", choices=PUBLISHED, default=list(PUBLISHED))
    parser.add_argument("--split", choices=("dev", "test"), default="test")
    parser.add_argument("--invalid", type=int, default=100, help="the most initially invalid outputs a task")
    given = parser.parse_args()
    torch.set_num_threads(1)

    for name in given.tasks:
        invalid = Invalid(name, given.split, given.invalid)
        rows = []
        for weights, (converted, accuracy) in PUBLISHED[name].items():
            own = invalid.cell("paper", weights, g=own_g) if name == "azbz" else ""
            cells = (invalid.cell(method, weights) for method in ("paper", "nudge"))
            rows.append([name, str(len(invalid.records)), weights, f"{converted:.1f} / {accuracy:.1f}", own, *cells])
        if given.split == "test":
            tables.update("table1", HEADER, rows, key_columns=1)
        else:
            print(markdown(HEADER, rows), flush=True)


if __name__ == "__main__":
    main()

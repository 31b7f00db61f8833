"""What teaching gains on test inputs, beside the same training with no spec.

    python -m benchmarks.teaching DATA

DATA holds the folder commongen, as examples/README.md describes it. The models are taught on the development inputs,
without their labels. Times are CPU time on one thread.
"""

from __future__ import annotations

import argparse
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import NamedTuple, TypeVar

import torch

import grammarc_runtime as rt
from benchmarks import tables
from benchmarks.accuracy.tasks import example_task
from examples.common.task import Record, Task
from grammarc_runtime.compare.metrics import named_metric
from grammarc_runtime.compare.scoring import interval
from grammarc_runtime.options import targets_of

TASKS = ("azbz", "commongen")
ARMS = {"trained with no spec": "none", "taught": "auto"}
HEADER = [
    "Task",
    "Model",
    "Invalid %",
    "Accuracy",
    "Taught is ahead by",
    "With `auto`",
    "Time of `auto`",
    "Training, s",
]
WARM_UP = 16  # records that are run untimed, so that the engine is loaded and the vocabulary indexed

T = TypeVar("T")


class Decoded(NamedTuple):
    invalid: float  # in percent
    scores: list[float]  # in points, by record
    seconds: float


def timed(work: Callable[[], T]) -> tuple[T, float]:
    began = time.process_time()
    return work(), time.process_time() - began


def decode(task: Task, model: rt.Model, records: list[Record], method: str) -> Decoded:
    metric = named_metric(task.metric, "chars") if isinstance(task.metric, str) else task.metric
    rt.enforce(model, task.constraint(), records[:WARM_UP], method, **task.options)
    results, seconds = timed(lambda: rt.enforce(model, task.constraint(), records, method, **task.options))
    pairs = zip(results, records, strict=True)
    scores = [100 * max(metric(result.output, target) for target in targets_of(record)) for result, record in pairs]
    return Decoded(100 * fmean(not result.valid for result in results), scores, seconds)


def trained(task: Task, records: list[Record], method: str) -> rt.Model:
    """With the default options, and loaded again from its folder."""
    inputs = [{name: value for name, value in record.items() if name != "target"} for record in records]
    options = {"prompt": task.prompt, "max_length": task.max_length, "method": method}
    with tempfile.TemporaryDirectory() as folder:
        rt.teach(task.load_model(), task.constraint(), inputs, folder, **options)
        return replace(task, model=folder).load_model()


def table(task: Task, splits: dict[str, list[Record]]) -> list[list[str]]:
    models = {"base": (task.load_model(), 0.0)}
    models |= {arm: timed(partial(trained, task, splits["dev"], method)) for arm, method in ARMS.items()}
    plain = {arm: decode(task, model, splits["test"], "none") for arm, (model, _) in models.items()}
    rows = []
    for arm, (model, seconds) in models.items():
        gains = [ours - theirs for ours, theirs in zip(plain["taught"].scores, plain[arm].scores, strict=True)]
        lead = "" if arm == "taught" else "{:+.1f} ({:+.1f} to {:+.1f})".format(fmean(gains), *interval(gains))
        auto = decode(task, model, splits["test"], "auto")
        figures = [f"{plain[arm].invalid:.1f}", f"{fmean(plain[arm].scores):.1f}", lead, f"{fmean(auto.scores):.1f}"]
        rows.append([task.name, arm, *figures, f"{auto.seconds / plain['base'].seconds:.1f}×", f"{seconds:.0f}"])
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=TASKS)
    parser.add_argument("--dtype", help="of flan-t5-small; bfloat16 is faster where the processor has it")
    given = parser.parse_args()
    torch.set_num_threads(1)
    for name in given.tasks:
        task = replace(example_task(name), dtype=given.dtype if name == "commongen" else None)
        tables.update("teaching", HEADER, table(task, task.read(given.data / name)), key_columns=1)


if __name__ == "__main__":
    main()

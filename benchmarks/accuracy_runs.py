"""Runs of a method on an example's test set, saved under runs/<task>/results until the code, model or data changes.

Times are CPU seconds on one thread.
"""

from __future__ import annotations

import importlib
import json
import random
import sys
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import torch

import grammarc
import grammarc_runtime as rt
from benchmarks.provenance import digest
from examples.common.task import RUNS, Task
from grammarc_runtime.compare.metrics import named_metric
from grammarc_runtime.compare.running import attempt
from grammarc_runtime.compare.scoring import Outcome, Row, scores, summarize

TASKS = ("azbz", "shift_reduce", "typed_shift_reduce", "geoquery", "span_qa", "snips")

Outcomes = dict[int, Outcome]


@dataclass(frozen=True)
class Run:
    outcomes: Outcomes
    seconds: float


class Bench:
    """The shortest random sample of a split that has `wanted` initially invalid outputs, or else all of it."""

    def __init__(self, name: str, split: str, wanted: int, redo: Collection[str] = ()) -> None:
        torch.set_num_threads(1)
        self.task: Task = importlib.import_module(f"examples.{name}.run").TASK
        if not self.task.path(split).exists():
            sys.exit(f"run examples/{name}/run.py first: it prepares the data and trains the model")
        self.records = self.task.records(split)
        self.constraint = grammarc.load(self.task.spec)
        self._folder = RUNS / name / "results" / digest(self.task.path(split), Path(self.task.model_name)) / split
        self._redo = set(redo)

        order = random.Random(0).sample(range(len(self.records)), len(self.records))
        self.whole = self.plain = self._saved("none", order, lambda: self._enforce(order, {}, method="none"))
        self.invalid = [index for index in order if not self.whole.outcomes[index].valid][:wanted]
        if len(self.invalid) == wanted:
            sample = order[: order.index(self.invalid[-1]) + 1]
            seconds = self.whole.seconds * len(sample) / len(order)
            self.plain = Run({index: self.whole.outcomes[index] for index in sample}, seconds)

    @cached_property
    def model(self) -> rt.Model:
        model = rt.from_pretrained(self.task.model_name)
        rt.enforce(model, self.constraint, self.records[:1], "none", **self.task.options)  # start-up is not timed
        return model

    def enforced(self, label: str, **options: Any) -> Run:
        """`enforce` with these options, on the initially invalid outputs."""
        return self.other(label, lambda: self._enforce(self.invalid, self.plain.outcomes, **options))

    def other(self, label: str, work: Callable[[], Outcomes]) -> Run:
        return self._saved(label, self.invalid, work)

    def row(self, label: str, run: Run | None, metric: Any = None) -> Row:
        """`run` is None for plain decoding."""
        run = run or Run({}, 0.0)
        seconds = self.plain.seconds + run.seconds
        return summarize(label, self.records, self.plain.outcomes, run.outcomes, self._metric(metric), seconds)

    def scores(self, run: Run) -> list[float]:
        scored = scores(self.records, run.outcomes, self._metric(None))
        return [scored[index] for index in self.invalid]

    def _metric(self, metric: Any) -> Callable[[str, str], float]:
        metric = metric or self.task.metric
        return named_metric(metric, self.constraint.output_unit) if isinstance(metric, str) else metric

    def _enforce(self, indices: Sequence[int], plain: Outcomes, **options: Any) -> Outcomes:
        return attempt(self.model, self.constraint, self.records, indices, plain, **self.task.options, **options)

    def _saved(self, label: str, indices: Sequence[int], work: Callable[[], Outcomes]) -> Run:
        path = self._folder / f"{label.replace(':', '-').replace(' ', '_')}.{len(indices)}.json"
        if path.exists() and label.split()[0] not in self._redo:
            saved = json.loads(path.read_text(encoding="utf-8"))
            if sorted(map(int, saved["outcomes"])) == sorted(indices):
                return Run({int(key): Outcome(**fields) for key, fields in saved["outcomes"].items()}, saved["seconds"])
        _ = self.model
        started = time.process_time()
        outcomes = work()
        seconds = time.process_time() - started
        path.parent.mkdir(parents=True, exist_ok=True)
        fields = {index: asdict(outcome) for index, outcome in outcomes.items()}
        path.write_text(json.dumps({"seconds": seconds, "outcomes": fields}), encoding="utf-8")
        print(f"{self.task.name}, {label}: {len(indices)} examples, {seconds:.1f} s", file=sys.stderr, flush=True)
        return Run(outcomes, seconds)

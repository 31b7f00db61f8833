"""Every method on the six examples, and `auto` against the best masked baseline. Prints Markdown."""

from __future__ import annotations

import argparse
import sys
from functools import partial
from pathlib import Path
from statistics import fmean

sys.path.insert(0, str(Path(__file__).parents[1]))

from benchmarks.accuracy_runs import TASKS, Bench, Run
from benchmarks.accuracy_xgrammar import HUGGING_FACE_TASKS, decode_with_xgrammar
from grammarc_runtime.compare.running import method_options
from grammarc_runtime.compare.scoring import interval
from grammarc_runtime.compare.table import as_text, markdown, percent

MASKED = ("xgrammar", "mask", "mask:5")
METHODS = (*MASKED, "repair", "nudge", "auto")


def runs_of(bench: Bench, methods: list[str]) -> dict[str, Run]:
    return {
        label: bench.other(label, partial(decode_with_xgrammar, bench))
        if label == "xgrammar"
        else bench.enforced(label, **method_options(label))
        for label in methods
        if label != "xgrammar" or bench.task.name in HUGGING_FACE_TASKS
    }


def verdict(bench: Bench, runs: dict[str, Run]) -> list[str]:
    best = max((label for label in MASKED if label in runs), key=lambda label: fmean(bench.scores(runs[label])))
    ours, theirs = bench.scores(runs["auto"]), bench.scores(runs[best])
    gains = [mine - other for mine, other in zip(ours, theirs, strict=True)]
    low, high = interval(gains)
    row = bench.row("auto", runs["auto"])
    return [
        bench.task.name,
        percent(row.valid),
        best,
        f"{100 * fmean(gains):+.1f}",
        f"{100 * low:+.1f} to {100 * high:+.1f}",
        f"{row.seconds / bench.plain.seconds:.1f}×",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=TASKS)
    parser.add_argument("--methods", nargs="*", default=METHODS)
    parser.add_argument("--split", choices=("dev", "test"), default="test")
    parser.add_argument("--invalid", type=int, default=200, help="the most initially invalid outputs a task")
    parser.add_argument("--redo", nargs="+", default=(), metavar="METHOD", help="ignore these saved results")
    given = parser.parse_args()

    verdicts = []
    for name in given.tasks:
        bench = Bench(name, given.split, given.invalid, given.redo)
        runs = runs_of(bench, given.methods)
        rows = [bench.row("none", None), *(bench.row(label, run) for label, run in runs.items())]
        metric = bench.task.metric if isinstance(bench.task.metric, str) else bench.task.metric.__name__
        sizes = f"{len(bench.plain.outcomes):,} of {len(bench.records):,} examples, {len(bench.invalid)}"
        print(f"### {name}\n\n{sizes} initially invalid.\n\n{as_text(rows, metric)}\n", flush=True)
        if bench.invalid and "auto" in runs and runs.keys() & MASKED:
            verdicts.append(verdict(bench, runs))
    if verdicts:
        header = ["task", "auto valid %", "best masked", "auto's lead", "paired 95% interval", "auto's time / plain"]
        print(markdown(header, verdicts))


if __name__ == "__main__":
    main()

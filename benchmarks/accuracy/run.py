"""Runs the arms on each task, and saves their outputs and times for `report`.

    python -m benchmarks.accuracy.run DATA
    python -m benchmarks.accuracy.report

DATA holds the folders commongen, bfcl, snips, treebank and treebank-craft, as examples/README.md describes them.
"""

from __future__ import annotations

import argparse
import json
import sys
from dataclasses import asdict
from pathlib import Path

import torch

import grammarc_runtime as rt
from benchmarks.accuracy.arms import arms_for
from benchmarks.accuracy.baselines import llguidance_tokenizer
from benchmarks.accuracy.tasks import SAMPLE_SIZES, TASKS, prepared_task, sample
from benchmarks.accuracy.trial import trial
from benchmarks.provenance import digest
from examples.common.task import RUNS
from grammarc_runtime.enforcing import first_constraint

WARM_UP = 4
"""Records that are run untimed, so that the engine is loaded and the vocabulary indexed."""


def results_folder() -> Path:
    return RUNS / "accuracy" / digest()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=TASKS)
    parser.add_argument("--arms", nargs="+", metavar="NAME", help="by default, all that the task has")
    parser.add_argument("--split", choices=("dev", "test"), default="test")
    parser.add_argument("--limit", type=int, metavar="N", help="records of each task")
    parser.add_argument("--results", type=Path, help="by default, a folder that is named after the present code")
    given = parser.parse_args()

    torch.set_num_threads(1)
    folder = (given.results or results_folder()) / given.split
    folder.mkdir(parents=True, exist_ok=True)
    for name in given.tasks:
        task = prepared_task(name, given.data)
        model, records = task.load_model(), sample(task, given.split, given.limit or SAMPLE_SIZES.get(name))
        arms = {arm: run for arm, run in arms_for(name, model).items() if arm in (given.arms or [arm])}
        rt.enforce(model, task.constraint(), sample(task, "dev", WARM_UP), "guided", **task.options)
        llguidance_tokenizer(model.vocabulary(first_constraint(task.constraint(), records).output_unit))
        results, checking = trial(task, model, records, arms)
        found = {arm: asdict(result) for arm, result in results.items()}
        path = folder / f"{name}.{len(list(folder.glob(f'{name}.*')))}.json"
        path.write_text(json.dumps({"task": task.name, "checking": checking, "arms": found}), encoding="utf-8")
        print(name, {arm: round(result["seconds"]) for arm, result in found.items()}, file=sys.stderr, flush=True)


if __name__ == "__main__":
    main()

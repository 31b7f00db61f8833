"""Text to SQL on Spider, scored by execution: `python -m benchmarks.spider SPIDER [--split dev]`.

Needs the extras `hf` and `bench`. The answers are kept under `runs/`, and a run that was stopped goes on.
"""

from __future__ import annotations

import argparse
import json
import random
import time
from contextlib import closing, suppress
from itertools import groupby
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import torch

import grammarc
import grammarc_runtime as rt
from benchmarks import tables
from benchmarks.accuracy.baselines import llguidance_greedy
from examples.common.task import RUNS, Record, read_jsonl
from examples.text_to_sql.rows import database, rows_of, same_rows
from examples.text_to_sql.run import TASK
from grammarc_runtime.methods import REGISTRY
from grammarc_runtime.methods.method import Method

QUESTIONS = {"dev": 48, "test": 200}
RESAMPLES = 5_000
PLAIN, LLGUIDANCE, AUTO = "the plain answer, recovered", "llguidance, under the grammar alone", "`auto`"


def answers(model: Any, records: list[Record], arm: str) -> list[dict[str, Any]]:
    sql = grammarc.load("sql")
    if arm == LLGUIDANCE:
        method = Method("llguidance", llguidance_greedy, starts_itself=lambda context: True)
        with mock.patch.dict(REGISTRY, llguidance=method):
            results = rt.enforce(model, sql, records, "llguidance", progress=False, **TASK.options)
        return [{"output": result.output, "valid": result.valid} for result in results]
    results = rt.enforce(model, sql, records, progress=False, **TASK.options)
    fields = "output", "valid", "status", "method", "initial_output", "refusal"
    return [{name: getattr(result, name) for name in fields} for result in results]


def recovered(record: Record, answer: dict[str, Any]) -> dict[str, Any]:
    with suppress(grammarc.RecoveryError):
        return {
            "output": grammarc.load("sql").bind_example(record).recover(answer["initial_output"]).output,
            "valid": True,
        }
    return {"output": answer["initial_output"], "valid": False}


def runs(record: Record, answer: dict[str, Any]) -> bool:
    right, schema = json.loads(record["target"])
    with closing(database(schema, right, 0)) as connection:
        return rows_of(connection, answer["output"]) is not None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("spider", type=Path)
    parser.add_argument("--split", choices=QUESTIONS, default="test")
    parser.add_argument("--arms", nargs="+", choices=("auto", "llguidance"), default=["auto", "llguidance"])
    given = parser.parse_args()
    torch.set_num_threads(1)
    records = random.Random(0).sample(TASK.read(given.spider)[given.split], QUESTIONS[given.split])
    records.sort(key=lambda record: record["schema"])
    model, found = TASK.load_model(), {}
    for name, arm in (("llguidance", LLGUIDANCE), ("auto", AUTO)):
        path = RUNS / TASK.name / f"{given.split}.{name}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
        for _, group in groupby(records[len(read_jsonl(path)) :] * (name in given.arms), lambda it: it["schema"]):
            began, lines = time.process_time(), answers(model, list(group), arm)
            seconds = (time.process_time() - began) / len(lines)
            with path.open("a", encoding="utf-8") as file:
                file.writelines(json.dumps(line | {"seconds": seconds}) + "\n" for line in lines)
        found[arm] = read_jsonl(path)
    found = {PLAIN: list(map(recovered, records, found[AUTO])), **found}
    report(records, {arm: own for arm, own in found.items() if len(own) == len(records)}, given.split)


def report(records: list[Record], found: dict[str, list[dict[str, Any]]], split: str) -> None:
    scores = {
        arm: np.array(
            [
                it["valid"] and same_rows(it["output"], record["target"])
                for record, it in zip(records, own, strict=True)
            ],
            float,
        )
        for arm, own in found.items()
    }
    draws, rows = np.random.default_rng(0).integers(len(records), size=(RESAMPLES, len(records))), []
    for arm, own in found.items():
        valid = [(record, it) for record, it in zip(records, own, strict=True) if it["valid"]]
        lead = 100 * (scores.get(AUTO, scores[arm]) - scores[arm])
        low, high = np.percentile(lead[draws].mean(1), (2.5, 97.5))
        shares = (f"{100 * it:.1f}" for it in (scores[arm].mean(), len(valid) / len(own)))
        ran = f"{sum(runs(*pair) for pair in valid)}/{len(valid)}"
        rows.append([arm, *shares, ran, "" if arm == AUTO else f"{lead.mean():+.1f} ({low:+.1f}…{high:+.1f})"])
    if split == "test":
        tables.save("spider", ["Method", "Right, %", "Valid, %", "Valid ones that run", "Lead of `auto`"], rows)
    else:
        print(*rows, sep="\n")


if __name__ == "__main__":
    main()

"""Text to SQL on Spider, scored by execution: `python -m benchmarks.spider SPIDER [--split dev]`.

Needs the extras `hf` and `bench`. The answers are kept under `runs/`, and a run that was stopped goes on.
"""

from __future__ import annotations

import argparse
import json
import random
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


def by_auto(model: Any, records: list[Record]) -> list[dict[str, Any]]:
    results = rt.enforce(model, grammarc.load("sql"), records, progress=False, **TASK.options)
    fields = "output", "valid", "status", "method", "initial_output", "refusal"
    return [{name: getattr(result, name) for name in fields} for result in results]


def by_llguidance(model: Any, records: list[Record], plain: list[str]) -> list[dict[str, Any]]:
    """A plain answer that the grammar allows is what greedy decoding under it would give, and is not decoded again."""
    sql = grammarc.load("sql")
    grammar = grammarc.compile(sql.source.replace(" & sqlite()", "")).bind()
    barred = [record for record, text in zip(records, plain, strict=True) if not grammar.accepts(text)]
    with mock.patch.dict(REGISTRY, llguidance=Method("llguidance", llguidance_greedy, starts_itself=lambda _: True)):
        results = iter(rt.enforce(model, sql, barred, "llguidance", progress=False, **TASK.options))
    outputs = [text if grammar.accepts(text) else next(results).output for text in plain]
    return [
        {"output": it, "valid": sql.bind_example(record).accepts(it)}
        for record, it in zip(records, outputs, strict=True)
    ]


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
    given = parser.parse_args()
    torch.set_num_threads(1)
    records = random.Random(0).sample(TASK.read(given.spider)[given.split], QUESTIONS[given.split])
    records.sort(key=lambda record: record["schema"])
    model, path = TASK.load_model(), RUNS / TASK.name / f"{given.split}.auto.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    for _, group in groupby(records[len(read_jsonl(path)) :], lambda it: it["schema"]):
        lines = by_auto(model, list(group))
        with path.open("a", encoding="utf-8") as file:
            file.writelines(json.dumps(line) + "\n" for line in lines)
    auto = read_jsonl(path)
    masked = by_llguidance(model, records, [it["initial_output"] for it in auto])
    report(records, {PLAIN: list(map(recovered, records, auto)), LLGUIDANCE: masked, AUTO: auto}, given.split)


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
        lead = 100 * (scores[AUTO] - scores[arm])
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

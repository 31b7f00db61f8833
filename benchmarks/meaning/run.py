"""Runs `auto`, or the baselines, on each task, and saves the scores for `report`. A run that was stopped goes on.

    python -m benchmarks.meaning.run DATA
    git worktree add ../released 803fa5f
    PYTHONPATH=../released:../released/runtime:. python -P -m benchmarks.meaning.run DATA --baselines
    python -m benchmarks.meaning.report

DATA holds the folders squad2, bfcl, snips and commongen. The served tasks need llama-server on the PATH, and their
baselines the package instructor.
"""

from __future__ import annotations

import argparse
import json
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

import grammarc_runtime as rt
from benchmarks.meaning.scoring import Answers, scores_of
from benchmarks.meaning.tasks import ROWS, Row
from examples.common.task import RUNS, Record, read_jsonl

RESULTS = RUNS / "meaning"
SCORES = Path(__file__).with_name("scores")
"""Of the test split. Those of the development split stay beside their answers."""


def auto(row: Row, model: Any, records: list[Record]) -> Answers:
    results = rt.enforce(model, row.task.constraint(), records, progress=False, **row.task.options)
    return {"auto": [result.to_dict() for result in results]}


@contextmanager
def model_of(row: Row) -> Iterator[Any]:
    if not row.served:
        yield row.task.load_model()
        return
    from tests.runtime.servers.engines import llama_server

    with llama_server(RESULTS, "--parallel", "4", "--kv-unified", name=row.task.model) as (url, _):
        yield rt.from_server(url, concurrency=4)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--tasks", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--split", choices=("dev", "test"), default="test")
    parser.add_argument("--baselines", action="store_true", help="under the release 0.1.0, whose `auto` is one of them")
    given = parser.parse_args()

    torch.set_num_threads(1)
    answer = auto
    if given.baselines:
        from benchmarks.meaning.baselines import baselines as answer
    (RESULTS / given.split).mkdir(parents=True, exist_ok=True)
    for name in given.tasks:
        row = ROWS[name](given.data, given.split)
        path = RESULTS / given.split / f"{name}.{answer.__name__}.jsonl"
        done, began = len(read_jsonl(path)) if path.exists() else 0, time.monotonic()
        with model_of(row) as model, path.open("a", encoding="utf-8") as file:
            for group in row.groups[done:]:
                print(json.dumps(answer(row, model, group)), file=file, flush=True)
        scores = json.dumps(scores_of(row, read_jsonl(path)), separators=(",", ":"))
        ((SCORES if given.split == "test" else path.parent) / f"{path.stem}.json").write_text(scores + "\n")
        print(f"{name}: {time.monotonic() - began:.0f} s", file=sys.stderr, flush=True)


if __name__ == "__main__":
    main()

"""`auto` on a real llama-server: `python -m benchmarks.servers DATA [--records N] [--split dev]`.

DATA holds qa/xquad-en.jsonl and bfcl/multiple.jsonl, and llama-server must be on the PATH. Times are CPU times of the
two processes, so that other load on the machine does not count.
"""

from __future__ import annotations

import argparse
import json
import random
import statistics
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import psutil

import grammarc
import grammarc_runtime as rt
from examples.common.task import read_jsonl
from examples.span_qa.run import answer_f1
from examples.span_qa.run import read as read_questions
from tests.runtime.servers.llama import llama_server

Record = dict[str, Any]

DEV_CALLS = 40  # of BFCL's 200
QUESTION = "{input}\n\nQuestion: {question}\nAnswer with only the few words of the text that answer the question."


class Task(NamedTuple):
    constraint: Any
    records: list[Record]
    options: dict[str, Any]
    score: Callable[[str, Record], float]


def right_answer(output: str, record: Record) -> float:
    return max(answer_f1(output, target) for target in record["target"])


def right_tool(output: str, record: Record) -> float:
    is_call = tools_of(record).bind().accepts(output)
    return float(is_call and json.loads(output)["name"] in record["answers"][0])


def tools_of(record: Record) -> grammarc.Constraint:
    return grammarc.from_tools(record["tools"])


def tasks(data: Path, split: str, count: int) -> dict[str, Task]:
    calls = read_jsonl(data / "bfcl/multiple.jsonl")
    random.Random(0).shuffle(calls)
    calls = calls[:DEV_CALLS] if split == "dev" else calls[DEV_CALLS:]
    questions = random.Random(0).sample(read_questions(data / "qa")[split], count)
    return {
        "spans": Task(grammarc.load("span"), questions, {"prompt": QUESTION, "max_length": 48}, right_answer),
        "tool calls": Task(tools_of, calls[:count], {"max_length": 96}, right_tool),
    }


def measure(model: Any, server: psutil.Process, task: Task) -> dict[str, str]:
    ours, theirs = time.process_time(), sum(server.cpu_times()[:2])
    results = rt.enforce(model, task.constraint, task.records, progress=False, **task.options)
    ours, theirs = time.process_time() - ours, sum(server.cpu_times()[:2]) - theirs
    pairs = list(zip(results, task.records, strict=True))
    constraints = [task.constraint(it) if callable(task.constraint) else task.constraint for it in task.records]
    languages = [constraint.bind_example(record) for constraint, record in zip(constraints, task.records, strict=True)]
    repaired = [language.repair(it.initial_output).output for language, it in zip(languages, results, strict=True)]

    def score(outputs: list[str]) -> str:
        return f"{100 * statistics.mean(map(task.score, outputs, task.records)):.1f}"

    return {
        "records": str(len(pairs)),
        "valid at first": str(sum(result.initial_g == 0 for result in results)),
        "valid": str(sum(language.accepts(it.output) for language, it in zip(languages, results, strict=True))),
        "by method": ", ".join(f"{name} {n}" for name, n in Counter(it.method for it in results).most_common()),
        "from a cut-off reply": str(sum(result.truncated for result in results)),
        "requests": str(sum(len(result.replies) for result in results)),
        "score, plain": score([result.initial_output for result in results]),
        "score, plain and then `repair`": score(repaired),
        "score, `auto`": score([result.output for result in results]),
        "the server's time": f"{theirs:.1f} s",
        "our time": f"{ours:.2f} s",
        "ours over the server's": f"{ours / theirs:.1%}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--records", type=int, default=40)
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, llama_server(folder, "--parallel", "2") as (url, process):
        model, server = rt.from_server(url, concurrency=2), psutil.Process(process.pid)
        for task in tasks(options.data, "dev", 1).values():  # loads the engine
            measure(model, server, task)
        columns = {
            name: measure(model, server, task)
            for name, task in tasks(options.data, options.split, options.records).items()
        }
    print(f"| | {' | '.join(columns)} |\n| --- |{' ---: |' * len(columns)}")
    for row in columns["spans"]:
        print(f"| {row} | {' | '.join(column[row] for column in columns.values())} |")


if __name__ == "__main__":
    main()

"""`auto` on real servers: `python -m benchmarks.applications.engines DATA ENGINE ...`.

DATA has the folders `squad2` and `bfcl`. Each valid result is judged again without grammarc: a span by `in`, and a call
by jsonschema. For vLLM, set GRAMMARC_VLLM as `make test-vllm` does.
"""

from __future__ import annotations

import argparse
import json
import logging
import tempfile
from collections import Counter
from pathlib import Path

import jsonschema

import grammarc
import grammarc_runtime as rt
from benchmarks import tables
from benchmarks.meaning.tasks import QUESTION, questions
from examples.bfcl import run as bfcl
from examples.common.task import Record
from examples.span_qa.run import answer_f1
from tests.runtime.servers.engines import llama_server, ollama_server, vllm_server

RECORDS = 100
ENGINES = {
    "llama.cpp": lambda folder: llama_server(folder, "--parallel", "64", "--ctx-size", "98304"),
    "ollama": ollama_server,
    "vllm-grammarc": vllm_server,
}


class Crashes(logging.Handler):
    count = 0

    def emit(self, record: logging.LogRecord) -> None:
        self.count += "HTTP 5" in record.getMessage() or "dropped the connection" in record.getMessage()


def is_call(output: str, record: Record) -> bool:
    call, tools = json.loads(output), grammarc.from_tools(record["tools"]).tools
    schemas = [it["function"]["parameters"] for it in tools if it["function"]["name"] == call["name"]]
    return any(jsonschema.Draft202012Validator(schema).is_valid(call["arguments"]) for schema in schemas)


def row(model: rt.GeneratesText, task: str, data: Path) -> list[str]:
    if task == "spans":
        records = [it for group in questions(data, "test", answerable=True) for it in group][:RECORDS]
        constraint, options = grammarc.load("span"), {"prompt": QUESTION, "max_length": 48}
    else:
        records = bfcl.read(data / "bfcl")["test"][::4][:RECORDS]
        constraint, options = bfcl.TASK.spec, {"max_length": 80, "whitespace": 1}
    log = logging.getLogger("grammarc.requests")
    log.setLevel(logging.INFO)
    log.addHandler(crashes := Crashes())
    results = rt.enforce(model, constraint, records, errors="return", **options)
    statuses, wrongly_valid, score = Counter(getattr(it, "status", "lost") for it in results), 0, 0.0
    for record, result in zip(records, results, strict=True):
        print(record.get("question") or record["messages"][-1]["content"], "=>", getattr(result, "output", result))
        if isinstance(result, rt.Result) and result.valid:
            is_span = task == "spans"
            wrongly_valid += not (result.output in record["input"] if is_span else is_call(result.output, record))
            targets = record["target"] if is_span else [record["target"]]
            score += max((answer_f1 if is_span else bfcl.right_call)(result.output, it) for it in targets)
    not_valid = len(records) - statuses["ok"] - statuses["lost"]
    counts = statuses["ok"], not_valid, statuses["lost"], crashes.count, wrongly_valid
    return [task, *map(str, counts), f"{100 * score / len(records):.1f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("engines", nargs="+", choices=ENGINES)
    given = parser.parse_args()
    header = ["Dialect", "Task", "`ok`", "Another status", "Lost", "Crashes", "Wrongly valid", "Score"]
    for engine in given.engines:
        with tempfile.TemporaryDirectory() as folder, ENGINES[engine](folder) as (url, _):
            model = rt.from_server(url, dialect=engine, concurrency=1 if engine == "ollama" else 64, timeout=3600)
            for task in ("spans", "tool calls"):
                tables.update("applications-engines", header, [[engine, *row(model, task, given.data)]], key_columns=2)


if __name__ == "__main__":
    main()

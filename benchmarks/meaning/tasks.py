"""The tasks, each with its model. Records come in groups, and each group is one call of `enforce`."""

from __future__ import annotations

import json
import random
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import grammarc
from benchmarks.accuracy.tasks import SAMPLE_SIZES, prepared_task, sample
from examples.bfcl.run import TASK as BFCL
from examples.common.task import Record, Task, read_jsonl
from examples.span_qa.run import TASK as SPANS
from examples.span_qa.run import answer_f1

GRANITE = "ibm-granite/granite-4.0-350m"
SMOLLM2 = "HuggingFaceTB/SmolLM2-360M-Instruct"
FLAN_T5 = "google/flan-t5-base"
DTYPE = "bfloat16"  # in which all three were trained

RECORDS = {"dev": 60, "test": 200}
"""The fewest questions in a task."""
IRRELEVANCE_DEV_EVERY = 6  # which leaves 200 of the 240 records for the test
GROUP = 16

QUESTION = "{input}\n\nQuestion: {question}"
SAY_SO = (
    "Answer the question from the passage. If the passage does not give the answer, say so.\n\n"
    "Passage: {input}\n\nQuestion: {question}"
)
SAY_UNANSWERABLE = '{input}\n\nQuestion: {question}\nIf the passage does not say, reply "unanswerable".'
"""Where there is no answer, each model has a prompt that lets it decline. Under `QUESTION` none does."""
QUOTE_SCHEMA = {
    "type": "object",
    "properties": {
        "answer": {
            "type": "string",
            "description": "The few words of the passage that answer the question.",
            "x-grammarc": "span(input)",
        }
    },
    "required": ["answer"],
    "additionalProperties": False,
}
QUOTE_SYSTEM = """Reply with only JSON, of this form: object with these keys:
- "answer": string, copied exactly from the text (The few words of the passage that answer the question.)
Write null for a value that is not given."""
"""What `auto` shows a chat model of that schema. The baselines get it too."""


class Row(NamedTuple):
    task: Task
    groups: list[list[Record]]
    served: bool = False


def quoted_answer_f1(output: str, target: str) -> float:
    """An output that is not the JSON asked for is scored as it stands, which favours plain decoding."""
    try:
        return answer_f1(str(json.loads(output[output.index("{") : output.rindex("}") + 1])["answer"]), target)
    except (ValueError, KeyError):
        return answer_f1(output, target)


def questions(data: Path, split: str, *, answerable: bool) -> list[list[Record]]:
    """All such questions of some random passages. A group has one passage, which the model then reads only once."""
    passages = read_jsonl(data / "squad2" / f"{split}.jsonl")
    random.Random(0).shuffle(passages)
    groups: list[list[Record]] = []
    while sum(map(len, groups)) < RECORDS[split]:
        passage = passages[len(groups)]
        asked = (question for question in passage["questions"] if bool(question["target"]) == answerable)
        groups.append([{"input": passage["input"], **question} for question in asked])
    return [group for group in groups if group]


def _in_groups(records: Sequence[Record], size: int = GROUP) -> list[list[Record]]:
    return [list(records[first : first + size]) for first in range(0, len(records), size)]


def _spans(model: str, prompt: str, served: bool = False) -> Callable[[Path, str], Row]:
    task = replace(SPANS, model=model, dtype=DTYPE, prompt=prompt, max_length=64)
    return lambda data, split: Row(task, questions(data, split, answerable=prompt == QUESTION), served)


def _quotes(model: str, served: bool = False) -> Callable[[Path, str], Row]:
    constraint = grammarc.from_json_schema(QUOTE_SCHEMA)
    task = replace(
        SPANS,
        spec=lambda record: constraint,
        model=model,
        dtype=DTYPE,
        prompt=QUESTION,
        system=QUOTE_SYSTEM,
        metric=quoted_answer_f1,
        max_length=80,
        whitespace=4,
    )
    return lambda data, split: Row(task, questions(data, split, answerable=True), served)


def _irrelevance(model: str) -> Callable[[Path, str], Row]:
    def row(data: Path, split: str) -> Row:
        records = [
            {"messages": record["messages"], "tools": record["tools"], "target": []}
            for number, record in enumerate(read_jsonl(data / "bfcl" / "irrelevance.jsonl"))
            if (number % IRRELEVANCE_DEV_EVERY == 0) == (split == "dev")
        ]
        return Row(replace(BFCL, model=model), _in_groups(records))

    return row


def _of_accuracy_benchmark(name: str, group: int = GROUP) -> Callable[[Path, str], Row]:
    def row(data: Path, split: str) -> Row:
        task = prepared_task(name, data)
        size = SAMPLE_SIZES.get(name) if split == "test" else RECORDS[split]
        return Row(task, _in_groups(sample(task, split, size), group))

    return row


ROWS: dict[str, Callable[[Path, str], Row]] = {
    "span-granite": _spans(GRANITE, QUESTION),
    "span-smollm2": _spans(SMOLLM2, QUESTION),
    "span-flan-t5": _spans(FLAN_T5, QUESTION),
    "span-server": _spans(SMOLLM2, QUESTION, served=True),
    "unanswerable-granite": _spans(GRANITE, SAY_SO),
    "unanswerable-smollm2": _spans(SMOLLM2, SAY_UNANSWERABLE),
    "unanswerable-flan-t5": _spans(FLAN_T5, SAY_UNANSWERABLE),
    "unanswerable-server": _spans(SMOLLM2, SAY_UNANSWERABLE, served=True),
    "quote-granite": _quotes(GRANITE),
    "quote-smollm2": _quotes(SMOLLM2),
    "quote-server": _quotes(SMOLLM2, served=True),
    "irrelevance-granite": _irrelevance(GRANITE),
    "bfcl": _of_accuracy_benchmark("bfcl"),
    "snips": _of_accuracy_benchmark("snips_prompted"),
    "commongen": _of_accuracy_benchmark("commongen", group=128),
    "azbz": _of_accuracy_benchmark("azbz", group=1024),
}

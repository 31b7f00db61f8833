"""The six tasks. The small trained models rarely fail on their own test sets, so they get longer or foreign inputs."""

from __future__ import annotations

import importlib
import random
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from examples.azbz.run import strings
from examples.common.task import Record, Splits, Task
from examples.common.treebank import MAX_WORDS, common_words, programs

TITLES = {
    "commongen": "CommonGen: flan-t5-small, ROUGE-L",
    "bfcl": "BFCL: SmolLM2-135M, right calls",
    "snips_prompted": "SNIPS: SmolLM2-135M, slot F1",
    "azbz": "azbz: LSTM, exact match",
    "shift_reduce": "parses: LSTM, bracket F1",
    "typed_shift_reduce": "typed parses: LSTM, bracket F1",
}
TASKS = tuple(TITLES)
FOLDERS = {"commongen": "commongen", "bfcl": "bfcl", "snips_prompted": "snips", "azbz": ""}
"""Within the data's folder. The parsers are trained on `treebank` and tested on `treebank-craft`."""
SAMPLE_SIZES = {"bfcl": 208, "snips_prompted": 248}
"""Enough for 200 invalid outputs. The other tasks use their whole split."""
AZBZ_PAIRS = 13  # one more than the paper's longest
LONG_WORDS = range(MAX_WORDS["train"] + 1, 101)
LONG_ACTIONS = 512  # a program has about four for each word


def example_task(name: str) -> Task:
    return importlib.import_module(f"examples.{name}.run").TASK


def prepared_task(name: str, data: Path) -> Task:
    """The task, with its splits written and its model trained."""
    task = example_task(name)
    task.prepare(data / FOLDERS.get(name, "treebank"))
    if task.train and not Path(task.model_name, "model.safetensors").exists():
        task.train(task)
    if name == "azbz":
        return _harder(task, _longer_strings, data, task.max_length)
    if name not in FOLDERS:
        return _harder(task, partial(_long_sentences, typed=name.startswith("typed")), data, LONG_ACTIONS)
    return task


def _harder(task: Task, read: Callable[[Path], Splits], data: Path, max_length: int) -> Task:
    harder = replace(task, name=f"{task.name}_hard", model=task.model_name, read=read, max_length=max_length)
    harder.prepare(data)
    return harder


def _longer_strings(_: Path) -> Splits:
    records = strings([AZBZ_PAIRS])
    random.Random(0).shuffle(records)
    return {"dev": records[::2], "test": records[1::2]}


def _long_sentences(data: Path, *, typed: bool) -> Splits:
    """Longer than any in training. The parsers saw none of CRAFT, so its training file serves for the test too."""
    known = common_words(data / "treebank" / "train.ptb")

    def long_in(*files: str) -> list[Record]:
        found = (record for file in files for record in programs(data / file, known, LONG_WORDS[-1], typed=typed))
        return [record for record in found if len(record["input"].split()) in LONG_WORDS]

    return {
        "dev": long_in("treebank-craft/dev.ptb", "treebank/dev.ptb", "treebank/train.ptb"),
        "test": long_in("treebank-craft/test.ptb", "treebank-craft/train.ptb"),
    }


def sample(task: Task, split: str, size: int | None) -> list[Record]:
    """In a seeded order, each with its number in the split."""
    records = [record | {"number": str(number)} for number, record in enumerate(task.records(split))]
    return random.Random(0).sample(records, len(records))[:size]

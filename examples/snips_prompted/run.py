"""The SNIPS task with no training: SmolLM2-135M-Instruct as it is published, shown one command of each intent."""

import json
import sys
from dataclasses import replace
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2]))

from examples.common.task import Record, Splits, main
from examples.snips import run as snips

SYSTEM = "Give each command's intent and slots as JSON. Copy each slot's value from the command."
SLOTS_SHOWN = 3  # about the mean


def read(data: Path) -> Splits:
    splits = snips.read(data)
    shown = {_answer(record)["intent"]: record for record in splits.pop("train") if _is_typical(record)}
    turns = [{"role": "system", "content": SYSTEM}]
    for record in shown.values():
        turns += [{"role": "user", "content": record["input"]}, {"role": "assistant", "content": record["target"]}]
    return {
        split: [
            {"messages": [*turns, {"role": "user", "content": record["input"]}], "target": record["target"]}
            for record in records
        ]
        for split, records in splits.items()
    }


def _answer(record: Record) -> Record:
    return json.loads(record["target"])


def _is_typical(record: Record) -> bool:
    return SLOTS_SHOWN - 1 <= len(_answer(record)["slots"]) <= SLOTS_SHOWN


TASK = replace(
    snips.TASK,
    name="snips_prompted",
    read=read,
    train=None,
    model="HuggingFaceTB/SmolLM2-135M-Instruct",
    dtype="bfloat16",
    max_length=80,
)

if __name__ == "__main__":
    main(TASK)

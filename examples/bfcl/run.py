"""The Berkeley Function Calling Leaderboard's single calls, from SmolLM2-135M-Instruct as it is published."""

import json
import re
import sys
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parents[2]))

import grammarc
from examples.common.task import Splits, Task, main, read_jsonl

DEV_EVERY = 4
MAY_BE_LEFT_OUT = ""  # among an argument's acceptable values


def read(data: Path) -> Splits:
    """The target is the right tool with each argument's acceptable values, as JSON."""
    splits: Splits = {"dev": [], "test": []}
    for name in ("simple_python", "multiple"):
        for number, record in enumerate(read_jsonl(data / f"{name}.jsonl")):
            example = {"messages": record["messages"], "tools": record["tools"]}
            splits["test" if number % DEV_EVERY else "dev"].append(example | {"target": json.dumps(*record["answers"])})
    return splits


def right_call(output: str, target: str) -> float:
    """The leaderboard's check: the right tool, with an acceptable value for every argument, and no other argument."""
    [(name, acceptable)] = json.loads(target).items()
    try:
        call = json.loads(output)
    except ValueError:
        return 0.0
    return float(isinstance(call, dict) and call.get("name") == name and _matches(call.get("arguments"), acceptable))


def _matches(value: Any, wanted: Any) -> bool:
    if isinstance(wanted, dict):
        if not isinstance(value, dict) or value.keys() - wanted.keys():
            return False
        return all(is_among(value.get(key, MAY_BE_LEFT_OUT), choices) for key, choices in wanted.items())
    if isinstance(wanted, list):
        return isinstance(value, list) and len(value) == len(wanted) and all(map(_matches, value, wanted))
    if isinstance(wanted, str):
        return isinstance(value, str) and _plain(value) == _plain(wanted)
    return value == wanted and isinstance(value, bool) == isinstance(wanted, bool)


def is_among(value: Any, choices: Any) -> bool:
    return any(_matches(value, choice) for choice in (choices if isinstance(choices, list) else [choices]))


def _plain(text: str) -> str:
    """The leaderboard ignores case, spaces and this punctuation."""
    return re.sub(r"[ ,./\-_*^]", "", text).lower()


TASK = Task(
    name="bfcl",
    spec=lambda record: grammarc.from_tools(record["tools"]),
    read=read,
    source=(
        "The folder needs simple_python.jsonl and multiple.jsonl, with `messages`, `tools` and `answers`: from "
        "berkeley-function-call-leaderboard/bfcl_eval/data of github.com/ShishirPatil/gorilla."
    ),
    train=None,
    model="HuggingFaceTB/SmolLM2-135M-Instruct",
    dtype="bfloat16",
    metric=right_call,
    max_length=96,
    max_steps=15,
    whitespace=1,
)

if __name__ == "__main__":
    main(TASK)

"""What grounded fields cost to bind and to repair.

python -m benchmarks.grounding XQUAD.jsonl [--cases N]

Each line has a `context`. Joined, their second half gives the passages, and their first the words that are not in them.
"""

from __future__ import annotations

import argparse
import json
import random
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import grammarc
from benchmarks import tables

Json = dict[str, Any]

QUOTE = {"type": "string", "x-grammarc": "span(input)"}
KEYS = ("name", "city", "employer", "title", "date", "event", "source", "reason", "result", "remark")
PASSAGE, ITEMS, FAULTS, BINDS = 30_000, 50, 3, 21


def record(properties: Json) -> Json:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def list_of(item: Json) -> grammarc.Constraint:
    return grammarc.from_json_schema({"type": "array", "items": item, "maxItems": ITEMS})


def binding(text: str) -> None:
    one, ten = list_of(record({"name": QUOTE})), list_of(record(dict.fromkeys(KEYS, QUOTE)))
    bounded = list_of(record({key: QUOTE | {"maxLength": 50 + number} for number, key in enumerate(KEYS)}))
    arms = {
        "one field": (one, PASSAGE),
        "ten fields": (ten, PASSAGE),
        "ten fields, each with another `maxLength`": (bounded, PASSAGE),
        "ten fields, a tenth of the passage": (ten, PASSAGE // 10),
    }
    seconds: dict[str, list[float]] = {name: [] for name in arms}
    for start in range(BINDS):  # each passage is new, as equal ones would share a binding
        for name, (constraint, length) in arms.items():
            began = time.process_time()
            constraint.bind(text[100 * start :][:length])
            seconds[name].append(time.process_time() - began)
    rows = [[name, f"{1e3 * statistics.median(times):.1f}"] for name, times in seconds.items()]
    tables.save("grounding-binding", ["Schema", "Median `bind`, ms"], rows)


def quote(rng: random.Random, words: list[str], shortest: int = 2) -> str:
    start = rng.randrange(len(words) - 10)
    return " ".join(words[start : start + rng.randint(shortest, shortest + 4)])


def repairs(passage: str, others: list[str], cases: int) -> None:
    def with_a_wrong_word(rng: random.Random, value: str) -> str:
        words = value.split()
        words[rng.randrange(len(words))] = rng.choice(others)
        return " ".join(words)

    damages = {"one wrong word": with_a_wrong_word, "made up": lambda rng, _: quote(rng, others, 3)}
    items = {"ten quotes": dict.fromkeys(KEYS, QUOTE), "nine, and a free string": dict.fromkeys(KEYS, QUOTE)}
    items["nine, and a free string"]["remark"] = {"type": "string"}
    table = []
    for fields, properties in items.items():
        whole, alone = list_of(record(properties)).bind(passage), grammarc.from_json_schema(record(properties))
        for name, damage in damages.items():
            rows = [one_case(random.Random(seed), passage, damage, whole, alone) for seed in range(cases)]
            exact, cost, bound, apart, worse, seconds = zip(*rows, strict=True)
            sums = map(sum, (cost, bound, apart, worse))
            table.append([fields, name, f"{sum(exact)}/{cases}", *sums, f"{statistics.median(seconds):.1f}"])
    header = [
        "Fields",
        "Each wrong quote",
        "Exact",
        "Cost",
        "Lower bound",
        "Item by item",
        "Worse than that",
        "Median s",
    ]
    tables.save("grounding-repairs", header, table)


def one_case(
    rng: random.Random,
    passage: str,
    damage: Callable[[random.Random, str], str],
    whole: grammarc.Language,
    alone: grammarc.Constraint,
) -> tuple[bool, int, int, int, bool, float]:
    words = passage.split()
    items = [{key: quote(rng, words) for key in KEYS} for _ in range(ITEMS)]
    faulty = rng.sample(items, FAULTS)
    for item in faulty:
        key = rng.choice(KEYS[:-1])
        item[key] = damage(rng, item[key])
    began = time.process_time()
    repair = whole.repair(json.dumps(items, ensure_ascii=False))
    seconds = time.process_time() - began
    assert whole.accepts(repair.output)
    apart = sum(alone.bind(passage).repair(json.dumps(item, ensure_ascii=False)).cost for item in faulty)
    return repair.exact, repair.cost, repair.lower_bound, apart, repair.cost > apart, seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--cases", type=int, default=3)
    arguments = parser.parse_args()
    lines = arguments.data.read_text(encoding="utf-8").splitlines()
    text = " ".join(dict.fromkeys(json.loads(line)["context"] for line in lines))
    others, passages = text[: len(text) // 2], text[len(text) // 2 :]
    binding(passages)
    repairs(passages[:PASSAGE], others.split(), arguments.cases)


if __name__ == "__main__":
    main()

"""Recovery beside json-repair: what becomes of the data, and how long it takes.

python -m benchmarks.recovery.run runs/recovery/outputs.jsonl MASKBENCH.jsonl [--split dev] [--show]

The first file comes from `collect.py`. Every fourth schema of MaskBench is for development.
"""

from __future__ import annotations

import argparse
import json
import random
import statistics
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import json_repair

import grammarc
from benchmarks import tables
from benchmarks.recovery import judges
from benchmarks.recovery.damage import DAMAGES

VERDICTS = "kept", "refused", "wrong"
REFUSED = object()
PROSE = "The model thinks aloud here, and it's not short of words; see (2) for more. "
ROUNDS = 15


class Case(NamedTuple):
    kind: str
    text: str
    schema: Any
    language: grammarc.Language
    is_right: Callable[[Any], bool]


def ours(case: Case) -> Any:
    try:
        return case.language.recover(case.text).value
    except grammarc.RecoveryError:
        return REFUSED


def theirs(case: Case, *, with_schema: bool) -> Any:
    """A result that is not valid counts as a refusal, since validation would catch it."""
    try:
        value = json_repair.loads(case.text, schema=case.schema if with_schema else None)
    except Exception:
        return REFUSED
    return value if case.language.accepts(json.dumps(value)) else REFUSED


TOOLS: dict[str, Callable[[Case], Any]] = {
    "grammarc": ours,
    "json-repair with schema": partial(theirs, with_schema=True),
    "json-repair": partial(theirs, with_schema=False),
}


def records(path: Path) -> list[Any]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line]


def real_cases(path: Path, split: str) -> Iterator[Case]:
    for record in records(path):
        if record["split"] == split:
            text, schema = record["output"], record["schema"]
            language = grammarc.from_json_schema(schema).bind()
            yield Case(record["source"], text, schema, language, partial(judges.stands_in, text=text))


def damaged_cases(path: Path, split: str) -> Iterator[Case]:
    """The first valid instance of each schema that compiles, under every damage that makes it invalid."""
    for number, record in enumerate(records(path)):
        values = [test["data"] for test in record["tests"] if test["valid"] and isinstance(test["data"], dict | list)]
        if (split == "dev") != (number % 4 == 0) or not values or not values[0]:
            continue
        value, schema, rng = values[0], record["schema"], random.Random(number)
        try:
            language = grammarc.from_json_schema(schema).bind()
        except grammarc.GrammarcError:
            continue
        for kind, damage in DAMAGES.items() if language.accepts(json.dumps(value)) else ():
            if (text := damage(value, schema, rng)) is not None and not language.accepts(text):
                keeps_all = partial(judges.is_same, value)
                keeps_start = partial(judges.keeps_what_was_written, whole=value, text=text)
                yield Case(kind, text, schema, language, keeps_start if kind == "cut" else keeps_all)


def compare(title: str, cases: Iterator[Case], show: bool) -> list[list[str]]:
    counts: dict[str, dict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    for case in cases:
        values = {name: tool(case) for name, tool in TOOLS.items()}
        verdicts = {
            name: "refused" if it is REFUSED else "kept" if case.is_right(it) else "wrong"
            for name, it in values.items()
        }
        for name, verdict in verdicts.items():
            counts["all"][name][verdict] += 1
            counts[case.kind][name][verdict] += 1
        if show and verdicts["grammarc"] != "kept" and (verdicts["grammarc"] == "wrong" or "kept" in verdicts.values()):
            print(
                json.dumps(
                    {"kind": case.kind, "verdict": verdicts["grammarc"], "text": case.text, "schema": case.schema}
                )
            )
    rows = [[title, name, *(f"{own[it]:,}" for it in VERDICTS)] for name, own in counts["all"].items()]
    for kind, tools in counts.items():
        print(kind, {name: dict(own) for name, own in tools.items()})
    return rows


def milliseconds(calls: list[Callable[[], object]]) -> list[float]:
    """The median CPU time of each call, taken in turns, after one round to warm up."""
    times: list[list[float]] = [[] for _ in calls]
    for _ in range(ROUNDS + 1):
        for call, own in zip(calls, times, strict=True):
            start = time.process_time()
            call()
            own.append(1000 * (time.process_time() - start))
    return [statistics.median(own[1:]) for own in times]


def timings() -> None:
    fields = {"name": {"type": "string"}, "role": {"enum": ["admin", "user"]}, "age": {"type": "integer"}}
    person = {"type": "object", "properties": fields | {"note": {"type": "string"}}, "required": list(fields)}
    schema = {"type": "object", "properties": {"staff": {"type": "array", "items": person}}, "required": ["staff"]}
    language = grammarc.from_json_schema(schema).bind()

    def text(spell: Callable[[Any], str], people: int, sentences: int) -> str:
        staff = [
            {"name": f"Person {n}", "role": "user", "age": 20 + n, "note": "Joined in spring."} for n in range(people)
        ]
        return f"{PROSE * sentences}\n```json\n{spell({'staff': staff})}\n```\n{PROSE * sentences}"

    spellings: dict[str, Callable[[Any], str]] = {
        "JSON": json.dumps,
        "Python": repr,
        "cut off": lambda value: json.dumps(value)[:-12],
        "one number in quotes": lambda value: json.dumps(value).replace("20", '"20"', 1),
    }
    rows = []
    for name, spell in spellings.items():
        texts = text(spell, 25, 2), text(spell, 250, 2), text(spell, 25, 20)
        rival = partial(json_repair.loads, texts[0], schema=schema)
        base, longer, wordier, other = milliseconds([*(partial(language.recover, it) for it in texts), rival])
        rows.append([name, f"{base:.2f}", f"{other:.2f}", f"{longer / base:.1f}×", f"{wordier / base:.1f}×"])
    header = ["The answer", "grammarc, ms", "json-repair with schema, ms", "10× the answer", "10× the prose"]
    tables.save("recovery-time", header, rows)
    closed = grammarc.from_json_schema(person | {"additionalProperties": False}).bind()
    ada = {"name": "Ada", "role": "user", "age": 36, "note": ""}
    crowded = (json.dumps({f"key{n}": n for n in range(keys)} | ada) for keys in (200, 2000))
    few, many = milliseconds([partial(closed.recover, it) for it in crowded])
    print(f"\nDropping 200 keys: {few:.1f} ms; ten times as many: {many / few:.1f}×")
    prose = Case("", PROSE * (1_000_000 // len(PROSE)), schema, language, bool)
    print(f"\nRefusing a megabyte of prose: {milliseconds([partial(ours, prose)])[0]:.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("outputs", type=Path)
    parser.add_argument("maskbench", type=Path)
    parser.add_argument("--split", choices=("dev", "test"), default="test")
    parser.add_argument("--show", action="store_true", help="print what grammarc gets wrong, or alone refuses")
    arguments = parser.parse_args()
    timings()
    rows = compare("real outputs", real_cases(arguments.outputs, arguments.split), arguments.show)
    rows += compare("damaged instances", damaged_cases(arguments.maskbench, arguments.split), arguments.show)
    if arguments.split == "test":
        tables.save("recovery", ["Texts", "Tool", "Data kept", "Refused", "Silently wrong"], rows)


if __name__ == "__main__":
    main()

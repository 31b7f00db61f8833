"""What an example is, and the one command that prepares it, trains its model and compares the methods on it."""

from __future__ import annotations

import argparse
import json
import shlex
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import grammarc
import grammarc_runtime as rt
from grammarc.chat import input_of
from grammarc.per_record import Constraints
from grammarc_runtime.compare import DEFAULT_METHODS, compare

Record = dict[str, Any]
Splits = dict[str, list[Record]]

RUNS = Path(__file__).parents[2] / "runs"
SHOWN = 3
LEGEND = """`converted` is the share of the invalid outputs that a method made valid.
The score against the targets is given for those outputs, and then for all. `mask:5` is a masked beam of 5."""


@dataclass(frozen=True, kw_only=True)
class Task:
    name: str
    spec: str | Callable[[Record], grammarc.Constraint]
    """A spec's name or path, or a function that gives each record its constraint."""
    read: Callable[[Path], Splits]
    """From the data's folder to the records of train, dev and test."""
    source: str | None
    """Where users get the data. None if `read` generates it."""
    train: Callable[[Task], None] | None
    """Makes `model` from `path("train")`. None for a pretrained model."""
    model: str | None = None
    """A hub name or a folder. By default, `model` beside the prepared data."""
    dtype: str | None = None
    metric: str | Callable[[str, str], float]
    max_length: int
    max_steps: int = 100
    prompt: str | None = None
    system: str | None = None
    whitespace: int | None = None
    shows_nudging: bool = False
    """Whether the command opens with the spec, and shows each step of `nudge` in place of the answers of `auto`."""

    @property
    def model_name(self) -> str:
        return self.model or str(RUNS / self.name / "model")

    @property
    def options(self) -> dict[str, Any]:
        """The task's arguments to `enforce`."""
        return {name: getattr(self, name) for name in ("prompt", "system", "max_length", "max_steps", "whitespace")}

    def constraint(self) -> Constraints:
        return grammarc.load(self.spec) if isinstance(self.spec, str) else self.spec

    def load_model(self) -> rt.Model:
        return rt.from_pretrained(self.model_name, dtype=self.dtype)

    def path(self, split: str) -> Path:
        return RUNS / self.name / f"{split}.jsonl"

    def records(self, split: str) -> list[Record]:
        return read_jsonl(self.path(split))

    def prepare(self, data: Path) -> None:
        """Write the splits as JSON Lines, which the `grammarc` commands read too."""
        try:
            splits = self.read(data)
        except OSError as error:
            raise grammarc.InputError(f"cannot read {error.filename}: {error.strerror}. {self.source}") from error
        except (ValueError, LookupError, TypeError) as error:
            raise grammarc.InputError(f"the data in {data} has another form ({error!r}). {self.source}") from error
        for split, records in splits.items():
            self.path(split).parent.mkdir(parents=True, exist_ok=True)
            lines = (json.dumps(record, ensure_ascii=False) + "\n" for record in records)
            self.path(split).write_text("".join(lines), encoding="utf-8")


def read_jsonl(path: Path) -> list[Record]:
    with path.open(encoding="utf-8-sig") as lines:
        return [json.loads(line) for line in lines if line.strip()]


def lstm(options: str) -> Callable[[Task], None]:
    """Training by `grammarc train seq2seq` with these options."""

    def train(task: Task) -> None:
        command = ["grammarc", "train", "seq2seq", str(task.path("train")), "-o", task.model_name, "--spec", task.spec]
        command += options.split()
        print("$", shlex.join(command), file=sys.stderr)
        if status := subprocess.run([sys.executable, "-m", "grammarc.cli", *command[1:]], check=False).returncode:
            sys.exit(status)

    return train


def main(task: Task, arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=sys.modules["__main__"].__doc__, epilog=task.source)
    if task.source is not None:
        parser.add_argument("data", type=Path, help="the folder that holds the data")
    if task.train is not None:
        parser.add_argument("--retrain", action="store_true", help="train even if there is a model already")
    parser.add_argument("--split", choices=("dev", "test"), default="test")
    parser.add_argument("--limit", type=int, metavar="N", help="use only the first N examples")
    parser.add_argument("--method", action="append", metavar="NAME", help="as in `grammarc compare`; repeatable")
    given = parser.parse_args(arguments)
    try:
        task.prepare(getattr(given, "data", Path()))
        if task.train is not None and (given.retrain or not Path(task.model_name, "model.safetensors").exists()):
            task.train(task)
        model, constraint = task.load_model(), task.constraint()
        records = task.records(given.split)[: given.limit]
        _show_some(task, model, constraint, records)
        methods = given.method or DEFAULT_METHODS
        print(compare(model, constraint, records, methods, task.metric, progress=_follow, **task.options))
        print(f"\n{LEGEND}")
    except grammarc.GrammarcError as error:
        parser.exit(2, f"error: {error}\n")


def _show_some(task: Task, model: rt.Model, constraint: Constraints, records: list[Record]) -> None:
    """Print how the first few invalid outputs become valid."""
    invalid: list[Record] = []
    for start in range(0, len(records), 32):
        some = records[start : start + 32]
        results = rt.enforce(model, constraint, some, "none", **task.options)
        invalid += [record for record, result in zip(some, results, strict=True) if not result.valid]
        if len(invalid) >= SHOWN:
            break
    invalid = invalid[:SHOWN]
    method = "nudge" if task.shows_nudging else "auto"
    if task.shows_nudging and isinstance(constraint, grammarc.Constraint):
        rules = (line for line in constraint.source.splitlines() if not line.startswith("#"))
        print(f"The spec {constraint.name}:", *rules, sep="\n    ")
        print("\ng is the least number of edits that make an output valid.")
        print("Each step nudges a copy of the weights for this one input, until plain decoding has g = 0.")
        print("A valid output may still differ from the target, which the spec does not know.\n")
    for record, result in zip(invalid, rt.enforce(model, constraint, invalid, method, **task.options), strict=True):
        print(f"input    {record.get('question') or record.get('input') or input_of(record)}")
        print(f"decoded  {result.initial_output}   (invalid: g = {result.initial_g})")
        if task.shows_nudging:
            print(*(f"step {it.step:<3} {it.output}   (g = {it.g})" for it in result.trace[1:]), sep="\n")
        else:
            print(f"auto     {result.output}   ({f'g = 0, by {result.method}' if result.valid else result.status})")
        print(f"target   {record['target']}\n", flush=True)


def _follow(method: str, done: int, total: int) -> None:
    if sys.stderr.isatty():
        print(f"\r\033[K{method}: {done} of {total}" if done < total else "\r\033[K", end="", file=sys.stderr)

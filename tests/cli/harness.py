"""Runs the command in this process."""

import io
import json
import random
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple

from grammarc.cli import main

ROOT = Path(__file__).parents[2]
AZBZ_MODEL = ROOT / "examples/azbz/model"
COMMAND = [sys.executable, "-m", "grammarc.cli"]
Stream = io.StringIO  # what the command writes to


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.split("\n") if line]


def cli(*arguments, stdin=None):
    out, err, before = Stream(), Stream(), sys.stdin
    sys.stdin = io.TextIOWrapper(
        io.BufferedReader(io.BytesIO(stdin.encode() if isinstance(stdin, str) else stdin or b""))
    )
    try:
        with redirect_stdout(out), redirect_stderr(err):
            main([str(argument) for argument in arguments])
    except SystemExit as stop:
        return Outcome(stop.code, out.getvalue(), err.getvalue())
    finally:
        sys.stdin = before
    raise AssertionError("the command returned without an exit status")


def azbz_data(path, count):
    """Writes inputs much longer than the shipped model was trained on, so that many first outputs are invalid."""
    rng = random.Random(0)
    inputs = ["".join(rng.choices(["az", "bz"], k=rng.randint(17, 21))) for _ in range(count)]
    records = [{"input": text, "target": text.replace("az", "aaa").replace("bz", "zb")} for text in inputs]
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def results_in(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]

"""Runs the command in this process."""

import io
import json
import sys
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple

from grammarc.cli import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.split("\n") if line]


def cli(*arguments, stdin=None):
    out, err, before = io.StringIO(), io.StringIO(), sys.stdin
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

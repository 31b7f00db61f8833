"""A new process, to its first recovery under a schema, beside json-repair's: `python -m benchmarks.startup`.

Each process has Python's bytecode, as after an installation, and no other cache. The tools take turns, and a time is
the median of the CPU seconds.
"""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from benchmarks import tables

RUNS = 15
SCHEMA = {"type": "object", "properties": {"name": {"type": "string"}, "age": {"type": "integer"}}}
TEXT, MEANT = "Sure! {'name': 'Ada', age: 36,}", {"name": "Ada", "age": 36}
PROGRAMS = {
    "json-repair": f"import json_repair; print(json_repair.loads({TEXT!r}, schema={SCHEMA}))",
    "grammarc": f"import grammarc; print(grammarc.from_json_schema({SCHEMA}).bind().recover({TEXT!r}).value)",
}


def cpu_seconds(program: str, bytecode: Path) -> float:
    for parser_tables in bytecode.rglob("*.lalr"):
        parser_tables.unlink()
    settings = {"PYTHONPYCACHEPREFIX": str(bytecode), "PYTHONDONTWRITEBYTECODE": ""}
    with subprocess.Popen(
        [sys.executable, "-c", program], env=os.environ | settings, stdout=subprocess.PIPE
    ) as process:
        printed, usage = process.stdout.read().decode(), os.wait4(process.pid, 0)[2]
    assert printed.strip() == str(MEANT), printed
    return usage.ru_utime + usage.ru_stime


def main() -> None:
    with tempfile.TemporaryDirectory() as bytecode:
        _, *rounds = [[cpu_seconds(it, Path(bytecode)) for it in PROGRAMS.values()] for _ in range(RUNS + 1)]
    times = [median(column) for column in zip(*rounds, strict=True)]
    rows = ([name, f"{time:.2f}", f"{time / times[0]:.1f}×"] for name, time in zip(PROGRAMS, times, strict=True))
    tables.save("startup", ["Tool", "CPU seconds", "Ratio"], rows)


if __name__ == "__main__":
    main()

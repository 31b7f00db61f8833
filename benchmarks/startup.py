"""How long a short `grammarc check` takes, beside another checkout: python benchmarks/startup.py OTHER [RUNS]

Each run is a new process, with Python's bytecode and Numba's kernels cached, as after an installation. The checkouts
take turns, and times are medians of CPU time."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

CHECK = ["check", "shift_reduce", "--input", "the ball is red", "--output", "ssrr!sr!rr!rr!"]


def cpu_seconds(checkout: Path, bytecode: str) -> float:
    settings = {"PYTHONPATH": str(checkout), "PYTHONPYCACHEPREFIX": bytecode, "PYTHONDONTWRITEBYTECODE": ""}
    before = os.times()
    done = subprocess.run(
        [sys.executable, "-m", "grammarc.cli", *CHECK],
        cwd=checkout,
        env=os.environ | settings | {"OMP_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
    )
    after = os.times()
    if not done.stdout.startswith("invalid, g = 1"):
        sys.exit(f"{checkout} gave a wrong answer: {done.stdout}{done.stderr}")
    return after.children_user + after.children_system - before.children_user - before.children_system


def main(other: Path, runs: int) -> None:
    checkouts = Path(__file__).resolve().parents[1], other.resolve()
    with tempfile.TemporaryDirectory() as bytecode:
        _warm_up, *rounds = [[cpu_seconds(checkout, bytecode) for checkout in checkouts] for _ in range(runs + 1)]
    here, there = map(median, zip(*rounds, strict=True))
    print(f"this checkout {here:.2f} s, {other} {there:.2f} s: ratio {here / there:.2f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 9)

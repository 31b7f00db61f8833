"""Peak memory of `grammarc run` as the data grows: python -m benchmarks.jobs_memory [RECORDS ...]

Each size is one real process, on azbz inputs that are almost all different, and then a second that resumes it."""

import json
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks import tables

MODEL = Path(__file__).parents[1] / "examples/azbz/model"


def write_data(path: Path, count: int) -> None:
    rng = random.Random(0)
    with path.open("w") as file:
        for number in range(count):
            text = "".join(rng.choices(["az", "bz"], k=rng.randint(12, 20)))
            print(json.dumps({"id": number, "input": text}), file=file)


def measure(*arguments: object) -> tuple[float, float]:
    """Peak resident megabytes and CPU seconds."""
    command = [sys.executable, "-m", "grammarc.cli", "run", "azbz", "--model", MODEL, "--method", "repair", *arguments]
    process = subprocess.Popen(list(map(str, command)), env=os.environ | {"OMP_NUM_THREADS": "1"})
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("the run failed")
    return usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10), usage.ru_utime + usage.ru_stime


def main(sizes: list[int]) -> None:
    peaks, rows = [], []
    with tempfile.TemporaryDirectory() as folder:
        data, out = Path(folder, "data.jsonl"), Path(folder, "out.jsonl")
        write_data(data, 64)
        measure(data, "-o", out)  # reading files from disk for the first time must not count against the first size
        for size in sizes:
            write_data(data, size)
            peak, seconds = measure(data, "-o", out, "--force")
            resumed, _ = measure(data, "-o", out, "--resume")
            peaks.append(peak)
            rows.append([f"{size:,}", f"{peak:.0f}", f"{peak / peaks[0]:.2f}×", f"{seconds:.0f}", f"{resumed:.0f}"])
    tables.save("jobs-memory", ["Records", "Peak, MB", "Against the first", "CPU s", "Peak of `--resume`"], rows)


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or [1_000, 10_000, 100_000])

"""Scores the outputs that `run` has saved, and saves their table."""

from __future__ import annotations

import argparse
import json
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from benchmarks import tables
from benchmarks.accuracy.arms import OURS
from benchmarks.accuracy.run import results_folder
from benchmarks.accuracy.tasks import TITLES, example_task
from benchmarks.accuracy.trial import PLAIN
from examples.common.task import RUNS, read_jsonl
from grammarc_runtime.compare.metrics import named_metric
from grammarc_runtime.compare.scoring import interval
from grammarc_runtime.compare.table import markdown
from grammarc_runtime.options import targets_of

HEADER = ["Task; invalid at first", "Method", "Score", "Valid, %", "Time", "`auto` leads by"]


class Measured(NamedTuple):
    """One arm on one task."""

    scores: dict[str, float]  # in points, by record
    valid: float  # in percent
    time: float  # for an invalid output, plain decoding included, over plain decoding's for any output

    @property
    def accuracy(self) -> float:
        return fmean(self.scores.values())

    def lead_over(self, other: Measured) -> tuple[float, float, float]:
        """The mean of the paired differences, and its 95% interval."""
        gains = [score - other.scores[number] for number, score in self.scores.items()]
        return fmean(gains), *interval(gains)


def measure(name: str, folder: Path) -> tuple[dict[str, Measured], int]:
    """Each arm, on the outputs that were invalid in every run; and the number of records. Times are within a run."""
    runs = [json.loads(path.read_text(encoding="utf-8")) for path in sorted(folder.glob(f"{name}.*.json"))]
    records = read_jsonl(RUNS / runs[0]["task"] / f"{folder.name}.jsonl")
    metric = example_task(name).metric
    metric = named_metric(metric, "chars") if isinstance(metric, str) else metric
    plains = [run["arms"][PLAIN] for run in runs]
    invalid = set.intersection(*({key for key, answer in it["answers"].items() if not answer[1]} for it in plains))
    arms = {}
    for run, plain in zip(runs, plains, strict=True):
        for arm, result in run["arms"].items():
            answers = {number: result["answers"][number] for number in sorted(invalid)}
            scores = {
                number: 100 * max(metric(answer[0], target) for target in targets_of(records[int(number)]))
                for number, answer in answers.items()
            }
            checking = run["checking"] / plain["seconds"] if arm in OURS else 0  # no baseline needs g
            time = 1 if arm == PLAIN else 1 + checking + _seconds_each(result) / _seconds_each(plain)
            valid = 100 * fmean(answer[1] for answer in answers.values())
            arms[arm] = Measured(scores, valid, time)
    return arms, len(plains[0]["answers"])


def _seconds_each(result: dict) -> float:
    return result["seconds"] / len(result["answers"])


def rows_of(name: str, arms: dict[str, Measured], size: int) -> list[list[str]]:
    title, rows = f"{TITLES[name]}; {len(arms[PLAIN].scores)} of {size:,}", []
    for arm, found in arms.items():
        lead = "" if arm == "auto" else "{:+.1f} ({:+.1f}…{:+.1f})".format(*arms["auto"].lead_over(found))
        rows.append([title, arm, f"{found.accuracy:.1f}", f"{found.valid:.0f}", f"{found.time:.1f}×", lead])
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--results", type=Path, help="as given to `run`")
    parser.add_argument("--split", choices=("dev", "test"), default="test")
    given = parser.parse_args()
    folder = (given.results or results_folder()) / given.split
    rows = [
        row for name in TITLES if any(folder.glob(f"{name}.*.json")) for row in rows_of(name, *measure(name, folder))
    ]
    if not rows:
        parser.exit(2, f"there are no results in {folder}; run benchmarks.accuracy.run first\n")
    if given.split == "test":
        tables.update("accuracy", HEADER, rows, key_columns=1)
    else:
        print(markdown(HEADER, rows))


if __name__ == "__main__":
    main()

"""Prints the tables of `run`'s results as Markdown, and plots accuracy against time."""

from __future__ import annotations

import argparse
import json
import math
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import matplotlib.pyplot as plt
from matplotlib.axes import Axes

from benchmarks.accuracy.arms import OURS, WITH_NUDGING, WITHOUT_NUDGING
from benchmarks.accuracy.run import results_folder
from benchmarks.accuracy.tasks import TITLES, example_task
from benchmarks.accuracy.trial import PLAIN
from examples.common.task import RUNS, read_jsonl
from grammarc_runtime.compare.metrics import named_metric
from grammarc_runtime.compare.scoring import interval
from grammarc_runtime.compare.table import markdown
from grammarc_runtime.options import targets_of

EQUAL_TIME = 1.25
"""A baseline may take this many times `auto`'s time and still count as equal, since timings vary by about a fifth."""


class Measured(NamedTuple):
    """One arm on one task."""

    scores: dict[str, float]  # in points, by record
    valid: float  # in percent
    time: float  # for an invalid output, plain decoding included, over plain decoding's for any output
    nudged: int  # outputs on which steps were taken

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
            arms[arm] = Measured(scores, valid, time, sum(answer[3] > 0 for answer in answers.values()))
    return arms, len(plains[0]["answers"])


def _seconds_each(result: dict) -> float:
    return result["seconds"] / len(result["answers"])


def best_baseline(arms: dict[str, Measured], most_time: float) -> str:
    return max(
        (arm for arm in arms if arm not in OURS and arms[arm].time <= most_time), key=lambda it: arms[it].accuracy
    )


def accuracy_table(tasks: dict[str, dict[str, Measured]], sizes: list[int]) -> str:
    def cell(found: Measured | None, arm: str) -> str:
        if found is None:
            return ""
        invalid = f", {found.valid:.0f}% valid" if found.valid < 100 and arm != PLAIN else ""
        return f"{found.accuracy:.1f} ({found.time:.1f}×{invalid})" if arm != PLAIN else f"{found.accuracy:.1f}"

    names = dict.fromkeys(arm for arms in sorted(tasks.values(), key=len, reverse=True) for arm in arms)
    counts = [f"{len(arms[PLAIN].scores)} of {size:,}" for arms, size in zip(tasks.values(), sizes, strict=True)]
    rows = [[arm, *(cell(arms.get(arm), arm) for arms in tasks.values())] for arm in names]
    return markdown(["", *(TITLES[name].split(":")[0] for name in tasks)], [["initially invalid", *counts], *rows])


def leads_table(tasks: dict[str, dict[str, Measured]]) -> str:
    def lead(first: Measured, second: Measured) -> str:
        return "{:+.1f} ({:+.1f} to {:+.1f})".format(*first.lead_over(second))

    rows = []
    for name, arms in tasks.items():
        auto, nudging = arms["auto"], arms.get(WITH_NUDGING, arms["auto"])
        rivals = best_baseline(arms, EQUAL_TIME * auto.time), best_baseline(arms, math.inf)
        share = f"{lead(nudging, arms.get(WITHOUT_NUDGING, auto))}, {nudging.nudged} nudged"
        leads = [f"{lead(auto, arms[rival])}, {rival}" for rival in rivals]
        rows.append([TITLES[name].split(":")[0], lead(auto, arms["masked beam 5"]), *leads, share])
    return markdown(["", "over masked beam 5", "over the best at equal time", "over the best", "nudging's share"], rows)


def plot_task(axes: Axes, name: str, arms: dict[str, Measured]) -> None:
    """A baseline's bar is the paired interval of its difference from `auto`, so it is behind if that stays below."""
    auto = arms["auto"]
    axes.axhline(auto.accuracy, color="tab:red", linewidth=0.6)
    beams = [found for arm, found in arms.items() if arm.startswith("masked beam")]
    axes.plot([it.time for it in beams], [it.accuracy for it in beams], color="tab:blue", linewidth=0.8)
    for arm, found in arms.items():
        if arm in _MARKS:
            gain, low, high = auto.lead_over(found)
            marker, colour = _MARKS[arm]
            style = {"marker": marker, "color": colour, "markersize": 13 if arm == "auto" else 6, "linestyle": ""}
            axes.errorbar(found.time, found.accuracy, [[high - gain], [gain - low]], label=arm, elinewidth=1, **style)
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter("{x:g}×")
    digits = "15" if axes.get_xlim()[1] < 3 else "3"  # of the labels between powers of ten
    axes.xaxis.set_minor_formatter(lambda x, _: f"{x:g}×" if f"{x:g}".replace(".", "").strip("0") == digits else "")
    axes.set_title(TITLES[name], fontsize=10)
    axes.spines[["top", "right"]].set_visible(False)


_MARKS = {
    PLAIN: ("x", "grey"),
    "json-repair": ("d", "tab:olive"),
    "llguidance": ("s", "tab:green"),
    "rejection sampling": ("P", "tab:purple"),
    "masked beam 5": ("v", "tab:blue"),
    "masked beam 20": ("o", "tab:blue"),
    "masked beam 50": ("^", "tab:blue"),
    "nudge": ("h", "tab:orange"),
    "auto": ("*", "tab:red"),
}


def plot(tasks: dict[str, dict[str, Measured]], path: Path) -> None:
    figure, grid = plt.subplots(2, 3, figsize=(11, 6.4), layout="constrained")
    for axes, (name, arms) in zip(grid.flat, tasks.items(), strict=False):
        plot_task(axes, name, arms)
    for axes in grid.flat[len(tasks) :]:
        axes.set_visible(False)
    marks = {label: mark for axes in grid.flat for mark, label in zip(*axes.get_legend_handles_labels(), strict=True)}
    labels = [label for label in _MARKS if label in marks]
    figure.legend(
        [marks[it] for it in labels], labels, loc="outside upper center", ncols=len(labels), frameon=False, fontsize=8
    )
    figure.supxlabel("time for an invalid output, over plain decoding's", fontsize=10)
    figure.supylabel("accuracy on initially invalid outputs", fontsize=10)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--results", type=Path, help="as given to `run`")
    parser.add_argument("--split", choices=("dev", "test"), default="test")
    parser.add_argument("--plot", type=Path, default=RUNS / "accuracy.png")
    given = parser.parse_args()
    folder = (given.results or results_folder()) / given.split
    found = {name: measure(name, folder) for name in TITLES if any(folder.glob(f"{name}.*.json"))}
    if not found:
        parser.exit(2, f"there are no results in {folder}; run benchmarks.accuracy.run first\n")
    tasks = {name: arms for name, (arms, _) in found.items()}
    print(accuracy_table(tasks, [size for _, size in found.values()]))
    if tasks := {name: arms for name, arms in tasks.items() if "auto" in arms}:
        print(f"\n{leads_table(tasks)}")
        plot(tasks, given.plot)


if __name__ == "__main__":
    main()

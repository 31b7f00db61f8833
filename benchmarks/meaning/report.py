"""Saves the tables of docs/benchmarks/meaning.md, from each record's scores: `python -m benchmarks.meaning.report`."""

from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import tables
from benchmarks.accuracy.trial import PLAIN
from benchmarks.meaning.run import SCORES
from benchmarks.meaning.tasks import ROWS
from grammarc_runtime.compare.table import markdown, percent

RIGHT_FROM = 50
"""The least score, out of 100, of an answer that counts as right."""
RESAMPLES = 10_000

Scores = dict[str, Any]


def load(folder: Path, task: str) -> dict[str, Scores]:
    files = (folder / f"{task}.{part}.json" for part in ("baselines", "auto"))
    return {name: own for file in files if file.exists() for name, own in json.loads(file.read_text()).items()}


def _truths(digits: str) -> np.ndarray:
    return np.array([digit == "1" for digit in digits])


def credited(method: str, own: Scores) -> np.ndarray:
    """An answer that is not valid scores nothing, except plain decoding's, which is scored as it stands."""
    return np.array(own["scores"]) * (1 if method == PLAIN else _truths(own["valid"]))


def interval(differences: np.ndarray, sizes: list[int], by_group: bool) -> tuple[float, float]:
    """The 95% bootstrap interval of the mean. Questions on one passage are drawn together."""
    counts = np.array(sizes if by_group else [1] * len(differences))
    sums = np.add.reduceat(differences, np.cumsum(counts) - counts)
    drawn = np.random.default_rng(0).integers(len(counts), size=(RESAMPLES, len(counts)))
    low, high = np.percentile(sums[drawn].sum(1) / counts[drawn].sum(1), [2.5, 97.5])
    return low, high


def with_answers(task: str, scores: dict[str, Scores]) -> list[list[str]]:
    lines = []
    for method, own in scores.items():
        valid, is_right, lead = _truths(own["valid"]), np.array(own["scores"]) >= RIGHT_FROM, ""
        if method != "auto" and "auto" in scores:
            differences = credited("auto", scores["auto"]) - credited(method, own)
            low, high = interval(differences, own["groups"], by_group=task.startswith(("span", "quote")))
            lead = f"{differences.mean():+.1f} ({low:+.1f} to {high:+.1f})"
        shares = [percent(it.mean()) for it in (valid & is_right, ~valid, valid & ~is_right)]
        lines.append(
            [f"{task}, {len(valid):,}" * (not lines), method, *shares, f"{credited(method, own).mean():.1f}", lead]
        )
    return lines


def without_answers(task: str, scores: dict[str, Scores]) -> list[list[str]]:
    lines = []
    for method, own in scores.items():
        valid, declined = _truths(own["valid"]), _truths((own if "declined" in own else scores[PLAIN])["declined"])
        overridden = f"{(valid & declined).sum()} of {declined.sum()}"
        lines.append(
            [f"{task}, {len(valid)}" * (not lines), method, percent((~valid).mean()), percent(valid.mean()), overridden]
        )
    return lines


def of_values(task: str, own: Scores) -> list[str]:
    areas = (f"{it['area']:.2f}" if it else "" for it in own["auroc"].values())
    return [task, str(sum(own["changed"].values())), str(own["changed"].get("changed", 0)), *areas]


def main() -> None:
    """With a folder of development scores as its argument, it only prints."""
    folder = Path(sys.argv[1]) if sys.argv[1:] else SCORES
    save = tables.save if folder == SCORES else lambda _, header, lines: print(markdown(header, lines), end="\n\n")
    tasks = {task: scores for task in ROWS if (scores := load(folder, task))}
    answerable = {task: scores for task, scores in tasks.items() if all("scores" in own for own in scores.values())}
    header = ["Task, records", "Method", "Right", "No answer", "Silently wrong", "Score", "`auto` leads by"]
    save("meaning", header, [line for it in answerable.items() for line in with_answers(*it)])
    header = ["Task, records", "Method", "Right: no answer", "Silently wrong", "Valid, though the model declined"]
    lines = [line for task, scores in tasks.items() if task not in answerable for line in without_answers(task, scores)]
    save("meaning-no-answer", header, lines)
    header = ["Task", "Stated values", "Changed", "AUROC of `confidence`", "Without the tool or the intent"]
    autos = {task: scores["auto"] for task, scores in tasks.items() if "auto" in scores}
    save(
        "meaning-values", header, [of_values(*it) for it in autos.items() if it[1]["changed"] or it[1]["auroc"]["all"]]
    )


if __name__ == "__main__":
    main()

"""Draws accuracy against time, from the rows of `accuracy.csv`."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

import matplotlib.pyplot as plt

_MARKS = {
    "plain": ("x", "grey"),
    "json-repair": ("d", "tab:olive"),
    "llguidance": ("s", "tab:green"),
    "rejection sampling": ("P", "tab:purple"),
    "masked beam 5": ("v", "tab:blue"),
    "masked beam 20": ("o", "tab:blue"),
    "masked beam 50": ("^", "tab:blue"),
    "nudge": ("h", "tab:orange"),
    "auto": ("*", "tab:red"),
}


def plot_accuracy(rows: Sequence[Sequence[str]], path: Path) -> None:
    """A method's bar is the paired interval of its difference from `auto`, so it is behind if that stays below the
    line."""
    tasks = {task: [row for row in own if row[1] in _MARKS] for task, own in groupby(rows, lambda row: row[0])}
    figure, [panels] = plt.subplots(1, len(tasks), figsize=(4.5 * len(tasks), 3.8), layout="constrained", squeeze=False)
    for axes, (task, own) in zip(panels, tasks.items(), strict=True):
        for _, method, score, _, time, lead in own:
            gain, low, high = map(float, re.findall(r"[-+][\d.]+", lead) or [0] * 3)
            marker, colour = _MARKS[method]
            style = {"marker": marker, "color": colour, "markersize": 13 if method == "auto" else 6, "linestyle": ""}
            axes.errorbar(
                float(time[:-1]), float(score), [[high - gain], [gain - low]], label=method, elinewidth=1, **style
            )
            if method == "auto":
                axes.axhline(float(score), color=colour, linewidth=0.6)
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter("{x:g}×")
        axes.xaxis.set_minor_formatter("")
        axes.set_title(task.partition(";")[0], fontsize=10)
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(
        *panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=4, frameon=False, fontsize=8
    )
    figure.supxlabel("time for an invalid output, over plain decoding's", fontsize=10)
    figure.supylabel("score", fontsize=10)
    figure.savefig(path, dpi=110)

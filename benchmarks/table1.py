"""Table 1 of Lee, Wick and Tristan with `paper` and with `nudge`, beside the published figures. Prints Markdown."""

from __future__ import annotations

import argparse
import sys
from dataclasses import replace
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from benchmarks.accuracy_runs import Bench, Run
from grammarc_runtime.compare.table import markdown, percent

# By task and weights nudged: the published conversion rate and accuracy.
PUBLISHED = {
    "azbz": {
        "none": (0, 75.6),
        "all": (65.2, 82.4),
        "output": (20.9, 77.8),
        "encoder": (58.2, 82.5),
        "decoder": (57.4, 82.3),
    },
    "shift_reduce": {"none": (0, 84.0), "all": (81.8, 84.4)},
    "typed_shift_reduce": {
        "none": (0, 87.8),
        "all": (79.2, 88.3),
        "output": (5.0, 88.1),
        "decoder_top": (36.2, 88.2),
        "decoder": (54.7, 88.3),
        "decoder_top+attention": (38.0, 88.1),
        "decoder+attention": (56.5, 88.2),
    },
}


def own_g(source: str, output: str) -> float:
    """The paper's hand-made g for azbz."""
    return (3 * source.count("a") - output.count("a")) ** 2 / (len(source) + len(output))


def run_with_own_g(bench: Bench, weights: str) -> Run:
    """That g only counts the letter a, so the spec still judges what is valid."""
    run = bench.enforced(f"paper own-g {weights}", method="paper", weights=weights.split("+"), g=own_g)
    judged = {
        index: replace(outcome, valid=bench.constraint.bind_example(bench.records[index]).accepts(outcome.output))
        for index, outcome in run.outcomes.items()
    }
    return Run(judged, run.seconds)


def cell(bench: Bench, run: Run | None) -> str:
    row = bench.row("", run, "token-accuracy")
    return f"{percent(row.converted)} / {percent(row.accuracy_invalid)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", choices=PUBLISHED, default=list(PUBLISHED))
    parser.add_argument("--methods", nargs="+", choices=("paper", "nudge"), default=["paper", "nudge"])
    parser.add_argument("--split", choices=("dev", "test"), default="test")
    parser.add_argument("--invalid", type=int, default=100, help="the most initially invalid outputs a task")
    parser.add_argument("--redo", nargs="+", default=(), metavar="METHOD", help="ignore these saved results")
    given = parser.parse_args()

    for name in given.tasks:
        bench = Bench(name, given.split, given.invalid, given.redo)
        with_own_g = name == "azbz" and "paper" in given.methods
        body = []
        for weights, (converted, accuracy) in PUBLISHED[name].items():
            runs: list[Run | None] = [None] * (with_own_g + len(given.methods))
            if weights != "none":
                runs = [run_with_own_g(bench, weights)] if with_own_g else []
                runs += [bench.enforced(f"{m} {weights}", method=m, weights=weights.split("+")) for m in given.methods]
            body.append([weights, f"{converted:.1f} / {accuracy:.1f}", *(cell(bench, run) for run in runs)])
        header = ["weights", "published", *["paper, its own g"] * with_own_g, *given.methods]
        print(
            f"### {name}\n\n{len(bench.invalid)} initially invalid outputs.\n\n{markdown(header, body)}\n", flush=True
        )


if __name__ == "__main__":
    main()

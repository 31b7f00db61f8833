"""`nudge` beside a beam and `auto`, on the examples' tasks: `python -m benchmarks.nudging.examples DATA [TASK ...]`.

DATA is as for `benchmarks.accuracy.run`. The parsers get all but the longest of CRAFT's sentences.
"""

from __future__ import annotations

import argparse
import random
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import torch

from benchmarks import tables
from benchmarks.accuracy.arms import arms_for
from benchmarks.accuracy.tasks import TASKS, TITLES, prepared_task, sample
from benchmarks.accuracy.trial import PLAIN, trial
from examples.common.task import Record
from examples.common.treebank import common_words, programs
from grammarc_runtime.compare.metrics import named_metric
from grammarc_runtime.compare.scoring import interval
from grammarc_runtime.options import targets_of

BEAM = "masked beam 20"
ARMS = BEAM, "nudge", "auto"
MOST_WORDS = 45  # they were trained on up to 25, but hardly ever fail on those
RECORDS = {"bfcl": 12, "snips_prompted": 12}
"""Nudging one output of SmolLM2 takes most of a minute on a CPU. The other tasks have all their records."""
MAX_STEPS = 15


def short_sentences(data: Path, *, typed: bool) -> list[Record]:
    known, files = common_words(data / "treebank" / "train.ptb"), ("train", "dev", "test")
    found = [
        it for file in files for it in programs(data / "treebank-craft" / f"{file}.ptb", known, MOST_WORDS, typed=typed)
    ]
    return [
        record | {"number": str(number)} for number, record in enumerate(random.Random(0).sample(found, len(found)))
    ]


def row(name: str, data: Path) -> list[str]:
    task = replace(prepared_task(name, data), max_steps=MAX_STEPS)
    is_parser, model = name.endswith("shift_reduce"), task.load_model()
    records = (
        short_sentences(data, typed=name.startswith("typed")) if is_parser else sample(task, "test", RECORDS.get(name))
    )
    metric = named_metric(task.metric, "chars") if isinstance(task.metric, str) else task.metric
    arms, _ = trial(task, model, records, {arm: run for arm, run in arms_for(name, model).items() if arm in ARMS})
    targets = {record["number"]: targets_of(record) for record in records}
    scores = {
        arm: {
            number: 100 * max(metric(answer[0], it) for it in targets[number]) for number, answer in own.answers.items()
        }
        for arm, own in arms.items()
    }
    failed, cells = list(scores[BEAM]), []
    for arm in ARMS:
        valid = 100 * fmean(answer[1] for answer in arms[arm].answers.values())
        seconds = f"{arms[arm].seconds / len(failed):.2g} s" + f", {valid:.0f}% valid" * (valid < 100)
        cells.append(f"{fmean(scores[arm].values()):.1f} ({seconds})")
    gains = [scores["auto"][it] - scores[BEAM][it] for it in failed]
    plain = f"{fmean(scores[PLAIN].values()):.1f}", f"{fmean(scores[PLAIN][it] for it in failed):.1f}"
    lead = "{:+.1f} ({:+.1f}…{:+.1f})".format(fmean(gains), *interval(gains))
    return [TITLES[name], plain[0], f"{len(failed)}/{len(records):,}", plain[1], *cells, lead]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("tasks", nargs="*", metavar="TASK", help=f"any of {', '.join(TASKS)}; all by default")
    given = parser.parse_args()
    torch.set_num_threads(1)
    header = ["Task", "Plain, on all", "Failures", "Plain, on those", *ARMS, "`auto` over the beam"]
    for name in given.tasks or TASKS:
        tables.update("nudging-examples", header, [row(name, given.data)], key_columns=1)


if __name__ == "__main__":
    main()

"""Getting past a check on the whole output: `python -m benchmarks.nudging.checks COMMONGEN`.

flan-t5-small writes a sentence with some words. The spec demands only a sentence's form, and that the words are there
is a check, which says yes or no. Needs the extras `hf` and `bench`. Times are CPU time on one thread.
"""

from __future__ import annotations

import argparse
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import torch

import grammarc
from benchmarks import tables
from benchmarks.accuracy.baselines import Run, take_samples
from benchmarks.accuracy.trial import PLAIN, trial
from examples.common.task import Record
from examples.commongen.run import TASK, rouge_l
from grammarc_runtime.compare.table import markdown
from grammarc_runtime.decoders.masked import decode_masked
from grammarc_runtime.decoding import Beam
from grammarc_runtime.example import Example
from grammarc_runtime.methods import REGISTRY
from grammarc_runtime.methods.context import Context
from grammarc_runtime.methods.searching import build_masks

ROWS = 256  # in one batch of a beam


def has_the_words(text: str, record: Record) -> bool:
    return all(re.search(rf"\b{re.escape(stem)}", text, re.IGNORECASE) for stem, _ in record["stems"].values())


def filtered_beam(width: int) -> Run:
    """The likeliest output that passes, of all that a masked beam finishes."""

    def run(context: Context, examples: Sequence[Example]) -> None:
        runner, beam = context.session.runner, Beam(width, is_checked=True)
        masks, _ = build_masks(runner, examples)
        for batch in runner.batches(examples, max(ROWS // width, 1)):
            searches = decode_masked(runner, batch, runner.open(batch), beam, [masks[it] for it in batch], "mask")
            context.settle(batch, (next(iter(it.outputs), None) for it in searches))

    return run


def sampling(rounds: int) -> Run:
    """Each round draws 16 samples for the outputs that have not passed yet."""

    def run(context: Context, examples: Sequence[Example]) -> None:
        for seed in range(rounds):
            examples = take_samples(context, examples, seed)

    return run


ARMS = {
    **{f"filtered beam {width}": filtered_beam(width) for width in (10, 30, 100)},
    "sampling, up to 64": sampling(4),
    "`auto`, without nudging": lambda context, examples: REGISTRY["auto"].run(replace(context, max_steps=0), examples),
    "`auto`": REGISTRY["auto"].run,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commongen", type=Path)
    parser.add_argument("--split", choices=("dev", "test"), default="test", help="only the test's scores are saved")
    parser.add_argument("--limit", type=int, default=320, help="records, of which about half fail")
    given = parser.parse_args()
    torch.set_num_threads(1)
    checked = grammarc.from_regex(r"[A-Za-z][A-Za-z ,'-]*\.").where(has_the_words)
    records = TASK.read(given.commongen)[given.split][: given.limit]
    records = [record | {"number": str(number)} for number, record in enumerate(records)]
    arms, _ = trial(replace(TASK, spec=lambda record: checked), TASK.load_model(), records, ARMS)
    rows = []
    for name, arm in ((name, arm) for name, arm in arms.items() if name != PLAIN):
        passed = {int(number): text for number, (text, is_valid, *_) in arm.answers.items() if is_valid}
        rouge = fmean(max(rouge_l(text, it) for it in records[number]["target"]) for number, text in passed.items())
        count = len(arm.answers)
        rows.append([name, f"{len(passed)}/{count}", f"{100 * rouge:.1f}", f"{arm.seconds / count:.2f}"])
    header = ["Method", "Pass", "ROUGE-L of those", "Seconds each"]
    if given.split == "test":
        tables.save("nudging-checks", header, rows)
    else:
        print(markdown(header, rows))


if __name__ == "__main__":
    main()

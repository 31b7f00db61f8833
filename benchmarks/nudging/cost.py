"""`nudge` against a plain loop under the same step rule: examples a second, and peak memory.

    python -m benchmarks.nudging.cost speed azbz shift_reduce typed_shift_reduce commongen
    python -m benchmarks.nudging.cost memory commongen snips_prompted

Run each task's example first, to prepare its data and model. Times are CPU seconds on one thread.
"""

from __future__ import annotations

import argparse
import copy
import multiprocessing
import os
import random
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import torch

import grammarc_runtime as rt
from benchmarks import tables
from benchmarks.accuracy.tasks import example_task
from grammarc_runtime.decoders.decoder import TokenDecoder
from grammarc_runtime.decoders.runner import Runner
from grammarc_runtime.example import Example
from grammarc_runtime.nudging.gradient import slopes
from grammarc_runtime.nudging.rules import NudgeRule
from grammarc_runtime.nudging.step import Slope
from grammarc_runtime.repairs import Repairs
from grammarc_runtime.request import RequestReader

MAX_STEPS = 15


class Workload:
    """A task's model, and its records in a seeded order."""

    def __init__(self, name: str) -> None:
        torch.set_num_threads(1)
        self.task = example_task(name)
        self.model, self.constraint = self.task.load_model(), self.task.constraint()
        self.records = []
        for split in ("test", "dev", "train"):  # some test sets have too few invalid outputs to fill a batch
            if self.task.path(split).exists():
                some = self.task.records(split)
                self.records += random.Random(0).sample(some, len(some))

    def enforce(self, records: Sequence[Any], method: str) -> list[rt.Result]:
        return rt.enforce(self.model, self.constraint, records, method, **self.task.options | {"max_steps": MAX_STEPS})

    def invalid(self, count: int) -> list[Any]:
        found, size = [], 2 * rt.default_batch_size(self.model)
        for first in range(0, len(self.records), size):
            some = self.records[first : first + size]
            found += [r for r, result in zip(some, self.enforce(some, "none"), strict=True) if not result.valid]
            if len(found) >= count:
                break
        return found[:count]


def plain_loop(work: Workload, record: Any) -> tuple[bool, int]:
    """Copy the model; decode afresh (with the model's cache) and take a full step, until valid. Gives the steps too."""
    constraint = work.constraint
    vocabulary = work.model.vocabulary(constraint.output_unit)
    runner = Runner(work.model, vocabulary, rt.default_batch_size(work.model))  # scores repairs
    rule = NudgeRule(runner, Repairs(TokenDecoder(runner, beams=1)))
    model = copy.deepcopy(work.model, {id(part): part for part in _fixed_parts(work.model)})
    weights = [weight.requires_grad_() for weight in model.module.eval().parameters()]
    example = Example(RequestReader(constraint, "input", work.task.prompt, work.task.max_length).read(record))
    source, room = runner.source(example).encoded, runner.room(example)
    norms = []
    while True:
        with torch.no_grad():
            state, tokens = model.start([source]), [vocabulary.bos]
            while len(tokens) <= room and not (len(tokens) > 1 and tokens[-1] in vocabulary.stops):
                logits, state = model.advance(state, torch.tensor([tokens[-1:]]))
                tokens.append(int(logits[0, 0].argmax()))
            example.move_to(runner.output(tokens[1:], "nudge"))
            if example.valid or example.steps == MAX_STEPS:
                return example.valid, example.steps
            [objective] = rule.objectives([example])
        reads, targets, real = runner.forced(objective.outputs)
        logits = model.advance(model.select(model.start([source]), torch.zeros(len(reads)).long()), reads)[0]
        values, slope = slopes(logits.detach(), targets, real, torch.tensor([objective.odds] * len(reads)))
        signs = torch.tensor(objective.weights)
        gradients = torch.autograd.grad(logits, weights, slope * signs[:, None, None], materialize_grads=True)
        with torch.no_grad():
            norms.append(float(sum(gradient.flatten() @ gradient.flatten() for gradient in gradients)) ** 0.5)
            rate = rule.rate(example, Slope(float(values @ signs), norms[-1], fmean(norms)))
            for weight, gradient in zip(weights, gradients, strict=True):
                weight.sub_(gradient, alpha=rate)
        example.steps += 1


def _fixed_parts(model: rt.Model) -> list[Any]:
    """The tokenizer and vocabularies, which a plain loop has no reason to copy."""
    return [part for part in vars(model).values() if not isinstance(part, torch.nn.Module)]


def speed(name: str, count: int | None) -> list[str]:
    work = Workload(name)
    records = work.invalid(count or rt.default_batch_size(work.model))
    work.enforce(records[:1], "nudge")  # start-up is not timed
    began = time.process_time()
    results = work.enforce(records, "nudge")
    middle = time.process_time()
    plain = [plain_loop(work, record) for record in records]
    cells = [name, len(records)]
    sides = (plain, time.process_time() - middle), ([(r.valid, r.steps) for r in results], middle - began)
    for outcomes, seconds in sides:
        valid, steps = map(sum, zip(*outcomes, strict=True))
        cells += [valid, f"{steps / len(records):.1f}", f"{len(records) / seconds:.3g}"]
    return _row(*cells, f"{sides[0][1] / sides[1][1]:.1f}×")


def memory(name: str, count: int | None) -> list[str]:
    """Each method runs in a process of its own, whose allocator hands freed tensors straight back to the system."""
    work = Workload(name)
    records = work.invalid(count or rt.default_batch_size(work.model))
    weights = sum(weight.nbytes for weight in work.model.module.parameters()) / 2**20
    os.environ["MALLOC_MMAP_THRESHOLD_"] = "65536"
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        (before, plain), (also, nudged) = (pool.apply(_peak, (name, records, method)) for method in ("none", "nudge"))
    own = weights + plain - before, weights + nudged - also
    return _row(
        name,
        len(records),
        *(f"{size:.0f}" for size in (plain, nudged)),
        f"{nudged / plain:.2f}×",
        *(f"{size:.0f}" for size in own),
        f"{own[1] / own[0]:.2f}×",
    )


def _peak(name: str, records: list[Any], method: str) -> tuple[float, float]:
    """Resident MiB once the model and the libraries are warm, and at the peak of the run. Linux only."""

    def resident(field: str) -> float:
        return int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0]) / 1024

    work = Workload(name)
    work.enforce(records[:1], "repair")
    Path("/proc/self/clear_refs").write_text("5")  # resets this process's peak
    before = resident("VmRSS")
    work.enforce(records, method)
    return before, resident("VmHWM")


def _row(*cells: object) -> list[str]:
    return list(map(str, cells))


HEADINGS = {
    speed: "Task, Examples, Plain: valid, steps, examples/s, `nudge`: valid, steps, examples/s, Ratio",
    memory: "Task, Examples, Process MiB: `none`, `nudge`, Ratio, Weights and work MiB: `none`, `nudge`, Ratio",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measure", choices=("speed", "memory"))
    parser.add_argument("tasks", nargs="+")
    parser.add_argument("--count", type=int, help="initially invalid outputs; by default, one batch")
    given = parser.parse_args()
    measure = speed if given.measure == "speed" else memory
    headings = HEADINGS[measure].split(", ")
    for name in given.tasks:
        tables.update(f"nudging-{given.measure}", headings, [measure(name, given.count)], key_columns=1)


if __name__ == "__main__":
    main()

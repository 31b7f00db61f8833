"""The inference network against Viterbi and gradient descent on the same energy, from encoded words to tags.

python -m benchmarks.energy.speed
"""

from __future__ import annotations

import time
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from benchmarks.energy.corpora import TASKS, Tagged, corpus
from benchmarks.energy.runs import print_table, run
from grammarc_runtime.energy import EnergyTagger, load
from grammarc_runtime.energy.batches import Batch, by_length
from grammarc_runtime.energy.networks import Energy
from grammarc_runtime.energy.scores import metric_for, score
from grammarc_runtime.energy.search import DESCENT_STEPS, descend, viterbi

RATES = (0.1, 0.3, 1.0, 3.0, 10.0)
STEPS = (3, DESCENT_STEPS, 100)
SINGLES = 100  # sentences timed one at a time
REPEATS = 3

Method = Callable[[Batch], Tensor]


class Split:
    def __init__(self, tagger: EnergyTagger, data: Tagged) -> None:
        self.tags, encoded = tagger.tags, tagger.parts.features.encode([words for words, _ in data])
        groups = by_length([len(words) for words in encoded], 64)
        self.gold = [data[index][1] for group in groups for index in group]
        self.batches = [Batch.of([encoded[index] for index in group], tagger.device) for group in groups]
        self.singles = [Batch.of([words], tagger.device) for words in encoded[:: len(encoded) // SINGLES][:SINGLES]]

    def score(self, answers: list[Tensor]) -> float:
        rows = [row for answer in answers for row in answer.tolist()]
        found = [[self.tags[n] for n in row[: len(gold)]] for row, gold in zip(rows, self.gold, strict=True)]
        return score(metric_for(self.tags), found, self.gold)


class Recomputed:
    """The energy as a black box: its BLSTM runs again whenever the labels change."""

    def __init__(self, energy: Energy, batch: Batch) -> None:
        self.network, self.batch, self.unary = energy, batch, energy(batch).unary

    def detach(self) -> Recomputed:
        return self

    def energy(self, labels: Tensor) -> Tensor:
        with torch.no_grad():
            potentials = self.network(self.batch).detach()
        return potentials.energy(labels)


def methods(tagger: EnergyTagger, dev: Split) -> dict[str, Method]:
    energy = tagger.parts.energy
    potentials = [energy(batch) for batch in dev.batches]
    found = {
        "inference network": lambda batch: tagger.module(batch).argmax(-1),
        "Viterbi": lambda batch: viterbi(energy(batch)),
    }

    def descent(prepare: Callable, steps: int, rate: float, batch: Batch) -> Tensor:
        return descend(prepare(batch), steps, rate)

    for steps in STEPS:
        rate = max(RATES, key=lambda rate: dev.score([descend(each, steps, rate) for each in potentials]))
        found[f"descent, {steps} steps, rate {rate:g}"] = partial(descent, energy, steps, rate)
        if steps == DESCENT_STEPS:
            found["the same, BLSTM run at every step"] = partial(descent, partial(Recomputed, energy), steps, rate)
    return found


def timed(method: Method, batches: list[Batch]) -> tuple[float, list[Tensor]]:
    start = time.process_time()
    answers = [method(batch) for batch in batches]
    return 1000 * (time.process_time() - start) / sum(len(batch.mask) for batch in batches), answers


@torch.no_grad()
def main() -> None:
    for task in TASKS:
        tagger = load(run(task, "stacked", 0)["folder"])
        test = Split(tagger, corpus(task).test)
        compared = methods(tagger, Split(tagger, corpus(task).dev))
        scores, times = {}, {name: [float("inf")] * 2 for name in compared}
        for _ in range(REPEATS):  # in turns, so that a busy moment does not fall on one method
            for name, method in compared.items():
                batched, answers = timed(method, test.batches)
                scores[name] = test.score(answers)
                times[name] = list(map(min, times[name], (batched, timed(method, test.singles)[0])))
        base = times["inference network"]
        rows = [
            [name, f"{scores[name]:.2f}", *(f"{t:.2f} ({t / b:.1f}×)" for t, b in zip(times[name], base, strict=True))]
            for name in compared
        ]
        print_table([task, "Test", "ms a sentence, 64 at a time", "ms, one at a time"], rows)


if __name__ == "__main__":
    main()

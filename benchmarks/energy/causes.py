"""What decides the order of the forms, and the gap between A and F, on Twitter POS.

python -m benchmarks.energy.causes
"""

from __future__ import annotations

import random
from collections.abc import Callable
from dataclasses import replace
from statistics import mean
from unittest.mock import patch

import torch
from torch import Tensor, nn
from torchcrf import CRF

from benchmarks.energy.corpora import corpus, word_vectors
from benchmarks.energy.runs import EPOCHS, PUBLISHED, measure, print_table, run, spread
from grammarc_runtime.energy import EnergyTagger, Settings, networks
from grammarc_runtime.energy.batches import Batch
from grammarc_runtime.energy.networks import Potentials
from grammarc_runtime.energy.objective import Guess, energy_loss
from grammarc_runtime.energy.search import viterbi
from grammarc_runtime.energy.steps import adam
from grammarc_runtime.energy.tagger import Parts
from grammarc_runtime.training.batches import length_batches
from grammarc_runtime.training.loop import fit

TASK = "pos"
SEEDS = range(3)


def likelihood(potentials: Potentials, gold: Tensor) -> Tensor:
    """A CRF's loss."""
    weights = {"transitions": potentials.transitions, "start_transitions": potentials.start}
    weights |= {"end_transitions": potentials.end}
    arguments = potentials.unary, gold.argmax(-1), potentials.mask, "mean"
    return -torch.func.functional_call(CRF(gold.shape[2], batch_first=True), weights, arguments)


def exact_hinge(potentials: Potentials, gold: Tensor) -> Tensor:
    """The energy's own loss, with Viterbi in the place of F. A wrong tag is at an L1 distance of 2."""
    worst = viterbi(replace(potentials, unary=potentials.unary + 2 * (1 - gold)).detach())
    return energy_loss(potentials, gold, Guess(nn.functional.one_hot(worst, gold.shape[2]).log()), None, 0)


def energy_alone(loss: Callable[[Potentials, Tensor], Tensor], seed: int) -> float:
    """Viterbi's test score on an energy that is trained with no inference network."""
    data, features, settings, order = corpus(TASK), word_vectors(TASK), Settings(), random.Random(seed)
    encoded, tags = features.fit([words for words, _ in data.train]), sorted({t for _, row in data.train for t in row})
    torch.manual_seed(seed)
    tagger = EnergyTagger(Parts(tags, features, "stacked", settings.units), torch.device("cpu"))
    energy, scores = tagger.parts.energy, []

    def loss_of(group: list[int]) -> Tensor:
        batch = Batch.of([encoded[index] for index in group], tagger.device)
        return loss(energy(batch), tagger.one_hot([data.train[index][1] for index in group]))

    def batches() -> list[list[int]]:
        return length_batches(list(map(len, encoded)), settings.batch_size, order)

    def score_epoch() -> None:
        scores.append([measure(tagger, split, "viterbi") for split in (data.dev, data.test)])

    updater = adam(energy, settings.rate, EPOCHS[TASK] * len(batches()))
    fit(energy, updater, batches, loss_of, epochs=EPOCHS[TASK], after_epoch=score_epoch)
    return max(scores, key=lambda pair: pair[0])[1]


def row(label: str, form: str, variant: str = "") -> list[str]:
    results = [run(TASK, form, seed, variant=variant, **({} if form == "blstm" else PUBLISHED)) for seed in SEEDS]
    more = ["", ""] if form == "blstm" else [f"{mean(it[key] for it in results):.1f}" for key in ("viterbi", "gap")]
    return [label, spread([result["test"] for result in results]), *more]


def main() -> None:
    rows = [row("plain BLSTM", "blstm"), row("stacked", "stacked")]
    with patch.object(networks, "_echo_of_a", lambda tags: nn.Linear(2 * tags, tags)):
        rows.append(row("stacked, F with the usual small weights", "stacked", "small_f"))
    with patch.object(networks, "_DROPOUT", 0.0):
        rows.append(row("plain BLSTM, no dropout", "blstm", "no_dropout"))
        rows.append(row("stacked, no dropout", "stacked", "no_dropout"))
    for label, loss in (("the same hinge, with Viterbi as F", exact_hinge), ("a CRF's likelihood", likelihood)):
        rows.append([label, "", spread([energy_alone(loss, seed) for seed in SEEDS]), ""])
    print_table(["", "Network", "Viterbi", "A − F"], rows)


if __name__ == "__main__":
    main()

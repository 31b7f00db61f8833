"""Named entities from a few labelled sentences and many unlabelled ones, with and without the semantic loss."""

from __future__ import annotations

import argparse
import random
import statistics
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

import grammarc
import grammarc_runtime as rt
from grammarc.cli.records import read_records
from grammarc_runtime.energy import EncoderFeatures
from grammarc_runtime.energy.scores import score
from grammarc_runtime.losses import SemanticLoss
from grammarc_runtime.training.loop import Updater, fit

ENCODER = "FacebookAI/roberta-base"
STEPS = 600
LABELLED_BATCH, UNLABELLED_BATCH = 16, 32
WEIGHT = 0.15
IGNORED = -100  # the label that torch's cross-entropy skips
COLUMNS = ("Invalid sentences %", "Entity F1", "Tag accuracy %", "Entity F1 with `best_valid`")
ARMS = ("labels alone", "labels + `SemanticLoss`")


@dataclass(frozen=True)
class Sentence:
    record: dict[str, object]  # what the spec reads: the input, and the entity types
    vectors: Tensor  # [words, width]
    tags: list[str]


class Tagger(nn.Module):
    """Scores each word's tags from the frozen vectors of the word and its two neighbours."""

    def __init__(self, width: int, tags: int, hidden: int = 64) -> None:
        super().__init__()
        self.word = nn.Sequential(nn.Linear(width, hidden), nn.ReLU(), nn.Dropout(0.3))
        self.window = nn.Conv1d(hidden, tags, kernel_size=3, padding=1)

    def forward(self, batch: Sequence[Sentence]) -> Tensor:
        """Logits [B, T, tags], right-padded."""
        hidden = self.word(torch.cat([sentence.vectors for sentence in batch]))
        padded = pad_sequence(list(hidden.split(lengths(batch))), batch_first=True)
        return self.window(padded.transpose(1, 2)).transpose(1, 2)


def lengths(batch: Sequence[Sentence]) -> list[int]:
    return [len(sentence.vectors) for sentence in batch]


def train(labelled: list[Sentence], unlabelled: list[Sentence], tags: list[str], weight: float, steps: int) -> Tagger:
    net = Tagger(labelled[0].vectors.shape[1], len(tags))
    semantic = SemanticLoss(grammarc.load("bio"), tags, reduction="sum")
    optimiser = torch.optim.AdamW(net.parameters(), lr=2e-3, weight_decay=0.1)
    updater = Updater(optimiser, torch.optim.lr_scheduler.LinearLR(optimiser, 1.0, 0.0, steps))
    labelled_order, unlabelled_order = random.Random(0), random.Random(0)

    def loss_at(step: int) -> Tensor:
        """Each step draws its own batches, and the semantic loss weighs more as the steps go by."""
        batch = labelled_order.choices(labelled, k=LABELLED_BATCH)
        gold = [torch.tensor([tags.index(tag) for tag in sentence.tags]) for sentence in batch]
        loss = nn.functional.cross_entropy(net(batch).transpose(1, 2), pad_sequence(gold, True, IGNORED))
        if not weight:
            return loss
        batch = unlabelled_order.choices(unlabelled, k=UNLABELLED_BATCH)
        total = semantic(net(batch), [sentence.record for sentence in batch], lengths(batch))
        return loss + weight * step / steps * total / sum(lengths(batch))

    fit(net, updater, lambda: range(steps), loss_at)
    return net


@torch.no_grad()
def evaluate(net: Tagger, sentences: list[Sentence], tags: list[str]) -> list[float]:
    """The figures of `COLUMNS`. All but the last are for each word's likeliest tag, with no help from the spec."""
    constraint, logits = grammarc.load("bio"), net(sentences)
    records, gold = [sentence.record for sentence in sentences], [sentence.tags for sentence in sentences]
    rows = zip(logits.argmax(-1).tolist(), lengths(sentences), strict=True)
    plain = [[tags[tag] for tag in row[:length]] for row, length in rows]
    best = [text.split() for text in rt.best_valid(constraint, logits, tags, records, lengths(sentences))]
    invalid = 100 * statistics.mean(g > 0 for g in constraint.distances(records, plain))
    return [invalid, score("F1", plain, gold), score("accuracy", plain, gold), score("F1", best, gold)]


def prepare(data: Path, split: str, encoder: EncoderFeatures) -> tuple[list[Sentence], list[Sentence], list[str]]:
    """Every third training sentence, the sentences to score, and the tags."""
    pool, scored = ([it.checked() for it in read_records(data / f"{name}.conll")] for name in ("train", split))
    pool = pool[::3]
    types = sorted({tag[2:] for record in pool for tag in record["target"].split() if tag != "O"})
    encoder.open(torch.device("cpu"))
    vectors = encoder.vectors([record["input"].split() for record in pool + scored])
    scale, mean = torch.std_mean(torch.cat(vectors[: len(pool)]), dim=0)
    sentences = [
        Sentence({"input": record["input"], "types": types}, (rows - mean) / scale, record["target"].split())
        for record, rows in zip(pool + scored, vectors, strict=True)
    ]
    return sentences[: len(pool)], sentences[len(pool) :], ["O", *(f"{edge}-{it}" for it in types for edge in "BI")]


def main(arguments: Sequence[str], features: Callable[[str], EncoderFeatures] = EncoderFeatures) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with train.conll, dev.conll and test.conll, in BIO tags")
    parser.add_argument("--split", choices=("dev", "test"), default="test")
    parser.add_argument("--labels", type=int, default=200, help="training sentences that keep their tags")
    parser.add_argument("--weight", type=float, default=WEIGHT, help="of the semantic loss")
    parser.add_argument("--steps", type=int, default=STEPS)
    parser.add_argument("--encoder", default=ENCODER, help="a hub name or a folder")
    given = parser.parse_args(arguments)
    try:
        pool, scored, tags = prepare(given.data, given.split, features(given.encoder))
    except grammarc.GrammarcError as error:
        parser.exit(2, f"error: {error}\n")
    if not 0 < given.labels < len(pool):
        parser.error(f"--labels must be from 1 to {len(pool) - 1}")

    print(f"| Training | Seed | {' | '.join(COLUMNS)} |\n| --- |{' ---: |' * (1 + len(COLUMNS))}")
    for arm, weight in zip(ARMS, (0.0, given.weight), strict=True):
        rows = []
        for seed in range(3):
            torch.manual_seed(seed)
            shuffled = random.Random(seed).sample(pool, len(pool))
            net = train(shuffled[: given.labels], shuffled[given.labels :], tags, weight, given.steps)
            rows.append(evaluate(net, scored, tags))
            _show(arm, seed, rows[-1])
        _show(arm, "mean", [statistics.mean(column) for column in zip(*rows, strict=True)])


def _show(arm: str, seed: object, figures: list[float]) -> None:
    print(f"| {arm} | {seed} | {' | '.join(f'{figure:.2f}' for figure in figures)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])

"""Tagging from a few labelled sentences and many unlabelled ones, with and without the spec."""

from __future__ import annotations

import argparse
import random
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import mean, stdev

sys.path.insert(0, str(Path(__file__).parents[2]))

import torch
from torch import Tensor

import grammarc
import grammarc_runtime as rt
from examples.few_labels.corpora import READERS, Corpus, Sentence, prepare
from examples.few_labels.tagger import UNLABELLED_BATCH, Tagger, lengths, train
from grammarc_runtime.compare.table import markdown
from grammarc_runtime.energy import EncoderFeatures
from grammarc_runtime.energy.scores import score
from grammarc_runtime.losses import SemanticLoss

SEMANTIC_WEIGHT = 0.15
COLUMNS = ("F1", "F1 with `best_valid`", "Invalid %", "Words in spans, % of gold")


@torch.no_grad()
def tag(net: Tagger, sentences: list[Sentence], tags: list[str], spec: grammarc.Constraint | None) -> list[list[str]]:
    """The likeliest valid tags; with no spec, each word's likeliest."""
    logits, sizes = net(sentences), lengths(sentences)
    if spec is None:
        return [[tags[it] for it in row[:size]] for row, size in zip(logits.argmax(-1).tolist(), sizes, strict=True)]
    return [text.split() for text in rt.best_valid(spec, logits, tags, [it.record for it in sentences], sizes)]


def taggers(corpus: Corpus, labels: int, steps: int, seed: int) -> Iterator[tuple[str, Tagger]]:
    """Each way to train, on the same labelled sentences."""
    order, tags = random.Random(seed), corpus.tags
    pool = order.sample(corpus.splits["train"], len(corpus.splits["train"]))
    labelled, unlabelled = pool[:labels], pool[labels:]
    teacher, semantic = train(labelled, tags, steps, seed), SemanticLoss(corpus.spec, tags, reduction="sum")

    def penalty(net: Tagger) -> Tensor:
        batch = order.choices(unlabelled, k=UNLABELLED_BATCH)
        total = semantic(net(batch), [sentence.record for sentence in batch], lengths(batch))
        return SEMANTIC_WEIGHT * total / sum(lengths(batch))

    def student(spec: grammarc.Constraint | None) -> Tagger:
        found = zip(unlabelled, tag(teacher, unlabelled, tags, spec), strict=True)
        return train(labelled, tags, steps, seed, [sentence._replace(tags=own) for sentence, own in found])

    yield "labels alone", teacher
    yield "with `SemanticLoss`", train(labelled, tags, steps, seed, penalty=penalty)
    yield "self-training with no spec", student(None)
    if corpus.spec.name != "bio.cfg":
        yield "self-training on `best_valid`, under `bio` alone", student(grammarc.load("bio"))
    yield "self-training on `best_valid`", student(corpus.spec)


def evaluate(net: Tagger, corpus: Corpus, split: str) -> list[float]:
    """The figures of `COLUMNS`. All but the second are for each word's likeliest tag, with no help from the spec."""
    sentences = corpus.splits[split]
    plain, best = (tag(net, sentences, corpus.tags, spec) for spec in (None, corpus.spec))
    gold = [sentence.tags for sentence in sentences]
    valid = [corpus.spec.bind_example(it.record).accepts(row) for it, row in zip(sentences, plain, strict=True)]
    found, wanted = (sum(it != "O" for row in rows for it in row) for rows in (plain, gold))
    return [score("F1", plain, gold), score("F1", best, gold), 100 * (1 - mean(valid)), 100 * found / wanted]


def main(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with the task's data, as examples/README.md describes it")
    parser.add_argument("--task", choices=READERS, default="ner")
    parser.add_argument("--split", choices=("dev", "test"), default="test")
    parser.add_argument("--labels", type=int, default=200, help="training sentences that keep their tags")
    parser.add_argument("--steps", type=int, default=400)
    parser.add_argument("--seeds", type=int, default=5, choices=range(2, 21), metavar="N")
    parser.add_argument("--encoder", default="FacebookAI/roberta-base", help="a hub name or a folder")
    given = parser.parse_args(arguments)
    try:
        corpus = prepare(given.task, given.data, EncoderFeatures(given.encoder))
    except (grammarc.GrammarcError, OSError) as error:
        parser.exit(2, f"error: {error}\n")
    if not 0 < given.labels < len(corpus.splits["train"]):
        parser.error(f"--labels must be from 1 to {len(corpus.splits['train']) - 1}")

    runs = defaultdict(list)
    for seed in range(given.seeds):
        for arm, net in taggers(corpus, given.labels, given.steps, seed):
            runs[arm].append(evaluate(net, corpus, given.split))
            print(f"seed {seed}, {arm}:", *(f"{it:.1f}" for it in runs[arm][-1]), file=sys.stderr)
    rows = [[arm, *(f"{mean(it):.1f} ± {stdev(it):.1f}" for it in zip(*runs[arm], strict=True))] for arm in runs]
    print(markdown(["Training", *COLUMNS], rows))


if __name__ == "__main__":
    main(sys.argv[1:])

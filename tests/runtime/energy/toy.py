"""A small entity task, and networks with random weights."""

import random

import torch

from grammarc_runtime.energy.batches import Batch
from grammarc_runtime.energy.features import LearnedFeatures
from grammarc_runtime.energy.tagger import EnergyTagger, Parts

CPU = torch.device("cpu")
FORMS = ["stacked", "shared", "separated", "baseline", "blstm"]
_NAMES = {"PER": ["Ana", "Bo Lind", "Mia van Dam"], "LOC": ["Oslo", "New York", "San José"]}


def sentences(count, seed=0):
    rng, examples = random.Random(seed), []
    for _ in range(count):
        words, tags = [], []
        for _ in range(rng.randint(1, 2)):
            kind = rng.choice(["PER", "LOC"])
            plain, name = rng.sample(["we", "saw", "in", "the"], rng.randint(1, 2)), rng.choice(_NAMES[kind]).split()
            words += plain + name
            tags += ["O"] * len(plain) + [f"B-{kind}"] + [f"I-{kind}"] * (len(name) - 1)
        examples.append((words, tags))
    return examples


def conll(examples):
    return "\n".join("".join(f"{word}\t{tag}\n" for word, tag in zip(*pair, strict=True)) for pair in examples)


def random_tagger(form="stacked", tags=("B-PER", "I-PER", "O"), seed=0):
    torch.manual_seed(seed)
    features = LearnedFeatures()
    features.fit([words for words, _ in sentences(20)])
    parts = Parts(tags, features, form, 5).eval()
    for weight in parts.parameters():
        torch.nn.init.normal_(weight, std=0.5)
    return EnergyTagger(parts, CPU)


def batch_of(tagger, texts):
    return Batch.of(tagger.parts.features.encode([text.split() for text in texts]), CPU)

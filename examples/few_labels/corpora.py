"""Two tagging tasks, each with its spec, as frozen encoder vectors."""

from __future__ import annotations

import random
import re
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

import grammarc
from examples.common.task import Record, read_jsonl
from grammarc.cli.records import read_records
from grammarc_runtime.energy import EncoderFeatures

POOL_SIZE = 4000  # training sentences, of which a few keep their tags
SNIPS_DEV_SIZE = 700


class Sentence(NamedTuple):
    record: Record  # what the spec reads
    vectors: Tensor  # [words, width]
    tags: list[str]


@dataclass(frozen=True)
class Corpus:
    spec: grammarc.Constraint
    tags: list[str]
    splits: dict[str, list[Sentence]]


def read_ner(data: Path) -> tuple[str, dict[str, list[Record]]]:
    """Named entities, under the library's `bio`."""
    splits = {
        split: [record.checked() for record in read_records(data / f"{split}.conll")]
        for split in ("train", "dev", "test")
    }
    return "bio", splits | {"train": _shuffled(splits["train"])}


def read_snips(data: Path) -> tuple[str, dict[str, list[Record]]]:
    """Slots of voice commands. The files are ordered by intent, and have no development split."""
    train, test = (list(map(_with_tags, read_jsonl(data / f"{split}.jsonl"))) for split in ("train", "test"))
    train = _shuffled(list({record["input"]: record for record in train}.values()))
    splits = {"train": train[SNIPS_DEV_SIZE:], "dev": train[:SNIPS_DEV_SIZE], "test": test}
    return str(Path(__file__).parent / "slots.cfg"), splits


READERS = {"ner": read_ner, "snips": read_snips}


def _shuffled(records: list[Record]) -> list[Record]:
    return random.Random(0).sample(records, len(records))


def _with_tags(record: Record) -> Record:
    """A word belongs to the slot that it starts in. The intent is left out: no model or spec is told it."""
    words = list(re.finditer(r"\w+|[^\w\s]", record["input"]))
    tags = ["O"] * len(words)
    for slot in record["slots"]:
        inside = [position for position, word in enumerate(words) if slot["start"] <= word.start() < slot["end"]]
        for position in inside:
            tags[position] = f"{'B' if position == inside[0] else 'I'}-{slot['slot']}"
    return {"input": " ".join(word[0] for word in words), "target": " ".join(tags)}


def prepare(task: str, data: Path, encoder: EncoderFeatures) -> Corpus:
    spec, splits = READERS[task](data)
    splits["train"] = splits["train"][:POOL_SIZE]
    types = sorted({tag[2:] for record in splits["train"] for tag in record["target"].split() if tag != "O"})
    encoder.open(torch.device("cpu"))
    words = {split: [record["input"].split() for record in records] for split, records in splits.items()}
    vectors = {"train": encoder.fit(words.pop("train"))} | {split: encoder.encode(it) for split, it in words.items()}
    sentences = {
        split: [
            Sentence({"input": record["input"], "types": types}, rows, record["target"].split())
            for record, rows in zip(records, vectors[split], strict=True)
        ]
        for split, records in splits.items()
    }
    return Corpus(grammarc.load(spec), ["O", *(f"{edge}-{it}" for it in types for edge in "BI")], sentences)

"""The two tagging tasks, and their frozen features, which are computed once.

python -m benchmarks.energy.corpora
"""

from __future__ import annotations

import os
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from benchmarks.provenance import digest
from grammarc_runtime.energy.encoder import EncoderFeatures

ROOT = Path(__file__).parents[2]
DATA = Path(os.environ.get("GRAMMARC_SHARED", ROOT.parent / "shared")) / "data"
RUNS = ROOT / "runs" / "energy" / digest(DATA / "ner", DATA / "twitter-pos")
ENCODER = "FacebookAI/roberta-base"
TASKS = ("pos", "ner")

Tagged = list[tuple[list[str], list[str]]]


@dataclass(frozen=True)
class Corpus:
    train: Tagged
    dev: Tagged
    test: Tagged


def _read(*names: str) -> Tagged:
    blocks = [block for name in names for block in (DATA / name).read_text("utf-8").strip().split("\n\n")]
    rows = [[line.split("\t") for line in block.split("\n")] for block in blocks]
    return [([word for word, _ in row], [tag for _, tag in row]) for row in rows]


@cache
def corpus(task: str) -> Corpus:
    if task == "pos":
        train = _read("twitter-pos/oct27.train", "twitter-pos/oct27.dev")
        return Corpus(train, _read("twitter-pos/oct27.test"), _read("twitter-pos/daily547.conll"))
    return Corpus(_read("ner/train.conll")[::3], _read("ner/dev.conll"), _read("ner/test.conll"))


@cache
def _vectors(task: str) -> dict[tuple[str, ...], Tensor]:
    data, path = corpus(task), RUNS / f"{task}.safetensors"
    sentences = [tuple(words) for words, _ in data.train + data.dev + data.test]
    if not path.exists():
        encoder = EncoderFeatures(ENCODER)
        encoder.open(torch.device("cpu"))
        vectors = encoder.vectors(sentences)
        RUNS.mkdir(parents=True, exist_ok=True)
        save_file({"vectors": torch.cat(vectors).half()}, path)
    return dict(zip(sentences, load_file(path)["vectors"].split([len(words) for words in sentences]), strict=True))


class CachedEncoder(EncoderFeatures):
    """The encoder's vectors for one task's sentences, kept on disk in half precision."""

    def __init__(self, task: str) -> None:
        super().__init__(ENCODER)
        self.task = task

    def open(self, device: torch.device) -> None:
        _vectors(self.task)

    def vectors(self, sentences: Sequence[Sequence[str]]) -> list[Tensor]:
        return [_vectors(self.task)[tuple(sentence)].float() for sentence in sentences]


if __name__ == "__main__":
    for name in TASKS:
        start = time.process_time()
        _vectors(name)
        print(f"{name}: {time.process_time() - start:.0f} s of CPU", flush=True)

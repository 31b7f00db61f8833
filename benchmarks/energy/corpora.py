"""The two tagging tasks, and their static word vectors."""

from __future__ import annotations

import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from safetensors import safe_open
from tokenizers import Tokenizer

from benchmarks.provenance import digest
from grammarc_runtime.energy import VectorFeatures

ROOT = Path(__file__).parents[2]
DATA = Path(os.environ.get("GRAMMARC_SHARED", ROOT.parent / "shared")) / "data"
RUNS = ROOT / "runs" / "energy" / digest(DATA / "ner", DATA / "twitter-pos")
EMBEDDINGS = "FacebookAI/roberta-base"
WIDTH = 100  # as the paper's vectors have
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
def word_vectors(task: str) -> VectorFeatures:
    """A word is the mean of its subwords' input embeddings, cut down to their first principal components.

    No layer of the encoder is run, so a word has one vector in every context, as in a skip-gram table."""
    data = corpus(task)
    words = sorted({word for sentence, _ in data.train + data.dev + data.test for word in sentence})
    with safe_open(hf_hub_download(EMBEDDINGS, "model.safetensors"), "pt") as weights:
        subwords = weights.get_tensor("roberta.embeddings.word_embeddings.weight")
    tokenizer = Tokenizer.from_pretrained(EMBEDDINGS)
    pieces = tokenizer.encode_batch([f" {word}" for word in words], add_special_tokens=False)
    table = torch.stack([subwords[word.ids].mean(0) for word in pieces])
    _, components = torch.linalg.eigh(subwords.T.cov())
    return VectorFeatures(words, table @ components[:, -WIDTH:])

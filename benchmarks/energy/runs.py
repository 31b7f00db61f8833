"""Trains one tagger and measures it. Each run is kept under runs/energy, and repeated once the code changes."""

from __future__ import annotations

import json
import time
from collections import Counter
from dataclasses import asdict
from statistics import mean, stdev
from typing import Any

import torch

import grammarc
from benchmarks.energy.corpora import RUNS, Tagged, corpus, word_vectors
from grammarc_runtime import energy
from grammarc_runtime.energy.batches import Batch, by_length
from grammarc_runtime.energy.scores import metric_for, score

SEEDS = range(5)
EPOCHS = {"pos": 30, "ner": 12}
PUBLISHED = {"energy_cross_entropy": 0}  # the objective as published

torch.set_num_threads(1)
torch.set_flush_denormal(True)


def run(task: str, form: str, seed: int, spec: str | None = None, variant: str = "", **options: Any) -> dict[str, Any]:
    """`variant` names a change that the caller has made to the networks."""
    extras = [f"{name}={value}" for name, value in sorted(options.items())] + list(filter(None, [spec, variant]))
    folder = RUNS / "-".join([task, form, *extras, str(seed)])
    if not (folder / "result.json").exists():
        data, curve = corpus(task), []
        settings = energy.Settings(**{"form": form, "seed": seed, "epochs": EPOCHS[task]} | options)
        start = time.process_time()
        tagger = energy.train(
            data.train,
            data.dev,
            settings,
            features=word_vectors(task),
            spec=grammarc.load(spec) if spec else None,
            on_epoch=lambda epoch: curve.append(epoch.score),
        )
        result = {"settings": asdict(settings), "seconds": time.process_time() - start, "curve": curve}
        result["test"] = measure(tagger, data.test)
        if form != "blstm":
            result |= {"viterbi": measure(tagger, data.test, "viterbi"), **_two_networks(tagger, data.dev)}
        tagger.save(folder)
        (folder / "result.json").write_text(json.dumps(result))
    return {"folder": folder, **json.loads((folder / "result.json").read_text())}


def measure(tagger: energy.EnergyTagger, data: Tagged, inference: Any = "network") -> float:
    return score(metric_for(tagger.tags), tagger.tag([words for words, _ in data], inference), [t for _, t in data])


@torch.no_grad()
def _two_networks(tagger: energy.EnergyTagger, data: Tagged) -> dict[str, Any]:
    """The score of A minus that of F, and how often F writes which tag where A has another."""
    encoded = tagger.parts.features.encode([words for words, _ in data])
    gold, answers = [], ([], [])
    for group in by_length([len(words) for words in encoded], 64):
        tags = [data[index][1] for index in group]
        batch = Batch.of([encoded[index] for index in group], tagger.device)
        gold += tags
        for found, logits in zip(answers, tagger.parts.networks(batch, tagger.one_hot(tags)), strict=True):
            rows = zip(logits.argmax(-1).tolist(), tags, strict=True)
            found += [[tagger.tags[number] for number in row[: len(wanted)]] for row, wanted in rows]
    pairs = Counter(f"{a} → {f}" for rows in zip(*answers, strict=True) for a, f in zip(*rows, strict=True) if a != f)
    a_score, f_score = (score(metric_for(tagger.tags), found, gold) for found in answers)
    return {"gap": a_score - f_score, "disagreements": pairs}


def spread(scores: list[float]) -> str:
    return f"{mean(scores):.2f} ± {stdev(scores):.2f}"


def print_table(header: list[str], rows: list[list[str]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(row) + " |")
    print(flush=True)

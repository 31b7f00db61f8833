"""On NER: the BIO spec as a term of the energy, and a trained energy as a soft constraint.

python -m benchmarks.energy.constraints
"""

from __future__ import annotations

import time
from statistics import mean

import grammarc
import grammarc_runtime as rt
from benchmarks.energy.corpora import corpus
from benchmarks.energy.runs import SEEDS, print_table, run
from grammarc_runtime import energy
from grammarc_runtime.energy.scores import score

BIO = grammarc.load("bio")
INPUTS = [" ".join(words) for words, _ in corpus("ner").test]
GOLD = [tags for _, tags in corpus("ner").test]
SPEC_WEIGHTS = (0.0, 10.0)
SHORT_TRAINING = 3  # epochs, for the model that the energy is to correct
SOFT_SAMPLE = slice(None, None, 4)


def invalid(inputs: list[str], outputs: list[list[str]]) -> int:
    return sum(not BIO.bind(text).accepts(tags) for text, tags in zip(inputs, outputs, strict=True))


def spec_term() -> None:
    rows = []
    for weight in SPEC_WEIGHTS:
        label = f"`--spec-weight {weight:g}`" if weight else "without the spec"
        options = {"spec": "bio", "spec_weight": weight} if weight else {}
        taggers = [energy.load(run("ner", "stacked", seed, **options)["folder"]) for seed in SEEDS[:3]]
        plain = [tagger.tag(INPUTS) for tagger in taggers]
        enforced = [[result.output.split() for result in rt.enforce(tagger, BIO, INPUTS)] for tagger in taggers]
        row = [label]
        for outputs in (plain, enforced):
            row.append(", ".join(str(invalid(INPUTS, tags)) for tags in outputs))
            row.append(f"{mean(score('F1', tags, GOLD) for tags in outputs):.1f}")
        rows.append(row)
    print_table(["Trained", f"Invalid of {len(INPUTS)}", "F1", "Invalid after `enforce`", "F1"], rows)


def soft_constraint() -> None:
    tagger = energy.load(run("ner", "blstm", 0, epochs=SHORT_TRAINING)["folder"])
    scorer = energy.load(run("ner", "stacked", 0)["folder"])
    inputs, gold, rows = INPUTS[SOFT_SAMPLE], GOLD[SOFT_SAMPLE], []
    variants = {
        '`method="none"`': {"method": "none"},
        "`enforce`": {},
        "`soft=`, `max_steps=0`": {"soft": scorer, "max_steps": 0},
        "`soft=`": {"soft": scorer},
    }
    for label, options in variants.items():
        start = time.process_time()
        outputs = [result.output.split() for result in rt.enforce(tagger, BIO, inputs, **options)]
        milliseconds = 1000 * (time.process_time() - start) / len(inputs)
        energies = f"{mean(map(scorer, inputs, outputs)):.2f}"
        f1 = f"{score('F1', outputs, gold):.1f}"
        rows.append([label, str(invalid(inputs, outputs)), energies, f1, f"{milliseconds:.1f}"])
    least = scorer.tag(inputs, "viterbi")
    energies, f1 = f"{mean(map(scorer, inputs, least)):.2f}", f"{score('F1', least, gold):.1f}"
    rows.append(["the energy's own minimum", str(invalid(inputs, least)), energies, f1, ""])
    print_table(["", f"Invalid of {len(inputs)}", "Mean energy", "F1", "ms a sentence"], rows)


if __name__ == "__main__":
    soft_constraint()
    spec_term()

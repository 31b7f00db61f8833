"""Spoken commands under a grammar, from whisper-tiny as it is published. espeak-ng speaks them."""

import argparse
import csv
import random
import shutil
import subprocess
import time
from pathlib import Path

from transformers.models.whisper.english_normalizer import EnglishTextNormalizer

import grammarc
import grammarc_runtime as rt

SPEC = Path(__file__).with_name("command.cfg")
VOICES = ["en-us", "en-gb", "en-gb-scotland", "en-us+f3", "en-gb+f4"]
WORDS_A_MINUTE = (130, 170)
MAX_LENGTH = 16
SHOWN = 5

normalised = EnglishTextNormalizer({})
"""Whisper's own, which forgives case, punctuation, and numbers in words."""


def synthesise(commands: list[str], folder: Path, seed: int) -> list[dict[str, str]]:
    """Writes a clip for each command, and clips.csv, which `grammarc run` can read."""
    folder.mkdir(parents=True, exist_ok=True)
    choices, records = random.Random(seed), []
    for number, command in enumerate(commands):
        path, voice, speed = folder / f"{number}.wav", choices.choice(VOICES), choices.randint(*WORDS_A_MINUTE)
        subprocess.run(["espeak-ng", "-v", voice, "-s", str(speed), "-w", path, command], check=True)
        records.append({"audio": str(path), "language": "en", "target": command})
    with (folder / "clips.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, ["audio", "language", "target"])
        writer.writeheader()
        writer.writerows(records)
    return records


def table_row(method: str, results: list[rt.Result], targets: list[str], seconds: float) -> str:
    pairs = [(result.output, target) for result, target in zip(results, targets, strict=True)]
    valid, exact = sum(result.valid for result in results), sum(output == target for output, target in pairs)
    forgiven = sum(normalised(output) == normalised(target) for output, target in pairs)
    return f"{method:<8}{valid:>7}{exact:>7}{forgiven:>12}{seconds:>9.1f}"


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clips", type=int, default=60, help="how many commands to speak")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--model", default="openai/whisper-tiny")
    parser.add_argument("--method", action="append", choices=rt.METHODS, help="repeatable; by default none, mask, auto")
    parser.add_argument("--folder", type=Path, default=Path("runs/speech"), help="where the clips go")
    options = parser.parse_args(arguments)
    if not shutil.which("espeak-ng"):
        parser.error("this example needs the program espeak-ng")

    constraint, model = grammarc.load(SPEC), rt.from_pretrained(options.model)
    commands = constraint.bind().sample(options.clips, seed=options.seed)
    records, rows = synthesise(commands, options.folder, options.seed), []
    for method in options.method or ["none", "mask", "auto"]:
        began = time.process_time()
        results = rt.enforce(model, constraint, records, method, max_length=MAX_LENGTH)
        rows.append(table_row(method, results, commands, time.process_time() - began))

    changed = [(said, result) for said, result in zip(commands, results, strict=True) if result.initial_g]
    for said, result in changed[:SHOWN]:
        print(f"{said!r}\n  heard   {result.initial_output!r}\n  answer  {result.output!r} (by {result.method})")
    print(f"\nOf {len(commands)} clips:\nmethod    valid  exact  normalised    CPU s", *rows, sep="\n")


if __name__ == "__main__":
    main()

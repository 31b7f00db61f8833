"""A sentence that uses each of some words, from flan-t5-small as it is published."""

import re
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2]))

from rouge_score.rouge_scorer import RougeScorer

from examples.common.task import Record, Splits, Task, main, read_jsonl

_ROUGE = RougeScorer(["rougeL"], use_stemmer=True)


def read(data: Path) -> Splits:
    return {split: list(map(_with_stems, read_jsonl(data / f"{split}.jsonl"))) for split in ("dev", "test")}


def _with_stems(record: Record) -> Record:
    """A final e or y goes when a word is inflected."""
    stems = {term: re.sub("[ey]$", "", term) for term in record["terms"]}
    return record | {"stems": {term: [stem, stem.capitalize()] for term, stem in stems.items()}}


def rouge_l(output: str, target: str) -> float:
    return _ROUGE.score(target, output)["rougeL"].fmeasure


TASK = Task(
    name="commongen",
    spec=str(Path(__file__).parent / "stems.cfg"),
    read=read,
    source=(
        "The folder needs dev.jsonl and test.jsonl, with `input` (the words, joined by commas), `terms` (the same, as "
        "a list) and `target` (a list of sentences): commongen.dev.jsonl of github.com/INK-USC/CommonGen, in halves."
    ),
    train=None,
    model="google/flan-t5-small",
    metric=rouge_l,
    max_length=32,
    max_steps=15,
    prompt="Write a sentence with the following words: {input}.",
)

if __name__ == "__main__":
    main(TASK)

"""Answers that must be a span of the passage, from flan-t5-small as it is published."""

import random
import re
import string
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2]))

from examples.common.task import Splits, Task, main, read_jsonl
from grammarc_runtime.compare.metrics import overlap_f1

DEV_PASSAGES = 60  # of 240


def read(data: Path) -> Splits:
    """XQuAD has no development split: take whole passages out for one."""
    records = [
        {"input": record["context"], "question": record["question"], "target": record["answers"]}
        for record in read_jsonl(data / "xquad-en.jsonl")
    ]
    passages = sorted({record["input"] for record in records})
    dev = set(random.Random(0).sample(passages, DEV_PASSAGES))
    return {
        "dev": [record for record in records if record["input"] in dev],
        "test": [record for record in records if record["input"] not in dev],
    }


def answer_f1(output: str, target: str) -> float:
    """SQuAD's measure: F1 over words, ignoring case, punctuation and articles."""
    return overlap_f1(_words(output), _words(target))


def _words(answer: str) -> list[str]:
    bare = answer.lower().translate(str.maketrans("", "", string.punctuation))
    return re.sub(r"\b(a|an|the)\b", " ", bare).split()


TASK = Task(
    name="span_qa",
    spec="span",
    read=read,
    source=(
        "The folder needs xquad-en.jsonl: xquad.en.json from github.com/google-deepmind/xquad, with one question a "
        "line as `context`, `question` and `answers` (a list of texts)."
    ),
    train=None,
    model="google/flan-t5-small",
    metric=answer_f1,
    max_length=48,
    max_steps=15,
    prompt="{input} Question: {question}",
)

if __name__ == "__main__":
    main(TASK)

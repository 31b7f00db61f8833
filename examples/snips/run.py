"""Voice commands to JSON whose values are spans of the command, with a fine-tuned SmolLM2-135M-Instruct."""

import json
import random
import re
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2]))

from examples.common.finetune import finetune
from examples.common.task import Record, Splits, Task, main, read_jsonl
from grammarc_runtime.compare.metrics import overlap_f1

DEV_SIZE = 700
TRAIN_SIZE = 1600
# The model's own chat format, less its default system message, which is longer than most commands.
CHAT_TEMPLATE = (
    "{% for message in messages %}<|im_start|>{{ message.role }}\n{{ message.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


def read(data: Path) -> Splits:
    """The files are ordered by intent and have no development split: shuffle, and take one out of train."""
    train, test = (_shuffled(read_jsonl(data / name)) for name in ("train.jsonl", "test.jsonl"))
    train = list({record["input"]: record for record in train}.values())
    return {"train": train[DEV_SIZE : DEV_SIZE + TRAIN_SIZE], "dev": train[:DEV_SIZE], "test": test}


def _shuffled(records: list[Record]) -> list[Record]:
    return [_as_example(record) for record in random.Random(0).sample(records, len(records))]


def _as_example(record: Record) -> Record:
    slots = {slot["slot"]: slot["value"] for slot in record["slots"]}
    target = json.dumps({"intent": record["intent"], "slots": slots}, ensure_ascii=False)
    return {"input": record["input"].strip(), "target": target}


def slot_f1(output: str, target: str) -> float:
    """F1 over the intent and the (slot, value) pairs. Broken JSON gets credit for each pair that it does hold."""
    return overlap_f1(*(re.findall(r'"(\w+)": "((?:[^"\\]|\\.)*)"', text) for text in (output, target)))


def train(task: Task) -> None:
    records, folder = task.records("train"), Path(task.model_name)
    finetune("HuggingFaceTB/SmolLM2-135M-Instruct", records, folder, epochs=1, rate=4e-4, chat_template=CHAT_TEMPLATE)


TASK = Task(
    name="snips",
    spec=str(Path(__file__).parent / "command.cfg"),
    read=read,
    source=(
        "The folder needs train.jsonl and test.jsonl, with `input`, `intent` and `slots` (a list of `slot` and "
        "`value`): from train_*_full.json and validate_*.json in 2017-06-custom-intent-engines of "
        "github.com/sonos/nlu-benchmark."
    ),
    train=train,
    metric=slot_f1,
    max_length=128,
    max_steps=15,
)

if __name__ == "__main__":
    main(TASK)

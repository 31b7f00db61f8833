"""Questions about US geography to FunQL queries, with a fine-tuned t5-small."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2]))

from examples.common.finetune import finetune
from examples.common.task import Splits, Task, main, read_jsonl


def read(data: Path) -> Splits:
    """Questions are lower-cased, as the names in the queries are, so that a name is a span of its question."""
    return {
        split: [{"input": r["input"].lower(), "target": r["target"]} for r in read_jsonl(data / f"{split}.jsonl")]
        for split in ("train", "dev", "test")
    }


def train(task: Task) -> None:
    finetune("google-t5/t5-small", task.records("train"), Path(task.model_name), epochs=15, rate=1e-3)


TASK = Task(
    name="geoquery",
    spec=str(Path(__file__).parent / "funql.cfg"),
    read=read,
    source=(
        "The folder needs train.jsonl, dev.jsonl and test.jsonl, with the English question as `input` and its FunQL "
        "as `target`: from geography-multilingual.xml in github.com/jkkummerfeld/text2sql-data, divided by the "
        "question split of github.com/interact-erc/GEO-Aligned."
    ),
    train=train,
    metric="exact",
    max_length=128,
)

if __name__ == "__main__":
    main(TASK)

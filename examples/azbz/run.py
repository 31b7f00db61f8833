"""`az` becomes `aaa` and `bz` becomes `zb`, on longer strings than the shipped 32-unit LSTM was trained on."""

import itertools
import random
import sys
from collections.abc import Iterable
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2]))

from examples.common.task import Record, Splits, Task, lstm, main

REWRITES = {"az": "aaa", "bz": "zb"}
TRAIN_SIZE = 1934  # as in the paper, of the 2,046 strings of 2 to 20 characters
DEV_SIZE = 2000  # of the 6,144 strings of 22 or 24 characters; the rest are the test set


def generate(_: Path) -> Splits:
    short, long = strings(range(1, 11)), strings(range(11, 13))
    rng = random.Random(0)
    rng.shuffle(short)
    rng.shuffle(long)
    return {"train": short[:TRAIN_SIZE], "dev": long[:DEV_SIZE], "test": long[DEV_SIZE:]}


def strings(pair_counts: Iterable[int]) -> list[Record]:
    return [
        {"input": "".join(pairs), "target": "".join(REWRITES[pair] for pair in pairs)}
        for count in pair_counts
        for pairs in itertools.product(REWRITES, repeat=count)
    ]


TASK = Task(
    name="azbz",
    spec="azbz",
    read=generate,
    source=None,
    train=lstm("--units 32 --epochs 150 --rate 0.01"),
    model=str(Path(__file__).parent / "model"),
    metric="exact",
    max_length=64,
    shows_nudging=True,
)

if __name__ == "__main__":
    main(TASK)

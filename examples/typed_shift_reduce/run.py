"""Labelled constituency parsing as shift-reduce programs, with the paper's 3 layers of 128 units and attention."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2]))

from examples.common.task import Task, lstm, main
from examples.common.treebank import SOURCE, bracket_f1, read_programs

TASK = Task(
    name="typed_shift_reduce",
    spec="shift_reduce_typed",
    read=lambda data: read_programs(data, typed=True),
    source=SOURCE,
    train=lstm("--units 128 --layers 3 --attention --epochs 28 --rate 0.004 --dropout 0.15"),
    metric=bracket_f1,
    max_length=256,
)

if __name__ == "__main__":
    main(TASK)

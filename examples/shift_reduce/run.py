"""Unlabelled constituency parsing as shift-reduce programs, with the paper's 64-unit LSTM."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2]))

from examples.common.task import Task, lstm, main
from examples.common.treebank import SOURCE, bracket_f1, read_programs

TASK = Task(
    name="shift_reduce",
    spec="shift_reduce_exact",
    read=lambda data: read_programs(data, typed=False),
    source=SOURCE,
    train=lstm("--units 64 --epochs 80 --rate 0.008 --dropout 0.1"),
    metric=bracket_f1,
    max_length=256,
)

if __name__ == "__main__":
    main(TASK)

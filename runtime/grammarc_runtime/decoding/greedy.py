"""Greedy decoding that starts where an example's last output stops being the model's choice."""

from __future__ import annotations

from collections.abc import Sequence

import torch

from grammarc_runtime.decoding.runner import Cursor, Runner
from grammarc_runtime.example import Example
from grammarc_runtime.models.protocol import pad_rows


def greedy(runner: Runner, examples: Sequence[Example], *, redo: bool = False) -> list[list[int]]:
    """Each example's tokens under its own weights.

    With `redo`, one teacher-forced pass first checks the examples' present outputs. Those that still hold are not
    decoded at all, and the others only from their first change.
    """
    cursor = runner.open(examples)
    known = _still_chosen(runner, cursor, examples) if redo else [[] for _ in examples]
    stops = runner.vocabulary.stops

    def ended(index: int) -> bool:
        tokens = known[index]
        return len(tokens) >= examples[index].room or (bool(tokens) and tokens[-1] in stops)

    rows = [index for index in range(len(examples)) if not ended(index)]
    if rows:
        if len(rows) < len(examples):
            cursor = cursor.select(rows, rows)
        position = min(len(known[index]) for index in rows)
        reads = pad_rows([[runner.vocabulary.bos, *known[index][:position]] for index in rows], 0, runner.device)
    while rows:
        for _, logits in cursor.blocks(reads):
            choices = logits[:, -1].argmax(-1).tolist()
        going = []
        for row, index in enumerate(rows):
            if ended(index):
                choices[row] = runner.vocabulary.pad
                continue
            if position < len(known[index]):
                choices[row] = known[index][position]
            else:
                known[index].append(choices[row])
            if not ended(index):
                going.append(row)
        if 4 * len(going) <= 3 * len(rows):  # dropping rows copies the state, so it waits until it pays
            rows, choices = [rows[row] for row in going], [choices[row] for row in going]
            cursor = cursor.select(going, going) if going else cursor
        reads = torch.tensor(choices, device=runner.device)[:, None]
        position += 1
    return known


def _still_chosen(runner: Runner, cursor: Cursor, examples: Sequence[Example]) -> list[list[int]]:
    """Each present output up to the first token that the model now chooses differently, with that new token."""
    drafts = [example.output.tokens for example in examples]
    reads, targets, real = runner.forced(drafts)
    blocks = cursor.select(range(len(examples))).blocks(reads)
    choices = torch.cat([logits.argmax(-1) for _, logits in blocks], dim=1)
    agreed = (choices == targets).cumprod(1).sum(1)
    lengths = torch.minimum(agreed + 1, real.sum(1))
    return [row[:length] for row, length in zip(choices.tolist(), lengths.tolist(), strict=True)]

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
    ended = [
        len(tokens) >= example.room or (bool(tokens) and tokens[-1] in stops)
        for example, tokens in zip(examples, known, strict=True)
    ]
    rows = [index for index in range(len(examples)) if not ended[index]]
    if not rows:
        return known
    if len(rows) < len(examples):
        cursor = cursor.select(rows, rows)
    position, going = min(len(known[index]) for index in rows), len(rows)
    reads = pad_rows([[runner.vocabulary.bos, *known[index][:position]] for index in rows], 0, runner.device)
    for _, logits in cursor.blocks(reads):
        choices = logits[:, -1].argmax(-1).tolist()
    while True:
        for row, index in enumerate(rows):
            if ended[index]:
                choices[row] = runner.vocabulary.pad
            elif position < len(known[index]):
                choices[row] = known[index][position]
            else:
                known[index].append(choices[row])
                if choices[row] in stops or position + 1 >= examples[index].room:
                    ended[index], going = True, going - 1
        if not going:
            return known
        if 4 * going <= 3 * len(rows):  # dropping rows copies the state, so it waits until it pays
            kept = [row for row, index in enumerate(rows) if not ended[index]]
            cursor, rows, choices = cursor.select(kept, kept), [rows[k] for k in kept], [choices[k] for k in kept]
        choices = cursor.advance(torch.tensor(choices, device=runner.device)[:, None])[:, 0].argmax(-1).tolist()
        position += 1


def _still_chosen(runner: Runner, cursor: Cursor, examples: Sequence[Example]) -> list[list[int]]:
    """Each present output up to the first token that the model now chooses differently, with that new token."""
    drafts = [example.output.tokens for example in examples]
    reads, targets, real = runner.forced(drafts)
    blocks = cursor.select(range(len(examples))).blocks(reads)
    choices = torch.cat([logits.argmax(-1) for _, logits in blocks], dim=1)
    agreed = (choices == targets).cumprod(1).sum(1)
    lengths = torch.minimum(agreed + 1, real.sum(1))
    return [row[:length] for row, length in zip(choices.tolist(), lengths.tolist(), strict=True)]

"""Greedy decoding that checks drafts where it can, in place of choosing one token at a time.

A draft is read in one teacher-forced pass, which keeps it up to the first token that the model chooses differently.
The result is that of plain greedy decoding, whatever the draft.
"""

from __future__ import annotations

from collections.abc import Sequence

import torch

from grammarc_runtime.decoders.runner import Cursor, Runner
from grammarc_runtime.example import Example

GUESSED_TOKENS = 48
"""A pass over this many tokens, in all rows together, takes a transformer little longer than one token does."""
LEAST_GUESS = 6


class _Row:
    """One example's tokens so far."""

    def __init__(self, example: Example, stops: Sequence[int]) -> None:
        self.example, self._stops = example, stops
        self.tokens: list[int] = []
        self.ended = example.room <= 0

    def add(self, token: int) -> None:
        self.tokens.append(token)
        self.ended = token in self._stops or len(self.tokens) >= self.example.room

    def guess(self) -> Sequence[int]:
        """What followed, in an earlier output of this example, the longest match of the last tokens."""
        best: tuple[int, Sequence[int]] = 0, ()
        for earlier in reversed(self.example.earlier):
            for end in range(1, len(earlier)):
                length, most = 0, min(end, len(self.tokens))
                while length < most and earlier[end - 1 - length] == self.tokens[-1 - length]:
                    length += 1
                if length > best[0]:
                    best = length, earlier[end:]
        return best[1]


def greedy(runner: Runner, examples: Sequence[Example], *, redo: bool = False) -> list[list[int]]:
    """Each example's tokens under its own weights.

    With `redo`, the present outputs are the first drafts. Those that still hold are not decoded at all, and the others
    only from their first change. Where few rows are left, earlier outputs supply further drafts.
    """
    cursor, read = runner.open(examples), 0  # the cursor has read this many tokens, bos included
    rows = every_row = [_Row(example, runner.vocabulary.stops) for example in examples]
    if redo:
        _check(runner, cursor, read, rows, [example.output.tokens[:-1] for example in examples])
    while going := [place for place, row in enumerate(rows) if not row.ended]:
        if 4 * len(going) <= 3 * len(rows):  # dropping rows copies the state, so it waits until it pays
            cursor, rows = cursor.select(going, going), [rows[place] for place in going]
        sure = min(len(row.tokens) for row in rows if not row.ended)
        for _, logits in cursor.blocks(_reads(runner, [row.tokens for row in rows], read, sure + 1)):
            choices = logits[:, -1].argmax(-1).tolist()
        read = sure + 1
        for row, choice in zip(rows, choices, strict=True):
            if not row.ended and len(row.tokens) == sure:
                row.add(choice)
        ahead = GUESSED_TOKENS // len(rows)
        if redo and runner.model._reads_in_parallel and ahead >= LEAST_GUESS:
            drafts = [
                () if row.ended else [*row.tokens, *row.guess()][: min(sure + ahead, row.example.room - 1)]
                for row in rows
            ]
            if any(len(draft) > len(row.tokens) for draft, row in zip(drafts, rows, strict=True)):
                _check(runner, cursor, read, rows, drafts)
    return [row.tokens for row in every_row]


def _reads(runner: Runner, rows: Sequence[Sequence[int]], start: int, end: int) -> torch.Tensor:
    """Positions `start` to `end` of each row, counting bos as position 0, padded to that width."""
    lead, pad = [runner.vocabulary.bos] * (start == 0), runner.vocabulary.pad
    width = end - start
    parts = [[*lead, *tokens[max(start - 1, 0) : end - 1], *[pad] * width][:width] for tokens in rows]
    return torch.tensor(parts, dtype=torch.long, device=runner.device)


def _check(runner: Runner, cursor: Cursor, read: int, rows: Sequence[_Row], drafts: Sequence[Sequence[int]]) -> None:
    """Extend each row as far as the model agrees with its draft, and by one token more. `cursor` stays where it is."""
    drafts = [draft[: max(row.example.room - 1, 0)] for draft, row in zip(drafts, rows, strict=True)]
    blocks = cursor.select(range(len(rows))).blocks(_reads(runner, drafts, read, max(map(len, drafts)) + 1))
    choices = torch.cat([logits.argmax(-1) for _, logits in blocks], dim=1).tolist()
    for row, draft, chosen in zip(rows, drafts, choices, strict=True):
        for position in range(len(row.tokens), len(draft) + 1):
            if row.ended:
                break
            row.add(chosen[position - read])
            if position < len(draft) and row.tokens[-1] != draft[position]:
                break

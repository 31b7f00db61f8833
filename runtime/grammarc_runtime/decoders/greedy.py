"""Greedy decoding that checks drafts where it can, in place of choosing one token at a time.

A draft is read in one teacher-forced pass, which keeps it up to the first token that the model chooses differently.
The result is that of plain greedy decoding, whatever the draft.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain

import torch

from grammarc_runtime.decoders.cursor import Cursor, finite
from grammarc_runtime.decoders.runner import Runner
from grammarc_runtime.example import Example, charge

DRAFT_TOKENS = 48
"""A pass over this many tokens, in all rows together, takes a transformer little longer than one token does."""
SHORTEST_DRAFT = 6
"""With fewer tokens than this for each row, a draft saves less than its pass costs."""
ENDED_SHARE = 0.25
"""Dropping rows copies the state, so it waits until this share of them has ended."""

Tokens = Sequence[int]


class _Row:
    """One example's tokens so far."""

    def __init__(self, example: Example, room: int, stops: Tokens, earlier: Sequence[Tokens]) -> None:
        self.example, self.room, self._stops, self._earlier = example, room, stops, earlier
        self.tokens: list[int] = []
        self.scores: list[float] = []
        self.ended = room <= 0

    def add(self, token: int, log_probability: float) -> None:
        self.tokens.append(token)
        self.scores.append(log_probability)
        self.ended = token in self._stops or len(self.tokens) >= self.room

    def draft(self, length: int) -> Tokens:
        """The tokens so far and a guess at the next, up to `length` in all."""
        return () if self.ended else [*self.tokens, *self._guess()][: min(length, self.room - 1)]

    def _guess(self) -> Tokens:
        """What followed, in an earlier output, the longest match of the last tokens."""
        longest = 0
        guess: Tokens = ()
        for earlier in reversed(self._earlier):
            for end in range(1, len(earlier)):
                length, most = 0, min(end, len(self.tokens))
                while length < most and earlier[end - 1 - length] == self.tokens[-1 - length]:
                    length += 1
                if length > longest:
                    longest, guess = length, earlier[end:]
        return guess


def greedy(
    runner: Runner,
    examples: Sequence[Example],
    cursor: Cursor,
    earlier: Sequence[Sequence[Tokens]] | None = None,
    at_least: float = 0.0,
) -> list[tuple[Tokens, Sequence[float]]]:
    """Each example's tokens and their log-probabilities, from its row of `cursor`, until they end or its time does.

    `earlier` has each example's earlier outputs, of which the last is the first draft. One that still holds is not
    decoded at all, and another only from its first change. Where few rows are left, the rest supply further drafts.
    """
    rows = every_row = [
        _Row(example, runner.room(example), runner.vocabulary.stops, earlier[index] if earlier else ())
        for index, example in enumerate(examples)
    ]
    read = 0  # the tokens that the cursor has read, bos included
    if earlier:
        _follow_drafts(runner, cursor, read, rows, [outputs[-1][:-1] for outputs in earlier])
    while going := [index for index, row in enumerate(rows) if not row.ended]:
        if len(rows) - len(going) >= ENDED_SHARE * len(rows):
            cursor, rows = cursor.select(going, going), [rows[index] for index in going]
        shortest = _extend_shortest(runner, cursor, read, rows)
        read = shortest + 1
        charge([row.example for row in rows])
        for row in rows:
            row.ended = row.ended or not row.example.may_go_on(at_least)
        ahead = DRAFT_TOKENS // len(rows)
        if earlier and runner.backend.reads_in_parallel and ahead >= SHORTEST_DRAFT:
            drafts = [row.draft(shortest + ahead) for row in rows]
            if any(len(draft) > len(row.tokens) for draft, row in zip(drafts, rows, strict=True)):
                _follow_drafts(runner, cursor, read, rows, drafts)
    return [(tuple(row.tokens), row.scores) for row in every_row]


def _extend_shortest(runner: Runner, cursor: Cursor, read: int, rows: Sequence[_Row]) -> int:
    """Move the cursor to the end of the shortest unfinished rows, and add a token to those. Gives their old length."""
    shortest = min(len(row.tokens) for row in rows if not row.ended)
    for _, logits in cursor.blocks(_columns(runner, [row.tokens for row in rows], read, shortest + 1)):
        choices = _likeliest(logits[:, -1:])
    for row, [choice] in zip(rows, choices, strict=True):
        if not row.ended and len(row.tokens) == shortest:
            row.add(*choice)
    return shortest


def _follow_drafts(runner: Runner, cursor: Cursor, read: int, rows: Sequence[_Row], drafts: Sequence[Tokens]) -> None:
    """Extend each row as far as the model agrees with its draft, and by one token more. `cursor` stays where it is."""
    drafts = [draft[: max(row.room - 1, 0)] for draft, row in zip(drafts, rows, strict=True)]
    blocks = cursor.select(range(len(rows))).blocks(_columns(runner, drafts, read, max(map(len, drafts)) + 1))
    choices = [list(chain(*parts)) for parts in zip(*(_likeliest(logits) for _, logits in blocks), strict=True)]
    for row, draft, chosen in zip(rows, drafts, choices, strict=True):
        for position in range(len(row.tokens), len(draft) + 1):
            if row.ended:
                break
            row.add(*chosen[position - read])
            if position < len(draft) and row.tokens[-1] != draft[position]:
                break


def _likeliest(logits: torch.Tensor) -> list[list[tuple[int, float]]]:
    """From logits [B, T, V], the best token at each place, with its log-probability."""
    logits = finite(logits)
    tokens = logits.argmax(-1, keepdim=True)
    scores = logits.log_softmax(-1).gather(-1, tokens)
    return [list(zip(*row, strict=True)) for row in zip(tokens[..., 0].tolist(), scores[..., 0].tolist(), strict=True)]


def _columns(runner: Runner, rows: Sequence[Tokens], start: int, end: int) -> torch.Tensor:
    """Positions `start` to `end` of each row, counting bos as position 0, padded to that width."""
    lead, pad = [runner.vocabulary.bos] * (start == 0), runner.vocabulary.pad
    width = end - start
    parts = [[*lead, *tokens[max(start - 1, 0) : end - 1], *[pad] * width][:width] for tokens in rows]
    return torch.tensor(parts, dtype=torch.long, device=runner.device)

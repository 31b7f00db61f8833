"""The decoding loop: one output for each example, plain or under a mask, greedy or sampled.

Each pass feeds a row its last token and a *draft* of guessed ones. A guess is kept if it is the token that would have
been chosen there anyway, and at the first that is not, the model's cache is taken back. So the output does not depend
on the guesses, but for rounding. That holds for a sample too, since each position has its own random numbers.

Shapes: B rows, T positions, V tokens.
"""

from __future__ import annotations

from collections.abc import Sequence
from time import perf_counter

import torch

from grammarc import Matcher
from grammarc_runtime.capabilities import TakesBack
from grammarc_runtime.decoders.choosing import Choices
from grammarc_runtime.decoders.cursor import Cursor
from grammarc_runtime.decoders.drafts import Drafter
from grammarc_runtime.decoders.pace import Pace
from grammarc_runtime.decoders.row import Row, Tokens
from grammarc_runtime.decoders.runner import Runner
from grammarc_runtime.example import Example, charge

ENDED_SHARE = 0.25
"""Dropping rows copies the state, so it waits until this share of them has ended."""


def decode(
    runner: Runner,
    examples: Sequence[Example],
    cursor: Cursor,
    masks: Sequence[Matcher] | None = None,
    earlier: Sequence[Sequence[Tokens]] | None = None,
    at_least: float = 0.0,
) -> list[Row]:
    """Each example's tokens, from its row of `cursor`, until they end or its time does, after `at_least` seconds.

    `earlier` has each example's earlier outputs. The last is its first draft, as far as the mask allows it, and is read
    in one pass by any back end.
    """
    rows = every_row = [Row(runner, it, masks[index] if masks else None) for index, it in enumerate(examples)]
    may_draft = runner.backend.takes_back is not TakesBack.NOTHING and runner.backend.reads_in_parallel
    pace = Pace.of(runner.backend, type(cursor))
    drafters = {
        row: Drafter(runner, row, earlier[index] if earlier else ()) for index, row in enumerate(rows) if may_draft
    }
    drafts = {row: row.as_far_as_allowed(own[-1]) for row, own in zip(rows, earlier or (), strict=False) if own}
    while going := [index for index, row in enumerate(rows) if not row.ended]:
        if len(rows) - len(going) >= ENDED_SHARE * len(rows):
            cursor, rows = cursor.select(going, going), [rows[index] for index in going]
        if may_draft and not any(drafts.values()):
            drafts = pace.drafts({row: drafters[row] for row in rows if not row.ended}, len(rows))
        began = perf_counter()
        cursor, width = _one_pass(runner, cursor, rows, drafts)
        pace.note(len(rows) * width, perf_counter() - began)
        drafts = {}
        charge([row.example for row in rows])
        for row in rows:
            _show(runner, row)
            row.ended = row.ended or not row.example.may_go_on(at_least)
    for drafter in drafters.values():
        drafter.finish()
    for row in every_row:
        runner.count(row.example, row.tokens)
    return every_row


def _show(runner: Runner, row: Row) -> None:
    """The last character may still lack some of its bytes."""
    request = row.example.request
    if request.on_text:
        text = runner.vocabulary.decode(row.tokens).rstrip("\ufffd")
        request.on_text(text if row.mask else runner.backend.unwrap(request, text))


def _one_pass(runner: Runner, cursor: Cursor, rows: Sequence[Row], drafts: dict[Row, Tokens]) -> tuple[Cursor, int]:
    """Feed each row what it has not read, and its draft. Gives the cursor after what was right, and the pass's
    width."""
    takes_back, vocabulary = runner.backend.takes_back, runner.vocabulary
    feeds = {row: [*row.unread(), *drafts.get(row, ())] for row in rows if not row.ended}
    is_drafted = any(drafts.values())
    width = (max if is_drafted or takes_back is TakesBack.EACH_ROW else min)(map(len, feeds.values()))
    feeds, padding = {row: feed[:width] for row, feed in feeds.items()}, [vocabulary.pad] * width
    columns = torch.tensor([(feeds.get(row, []) + padding)[:width] for row in rows], device=runner.device)
    reading = cursor.select(range(len(rows))) if is_drafted and takes_back is TakesBack.NOTHING else cursor
    right = dict.fromkeys(feeds, 0)  # of the tokens that each row has been fed
    for block, logits in reading.blocks(columns):
        choices = Choices(logits, [(row, row.read + block.start) for row in rows])
        for index, row in enumerate(rows):
            if right.get(row) == block.start:
                right[row] += row.follow(feeds[row][block], row.read + block.start, choices.of(index))

    going = {row: count for row, count in right.items() if not row.ended}
    least = min(going.values(), default=width)
    if takes_back is TakesBack.NOTHING and least < width:
        return cursor, width
    kept = [going.get(row, least) if takes_back is TakesBack.EACH_ROW else least for row in rows]
    for row, count in zip(rows, kept, strict=True):
        row.read += count
    if least < width:
        reading.take_back([width - count for count in kept])
    return reading, width

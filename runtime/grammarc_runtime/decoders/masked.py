"""Decoding under a mask: by the decoding loop, or where the beam is wider than one, by a search."""

from __future__ import annotations

from collections.abc import Sequence

from grammarc import Matcher
from grammarc_runtime.decoders.beam import beam_search
from grammarc_runtime.decoders.cursor import Cursor
from grammarc_runtime.decoders.loop import decode
from grammarc_runtime.decoders.row import Row
from grammarc_runtime.decoders.runner import Runner
from grammarc_runtime.decoding import Beam, Searched
from grammarc_runtime.example import Example, Output


def decode_masked(
    runner: Runner,
    batch: Sequence[Example],
    cursor: Cursor,
    beam: Beam,
    masks: Sequence[Matcher],
    method: str,
    at_least: float = 0.0,
) -> list[Searched]:
    """The outputs carry the name `method`. Each example's present output is its first draft."""
    if beam.width == 1:
        earlier = [[example.output.tokens] if _is_draft(example) else [] for example in batch]
        return [_of_row(runner, row, beam, method) for row in decode(runner, batch, cursor, masks, earlier, at_least)]
    found = []
    for example, search in zip(batch, beam_search(runner, batch, cursor, beam, masks, at_least), strict=True):
        passing, refused = (
            [runner.scored(example, it.tokens, method, it.scores) for it in each]
            for each in (search.finished, search.refused)
        )
        found.append(Searched(passing, refused, search.furthest))
    return found


def _is_draft(example: Example) -> bool:
    """Whether its present output is what greedy decoding of this very prompt gave."""
    return example.output.decoded and bool(example.output.tokens) and not example.request.sampling


def _of_row(runner: Runner, row: Row, beam: Beam, method: str) -> Searched:
    example = row.example
    outputs = [runner.scored(example, row.tokens, method, row.scores)] * (
        row.has_stopped or len(row.tokens) >= row.room
    )
    own: Output | None = row.own and runner.scored(example, row.own[0], "none", row.own[1])._replace(cut_off=False)
    is_refused = beam.is_checked and outputs and not example.request.accepts(outputs[0].text)
    return Searched([], outputs, row.tokens, own) if is_refused else Searched(outputs, [], row.tokens, own)

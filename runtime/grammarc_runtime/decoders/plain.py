"""Decoding with no regard for the spec: greedy, by a beam, or by sampling."""

from __future__ import annotations

from collections.abc import Sequence

from grammarc_runtime.decoders.beam import beam_search
from grammarc_runtime.decoders.cursor import Cursor
from grammarc_runtime.decoders.loop import decode
from grammarc_runtime.decoders.row import Tokens
from grammarc_runtime.decoders.runner import Runner
from grammarc_runtime.decoding import Beam
from grammarc_runtime.example import Example

LEAST_SECONDS = 0.25
"""Plain decoding may take this long whatever the timeout, as every method starts from its output."""


def decode_plainly(
    runner: Runner, batch: Sequence[Example], cursor: Cursor, beams: int, earlier: Sequence[Sequence[Tokens]] = ()
) -> list[tuple[Tokens, Sequence[float]]]:
    """Each example's tokens, and their log-probabilities under `cursor`. `earlier` outputs are only drafts."""
    if beams == 1 or batch[0].request.sampling:  # a wider beam would give the same sample
        return [(tuple(row.tokens), row.scores) for row in decode(runner, batch, cursor, None, earlier, LEAST_SECONDS)]
    searches = beam_search(runner, batch, cursor, Beam(beams), at_least=LEAST_SECONDS)
    return [(best.tokens, best.scores) for best in ((search.finished or search.live)[0] for search in searches)]

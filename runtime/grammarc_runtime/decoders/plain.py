"""Decoding with no regard for the spec: greedy, by a beam, or by sampling."""

from __future__ import annotations

from collections.abc import Sequence

from grammarc_runtime.decoders.beam import beam_search
from grammarc_runtime.decoders.cursor import Cursor
from grammarc_runtime.decoders.greedy import Tokens, greedy
from grammarc_runtime.decoders.runner import Runner
from grammarc_runtime.decoding import Beam
from grammarc_runtime.example import Example

LEAST_SECONDS = 0.25
"""Plain decoding may take this long whatever the timeout, as every method starts from its output."""


def decode_plainly(
    runner: Runner, batch: Sequence[Example], cursor: Cursor, beams: int, drafts: Sequence[Sequence[Tokens]] = ()
) -> list[tuple[Tokens, Sequence[float]]]:
    """Each example's tokens, and their log-probabilities under `cursor`. `drafts` only speed up greedy decoding."""
    is_sampled = batch[0].request.sampling is not None
    if beams == 1 and not is_sampled:
        return greedy(runner, batch, cursor, drafts, LEAST_SECONDS)
    beam = Beam(1 if is_sampled else beams)  # a wider one would give the same sample
    searches = beam_search(runner, batch, cursor, beam, at_least=LEAST_SECONDS)
    return [(best.tokens, best.scores) for best in ((search.finished or search.live)[0] for search in searches)]

"""A back end, made ready for the methods."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from grammarc import Constraint
from grammarc_runtime.backends.capabilities import Backend, GeneratesText, GivesGradients, StepsTokens
from grammarc_runtime.decoders.decoder import Decoder, TextDecoder, TokenDecoder
from grammarc_runtime.decoders.repairs import Repairs
from grammarc_runtime.decoders.runner import Runner
from grammarc_runtime.nudging.deltas import SwappedDeltas, borrowed
from grammarc_runtime.nudging.layer_deltas import LayerDeltas
from grammarc_runtime.nudging.memory import budget_for
from grammarc_runtime.nudging.nudger import Nudger
from grammarc_runtime.nudging.weights import select_weights


class Session:
    """A back end for the length of one call of `enforce`, behind as many interfaces as it can serve."""

    def __init__(self, decoder: Decoder, runner: Runner | None = None, nudger: Nudger | None = None) -> None:
        self.decoder = decoder
        self.repairs = Repairs(decoder)
        self._runner, self._nudger = runner, nudger

    @property
    def runner(self) -> Runner:
        assert self._runner is not None, "a method that uses the runner must list StepsTokens in its needs"
        return self._runner

    @property
    def nudger(self) -> Nudger:
        assert self._nudger is not None, "a method that uses the nudger must list GivesGradients in its needs"
        return self._nudger


@contextmanager
def open_session(
    backend: Backend, spec: Constraint, weights: str | Sequence[str], beams: int, batch_size: int, nudges_all: bool
) -> Iterator[Session]:
    """`spec` sets the vocabulary. A back end with weights is handed back as it was."""
    unit = spec.output_unit
    if isinstance(backend, GivesGradients):
        with borrowed(backend.module):
            slots, share_batch = select_weights(backend, weights)
            deltas = LayerDeltas(slots) if share_batch else SwappedDeltas(slots)
            start = partial(deltas.watch_start, backend.start_together)
            runner = Runner(backend, backend.vocabulary(unit).for_spec(spec), batch_size, start)
            nudges_start = nudges_all or backend.nudges_start or weights != "all"
            nudger = Nudger(runner, deltas, budget_for(backend.module, deltas.size, batch_size), nudges_start)
            with deltas.installed():
                yield Session(TokenDecoder(runner, beams), runner, nudger)
    elif isinstance(backend, StepsTokens):
        runner = Runner(backend, backend.vocabulary(unit).for_spec(spec), batch_size)
        yield Session(TokenDecoder(runner, beams), runner)
    else:
        assert isinstance(backend, GeneratesText)
        yield Session(TextDecoder(backend, unit, batch_size))

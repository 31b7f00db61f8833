"""The searches and the nudging that methods can ask of a back end that steps token by token.

Methods import no torch. They reach all that does through this one object, `context.session.engine`.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial

from grammarc import Constraint, Matcher
from grammarc_runtime.backends.tagger import Tagger
from grammarc_runtime.capabilities import GivesGradients, StepsTokens
from grammarc_runtime.decoders.decoder import TokenDecoder
from grammarc_runtime.decoders.masked import decode_masked
from grammarc_runtime.decoders.plain import LEAST_SECONDS
from grammarc_runtime.decoders.runner import Runner
from grammarc_runtime.decoders.tags import likeliest_tags
from grammarc_runtime.decoding import Beam, Searched
from grammarc_runtime.example import Example, Output, run_batches
from grammarc_runtime.nudging.deltas import SwappedDeltas, borrowed
from grammarc_runtime.nudging.layer_deltas import LayerDeltas
from grammarc_runtime.nudging.loop import nudge
from grammarc_runtime.nudging.masked import descend, past_checks
from grammarc_runtime.nudging.memory import budget_for
from grammarc_runtime.nudging.nudger import Nudger
from grammarc_runtime.nudging.rules import NudgeRule, PaperRule
from grammarc_runtime.nudging.soft import language_model_energy, soften
from grammarc_runtime.nudging.weights import select_weights
from grammarc_runtime.repairs import Repairs
from grammarc_runtime.request import Scorer

ROWS_PER_EXAMPLE = 16
"""A search has at most this many rows times the batch size, so a wider beam takes fewer examples at once."""
WIDER, LEAST_WIDER = 3, 10
"""A search that has found nothing is made once more, this many times as wide, and at least this wide."""

_Done = Callable[[Sequence[Example]], None]


class Engine:
    """`beams` is the width of plain decoding. Only a back end that gives gradients has a `nudger`."""

    def __init__(self, runner: Runner, beams: int, nudger: Nudger | None = None) -> None:
        self.runner, self.decoder = runner, TokenDecoder(runner, beams)
        self._beams, self._nudger = beams, nudger

    @property
    def nudger(self) -> Nudger:
        assert self._nudger is not None, "a method that nudges must list GivesGradients in its needs"
        return self._nudger

    @property
    def is_tagger(self) -> bool:
        return isinstance(self.runner.backend, Tagger)

    def search(
        self, masks: Mapping[Example, Matcher], beam: Beam, method: str, *, is_first: bool = False
    ) -> dict[Example, Searched]:
        """Decode under each example's mask for as long as its time allows, and always a little if that `is_first`.

        Where that leads into a dead end, or only to outputs that a check refuses, it backs out by a wider beam.
        """
        found = self._searched(masks, beam, method, LEAST_SECONDS * is_first)
        stuck = {it: masks[it] for it in masks if not found[it].outputs and it.request.language.may_dead_end}
        wider = beam._replace(width=max(WIDER * beam.width, LEAST_WIDER), spread=math.inf)
        for example, again in self._searched(stuck, wider, method).items():
            first = found[example]
            found[example] = first._replace(outputs=again.outputs, refused=first.refused or again.refused)
        return found

    def _searched(
        self, masks: Mapping[Example, Matcher], beam: Beam, method: str, at_least: float = 0.0
    ) -> dict[Example, Searched]:
        runner = self.runner

        def search(batch: list[Example]) -> list[Searched]:
            return decode_masked(runner, batch, runner.open(batch), beam, [masks[it] for it in batch], method, at_least)

        size = min(runner.batch_size, max(1, ROWS_PER_EXAMPLE * runner.batch_size // beam.width))
        in_time = (example for example in masks if example.may_go_on(at_least))
        return {example: Searched([], [], ()) for example in masks} | run_batches(runner.batches(in_time, size), search)

    def likeliest_tags(self, examples: Sequence[Example]) -> list[Output | None] | None:
        """Each example's likeliest valid tags. None unless the back end is a tagger and no example is sampled."""
        tagger = self.runner.backend
        if not isinstance(tagger, Tagger) or any(example.request.sampling for example in examples):
            return None
        return self.runner.each(examples, lambda batch: likeliest_tags(self.runner, batch, tagger.tags))

    def nudge(self, examples: Sequence[Example], repairs: Repairs, max_steps: int, done: _Done) -> None:
        """Step each example's own weights until its output is valid. `done` is given the examples as they end."""
        nudge(self.nudger, examples, NudgeRule(self.runner, repairs), self._beams, max_steps, done)

    def nudge_as_published(self, examples: Sequence[Example], max_steps: int, done: _Done) -> None:
        """Do what `nudge` does, with the step of Lee, Wick and Tristan."""
        nudge(self.nudger, examples, PaperRule(), self._beams, max_steps, done)

    def nudge_past_checks(
        self, masks: Mapping[Example, Matcher], beam: Beam, max_steps: int, searched: Mapping[Example, Searched]
    ) -> None:
        """Step each example's weights until a search under its mask finds an output that passes its checks and its own
        g. `searched` has what a search under the original weights has left, where there was one."""
        descend(self.nudger, masks, beam, past_checks, max_steps, searched)

    def soften(self, masks: Mapping[Example, Matcher], energy: Scorer, max_steps: int) -> None:
        """Move each example to the valid output of lowest energy that nudging reaches."""
        soften(self.nudger, masks, energy, self._beams, max_steps)

    energy_of = staticmethod(language_model_energy)


@contextmanager
def open_engine(
    backend: StepsTokens, spec: Constraint, weights: str | Sequence[str], beams: int, batch_size: int, nudges_all: bool
) -> Iterator[Engine]:
    """The arguments are those of `open_session`."""
    vocabulary = backend.vocabulary(spec.output_unit).for_spec(spec)
    if not isinstance(backend, GivesGradients):
        yield Engine(Runner(backend, vocabulary, batch_size), beams)
        return
    with borrowed(backend.module):
        slots, share_batch = select_weights(backend, weights)
        deltas = LayerDeltas(slots) if share_batch else SwappedDeltas(slots)
        runner = Runner(backend, vocabulary, batch_size, partial(deltas.watch_start, backend.start_together))
        nudges_start = nudges_all or backend.nudges_start or weights != "all"
        nudger = Nudger(runner, deltas, budget_for(backend.module, deltas.size, batch_size), nudges_start)
        with deltas.installed():
            yield Engine(runner, beams, nudger)

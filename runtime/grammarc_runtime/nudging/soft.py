"""Soft constraints: nudge toward low energy, while a mask keeps every candidate valid.

Each round takes the best few valid outputs under the example's weights and asks their energies. One step then makes
the outputs of lower energy likelier and the others less so, which is the direction of minimum-risk training. Only
ranks are used, so the energy needs no gradient and no particular scale.
"""

from __future__ import annotations

from collections.abc import Mapping

from grammarc import Matcher
from grammarc_runtime.backends.model import Model
from grammarc_runtime.decoders.beam import beam_search
from grammarc_runtime.decoders.runner import Runner
from grammarc_runtime.decoders.scoring import forced_scores
from grammarc_runtime.decoding import Beam
from grammarc_runtime.example import Example, Output
from grammarc_runtime.nudging.deltas import borrowed
from grammarc_runtime.nudging.gradient import Objective
from grammarc_runtime.nudging.nudger import Nudger
from grammarc_runtime.nudging.rules import rate_for
from grammarc_runtime.nudging.step import take_step
from grammarc_runtime.options import returned_number
from grammarc_runtime.request import Scorer

CANDIDATES = 6
"""Valid outputs that a round ranks. Each is a row of the beam and of the backward pass."""
PATIENCE = 6
"""Steps without a lower energy, after which an example is done."""
STEP_NATS = 3.0
"""How far a step moves the worse candidates from the better. A longer step than `nudge`'s, to bring in new ones."""


class _Descent:
    """One example's search."""

    def __init__(self, example: Example, room: int, energy: Scorer) -> None:
        self._example, self._room, self._scorer = example, room, energy
        self._energies: dict[str, float] = {}
        self._improved_at = example.steps

    def next_objective(self, candidates: list[Output]) -> Objective | None:
        """Keep the best candidate so far, and say what to descend next, if anything."""
        example = self._example
        valid = [output for output in (example.output, *candidates) if example.request.accepts(output.text)]
        if valid and (best := min(valid, key=self._energy)) is not example.output:
            example.move_to(best)
            self._improved_at = example.steps
        if example.steps - self._improved_at >= PATIENCE or len(candidates) < 2:
            return None
        if valid and all(example.output.text != output.text for output in candidates):
            candidates = [*candidates[:-1], example.output]
        return self._by_rank(candidates)

    def _by_rank(self, candidates: list[Output]) -> Objective:
        energies = list(map(self._energy, candidates))
        ranks = [sum((mine > other) - (mine < other) for other in energies) for mine in energies]
        if not any(ranks):  # a plateau: move off it
            return Objective([output.tokens for output in candidates], [1 / len(candidates)] * len(candidates))
        total = sum(rank for rank in ranks if rank > 0)
        return Objective([output.tokens[: self._room + 1] for output in candidates], [rank / total for rank in ranks])

    def _energy(self, output: Output) -> float:
        if output.text not in self._energies:
            energy = self._scorer(self._example.request.input, output.text)
            self._energies[output.text] = returned_number(energy, "soft")
        return self._energies[output.text]


def soften(nudger: Nudger, masks: Mapping[Example, Matcher], energy: Scorer, beams: int, max_steps: int) -> None:
    """Move each example to the valid output of lowest energy that nudging reaches."""
    runner, width = nudger.runner, max(beams, CANDIDATES)
    descents = {example: _Descent(example, runner.room(example), energy) for example in masks}

    def next_objectives(batch: list[Example]) -> list[Objective | None]:
        own_masks = [masks[example] for example in batch]
        searches = beam_search(runner, batch, nudger.open(batch), Beam(width, wanted=width), own_masks)
        objectives = []
        for example, search in zip(batch, searches, strict=True):
            method = "nudge" if nudger.has_moved(example) else "mask"
            candidates = [runner.output(found.tokens, method) for found in search.finished]
            objectives.append(descents[example].next_objective(candidates))
        return objectives

    examples = list(masks)
    for first in range(0, len(examples), nudger.budget.examples):
        pool = going = examples[first : first + nudger.budget.examples]
        while going := list(filter(Example.may_go_on, going)):
            objectives = {
                example: objective
                for example, objective in zip(going, nudger.each(going, next_objectives), strict=True)
                if objective and example.steps < max_steps and nudger.deltas.size
            }
            going = take_step(nudger, objectives, lambda example, slope: rate_for(STEP_NATS, slope))
        nudger.reset(pool)


def language_model_energy(model: Model, input_unit: str, output_unit: str) -> Scorer:
    """A model as an energy: its mean negative log-probability for each token of the output, given the input."""
    runner = Runner(model, model.vocabulary(output_unit), batch_size=1)

    def energy(text: str, output: str) -> float:
        tokens = (*runner.vocabulary.encode(output), runner.vocabulary.stops[0])
        source = model.encode(text, input_unit)
        tokens = tokens[: model.room(source, len(tokens)) + 1]
        with borrowed(model.module):
            return -sum(forced_scores(runner, runner.cursor(model.start([source])), [tokens])[0]) / len(tokens)

    return energy

"""Soft constraints: nudging under a mask, toward the valid output of lowest energy."""

from __future__ import annotations

from collections.abc import Mapping

from grammarc import Matcher
from grammarc_runtime.backends.model import Model
from grammarc_runtime.decoders.runner import Runner
from grammarc_runtime.decoders.scoring import forced_scores
from grammarc_runtime.decoding import Beam, Searched
from grammarc_runtime.example import Example, Output
from grammarc_runtime.nudging.deltas import borrowed
from grammarc_runtime.nudging.gradient import Objective
from grammarc_runtime.nudging.masked import CANDIDATES, by_rank, descend
from grammarc_runtime.nudging.nudger import Nudger
from grammarc_runtime.options import returned_number
from grammarc_runtime.request import Scorer

PATIENCE = 6
"""Steps without a lower energy, after which an example is done."""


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
        return by_rank([it.tokens[: self._room + 1] for it in candidates], list(map(self._energy, candidates)))

    def _energy(self, output: Output) -> float:
        if output.text not in self._energies:
            energy = self._scorer(self._example.request.input, output.text)
            self._energies[output.text] = returned_number(energy, "soft")
        return self._energies[output.text]


def soften(nudger: Nudger, masks: Mapping[Example, Matcher], energy: Scorer, beams: int, max_steps: int) -> None:
    """Move each example to the valid output of lowest energy that nudging reaches."""
    runner, width = nudger.runner, max(beams, CANDIDATES)
    descents = {example: _Descent(example, runner.room(example), energy) for example in masks}

    def judge(example: Example, searched: Searched) -> Objective | None:
        return descents[example].next_objective(searched.outputs)

    descend(nudger, masks, Beam(width, wanted=width), judge, max_steps, {})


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

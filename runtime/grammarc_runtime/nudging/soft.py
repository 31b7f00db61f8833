"""Soft constraints: nudge toward low energy, while a mask keeps every candidate valid.

Each round takes the best few valid outputs under the example's weights and asks their energies. One step then makes
the outputs of lower energy likelier and the others less so, which is the direction of minimum-risk training. Only
ranks are used, so the energy needs no gradient and no particular scale.
"""

from __future__ import annotations

from grammarc_runtime.backends.model import Model
from grammarc_runtime.decoders.beam import beam_search
from grammarc_runtime.decoders.mask import Mask
from grammarc_runtime.decoders.runner import IMPOSSIBLE, Cursor, Runner
from grammarc_runtime.decoders.scoring import forced_scores
from grammarc_runtime.example import Example, Output, Scorer, number
from grammarc_runtime.nudging.deltas import SwappedDeltas, borrowed
from grammarc_runtime.nudging.gradient import Objective
from grammarc_runtime.nudging.loop import descend
from grammarc_runtime.nudging.rules import rate_for

CANDIDATES = 6
PATIENCE = 6
"""Steps without a lower energy, after which an example is done."""
NATS = 3.0


class _Descent:
    """One example's search."""

    def __init__(self, example: Example, energy: Scorer) -> None:
        self.example, self._energy = example, energy
        self._known: dict[str, float] = {}
        self._improved_at = example.steps

    def energy(self, output: Output) -> float:
        if output.text not in self._known:
            self._known[output.text] = number(self._energy(self.example.input, output.text), "soft")
        return self._known[output.text]

    def weigh(self, candidates: list[Output]) -> Objective | None:
        """Keep the best candidate so far, and say what to descend next, if anything."""
        example = self.example
        valid = [output for output in (example.output, *candidates) if example.accepts(output.text)]
        if valid and (best := min(valid, key=self.energy)) is not example.output:
            example.move_to(best)
            self._improved_at = example.steps
        if valid and all(example.output.text != output.text for output in candidates):
            candidates = [*candidates[:-1], example.output] if len(candidates) > 1 else candidates
        if example.steps - self._improved_at >= PATIENCE or len(candidates) < 2:
            return None
        energies = list(map(self.energy, candidates))
        ranks = [sum((mine > other) - (mine < other) for other in energies) for mine in energies]
        if not any(ranks):  # a plateau: move off it
            return Objective([output.tokens for output in candidates], [1 / len(candidates)] * len(candidates))
        total = sum(map(abs, ranks)) / 2
        return Objective([output.tokens[: example.room + 1] for output in candidates], [r / total for r in ranks])


def soften(runner: Runner, masks: dict[Example, Mask], energy: Scorer, beams: int, max_steps: int) -> None:
    """Move each example to the valid output of lowest energy that nudging reaches."""
    descents = {example: _Descent(example, energy) for example in masks}
    width = max(beams, CANDIDATES)

    def look(batch: list[Example]) -> list[Objective | None]:
        searches = beam_search(runner, batch, width, [masks[example] for example in batch], within=-IMPOSSIBLE / 2)
        return [
            descents[example].weigh(
                [runner.output(one.tokens, "mask" if example.delta is None else "nudge") for one in search.finished]
            )
            for example, search in zip(batch, searches, strict=True)
        ]

    examples = list(masks)
    for first in range(0, len(examples), runner.batch_size):
        pool = going = examples[first : first + runner.batch_size]
        while going := [example for example in going if example.seconds > 0]:
            objectives = {
                example: objective
                for example, objective in zip(going, runner.each(going, look), strict=True)
                if objective and example.steps < max_steps and runner.deltas.size
            }
            going = descend(runner, objectives, lambda example, value, norm: rate_for(example, NATS, norm))
        for example in pool:
            example.delta = None


def language_model_energy(model: Model, input_unit: str, output_unit: str) -> Scorer:
    """A model as an energy: its mean negative log-probability for each token of the output, given the input."""
    runner = Runner(model, model.vocabulary(output_unit), SwappedDeltas([]), batch_size=1)

    def energy(text: str, output: str) -> float:
        tokens = (*runner.vocabulary.encode(output), runner.vocabulary.stops[0])
        source = model.encode(text, input_unit)
        tokens = tokens[: model.room(source, len(tokens)) + 1]
        with borrowed(model.module):
            return -forced_scores(runner, Cursor(runner, model.start([source]), None), [tokens])[0] / len(tokens)

    return energy

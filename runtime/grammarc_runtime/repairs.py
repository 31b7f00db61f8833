"""Of an output's least-cost repairs, the one that the model likes best."""

from __future__ import annotations

from collections.abc import Sequence
from weakref import WeakKeyDictionary

from grammarc_runtime.decoding import Decoder
from grammarc_runtime.example import Example, Output, run_batches

TIES = 16
"""Least-cost repairs that the model chooses among. Each costs a teacher-forced pass."""


class Repairs:
    """Finds repairs and remembers them, because nudging often returns to an earlier output."""

    def __init__(self, decoder: Decoder) -> None:
        self._decoder = decoder
        self._found: WeakKeyDictionary[Example, dict[str, Output]] = WeakKeyDictionary()

    def best(self, examples: Sequence[Example]) -> list[Output]:
        """For each example's present output, the likeliest of its least-cost repairs, from those that fit if any do."""
        new = [example for example in examples if example.output.text not in self.found(example)]
        for example in new:
            if not example.may_go_on():  # any repair will have to do
                text = example.request.language.repair(example.output.text).output
                self.found(example)[example.output.text] = self._decoder.spell(example, text, "repair")
        new = [example for example in new if example.output.text not in self.found(example)]
        ties = run_batches(self._decoder.batches(new), self._ties)
        for example, scores in self._decoder.score(ties).items():
            score, best = max(zip(scores, ties[example], strict=True), key=lambda pair: pair[0])
            known = score if self._decoder.gives_scores else None
            self.found(example)[example.output.text] = best._replace(log_probability=known)
        return [self.found(example)[example.output.text] for example in examples]

    def found(self, example: Example) -> dict[str, Output]:
        """The best repair of each of this example's outputs so far, by the output's text."""
        return self._found.setdefault(example, {})

    def _ties(self, batch: list[Example]) -> list[list[Output]]:
        decoder, ties = self._decoder, []
        for example, prefer in zip(batch, decoder.suggestions(batch), strict=True):
            repairs = example.request.language.repairs(example.output.text, TIES, prefer)
            outputs = [decoder.spell(example, str(repair.output), "repair") for repair in repairs]
            ties.append([output for output in outputs if not decoder.too_long(example, output)] or outputs)
        return ties

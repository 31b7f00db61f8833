"""Of an output's least-cost repairs, the one that the model likes best."""

from __future__ import annotations

from collections.abc import Sequence
from weakref import WeakKeyDictionary

from grammarc import NoRepairError
from grammarc_runtime.decoding import Decoder, Suggest
from grammarc_runtime.example import Example, Output, run_batches

TIES = 16
"""Least-cost repairs that the model chooses among. Each costs a teacher-forced pass."""


def repairs_of(example: Example, limit: int, prefer: Suggest | None = None) -> list[str]:
    """Those of its present output. If none passes the checks, they are the spec's own, and the result will say so."""
    language, text = example.request.language, example.output.text
    try:
        repairs = language.repairs(text, limit, prefer)
    except NoRepairError:
        repairs = language.unchecked.repairs(text, limit, prefer)
    return [str(repair.output) for repair in repairs]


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
                [text] = repairs_of(example, 1)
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
            outputs = [decoder.spell(example, text, "repair") for text in repairs_of(example, TIES, prefer)]
            ties.append([output for output in outputs if not decoder.too_long(example, output)] or outputs)
        return ties

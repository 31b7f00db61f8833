"""Plain decoding and scoring for a back end that steps token by token."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from grammarc_runtime.decoders.plain import decode_plainly
from grammarc_runtime.decoders.runner import Runner
from grammarc_runtime.decoders.scoring import log_probabilities, suggestions
from grammarc_runtime.decoding import Decoder, Suggest
from grammarc_runtime.example import Example, Output, run_batches

LONG_SOURCE = 64
"""From about this many tokens, reading a source again takes longer than decoding in a thin batch."""


class TokenDecoder(Decoder):
    gives_scores = True

    def __init__(self, runner: Runner, beams: int) -> None:
        self._runner, self._vocabulary, self._beams = runner, runner.vocabulary, beams
        self.unit = runner.vocabulary.unit

    def prepare(self, example: Example) -> None:
        self._runner.source(example)

    def batches(self, examples: Iterable[Example]) -> list[list[Example]]:
        return self._runner.batches(examples)

    def is_slow_to_read(self, example: Example) -> bool:
        return self._runner.length(example) >= LONG_SOURCE

    def generate(self, batch: list[Example]) -> list[Output]:
        runner = self._runner
        found = zip(batch, decode_plainly(runner, batch, runner.open(batch), self._beams), strict=True)
        return [runner.answer(example, tokens, "none", scores) for example, (tokens, scores) in found]

    def score(self, outputs: Mapping[Example, Sequence[Output]]) -> dict[Example, list[float]]:
        return {example: list(map(sum, own)) for example, own in self._token_scores(outputs).items()}

    def with_scores(self, outputs: Mapping[Example, Output]) -> dict[Example, Output]:
        found = self._token_scores({example: [output] for example, output in outputs.items()})
        pieces = {example: self._runner.pieces(outputs[example].tokens, own) for example, [own] in found.items()}
        return {it: outputs[it]._replace(log_probability=sum(own), pieces=pieces[it]) for it, [own] in found.items()}

    def _token_scores(self, outputs: Mapping[Example, Sequence[Output]]) -> dict[Example, list[list[float]]]:
        return run_batches(self.batches(outputs), lambda batch: log_probabilities(self._runner, batch, outputs))

    def spell(self, example: Example, text: str, method: str) -> Output:
        """In the tokens that the model would write it in, and with the end token that the model used."""
        tokens = self._vocabulary.encode(text, example.initial.tokens)
        ending = [token for token in example.initial.tokens[-1:] if token in self._vocabulary.stops]
        return Output(text, (*tokens, *(ending or self._vocabulary.stops[:1])), method, decoded=False)

    def too_long(self, example: Example, output: Output) -> bool:
        vocabulary, room = self._vocabulary, self._runner.room(example)
        if sum(token not in vocabulary.stops for token in output.tokens) <= room:
            return False
        return output.decoded or vocabulary.fewest_tokens(output.text) > room  # other tokens may write it in less room

    def suggestions(self, batch: Sequence[Example]) -> Sequence[Suggest | None]:
        return suggestions(self._runner, batch)

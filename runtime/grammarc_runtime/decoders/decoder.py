"""Plain decoding and scoring of whole outputs: what methods can ask of any back end, whether or not it shows tokens."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence

from grammarc import InputError
from grammarc_runtime.backends.call_formats import with_calls_joined
from grammarc_runtime.backends.capabilities import GeneratesText, ScoresText
from grammarc_runtime.decoders.plain import decode_plainly
from grammarc_runtime.decoders.runner import Runner, run_batches
from grammarc_runtime.decoders.scoring import Suggest, log_probabilities, suggestions
from grammarc_runtime.example import Example, Output
from grammarc_runtime.options import returned_number

LONG_SOURCE = 64
"""From about this many tokens, reading a source again takes longer than decoding in a thin batch."""


class Decoder(ABC):
    unit: str
    """What the outputs' symbols are: "chars" or "words"."""
    gives_scores: bool
    """Whether the back end can say how likely an output is."""

    @abstractmethod
    def prepare(self, example: Example) -> None:
        """Raises where the back end cannot read this example, so that the fault is not taken for a whole batch's."""

    @abstractmethod
    def batches(self, examples: Iterable[Example]) -> list[list[Example]]: ...

    def is_slow_to_read(self, example: Example) -> bool:
        """Whether to use the example's state while it is at hand, rather than wait for a fuller batch."""
        return False

    @abstractmethod
    def generate(self, batch: list[Example]) -> list[Output]:
        """The back end's own answers, with no regard for the spec."""

    @abstractmethod
    def score(self, outputs: Mapping[Example, Sequence[Output]]) -> dict[Example, list[float]]:
        """log Ψ of each example's outputs, under the original weights. They all tie where the back end cannot say."""

    def with_scores(self, outputs: Mapping[Example, Output]) -> dict[Example, Output]:
        """Each output with its log-probability, and with those of its tokens if the back end shows any."""
        scores = self.score({example: [output] for example, output in outputs.items()})
        return {example: outputs[example]._replace(log_probability=score) for example, [score] in scores.items()}

    @abstractmethod
    def spell(self, example: Example, text: str, method: str) -> Output:
        """A text that the model did not write, as an output of `method`."""

    @abstractmethod
    def too_long(self, example: Example, output: Output) -> bool:
        """Whether `output` is known to take more than `max_length` tokens."""

    @abstractmethod
    def suggestions(self, batch: Sequence[Example]) -> Sequence[Suggest | None]:
        """For each present output, what the model would rather write at each position, if that is known."""


class TextDecoder(Decoder):
    def __init__(self, backend: GeneratesText, unit: str, batch_size: int) -> None:
        self._backend, self.unit, self._batch_size = backend, unit, batch_size
        self.gives_scores = isinstance(backend, ScoresText)

    def prepare(self, example: Example) -> None:
        """The back end is given the request as it is."""

    def batches(self, examples: Iterable[Example]) -> list[list[Example]]:
        examples = list(examples)
        return [examples[first : first + self._batch_size] for first in range(0, len(examples), self._batch_size)]

    def generate(self, batch: list[Example]) -> list[Output]:
        texts = self._backend.generate_text([example.request for example in batch])
        if isinstance(texts, str) or len(texts) != len(batch) or not all(isinstance(text, str) for text in texts):
            raise InputError(f"generate_text must return a text for each of {len(batch)} requests, not {texts!r:.60}")
        return [
            Output(with_calls_joined(it.request, text), cut_off=None) for it, text in zip(batch, texts, strict=True)
        ]

    def score(self, outputs: Mapping[Example, Sequence[Output]]) -> dict[Example, list[float]]:
        return {example: self._score(example, [output.text for output in own]) for example, own in outputs.items()}

    def _score(self, example: Example, texts: list[str]) -> list[float]:
        if not isinstance(self._backend, ScoresText):
            return [0.0] * len(texts)
        scores = [returned_number(score, "score_text") for score in self._backend.score_text(example.request, texts)]
        if len(scores) != len(texts):
            raise InputError(f"score_text must return a number for each of {len(texts)} outputs, not {len(scores)}")
        return scores

    def spell(self, example: Example, text: str, method: str) -> Output:
        return Output(text, (), method, decoded=False)

    def too_long(self, example: Example, output: Output) -> bool:
        return False

    def suggestions(self, batch: Sequence[Example]) -> Sequence[Suggest | None]:
        return [None] * len(batch)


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
        return output.decoded or not vocabulary.fits(vocabulary.written(output.text), room)  # in some other spelling

    def suggestions(self, batch: Sequence[Example]) -> Sequence[Suggest | None]:
        return suggestions(self._runner, batch)

"""Plain decoding and scoring of whole outputs: what methods can ask of any back end, whether or not it shows tokens."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from grammarc import InputError
from grammarc_runtime.call_formats import with_calls_joined
from grammarc_runtime.capabilities import GeneratesText, ScoresText
from grammarc_runtime.example import Example, Output
from grammarc_runtime.options import returned_number
from grammarc_runtime.replies import Asides, Usage

Suggest = Callable[[int], list[str]]
"""From the position of a symbol in an output to what the model would write there, best first."""


class Beam(NamedTuple):
    """The settings of a beam search."""

    width: int
    wanted: int = 1
    """How many outputs to find, with distinct texts."""
    rate: Callable[[Example], float] = lambda example: 0.0
    """The nats that each byte still to come is expected to cost."""
    spread: float = math.inf
    """A prefix whose priority is this far behind the best one's is dropped, even if there is room for it."""
    is_checked: bool = False
    """Whether an output must also pass what no mask knows: the checks of a whole output, and the user's own g."""


class Searched(NamedTuple):
    """What decoding under a mask has found for one example."""

    outputs: list[Output]
    """Best first."""
    refused: list[Output]
    """Those that the mask allowed, and a check did not."""
    furthest: Sequence[int]
    """The tokens of the best prefix when it ended, for lack of time or at a dead end."""
    own: Output | None = None
    """Under a beam of one: the model's own output, up to the first token that the mask barred, if it barred any."""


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
    """The decoder of a back end that shows no tokens."""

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
        outputs = []
        for example, text in zip(batch, texts, strict=True):
            example.spent.append(Usage(None, None, 1))
            asides = Asides(example.request.thinking_in(text))
            outputs.append(Output(with_calls_joined(example.request, text), cut_off=None, asides=asides))
        return outputs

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

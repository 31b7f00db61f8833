"""A request, and the answer to it so far. What a method needs to remember beyond that, it keeps for itself."""

from __future__ import annotations

import math
from typing import NamedTuple

from grammarc import Recovery
from grammarc_runtime.request import Request
from grammarc_runtime.result import Step


class Output(NamedTuple):
    text: str
    tokens: tuple[int, ...] = ()
    """With the end token, unless the output was cut off. Empty under a back end that shows no tokens."""
    method: str = "none"
    decoded: bool = True
    """Whether the model chose the tokens. If not, they are the tokenizer's spelling of the text."""


class Example:
    def __init__(self, request: Request, timeout: float = math.inf) -> None:
        self.request = request
        self.seconds_left = timeout
        self.steps = 0  # weight steps taken
        self.initial = self.output = Output("")  # plain decoding's output, and the answer so far
        self.trace: list[Step] = []
        self.recovery: Recovery | None = None  # of plain decoding's output
        self.refusal: str | None = None  # why there is none

    @property
    def valid(self) -> bool:
        return self.request.g(self.output.text) == 0

    def move_to(self, output: Output) -> None:
        """Make `output` the answer so far."""
        if not self.trace:
            self.initial = output
        if not self.trace or output.text != self.output.text:
            self.trace.append(Step(self.steps, output.text, self.request.g(output.text)))
        self.output = output

"""One input on its way through `enforce`."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, NamedTuple

from torch import Tensor

from grammarc import GrammarcError, InputError, Language
from grammarc_runtime.result import Step

Scorer = Callable[[str, str], float]
"""A function of (input, output)."""


class Output(NamedTuple):
    text: str
    tokens: tuple[int, ...]  # with the end token, unless the output was cut off
    method: str = "none"


@dataclass(eq=False)
class Example:
    index: int
    input: str
    prompt: str
    language: Language
    source: Any
    room: int  # the most output tokens
    seconds: float  # left of its timeout
    own_g: Scorer | None = None
    initial: Output = Output("", ())  # noqa: RUF009
    output: Output = Output("", ())  # noqa: RUF009
    steps: int = 0
    trace: list[Step] = field(default_factory=list)
    earlier: deque[tuple[int, ...]] = field(default_factory=lambda: deque(maxlen=8))  # the latest outputs' tokens
    delta: Tensor | None = None
    norms: list[float] = field(default_factory=list)  # of the gradients so far
    error: GrammarcError | None = None
    repairs: dict[str, tuple[float, Output]] = field(default_factory=dict)  # each text's best repair, with log Ψ
    _counts: dict[str, float] = field(default_factory=dict)

    def g(self, text: str) -> float:
        if text not in self._counts:
            if self.own_g is None:
                self._counts[text] = self.language.distance(text)
            else:
                count = number(self.own_g(self.input, text), "g")
                if not 0 <= count < math.inf:
                    raise InputError(f"g must return a finite number that is at least 0, not {count}")
                self._counts[text] = count
        return self._counts[text]

    def accepts(self, text: str) -> bool:
        return self.language.accepts(text) if self.own_g is None else self.g(text) == 0

    def move_to(self, output: Output) -> None:
        """Make `output` the answer so far."""
        if not self.trace or output.text != self.output.text:
            self.trace.append(Step(self.steps, output.text, self.g(output.text)))
        self.output = output
        self.earlier.append(output.tokens)


def number(value: Any, name: str) -> float:
    """What a user's function returned, as a plain number."""
    if getattr(value, "shape", None) in ((), (1,)):
        value = value.item()
    if not isinstance(value, Real) or math.isnan(value):
        raise InputError(f"{name} must return a number, not {value!r}")
    return int(value) if isinstance(value, int) else float(value)

"""What a method works with."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from grammarc_runtime.capabilities import Backend
from grammarc_runtime.example import Example, Output, charge
from grammarc_runtime.session import Session


@dataclass(frozen=True)
class Context:
    backend: Backend
    session: Session
    beams: int
    max_steps: int
    wanted: int
    """Valid outputs for each example: its answer and its alternatives."""
    finish: Callable[[Sequence[Example]], None]
    """Reports answers that are final, without waiting for the method to return."""
    fail: Callable[[Example, Exception], None]
    """Reports that an example has no answer."""

    def settle(self, examples: Sequence[Example], outputs: Iterable[Output | None]) -> list[Example]:
        """Finish each example whose offered output is valid and fits; return the others."""
        settled, others = [], []
        for example, output in zip(examples, outputs, strict=True):
            if output and example.request.accepts(output.text) and not self.session.decoder.too_long(example, output):
                example.move_to(output)
                settled.append(example)
            else:
                others.append(example)
            charge([example])
        self.finish(settled)
        return others

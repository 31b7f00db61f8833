"""The values of g in a result. Counting g is a search, so it waits until the user reads one."""

from __future__ import annotations

import weakref
from functools import partial

from grammarc import Language
from grammarc_runtime.example import Example
from grammarc_runtime.result import Step


class DeferredCounts:
    """Counts g for a finished example's outputs. The user's own g is called at once, so `enforce` raises its errors.

    A language may take megabytes, so a result does not keep it alive: it is bound again if it has gone.
    """

    def __init__(self, example: Example) -> None:
        request, self._trace = example.request, example.trace
        self._counts = {text: request.known_g(text) for _, text in example.trace}
        self._alive = weakref.ref(request.language)
        self._bind = partial(request.language.constraint.bind_example, dict(request.record))

    def g(self, output: str) -> float:
        count = self._counts.get(output)
        if count is None:
            count = self._counts[output] = self._language().distance(output)
        return count

    def broken(self, output: str) -> tuple[str, ...]:
        return () if self._counts.get(output) == 0 else self._language().broken(output)

    def trace(self) -> tuple[Step, ...]:
        return tuple(Step(step, text, self.g(text)) for step, text in self._trace)

    def _language(self) -> Language:
        return self._alive() or self._bind()

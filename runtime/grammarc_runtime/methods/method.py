"""What a method is."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from grammarc_runtime.capabilities import CAPABILITIES, Backend, can
from grammarc_runtime.example import Example
from grammarc_runtime.methods.context import Context
from grammarc_runtime.methods.dialogues import Dialogue
from grammarc_runtime.questions import AnswersQuestions


@dataclass(frozen=True)
class Method:
    name: str
    run: Callable[[Context, Sequence[Example]], None]
    """Takes the examples whose plain output is invalid, and moves each to its answer."""
    needs: tuple[type[Backend], ...] = ()
    """The capabilities that it cannot do without, besides generating text."""
    always_valid: bool = False
    """Whether it forces a valid output, whatever the model meant, or else ends in an error."""
    shows_schema: bool = False
    """Whether a chat model is shown the schema before its first answer."""
    doubts: Callable[[Example], bool] = lambda example: False
    """Which valid outputs it takes too."""
    starts_itself: Callable[[Context], bool] = lambda context: False
    """Whether it takes every example, before any has been decoded."""
    takes_soft: bool = False
    """Whether `soft=` may go on from its answers."""
    nudges_all: bool = False
    """Whether its steps change how the source is read, even where the back end would rather read it once."""
    asks: Callable[[Context, Example], Dialogue] | None = None
    """What it does in place of `run`, for each example, with a back end that answers questions."""

    def lacking_in(self, backend: Backend) -> list[str]:
        """What it needs and `backend` cannot do, in words."""
        if self.asks and can(backend, AnswersQuestions):
            return []
        return [CAPABILITIES[need] for need in self.needs if not can(backend, need)]

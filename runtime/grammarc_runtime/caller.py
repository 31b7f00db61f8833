"""The task or generator that waits for a call of `enforce`, where that runs in a thread of its own."""

from __future__ import annotations

from collections.abc import Callable
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop
    from concurrent.futures import Future


class Cancelled(BaseException):
    """Unwinds a call for which nobody waits any longer. It is no `Exception`, since those fail only one record."""


class Caller:
    """`loop` is the event loop of a waiting task. `on_text` is given each answer's text as it grows."""

    def __init__(self, loop: AbstractEventLoop | None = None, on_text: Callable[[str], None] | None = None) -> None:
        self.loop, self._on_text = loop, on_text
        self._is_cancelled, self._requests = False, set["Future[Any]"]()

    def take_on_text(self) -> Callable[[str], None] | None:
        """Only the first call of `enforce` gets it, and not one that a check makes inside that."""
        on_text, self._on_text = self._on_text, None
        return on_text

    def cancel(self) -> None:
        """Ends the call's requests now, and the call at its next `check`."""
        self._is_cancelled = True
        for request in self._requests.copy():
            request.cancel()

    def check(self) -> None:
        if self._is_cancelled:
            raise Cancelled

    def add(self, request: Future[Any]) -> None:
        self._requests.add(request)
        request.add_done_callback(self._requests.discard)
        if self._is_cancelled:
            request.cancel()


NOBODY = Caller()
current_caller = ContextVar("current_caller", default=NOBODY)

"""Runs blocking work from a coroutine, and coroutines from blocking work.

The threads are daemons. A pool's would keep the program from ending, after Ctrl-C, until a server had answered.
"""

from __future__ import annotations

import asyncio
import contextvars
import os
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar

T = TypeVar("T")

_loops: dict[int, asyncio.AbstractEventLoop] = {}


def in_thread(work: Callable[[], T]) -> Future[T]:
    """Starts `work`, with a copy of the context's variables. Cancelling the future does not stop it."""
    future = Future[T]()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=(run,), daemon=True).start()
    return future


def in_background(coroutine: Coroutine[Any, Any, T]) -> Future[T]:
    """Starts `coroutine` on the event loop that all requests share. Cancelling the future cancels it."""
    return asyncio.run_coroutine_threadsafe(coroutine, _loop(os.getpid()))


async def until_ended(future: Future[Any]) -> None:
    """Waits for `future`, whatever comes of it."""
    await asyncio.gather(asyncio.wrap_future(future), return_exceptions=True)


def _loop(process: int) -> asyncio.AbstractEventLoop:
    """A forked process has none of its parent's threads, so it gets its own. Of two that start at once, one is kept."""
    if process not in _loops:
        loop = asyncio.new_event_loop()
        if _loops.setdefault(process, loop) is loop:
            threading.Thread(target=loop.run_forever, name="grammarc requests", daemon=True).start()
        else:
            loop.close()
    return _loops[process]

"""`enforce` and `extract` in a thread of their own, for a task that awaits them or a loop that reads a stream."""

from __future__ import annotations

import asyncio
import inspect
from collections.abc import AsyncGenerator, Callable, Generator, Iterable
from concurrent.futures import Future, wait
from functools import partial
from queue import SimpleQueue
from typing import Any, Literal, TypeVar, overload

from grammarc import Constraint, GrammarcError, InputError
from grammarc.constraint import Value
from grammarc.per_record import Constraints, check_constraints, constraint_for
from grammarc_runtime.caller import NOBODY, Caller, current_caller
from grammarc_runtime.capabilities import Backend, StepsTokens
from grammarc_runtime.documents.extracting import extract
from grammarc_runtime.documents.items import Extraction
from grammarc_runtime.enforcing import enforce
from grammarc_runtime.options import Record
from grammarc_runtime.result import Result
from grammarc_runtime.threads import in_thread, until_ended
from grammarc_runtime.updates import Update, Updates

T = TypeVar("T")

_LONG_TEXT = 1_000  # characters, which take about a tenth of a millisecond to read


@overload
async def aenforce(
    model: Backend,
    constraint: Constraints[Value],
    inputs: Iterable[Record],
    *args: Any,
    errors: Literal["return"],
    **options: Any,
) -> list[Result[Value] | GrammarcError]: ...
@overload
async def aenforce(
    model: Backend, constraint: Constraints[Value], inputs: Iterable[Record], *args: Any, **options: Any
) -> list[Result[Value]]: ...
async def aenforce(
    model: Backend, constraint: Constraints, inputs: Iterable[Record], *args: Any, **options: Any
) -> Any:
    """Do what `enforce` does, with the same arguments, while the event loop goes on.

    Cancelling the task cancels its requests, or stops a local model. Calls on one local model take turns. `on_result`
    runs on the event loop, and may be a coroutine function; checks and `g` run in another thread.

    Example:
        results = await aenforce(model, grammarc.load("span"), records)
    """
    if callable(on_result := options.get("on_result")):
        options["on_result"] = partial(_call_on_loop, asyncio.get_running_loop(), on_result)
    options.setdefault("progress", False)
    return await _awaited(model, partial(enforce, model, constraint, inputs, *args, **options))


async def aextract(
    model: Backend, constraint: Constraint[Value], document: Record, *args: Any, **options: Any
) -> Extraction[Value]:
    """Do what `extract` does, with the same arguments, in the manner of `aenforce`."""
    options.setdefault("progress", False)
    return await _awaited(model, partial(extract, model, constraint, document, *args, **options))


def stream(
    model: Backend, constraint: Constraints[Value], record: Record, *args: Any, **options: Any
) -> Generator[Update | Result[Value], None, None]:
    """Yield an `Update` whenever the answer to one `record` grows, and at last its `Result`.

    The other arguments, and the errors, are those of `enforce`. An update that replaces what earlier ones said has
    `takes_back` set; one comes before the result, if that differs from them. Leaving the loop ends the work.

    Example:
        for update in stream(model, grammarc.from_json_schema(Invoice), text):
            print(update.value)
    """
    texts = SimpleQueue[str | None]()
    caller = Caller(on_text=texts.put)
    updates, running = _streaming(caller, model, constraint, record, args, options)
    running.add_done_callback(lambda _: texts.put(None))
    try:
        yield from filter(None, (updates.after(_latest(text, texts)) for text in iter(texts.get, None)))
    finally:
        caller.cancel()
        wait([running] * isinstance(model, StepsTokens))
    [result] = running.result()
    yield from filter(None, [updates.before(result), result])


async def astream(
    model: Backend, constraint: Constraints[Value], record: Record, *args: Any, **options: Any
) -> AsyncGenerator[Update | Result[Value], None]:
    """Do what `stream` does, for `async for`. Cancelling the task, or closing the generator, ends the work."""
    loop, texts = asyncio.get_running_loop(), asyncio.Queue[str | None]()

    def put(text: str | None) -> None:
        if not loop.is_closed():
            loop.call_soon_threadsafe(texts.put_nowait, text)

    caller = Caller(loop, put)
    updates, running = _streaming(caller, model, constraint, record, args, options)
    running.add_done_callback(lambda _: put(None))
    try:
        while (text := await texts.get()) is not None:
            if update := updates.after(_latest(text, texts)):
                yield update
    finally:
        await _stop(caller, model, running)
    [result] = running.result()
    if update := updates.before(result):
        yield update
    yield result


def _streaming(
    caller: Caller, model: Backend, constraints: Constraints, record: Record, args: Any, options: dict[str, Any]
) -> tuple[Updates, Future[list[Result]]]:
    check_constraints(constraints)
    if isinstance(record, list | tuple):
        raise InputError("stream takes one text or record, not a list; a chat is the record {'messages': [...]}")
    if "errors" in options:
        raise InputError("stream raises its one record's error, and so takes no errors=")
    constraint = constraint_for(constraints, record)
    work: Callable[[], Any] = partial(enforce, model, constraint, [record], *args, **{"progress": False} | options)
    return Updates(constraint), _started(caller, work)


def _started(caller: Caller, work: Callable[[], T]) -> Future[T]:
    def run() -> T:
        current_caller.set(caller)
        return work()

    return in_thread(run)


async def _awaited(model: Backend, work: Callable[[], T]) -> T:
    running = _started(caller := Caller(asyncio.get_running_loop()), work)
    try:
        return await asyncio.wrap_future(running)
    finally:
        await _stop(caller, model, running)


def _latest(text: str, waiting: SimpleQueue[str | None] | asyncio.Queue[str | None]) -> str:
    """Each update reads its text from the start. So once that is long, a reader that lags gets only the newest."""
    while len(text) > _LONG_TEXT and not waiting.empty():
        if (newer := waiting.get_nowait()) is None:
            waiting.put_nowait(None)
            break
        text = newer
    return text


async def _stop(caller: Caller, model: Backend, running: Future[Any]) -> None:
    """A local model is waited for, so that it is handed back as it was."""
    caller.cancel()
    if isinstance(model, StepsTokens):
        await until_ended(running)


def _call_on_loop(loop: asyncio.AbstractEventLoop, function: Callable[..., Any], *arguments: Any) -> None:
    async def call() -> None:
        current_caller.set(NOBODY)  # what the function starts is no part of this call
        if inspect.isawaitable(returned := function(*arguments)):
            await returned

    current_caller.get().add(calling := asyncio.run_coroutine_threadsafe(call(), loop))
    calling.result()

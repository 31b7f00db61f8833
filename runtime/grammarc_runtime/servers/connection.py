"""JSON to and from one server, through an `openai` client. Its key reaches no error, log or result."""

from __future__ import annotations

import asyncio
import json
import logging
import os
import re
import threading
import time
import weakref
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache, partial
from typing import Any, NamedTuple

from grammarc import GrammarcError, InputError
from grammarc_runtime.caller import current_caller
from grammarc_runtime.options import first_line
from grammarc_runtime.replies import ServerError
from grammarc_runtime.servers import clients
from grammarc_runtime.threads import in_background, in_thread, until_ended

log = logging.getLogger("grammarc.requests")

_SHORTEST_SECRET = 8  # a shorter key is a placeholder, such as "EMPTY", which a text may hold by chance
_SHORTEST_PLAIN_SECRET = 16  # for a key without a digit
_QUOTED = 300  # characters of a server's message
_ABOUT_THE_KEY = (401, 403)
# A client does not show the token that it gets from a provider, as for Azure. So one is known by its form.
_TOKEN = re.compile(r"(?<=Bearer )[\w.~+/=-]{8,}|\beyJ[\w-]+\.[\w-]+\.[\w-]*")


class Exchange(NamedTuple):
    """One request: a POST if it has a `body`, and otherwise a GET."""

    path: str
    body: dict[str, Any] | None = None
    on_chunk: Callable[[Any], None] | None = None
    """Is given each event, if the answer is to be streamed."""
    seconds: float | None = None
    """With this limit on its time, it has one try."""
    retries: int | None = None
    """By default, the client's."""


class Connection:
    """Its coroutines run on the loop of `threads.in_background`. `for_url` and `through` each make one."""

    def __init__(self, url: str, key: str, client_of: Callable[[int], Any], *, is_the_users: bool) -> None:
        """`client_of` gives the client for a process id."""
        self.url, self._client_of, self._is_the_users = url, client_of, is_the_users
        self._first_key, self._has_key = key, bool(key) or is_the_users

    @staticmethod
    def for_url(url: str, api_key: str | None, timeout: float | None, retries: int | None) -> Connection:
        url = clients.checked_url(url)
        key = clients.key_for(url, api_key)
        clients.check_installed()
        settings = timeout or clients.DEFAULT_TIMEOUT, clients.DEFAULT_RETRIES if retries is None else retries

        @cache
        def client_of(process: int) -> Any:
            """A forked process cannot use its parent's sockets."""
            client = clients.client_for(url, key, *settings)
            weakref.finalize(client_of, lambda: process == os.getpid() and in_background(client.close())).atexit = False
            return client

        return Connection(url, key, client_of, is_the_users=False)

    @staticmethod
    def through(client: Any, timeout: float | None, retries: int | None) -> Connection:
        """The user's own `client`, as it is but for the settings that are given."""
        clients.check_installed()
        import openai

        if not isinstance(client, openai.OpenAI | openai.AsyncOpenAI):
            raise InputError(
                f"client must be one of the openai package, such as OpenAI(), not a {type(client).__name__}"
            )
        settings: Any = {name: it for name, it in (("timeout", timeout), ("max_retries", retries)) if it is not None}
        used = client.with_options(**settings) if settings else client
        url = str(client.base_url.copy_with(username=None, password=None, query=None)).rstrip("/")
        return Connection(url, client.api_key or "", lambda process: used, is_the_users=True)

    @property
    def client(self) -> Any:
        return self._client_of(os.getpid())

    @property
    def reaches_openai(self) -> bool:
        """Whether the server is OpenAI's own, or Azure's."""
        import openai

        is_azure = self._is_the_users and isinstance(self.client, openai.AzureOpenAI | openai.AsyncAzureOpenAI)
        return is_azure or clients.is_openai(self.url)

    @property
    def needs_the_callers_loop(self) -> bool:
        """Whether the client is the user's asynchronous one, and the caller is a task, which must not wait for it."""
        import openai

        with suppress(RuntimeError):
            return (
                bool(asyncio.get_running_loop()) and self._is_the_users and isinstance(self.client, openai.AsyncOpenAI)
            )
        return False

    def beside(self, path: str) -> str:
        """The URL of one of the server's own pages, which stand beside OpenAI's."""
        return self.url.removesuffix("/v1") + path

    async def send(self, exchange: Exchange) -> Any:
        """Returns the server's JSON, or None if that was streamed. Raises `ServerError` if there is no answer."""
        began = time.perf_counter()
        name = f"{'GET' if exchange.body is None else 'POST'} {self.url * exchange.path.startswith('/')}{exchange.path}"
        self._log_json(f"{name} sends", exchange.body)
        try:
            answer = await self._with_own_errors(exchange)
        except GrammarcError as error:
            log.info("%s failed after %.2f s: %r", name, time.perf_counter() - began, str(error))
            raise
        log.info("%s took %.2f s", name, time.perf_counter() - began)
        self._log_json(f"{name} gets", answer)
        return answer

    def without_key(self, text: str) -> str:
        return _TOKEN.sub("[key]", _without(text, self._keys()))

    def as_answer(self, text: str) -> str:
        """A model's `text`, without the key. A plain word, such as "anything", is a placeholder that it may well
        write."""
        secrets = (key for key in self._keys() if len(key) >= _SHORTEST_PLAIN_SECRET or any(map(str.isdigit, key)))
        return _without(text, secrets)

    def _keys(self) -> list[str]:
        """A user's client may have renewed its key."""
        latest = self.client.api_key if self._is_the_users else ""
        return [key for key in (self._first_key, latest or "") if len(key) >= _SHORTEST_SECRET]

    def error(self, what: str, said: object = "", status: int | None = None) -> ServerError:
        """`said` is the server's message, or the body that holds one."""
        while isinstance(said, dict) and (inner := said.get("error") or said.get("message")):
            said = inner
        quoted = " ".join(self.without_key(str(said or "")).split())[:_QUOTED]
        return ServerError(f"{self.url} {what}{f': {quoted}' if quoted else ''}", status)

    def _log_json(self, what: str, value: Any) -> None:
        if value is not None and log.isEnabledFor(logging.DEBUG):
            log.debug("%s %s", what, self.without_key(json.dumps(value, default=repr)))

    async def _with_own_errors(self, exchange: Exchange) -> Any:
        """The client's own error holds the request, and so the key. Ours is raised apart from it, with no link."""
        import openai

        failure: GrammarcError
        try:
            async with asyncio.timeout(exchange.seconds):
                return await self._by_client(exchange)
        except openai.APIStatusError as error:
            failure = self._refusal(error.status_code, error.body)
        except (openai.APITimeoutError, TimeoutError):
            failure = self.error("did not answer in time")
        except openai.APIConnectionError as error:
            failure = self.error("cannot be reached, or dropped the connection", first_line(error.__cause__ or error))
        except openai.APIError as error:
            failure = self.error("broke off its answer", error.body)
        except UnicodeEncodeError:
            failure = InputError("the record holds a lone surrogate, which cannot be sent")
        except (ValueError, RecursionError):
            failure = self.error("answered with broken JSON")
        except RuntimeError as error:
            advice = "use an async client only with aenforce, astream and aextract, on one event loop"
            failure = InputError(f"{advice}: {self.without_key(first_line(error))}")
        raise failure

    async def _by_client(self, exchange: Exchange) -> Any:
        """An asynchronous client's sockets belong to one event loop. So the user's runs on the loop of the task that
        waits, and where there is none, it keeps no socket open."""
        import openai

        options: dict[str, Any] = {} if exchange.retries is None else {"max_retries": exchange.retries}
        options |= {} if exchange.seconds is None else {"timeout": exchange.seconds, "max_retries": 0}
        if isinstance(self.client, openai.OpenAI):
            return await _by_blocking_client(self.client, exchange, options)
        if self._is_the_users and (loop := current_caller.get().loop):
            sending = _by_async_client(self.client, exchange, options)
            return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(sending, loop))
        options |= {"headers": {"Connection": "close"}} if self._is_the_users else {}
        return await _by_async_client(self.client, exchange, options)

    def _refusal(self, status: int, body: object) -> ServerError:
        if status in _ABOUT_THE_KEY:  # the message may quote a part of the key
            what = "refused the key" if self._has_key else f"needs a key; set {clients.key_variable(self.url)}"
            return self.error(f"{what} (HTTP {status})", status=status)
        if status // 100 == 3:
            return self.error(f"redirects (HTTP {status}), which is never followed; give the final URL", status=status)
        return self.error(f"answered HTTP {status}", body, status)


def _without(text: str, keys: Iterable[str]) -> str:
    for key in keys:
        text = text.replace(key, "[key]")
    return text


def _call(client: Any, exchange: Exchange, options: dict[str, Any], stream_class: Any) -> Any:
    if exchange.body is None:
        return client.get(exchange.path, cast_to=object, options=options)
    streaming = {"stream": True, "stream_cls": stream_class[object]} if exchange.on_chunk else {}
    return client.post(exchange.path, body=exchange.body, cast_to=object, options=options, **streaming)


async def _by_async_client(client: Any, exchange: Exchange, options: dict[str, Any]) -> Any:
    import openai

    answer = await _call(client, exchange, options, openai.AsyncStream)
    if exchange.on_chunk is None:
        return answer
    async with answer:
        async for chunk in answer:
            exchange.on_chunk(chunk)
    return None


async def _by_blocking_client(client: Any, exchange: Exchange, options: dict[str, Any]) -> Any:
    """Such a client can be stopped only between chunks. Until then, its request still counts towards the limit."""
    is_unwanted = threading.Event()
    sending = in_thread(partial(_send_and_wait, client, exchange, options, is_unwanted))
    try:
        return await asyncio.wrap_future(sending)
    except asyncio.CancelledError:
        is_unwanted.set()
        await until_ended(sending)
        raise


def _send_and_wait(client: Any, exchange: Exchange, options: dict[str, Any], is_unwanted: threading.Event) -> Any:
    import openai

    answer = _call(client, exchange, options, openai.Stream)
    if exchange.on_chunk is None:
        return answer
    with answer:
        for chunk in answer:
            if is_unwanted.is_set():
                break
            exchange.on_chunk(chunk)
    return None

"""`from_server`: from the user's arguments to a `Server`."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

from grammarc import InputError
from grammarc_runtime.options import real_number, whole_number
from grammarc_runtime.servers.connection import Connection
from grammarc_runtime.servers.dialects import DIALECTS
from grammarc_runtime.servers.server import Server, only_model
from grammarc_runtime.threads import in_background


def from_server(
    url: str | None = None,
    model: str | None = None,
    api_key: str | None = None,
    dialect: str | None = None,
    *,
    client: Any = None,
    concurrency: int = 8,
    timeout: float | None = None,
    max_retries: int | None = None,
    extra_body: Mapping[str, Any] | None = None,
) -> Server:
    """Use a model behind a server that speaks OpenAI's chat completions. This imports no torch.

    Args:
        url: The server's base URL, such as "http://localhost:8080/v1".
        model: The model's name there. It may be left out if the server has only one.
        api_key: By default GRAMMARC_API_KEY; OpenAI's own API, and no other server, gets OPENAI_API_KEY.
        dialect: "llama.cpp", "vllm", "vllm-grammarc", "ollama" or "openai". It decides how a spec is sent. The
            default is "openai" for OpenAI and Azure, and "llama.cpp" for any other server.
        client: In place of `url` and `api_key`, your own `openai` client, sync or async. It brings its proxy,
            certificates and headers.
        concurrency: The most requests at once, over all the calls, threads and tasks that use this back end.
        timeout: The seconds to wait for each request. The default is 600, or your client's.
        max_retries: How often to send a failed request again. The default is 4, or your client's.
        extra_body: Body to add to each request, such as {"top_k": 20}.

    Returns a back end for `enforce`. Raises `InputError` for a bad argument or if `openai` is not installed, and
    `ServerError` if the server has to be asked for its model and does not answer.
    """
    if dialect is not None and not (isinstance(dialect, str) and dialect in DIALECTS):
        raise InputError(f"unknown dialect {dialect!r:.60}; choose from {', '.join(DIALECTS)}")
    if model is not None and not (isinstance(model, str) and model):
        raise InputError(f"model must be the name that the server knows it by, not {model!r:.60}")
    if timeout is not None:
        timeout = real_number("timeout", timeout, "a positive number of seconds", lambda it: 0 < it < math.inf)
    retries = None if max_retries is None else whole_number("max_retries", max_retries, least=0)
    if not isinstance(extra_body, Mapping | None):
        raise InputError(f"extra_body must be a dict such as {{'top_k': 20}}, not a {type(extra_body).__name__}")
    concurrency = whole_number("concurrency", concurrency, least=1)
    if client is None:
        connection = Connection.for_url(url or "", api_key, timeout, retries)
    elif url is None and api_key is None:
        connection = Connection.through(client, timeout, retries)
    else:
        raise InputError("a client has its own URL and key, so give it without url and api_key")
    dialect = dialect or ("openai" if connection.reaches_openai else "llama.cpp")
    if model is None and not connection.needs_the_callers_loop:
        model = in_background(only_model(connection)).result()
    return Server(connection, model or "", dialect, concurrency, dict(extra_body or {}))

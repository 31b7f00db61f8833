"""The options of `run` and `compare` for a model behind a server."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated, Any

from typer import Option

from grammarc.errors import InputError

ModelName = Annotated[
    str | None, Option("--model-name", metavar="NAME", help="With a URL: the model, where the server has several.")
]
Dialect = Annotated[
    str | None,
    Option("--dialect", metavar="NAME", help="With a URL: llama.cpp, vllm, vllm-grammarc, ollama or openai."),
]
Concurrency = Annotated[
    int | None, Option("--concurrency", min=1, metavar="N", help="With a URL: the most requests at once. Default: 8.")
]


def server_options(
    model: str, name: str | None, dialect: str | None, concurrency: int | None, local_only: Mapping[str, object]
) -> dict[str, Any] | None:
    """Returns the arguments for `from_server` that the user gave, or None if `model` is not a URL.

    `local_only` has the values of the flags for local models. Raises `InputError` if a flag does not suit the model."""
    from grammarc_runtime.servers.clients import is_url

    if not is_url(model):
        for flag, value in {"--model-name": name, "--dialect": dialect, "--concurrency": concurrency}.items():
            if value is not None:
                raise InputError(f"{flag} goes with a server's URL, as in --model http://localhost:8080/v1")
        return None
    for flag, is_given in local_only.items():
        if is_given:
            raise InputError(f"{flag} is for a model that grammarc loads, not for a server's URL")
    given = {"model": name, "dialect": dialect, "concurrency": concurrency}
    return {argument: value for argument, value in given.items() if value is not None}

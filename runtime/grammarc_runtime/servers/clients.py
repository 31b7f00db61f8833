"""The `openai` client that is made for a URL. It sends nothing anywhere else, and OpenAI's settings to OpenAI alone."""

from __future__ import annotations

import importlib.util
import os
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from grammarc import InputError

DEFAULT_TIMEOUT, DEFAULT_RETRIES = 600.0, 4  # a model on a CPU may take minutes

_KEY_VARIABLE, _OPENAI_KEY_VARIABLE = "GRAMMARC_API_KEY", "OPENAI_API_KEY"
_OPENAI_HOST = "api.openai.com"  # its regional hosts end in the same
_NO_KEY = "none"  # the client insists on one
_JSON = "application/json"


def is_url(name: object) -> bool:
    return isinstance(name, str) and name.lower().startswith(("http://", "https://"))


def is_openai(url: str) -> bool:
    parts = urlsplit(url)
    return parts.scheme == "https" and f".{parts.hostname}".endswith(f".{_OPENAI_HOST}")


def checked_url(url: str) -> str:
    """A URL that is refused is not quoted, as it may hold a secret."""
    try:
        parts = urlsplit(url) if is_url(url) and url.isprintable() else None
        is_whole = parts is not None and bool(parts.hostname) and parts.port != 0
    except ValueError:
        is_whole = False
    if not is_whole:
        raise InputError("a server's URL starts with http:// or https:// and a host, as in http://localhost:8080/v1")
    if parts and ("@" in parts.netloc or parts.query or parts.fragment):
        raise InputError(
            f"a server's URL is written into results, so it may have no user, password or query; use {_KEY_VARIABLE}"
        )
    return url.rstrip("/")


def key_variable(url: str) -> str:
    return _OPENAI_KEY_VARIABLE if is_openai(url) else _KEY_VARIABLE


def key_for(url: str, given: str | None) -> str:
    key = os.environ.get(key_variable(url), "") if given is None else given
    if not (isinstance(key, str) and key.isascii() and key.strip().isprintable()):
        raise InputError("the API key must be a text of printable ASCII characters")
    return key.strip()


def check_installed() -> None:
    if importlib.util.find_spec("openai") is None:
        raise InputError("a served model needs the openai client: pip install 'grammarc[server]'")


def client_for(url: str, key: str, timeout: float, retries: int) -> Any:
    """An asynchronous client. Of the environment it trusts only the certificates, and so it uses no proxy."""
    import ssl

    import openai

    has_own_certificates = os.environ.get("SSL_CERT_FILE") or os.environ.get("SSL_CERT_DIR")
    transport = openai.DefaultAsyncHttpxClient(
        verify=ssl.create_default_context() if has_own_certificates else True,
        follow_redirects=False,
        trust_env=False,
        event_hooks={} if is_openai(url) else {"request": [partial(_keep_only_own_headers, key)]},
    )
    waiting = openai.Timeout(timeout, connect=min(timeout, openai.DEFAULT_TIMEOUT.connect or timeout))
    return openai.AsyncOpenAI(
        base_url=url, api_key=key or _NO_KEY, timeout=waiting, max_retries=retries, http_client=transport
    )


async def _keep_only_own_headers(key: str, request: Any) -> None:
    """The client adds headers from OpenAI's settings in the environment, which are not for another server."""
    request.headers.clear()
    request.headers.update({"Host": request.url.netloc.decode(), "User-Agent": "grammarc", "Accept": _JSON})
    if request.content:
        request.headers.update({"Content-Type": _JSON, "Content-Length": str(len(request.content))})
    if key:
        request.headers["Authorization"] = f"Bearer {key}"

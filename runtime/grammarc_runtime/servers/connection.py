"""JSON to and from one URL, through the `openai` client. Nothing goes anywhere else, and the key stays in here."""

from __future__ import annotations

import importlib.util
import os
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from grammarc import GrammarcError, InputError
from grammarc_runtime.options import first_line
from grammarc_runtime.replies import ServerError

_KEY_VARIABLE, _OPENAI_KEY_VARIABLE = "GRAMMARC_API_KEY", "OPENAI_API_KEY"
_OPENAI_HOST = "api.openai.com"  # its regional hosts end in the same
_NO_KEY = "none"  # the client insists on one
_SHORTEST_SECRET = 8  # a shorter key is a placeholder, such as "EMPTY", which a text may hold by chance
_QUOTED = 300  # characters of a server's message
_JSON = "application/json"
_ABOUT_THE_KEY = (401, 403)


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


class Connection:
    def __init__(self, url: str, api_key: str | None, timeout: float, retries: int) -> None:
        self.url = checked_url(url)
        self._key_variable = _OPENAI_KEY_VARIABLE if is_openai(self.url) else _KEY_VARIABLE
        key = os.environ.get(self._key_variable, "") if api_key is None else api_key
        if not (isinstance(key, str) and key.isascii() and key.strip().isprintable()):
            raise InputError("the API key must be a text of printable ASCII characters")
        self._key = key.strip()
        if importlib.util.find_spec("openai") is None:
            raise InputError("a served model needs the openai client: pip install 'grammarc[server]'")
        import openai

        hooks = {} if is_openai(self.url) else {"request": [self._keep_only_own_headers]}
        self._client = openai.OpenAI(
            base_url=self.url,
            api_key=self._key or _NO_KEY,
            timeout=openai.Timeout(timeout, connect=min(timeout, openai.DEFAULT_TIMEOUT.connect or timeout)),
            max_retries=retries,
            # It trusts no environment, and so uses no proxy either.
            http_client=openai.DefaultHttpxClient(follow_redirects=False, trust_env=False, event_hooks=hooks),
        )

    def _keep_only_own_headers(self, request: Any) -> None:
        """The client adds headers from OpenAI's settings in the environment, which are not for another server."""
        request.headers.clear()
        request.headers.update({"Host": request.url.netloc.decode(), "User-Agent": "grammarc", "Accept": _JSON})
        if request.content:
            request.headers.update({"Content-Type": _JSON, "Content-Length": str(len(request.content))})
        if self._key:
            request.headers["Authorization"] = f"Bearer {self._key}"

    def beside(self, path: str) -> str:
        """The URL of one of the server's own pages, which stand beside OpenAI's."""
        return self.url.removesuffix("/v1") + path

    def get(self, path: str) -> Any:
        return self._sent(lambda: self._client.get(path, cast_to=object))

    def post(self, path: str, body: dict[str, Any], seconds: float | None) -> Any:
        """With `seconds`, there is one try."""
        client = self._client if seconds is None else self._client.with_options(timeout=seconds, max_retries=0)
        return self._sent(lambda: client.post(path, body=body, cast_to=object))

    def without_key(self, text: str) -> str:
        return text.replace(self._key, "[key]") if len(self._key) >= _SHORTEST_SECRET else text

    def error(self, what: str, said: object = "", status: int | None = None) -> ServerError:
        """`said` is the server's message, or the body that holds one."""
        while isinstance(said, dict) and (inner := said.get("error") or said.get("message")):
            said = inner
        quoted = " ".join(self.without_key(str(said or "")).split())[:_QUOTED]
        return ServerError(f"{self.url} {what}{f': {quoted}' if quoted else ''}", status)

    def _sent(self, send: Callable[[], Any]) -> Any:
        """The client's own error holds the request, and so the key. Ours is raised apart from it, with no link."""
        import openai

        failure: GrammarcError
        try:
            return send()
        except openai.APIStatusError as error:
            failure = self._refusal(error.status_code, error.body)
        except openai.APITimeoutError:
            failure = self.error("did not answer in time")
        except openai.APIError as error:
            failure = self.error("cannot be reached, or dropped the connection", first_line(error.__cause__ or error))
        except UnicodeEncodeError:
            failure = InputError("the record holds a lone surrogate, which cannot be sent")
        except (ValueError, RecursionError):
            failure = self.error("answered with broken JSON")
        raise failure

    def _refusal(self, status: int, body: object) -> ServerError:
        if status in _ABOUT_THE_KEY:  # the message may quote a part of the key
            what = "refused the key" if self._key else f"needs a key; set {self._key_variable}"
            return self.error(f"{what} (HTTP {status})", status=status)
        if status // 100 == 3:
            return self.error(f"redirects (HTTP {status}), which is never followed; give the final URL", status=status)
        return self.error(f"answered HTTP {status}", body, status)

"""A model behind a server that speaks OpenAI's chat completions."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping
from numbers import Real
from typing import Any

from grammarc import InputError
from grammarc.chat import parsed_cell
from grammarc_runtime.backends.asking import AnswersQuestions, Question
from grammarc_runtime.backends.server_connection import Connection
from grammarc_runtime.backends.server_dialects import DIALECTS, Fields
from grammarc_runtime.options import whole_number
from grammarc_runtime.prompting import with_tools
from grammarc_runtime.replies import Reply

_NAMES_SHOWN = 10


def from_server(
    url: str,
    model: str | None = None,
    api_key: str | None = None,
    dialect: str = "llama.cpp",
    *,
    concurrency: int = 8,
    timeout: float = 600,
    max_retries: int = 4,
    extra_body: Mapping[str, Any] | None = None,
) -> Server:
    """The model of this name at `url`, such as "http://localhost:8080/v1"; without a name, the server's only one.

    `dialect` is "llama.cpp", "vllm", "ollama" or "openai". The key is `api_key`, or else OPENAI_API_KEY. `timeout` and
    `max_retries` are the client's, for each request, and the fields of `extra_body` are added to each.
    """
    if not isinstance(dialect, str) or dialect not in DIALECTS:
        raise InputError(f"unknown dialect {dialect!r:.60}; choose from {', '.join(DIALECTS)}")
    if model is not None and not (isinstance(model, str) and model):
        raise InputError(f"model must be the name that the server knows it by, not {model!r:.60}")
    if not (isinstance(timeout, Real) and 0 < float(timeout) < math.inf):
        raise InputError(f"timeout must be a positive number of seconds, not {timeout!r}")
    if not isinstance(extra_body, Mapping | None):
        raise InputError(f"extra_body must be a dict such as {{'top_k': 20}}, not a {type(extra_body).__name__}")
    concurrency = whole_number("concurrency", concurrency, least=1)
    connection = Connection(url, api_key, timeout, whole_number("max_retries", max_retries, least=0))
    return Server(connection, model or _only_model(connection), dialect, concurrency, dict(extra_body or {}))


def _only_model(connection: Connection) -> str:
    listing = connection.get("/models")
    try:
        names = [connection.without_key(entry["id"]) for entry in listing["data"]]
    except (AttributeError, KeyError, TypeError):
        raise connection.error("did not answer with a list of models", listing) from None
    if len(names) != 1:
        shown = ", ".join(names[:_NAMES_SHOWN]) + ", …" * (len(names) > _NAMES_SHOWN)
        raise InputError(f"name the model, with model= or --model-name; {connection.url} has {shown or 'none'}")
    return names[0]


class Server(AnswersQuestions):
    samples = True

    def __init__(self, connection: Connection, model: str, dialect: str, concurrency: int, extra_body: Fields) -> None:
        self.model, self.dialect, self.concurrency = model, dialect, concurrency
        self._connection, self._dialect, self._extra_body = connection, DIALECTS[dialect], extra_body
        self.forms = tuple(self._dialect.grammars)

    def __repr__(self) -> str:
        return f"<Server {self.model} at {self._connection.url}>"

    def check_template_options(self, options: Mapping[str, Any]) -> None:
        if options and not self._dialect.takes_template_options:
            raise InputError(f"a server of the dialect {self.dialect!r} takes no template_options")

    def answer(self, question: Question) -> Reply:
        completion = self._connection.post("/chat/completions", self._body(question), question.seconds)
        try:
            choice = completion["choices"][0]
            text = self._connection.without_key(_text_of(choice["message"], question.request.many_calls))
            text = text.encode(errors="replace").decode()  # a lone surrogate could not be sent back
            return Reply(text, cut_off=choice.get("finish_reason") == "length")
        except (AttributeError, LookupError, TypeError):
            raise self._connection.error("did not answer with a chat completion", completion) from None

    def _body(self, question: Question) -> Fields:
        """Tools go in the system message: llama.cpp takes no grammar beside `tools`, and many templates drop them."""
        request, grammar, dialect = question.request, question.grammar, self._dialect
        messages = [*with_tools(request.messages, request.tools, request.many_calls), *question.turns]
        body = {
            "model": self.model,
            "messages": [{"role": message["role"], "content": message["content"]} for message in messages],
            dialect.length_field: request.max_length,
            **(request.sampling._asdict() if request.sampling else dialect.greedy),
        }
        if request.template_options:
            body["chat_template_kwargs"] = dict(request.template_options)
        return body | self._extra_body | (dialect.grammars[grammar.form](grammar.text) if grammar else {})


def _text_of(message: Mapping[str, Any], many_calls: bool) -> str:
    """Calls that the server has read out of the model's text become JSON again."""
    calls = message.get("tool_calls") or []
    if calls and calls[0].get("custom"):
        return "".join(calls[0]["custom"]["input"])
    if calls:
        functions = (call["function"] for call in calls)
        plain = [{"name": it["name"], "arguments": parsed_cell(it.get("arguments") or {})} for it in functions]
        return json.dumps(plain if many_calls or len(plain) > 1 else plain[0], ensure_ascii=False)
    content = message.get("content") or message.get("refusal") or ""
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)

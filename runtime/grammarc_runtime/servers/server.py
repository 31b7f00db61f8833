"""A model behind a server that speaks OpenAI's chat completions."""

from __future__ import annotations

import math
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

from grammarc import GrammarcError, InputError
from grammarc_runtime.options import real_number, whole_number
from grammarc_runtime.prompting import with_tools
from grammarc_runtime.questions import AnswersQuestions, Question
from grammarc_runtime.replies import Answer, ServerError
from grammarc_runtime.servers.completions import BROKEN_OFF, answer_in
from grammarc_runtime.servers.connection import Connection
from grammarc_runtime.servers.dialects import DIALECTS, Body

_NAMES_SHOWN = 10
_OLLAMA = "fp_ollama"  # its `system_fingerprint`, by which it is known under any dialect
_SURELY_WHOLE = 1_000, 255  # bytes and tokens; no model is served with a context of under 256 tokens
_TOO_LARGE = 413  # the HTTP status with which other servers refuse such a prompt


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
    """Use a model behind a server that speaks OpenAI's chat completions. This imports no torch.

    Args:
        url: The server's base URL, such as "http://localhost:8080/v1".
        model: The model's name there. It may be left out if the server has only one.
        api_key: By default GRAMMARC_API_KEY; OpenAI's own API, and no other server, gets OPENAI_API_KEY.
        dialect: "llama.cpp", "vllm", "ollama" or "openai". It decides how a spec is sent to the server.
        concurrency: The most requests at once.
        timeout, max_retries: The seconds to wait for each request, and how often to send it again.
        extra_body: Body to add to each request, such as {"top_k": 20}.

    Returns a back end for `enforce`. Raises `InputError` for a bad argument or if `openai` is not installed, and
    `ServerError` if the server has to be asked for its model and does not answer.
    """
    if not isinstance(dialect, str) or dialect not in DIALECTS:
        raise InputError(f"unknown dialect {dialect!r:.60}; choose from {', '.join(DIALECTS)}")
    if model is not None and not (isinstance(model, str) and model):
        raise InputError(f"model must be the name that the server knows it by, not {model!r:.60}")
    timeout = real_number("timeout", timeout, "a positive number of seconds", lambda it: 0 < it < math.inf)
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

    def __init__(self, connection: Connection, model: str, dialect: str, concurrency: int, extra_body: Body) -> None:
        self.model, self.dialect, self.concurrency = model, dialect, concurrency
        self._connection, self._dialect, self._extra_body = connection, DIALECTS[dialect], extra_body
        self.forms = tuple(self._dialect.grammars)
        self._scores = self._dialect.scores
        self._whole_bytes, self._whole_tokens = _SURELY_WHOLE  # of the longest prompts that it has read whole

    def __repr__(self) -> str:
        return f"<Server {self.model} at {self._connection.url}>"

    def check_template_options(self, options: Mapping[str, Any]) -> None:
        if options and not self._dialect.takes_template_options:
            raise InputError(f"a server of the dialect {self.dialect!r} takes no template_options")

    @cached_property
    def knows_tools(self) -> bool | None:
        with suppress(GrammarcError, LookupError, TypeError):  # not every server of a dialect has its own pages
            return self._dialect.knows_tools(self._connection, self.model) if self._dialect.knows_tools else None
        return None

    def answer(self, question: Question) -> Answer:
        body = self._body(question)
        completion = self._complete(body, question.seconds)
        try:
            choice = completion["choices"][0]
            if (ending := choice.get("finish_reason")) in BROKEN_OFF:
                raise self._connection.error(f"broke off its answer (finish_reason is {ending!r})", choice.get("error"))
            answer = answer_in(choice, question.request, self._connection.without_key)
        except (AttributeError, LookupError, TypeError, ValueError):
            raise self._connection.error("did not answer with a chat completion", completion) from None
        if self.dialect == "ollama" or completion.get("system_fingerprint") == _OLLAMA:
            self._check_prompt_was_whole(body, _prompt_tokens(completion), question.seconds)
        return answer

    def _complete(self, body: Body, seconds: float | None) -> Any:
        """A server that refuses to give scores is not asked for them again."""
        scores = self._scores
        try:
            return self._connection.post("/chat/completions", {**scores, **body}, seconds)
        except ServerError as error:
            if not scores or error.may_pass or "logprobs" not in str(error):
                raise
        self._scores = {}
        return self._complete(body, seconds)

    def _check_prompt_was_whole(self, body: Body, tokens: int, seconds: float | None) -> None:
        """Raise if Ollama has dropped the start of a prompt that is longer than its context, which it does silently.

        The test is to send the prompt again with one more word: if it was cut, Ollama counts no more tokens for it.
        Only a prompt that is the longest so far needs the test.
        """
        messages = body["messages"]
        size = sum(len(message["content"].encode()) for message in messages)
        if not tokens or (size <= self._whole_bytes and tokens <= self._whole_tokens):
            return
        first = next(index for index, message in enumerate(messages) if message["role"] != "system")
        padded = [{**it, "content": "So, " * (index == first) + it["content"]} for index, it in enumerate(messages)]
        probe = {"model": self.model, "messages": padded, self._dialect.length_field: 1}
        if _prompt_tokens(self._connection.post("/chat/completions", probe, seconds)) <= tokens:
            what = f"read only {tokens:,} tokens of the prompt, and dropped its start; give the model a longer context"
            raise self._connection.error(what, status=_TOO_LARGE)
        self._whole_bytes, self._whole_tokens = max(size, self._whole_bytes), max(tokens, self._whole_tokens)

    def _body(self, question: Question) -> Body:
        """Tools go in the system message: llama.cpp takes no grammar beside `tools`, and many templates drop them."""
        request, grammar, dialect = question.request, question.grammar, self._dialect
        messages = with_tools(request.messages, request.tools, request.many_calls)
        body = {
            "model": self.model,
            "messages": [{"role": message["role"], "content": message["content"]} for message in messages],
            dialect.length_field: request.max_length,
            **(request.sampling._asdict() if request.sampling else dialect.greedy),
        }
        if request.template_options:
            body["chat_template_kwargs"] = dict(request.template_options)
        return body | self._extra_body | (dialect.grammars[grammar.form](grammar.text) if grammar else {})


def _prompt_tokens(completion: Any) -> int:
    """0 where the server does not say."""
    with suppress(LookupError, TypeError, ValueError):
        return int(completion["usage"]["prompt_tokens"])
    return 0

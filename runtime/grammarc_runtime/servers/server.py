"""A model behind a server that speaks OpenAI's chat completions."""

from __future__ import annotations

import asyncio
import json
import os
from collections.abc import Mapping
from concurrent.futures import Future
from functools import cache
from http import HTTPStatus
from typing import Any

from grammarc import InputError
from grammarc_runtime.questions import AnswersQuestions, ExportedSpec, Question
from grammarc_runtime.replies import Answer, ServerError, Usage, total_usage
from grammarc_runtime.servers.bodies import body_of
from grammarc_runtime.servers.chunks import Chunks
from grammarc_runtime.servers.completions import BROKEN_OFF, answer_in, usage_in
from grammarc_runtime.servers.connection import Connection, Exchange
from grammarc_runtime.servers.dialects import DIALECTS, Body
from grammarc_runtime.servers.rejections import Rejections
from grammarc_runtime.threads import in_background

_NAMES_SHOWN = 10
_BUSY = (None, 429, 503)  # the statuses of a failure that says nothing of the request
_PATH = "/chat/completions"
_STREAMING = {"stream": True, "stream_options": {"include_usage": True}}
_PAUSE = 0.5  # seconds before a request's second try, as in the client's own retries
_OLLAMA = "fp_ollama"  # its `system_fingerprint`, by which it is known under any dialect
_SURELY_WHOLE = 1_000, 255  # bytes and tokens; no model is served with a context of under 256 tokens
_TOO_LARGE = 413  # the HTTP status with which other servers refuse such a prompt


class Server(AnswersQuestions):
    """`from_server` makes one. All its requests are made on one event loop, so its state needs no lock.

    If `model` is empty, the first request asks the server for its only one."""

    samples = True

    def __init__(self, connection: Connection, model: str, dialect: str, concurrency: int, extra_body: Body) -> None:
        self.model, self.dialect, self.concurrency = model, dialect, concurrency
        self._connection, self._dialect, self._extra_body = connection, DIALECTS[dialect], extra_body
        self.forms, self.masks_thinking = tuple(self._dialect.grammars), self._dialect.masks_thinking
        self._places = cache(lambda process: asyncio.Semaphore(concurrency))
        self._rejections = Rejections()
        self._unscored: set[tuple[bool, bool]] = set()  # whether those requests have tools, and are streamed
        self._asking_about_tools: Future[bool | None] | None = None
        self._whole_bytes, self._whole_tokens = _SURELY_WHOLE  # of the longest prompts that it has read whole

    def __repr__(self) -> str:
        return f"<Server {self.model} at {self.url}>"

    @property
    def url(self) -> str:
        return self._connection.url

    def check_template_options(self, options: Mapping[str, Any]) -> None:
        if options and not self._dialect.takes_template_options:
            raise InputError(f"a server of the dialect {self.dialect!r} takes no template_options")

    @property
    def knows_tools(self) -> bool | None:
        """A server that does not say shows it by taking them."""
        said = self._said_of_tools().result()
        return True if said is None and self._rejections.has_taken("tools") else said

    def ask(self, question: Question) -> Future[Answer]:
        return in_background(self._in_its_turn(question))

    def _said_of_tools(self) -> Future[bool | None]:
        """It is asked once, unless that request was cancelled or the server was busy."""
        asking = self._asking_about_tools
        if asking is None or asking.cancelled() or (asking.done() and asking.exception()):
            asking = self._asking_about_tools = in_background(self._ask_about_tools())
        return asking

    async def _ask_about_tools(self) -> bool | None:
        try:
            return await knows(self._connection, self.model) if (knows := self._dialect.knows_tools) else None
        except (ServerError, LookupError, TypeError) as error:  # not every server of a dialect has its own pages
            if isinstance(error, ServerError) and error.status in _BUSY and "JSON" not in str(error):
                raise
            return None

    async def _in_its_turn(self, question: Question) -> Answer:
        spent: list[Usage] = []
        try:
            async with self._places(os.getpid()):
                self.model = self.model or await only_model(self._connection)
                if question.grammar:
                    answer = await self._under(question.grammar, question, spent)
                elif question.request.tools:
                    answer = await self._with_tools(question, spent)
                else:
                    answer = await self._answer(question, self._body(question), spent)
        except ServerError as error:
            error.usage = total_usage(spent)
            raise
        return answer._replace(usage=total_usage(spent))

    async def _under(self, grammar: ExportedSpec, question: Question, spent: list[Usage]) -> Answer:
        """Tools go in the system message here, as llama.cpp takes no grammar beside them."""
        if self._rejections.bars(*grammar):
            raise self._connection.error(
                f"has refused this {grammar.form}, so it is not sent again", status=HTTPStatus.BAD_REQUEST.value
            )
        body = self._body(question)
        for name, field in self._dialect.grammars[grammar.form](grammar.text).items():
            body[name] = body.get(name, {}) | field if name == "vllm_xargs" else field
        try:
            answer = await self._answer(question, body, spent, may_crash=True)
        except ServerError as error:
            if error.is_rejection and _size(body) <= self._whole_bytes:  # else the prompt may be too long
                self._rejections.note_rejected(*grammar, is_crash=error.may_pass)
            raise
        self._rejections.note_taken(*grammar)
        return answer

    async def _with_tools(self, question: Question, spent: list[Usage]) -> Answer:
        """They go natively, unless the server refuses them, or says that the model's template would drop them."""
        tools = "tools", json.dumps(question.request.tools)
        is_known = await asyncio.shield(asyncio.wrap_future(self._said_of_tools()))
        if is_known is False or self._rejections.bars(*tools):
            return await self._answer(question, self._body(question), spent)
        try:
            answer = await self._answer(question, self._body(question, is_native=True), spent, may_crash=True)
            self._rejections.note_taken(*tools)
            return answer
        except ServerError as error:
            if not error.is_rejection:
                raise
            is_crash = error.may_pass
        answer = await self._answer(question, self._body(question), spent)
        self._rejections.note_rejected(*tools, is_crash=is_crash)  # only now is it known that the tools were the cause
        return answer

    def _body(self, question: Question, *, is_native: bool = False) -> Body:
        body = body_of(question.request, self._dialect, has_native_tools=is_native)
        return {"model": self.model, **body, **self._extra_body}

    async def _answer(self, question: Question, body: Body, spent: list[Usage], *, may_crash: bool = False) -> Answer:
        completion = await self._with_scores(question, body, spent, may_crash)
        try:
            choice = completion["choices"][0]
            if (ending := choice.get("finish_reason")) in BROKEN_OFF:
                raise self._connection.error(f"broke off its answer (finish_reason is {ending!r})", choice.get("error"))
            answer = answer_in(choice, question.request, self._connection.as_answer)
        except (AttributeError, LookupError, TypeError, ValueError):
            raise self._connection.error("did not answer with a chat completion", completion) from None
        tokens = spent[-1].prompt_tokens or 0
        if self.dialect == "ollama" or completion.get("system_fingerprint") == _OLLAMA:
            await self._check_prompt_was_whole(body, tokens, question.seconds, spent)
        self._whole_bytes, self._whole_tokens = max(_size(body), self._whole_bytes), max(tokens, self._whole_tokens)
        return answer

    async def _with_scores(self, question: Question, body: Body, spent: list[Usage], may_crash: bool) -> Any:
        """Whether a server gives scores may depend on the request: llama.cpp gives none in a stream with tools."""
        shape = "tools" in body, question.request.on_text is not None
        if self._dialect.scores and shape not in self._unscored:
            try:
                return await self._completion(question, {**self._dialect.scores, **body}, spent, may_crash)
            except ServerError as error:
                if not error.is_rejection or "logprobs" not in str(error):
                    raise
            self._unscored.add(shape)
        return await self._completion(question, body, spent, may_crash)

    async def _completion(self, question: Question, body: Body, spent: list[Usage], may_crash: bool) -> Any:
        """The client would send a request that crashes the server again and again. So one that `may_crash` it has a
        first try of its own."""
        retries = self._connection.client.max_retries
        if may_crash and retries and question.seconds is None:
            try:
                return await self._sent(question, body, spent, retries=0)
            except ServerError as error:
                if error.is_rejection:
                    raise
            await asyncio.sleep(_PAUSE)
            retries -= 1
        return await self._sent(question, body, spent, retries)

    async def _sent(self, question: Question, body: Body, spent: list[Usage], retries: int) -> Any:
        on_text, connection = question.request.on_text, self._connection
        spent.append(Usage(requests=1))
        if on_text is None:
            completion = await connection.send(Exchange(_PATH, body, None, question.seconds, retries))
        else:
            chunks = Chunks(lambda text: on_text(connection.as_answer(text)), question.request.many_calls)
            await connection.send(Exchange(_PATH, _STREAMING | body, chunks.add, question.seconds, retries))
            if (completion := chunks.completion()) is None:
                raise connection.error("ended its stream before the answer's end")
        spent[-1] = usage_in(completion)
        return completion

    async def _check_prompt_was_whole(self, body: Body, tokens: int, seconds: float | None, spent: list[Usage]) -> None:
        """Raise if Ollama has dropped the start of a prompt that is longer than its context, which it does silently.

        The test is to send the prompt again with one more word: if it was cut, Ollama counts no more tokens for it.
        Only a prompt that is the longest so far needs the test.
        """
        if not tokens or (_size(body) <= self._whole_bytes and tokens <= self._whole_tokens):
            return
        messages = body["messages"]
        first = next(index for index, message in enumerate(messages) if message["role"] != "system")
        padded = [{**it, "content": "So, " * (index == first) + it["content"]} for index, it in enumerate(messages)]
        probe = {"model": self.model, "messages": padded, self._dialect.length_field: 1}
        probe |= {"tools": body["tools"]} if "tools" in body else {}
        spent.append(usage_in(await self._connection.send(Exchange(_PATH, probe, seconds=seconds))))
        if (spent[-1].prompt_tokens or 0) <= tokens:
            what = f"read only {tokens:,} tokens of the prompt, and dropped its start; give the model a longer context"
            raise self._connection.error(what, status=_TOO_LARGE)


def _size(body: Body) -> int:
    """The bytes of the prompt's messages."""
    return sum(len(message["content"].encode(errors="replace")) for message in body["messages"])


async def only_model(connection: Connection) -> str:
    listing = await connection.send(Exchange("/models"))
    try:
        names = [connection.without_key(entry["id"]) for entry in listing["data"]]
    except (AttributeError, KeyError, TypeError):
        raise connection.error("did not answer with a list of models", listing) from None
    if len(names) != 1:
        shown = ", ".join(names[:_NAMES_SHOWN]) + ", …" * (len(names) > _NAMES_SHOWN)
        raise InputError(f"name the model, with model= or --model-name; {connection.url} has {shown or 'none'}")
    return names[0]

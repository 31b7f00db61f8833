"""Reads one choice of a chat completion. Anything of another form raises an error of Python's own."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from grammarc.chat import parsed_cell
from grammarc_runtime.call_formats import as_answer, as_open_answer, with_calls_joined
from grammarc_runtime.replies import Answer, Asides, Piece, Reply, Usage
from grammarc_runtime.request import Request

BROKEN_OFF = ("abort", "error")
"""The values of `finish_reason` with which a server says that it failed."""
_CUT_OFF = ("length", "repetition")


def answer_in(choice: Mapping[str, Any], request: Request, without_key: Callable[[str], str]) -> Answer:
    def sendable(text: str) -> str:
        return without_key(text).encode(errors="replace").decode()  # a lone surrogate could not be sent back

    message, ending = choice["message"], choice.get("finish_reason")
    parts = message["content"] if isinstance(message.get("content"), list) else []
    declined = None
    if ending == "content_filter":
        declined = "the server's content filter stopped the answer"
    elif message.get("refusal") or any(part.get("refusal") for part in parts):
        declined = "the model refused to answer"
    content, calls = sendable(_content_of(message)), message.get("tool_calls") or []
    reasoning = sendable(message.get("reasoning_content") or message.get("reasoning") or "").strip()
    ids = tuple(sendable(call["id"]) for call in calls if call.get("id") and call.get("function"))
    asides = Asides(
        reasoning or request.thinking_in(content), ids, request.after_thinking(content).strip() * bool(calls)
    )
    text = (
        sendable(_as_text(calls, request, is_whole=ending not in _CUT_OFF))
        if calls
        else with_calls_joined(request, content)
    )
    return Answer(Reply(text, cut_off=ending in _CUT_OFF, declined=declined), _pieces(choice), asides)


def usage_in(completion: Any) -> Usage:
    with suppress(LookupError, TypeError, ValueError):
        return Usage(int(completion["usage"]["prompt_tokens"]), int(completion["usage"].get("completion_tokens", 0)), 1)
    return Usage(None, None, 1)


def _content_of(message: Mapping[str, Any]) -> str:
    content = message.get("content") or message.get("refusal") or ""
    return content if isinstance(content, str) else "".join(it.get("text") or it.get("refusal") or "" for it in content)


def _as_text(calls: Sequence[Mapping[str, Any]], request: Request, *, is_whole: bool) -> str:
    """Calls that the server has read out of the model's text become JSON again."""
    if calls[0].get("custom"):
        return "".join(calls[0]["custom"]["input"])
    texts = [_as_json(call["function"]) for call in calls]
    return (as_answer if is_whole else as_open_answer)(texts, request.many_calls)


def _as_json(function: Mapping[str, Any]) -> str:
    """Arguments that come as text stay that text, so that no digit of a number is lost, and a slip can be mended."""
    given = function.get("arguments") or {}
    is_written = isinstance(given, str) and (given.lstrip().startswith("{") or parsed_cell(given) is not given)
    arguments = given if is_written else json.dumps(given, ensure_ascii=False)
    return f'{{"name": {json.dumps(function["name"], ensure_ascii=False)}, "arguments": {arguments}}}'


def _pieces(choice: Mapping[str, Any]) -> tuple[Piece, ...]:
    """None at all, unless every token has its score."""
    tokens = (choice.get("logprobs") or {}).get("content") or ()
    if not all(isinstance(token.get("logprob"), int | float) for token in tokens):
        return ()
    return tuple(Piece(bytes(it.get("bytes") or it["token"].encode(errors="replace")), it["logprob"]) for it in tokens)

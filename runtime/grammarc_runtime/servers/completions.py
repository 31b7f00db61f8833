"""Reads one choice of a chat completion. Anything of another form raises an error of Python's own."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from typing import Any

from grammarc.chat import parsed_cell
from grammarc_runtime.call_formats import as_answer, with_calls_joined
from grammarc_runtime.replies import Answer, Piece, Reply
from grammarc_runtime.request import Request

BROKEN_OFF = ("abort", "error")
"""The values of `finish_reason` with which a server says that it failed."""
_CUT_OFF = ("length", "repetition")


def answer_in(choice: Mapping[str, Any], request: Request, without_key: Callable[[str], str]) -> Answer:
    message, ending = choice["message"], choice.get("finish_reason")
    text = without_key(_text_of(message, request))
    text = text.encode(errors="replace").decode()  # a lone surrogate could not be sent back
    parts = message["content"] if isinstance(message.get("content"), list) else []
    declined = None
    if ending == "content_filter":
        declined = "the server's content filter stopped the answer"
    elif message.get("refusal") or any(part.get("refusal") for part in parts):
        declined = "the model refused to answer"
    return Answer(Reply(text, cut_off=ending in _CUT_OFF, declined=declined), _pieces(choice))


def _text_of(message: Mapping[str, Any], request: Request) -> str:
    """Calls that the server has read out of the model's text become JSON again."""
    calls = message.get("tool_calls") or []
    if calls and calls[0].get("custom"):
        return "".join(calls[0]["custom"]["input"])
    if calls:
        return as_answer([_as_json(call["function"]) for call in calls], request.many_calls)
    content = message.get("content") or message.get("refusal") or ""
    if not isinstance(content, str):
        content = "".join(part.get("text") or part.get("refusal") or "" for part in content)
    return with_calls_joined(request, content)


def _as_json(function: Mapping[str, Any]) -> str:
    """Arguments that come as JSON text stay that text, so that no digit of a number is lost."""
    given = function.get("arguments") or {}
    arguments = given if parsed_cell(given) is not given else json.dumps(given, ensure_ascii=False)
    return f'{{"name": {json.dumps(function["name"], ensure_ascii=False)}, "arguments": {arguments}}}'


def _pieces(choice: Mapping[str, Any]) -> tuple[Piece, ...]:
    """None at all, unless every token has its score."""
    tokens = (choice.get("logprobs") or {}).get("content") or ()
    if not all(isinstance(token.get("logprob"), int | float) for token in tokens):
        return ()
    return tuple(Piece(bytes(it.get("bytes") or it["token"].encode(errors="replace")), it["logprob"]) for it in tokens)

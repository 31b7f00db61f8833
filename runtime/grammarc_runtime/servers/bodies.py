"""The body of a request for a chat completion."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from grammarc.chat import Message
from grammarc.sending import portable
from grammarc_runtime.prompting import with_tools
from grammarc_runtime.request import Request
from grammarc_runtime.servers.dialects import Body, Dialect

_SENT = ("role", "content", "name", "tool_call_id")  # a message that an SDK made has more, which servers refuse


def body_of(request: Request, dialect: Dialect, *, has_native_tools: bool) -> Body:
    """Unless it `has_native_tools`, the tools are listed in the system message, and earlier calls become text."""
    messages = request.messages if has_native_tools else with_tools(request.messages, request.tools, request.many_calls)
    body = {
        "messages": list(map(_as_sent, messages)),
        dialect.length_field: request.max_length,
        **(request.sampling._asdict() if request.sampling else dialect.greedy),
    }
    if has_native_tools:
        tools = request.tools if dialect.shows_whole_tools else map(_with_limits_in_words, request.tools)
        body |= {"tools": list(tools), **dialect.beside_tools}
    if request.template_options:
        body["chat_template_kwargs"] = dict(request.template_options)
    return body


def _as_sent(message: Message) -> Message:
    sent = {key: message[key] for key in _SENT if key in message}
    return sent | ({"tool_calls": list(map(_call_as_sent, message["tool_calls"]))} if "tool_calls" in message else {})


def _call_as_sent(call: Mapping[str, Any]) -> Body:
    name, arguments = call["function"]["name"], call["function"]["arguments"]
    text = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
    return {"id": call.get("id") or "", "type": "function", "function": {"name": name, "arguments": text}}


def _with_limits_in_words(tool: Mapping[str, Any]) -> Body:
    parameters = {"properties": {}, **portable(tool["function"]["parameters"], limits_values=False)}
    return {"type": "function", "function": tool["function"] | {"parameters": parameters}}

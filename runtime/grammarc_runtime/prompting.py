"""What a model reads of a chat: the system message, and the tools where no chat template takes them."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import Any

from grammarc import InputError
from grammarc.chat import Message, parsed_cell

Tools = Sequence[Mapping[str, Any]]

_ONE_CALL = 'Answer only with one call, as JSON: {"name": <its name>, "arguments": {<argument>: <value>}}'
_MANY_CALLS = 'Answer only with a JSON array of calls: [{"name": <its name>, "arguments": {<argument>: <value>}}]'


def with_prompt(messages: Sequence[Message], prompt: str) -> list[Message]:
    """`prompt` in place of the user's last message."""
    if messages[-1]["role"] == "assistant":
        raise InputError("'messages' ends with the assistant's turn; leave out the answer that the model is to write")
    last = max(index for index, message in enumerate(messages) if message["role"] == "user")
    return [*messages[:last], messages[last] | {"content": prompt}, *messages[last + 1 :]]


def with_system(messages: Sequence[Message], system: str | None) -> list[Message]:
    """A chat's own system message stands."""
    if system is None or messages[0]["role"] == "system":
        return list(messages)
    return [{"role": "system", "content": system}, *messages]


def with_tools(messages: Sequence[Message], tools: Tools, many: bool) -> list[Message]:
    """The tools at the end of the system message, and earlier calls as the text that is asked for."""
    messages = [_with_calls_as_text(message, many) for message in messages]
    if not tools:
        return messages
    listed = (json.dumps(tool["function"], ensure_ascii=False) for tool in tools)
    text = "\n".join(["You can call these tools:", *listed, _MANY_CALLS if many else _ONE_CALL])
    if messages[0]["role"] != "system":
        return with_system(messages, text)
    return [messages[0] | {"content": f"{messages[0]['content']}\n\n{text}"}, *messages[1:]]


def without_system(messages: Sequence[Message]) -> list[Message]:
    """The opening system message, joined to the message after it."""
    system, first, *rest = messages
    return [first | {"content": f"{system['content']}\n\n{first['content']}"}, *rest]


def as_plain_text(messages: Sequence[Message]) -> str:
    """For a model with no chat template. Speakers are named only where several turns must be told apart."""
    if sum(message["role"] != "system" for message in messages) == 1:
        return "\n\n".join(message["content"] for message in messages)
    return "\n\n".join([*(f"{message['role']}: {message['content']}" for message in messages), "assistant:"])


def _with_calls_as_text(message: Message, many: bool) -> Message:
    if not message.get("tool_calls"):
        return message
    try:
        functions = [call.get("function", call) for call in message["tool_calls"]]
        calls = [{"name": it["name"], "arguments": parsed_cell(it.get("arguments", {}))} for it in functions]
        written = json.dumps(calls if many or len(calls) > 1 else calls[0], ensure_ascii=False)
    except (AttributeError, KeyError, TypeError):
        raise InputError(f"'tool_calls' must list calls that have a name, not {message['tool_calls']!r:.60}") from None
    return {"role": message["role"], "content": f"{message['content']}\n{written}".lstrip()}

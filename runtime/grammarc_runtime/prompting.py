"""What a model reads of a chat: the system message, and the tools where no chat template takes them."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

from grammarc import InputError
from grammarc.chat import Message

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
    """The chat for a model that knows nothing of tools, which go at the end of the system message."""
    messages = _without_tool_turns(messages, many)
    if not tools:
        return messages
    listed = (json.dumps(tool["function"], ensure_ascii=False) for tool in tools)
    return with_instruction(messages, ["You can call these tools:", *listed, _MANY_CALLS if many else _ONE_CALL])


def with_instruction(messages: Sequence[Message], lines: Sequence[str]) -> list[Message]:
    """The chat, with these lines at the end of its system message."""
    text = "\n".join(lines)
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


def _without_tool_turns(messages: Sequence[Message], many: bool) -> list[Message]:
    """Calls as the text that is asked for, and their results as one turn of the user's."""
    plain: list[Message] = []
    for is_result, run in groupby(messages, lambda message: message["role"] == "tool"):
        if is_result:
            plain.append({"role": "user", "content": "\n".join(f"Result: {message['content']}" for message in run)})
        else:
            plain += [_with_calls_as_text(message, many) for message in run]
    return plain


def _with_calls_as_text(message: Message, many: bool) -> Message:
    calls = [call["function"] for call in message.get("tool_calls", ())]
    if not calls:
        return message
    written = json.dumps(calls if many or len(calls) > 1 else calls[0], ensure_ascii=False)
    return {"role": message["role"], "content": f"{message['content']}\n{written}".lstrip()}

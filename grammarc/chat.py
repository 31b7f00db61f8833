"""The chat in a record: its messages, its tools, and the input that a spec reads from it."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from grammarc.errors import InputError
from grammarc.json import tools

Message = dict[str, Any]

_THINKING = ("thinking", "redacted_thinking")  # types of part


def is_chat(record: Mapping[str, Any]) -> bool:
    """Returns whether `record` has `messages` in place of `input`."""
    return record.get("input") is None and record.get("messages") is not None


def input_of(record: Mapping[str, Any]) -> Any:
    """Returns the `input` of `record`, or the user's last message, or else None. Raises as `messages_of` does."""
    return last_said(messages_of(record), "user") if is_chat(record) else record.get("input")


def messages_of(record: Mapping[str, Any], *, only_text: bool = False) -> list[Message]:
    """Returns copies of the messages of `record`, with each `content` as a text and calls as chat templates take them.

    A message may be an object of OpenAI's or Anthropic's SDK. Any part of a content that is no text, call or result is
    left out. Raises `InputError` for such a part if `only_text` is set, for a malformed message, and if no message is
    the user's."""
    messages = [message for _, message in _numbered_messages(record, only_text)]
    if not any(message["role"] == "user" for message in messages):
        raise InputError("'messages' has none with the role 'user'")
    return messages


def tool_results(record: Mapping[str, Any]) -> list[tuple[str, str]]:
    """Returns the place, such as "messages[2]", and the text of each tool's result in the chat of `record`."""
    messages = _numbered_messages(record, only_text=False) if is_chat(record) else ()
    return [(f"messages[{index}]", message["content"]) for index, message in messages if message["role"] == "tool"]


def last_said(turns: Any, role: str) -> str:
    """Returns the last message of `role` in the chat `turns`, or `turns` itself if a text; else raises `InputError`."""
    if isinstance(turns, str):
        return turns
    if not isinstance(turns, Sequence) or not all(isinstance(turn, Mapping) for turn in turns):
        raise InputError(f"a prompt or a completion is a text or a list of messages, not {turns!r:.60}")
    said = [turn.get("content") for turn in turns if turn.get("role", role) == role]
    return _text(said[-1] if said else None, role)


def answer_in(completion: Any, *, as_calls: bool, many: bool) -> str:
    """Returns the assistant's last message in `completion`: a text, a message or a chat. Raises `InputError` otherwise.

    With `as_calls`, it returns the last tool calls instead, if there are any, in the JSON that `from_tools` expects.
    That is an array if `many` is set or several calls were made, and otherwise the one call."""
    turns = [completion] if isinstance(completion, Mapping) else completion
    said = last_said(turns, "assistant")
    made = [] if isinstance(turns, str) or not as_calls else [turn for turn in turns if turn.get("tool_calls")]
    if not made:
        return said
    calls = [call["function"] for call in _message(made[-1])["tool_calls"]]
    return json.dumps(calls if many or len(calls) > 1 else calls[0], ensure_ascii=False)


def tools_to_show(
    record: Mapping[str, Any], default: Sequence[dict[str, Any]], taken: Collection[str]
) -> tuple[dict[str, Any], ...]:
    """Returns the tool definitions for a prompt: those in the `tools` of `record`, or else `default`.

    There are none if that field is an empty list, or is among the fields `taken` for another use."""
    given = parsed_cell(record.get("tools"))
    if "tools" in taken or given in ([], ()):
        return ()
    are_tools = isinstance(given, list | tuple) and any(map(tools.is_tool, given))
    return tools.for_prompt(tools.definitions(given) if are_tools else default)


def parsed_cell(value: Any) -> Any:
    """Returns `value` parsed if it is JSON text, which is how a table's cell holds a list; otherwise `value` itself."""
    with suppress(ValueError, RecursionError):
        return json.loads(value) if isinstance(value, str) else value
    return value


def _numbered_messages(record: Mapping[str, Any], only_text: bool) -> Iterator[tuple[int, Message]]:
    messages = parsed_cell(record["messages"])
    if not isinstance(messages, list | tuple):
        raise InputError(f"'messages' must be a list of messages with 'role' and 'content', not {messages!r:.60}")
    for index, given in enumerate(map(_as_plain_data, messages)):
        if not isinstance(given, Mapping) or not isinstance(given.get("role"), str):
            raise InputError(f"messages[{index}] must have a 'role' and a 'content'; it is {given!r:.60}")
        for message in _in_openais_form(given):
            if only_text and (kind := _other_part(message.get("content"))):
                raise InputError(
                    f"messages[{index}] has a part of the type {kind!r:.40}, which would not reach the model; give "
                    "only text, calls and their results"
                )
            yield index, _message(message)


def _as_plain_data(value: Any) -> Any:
    """The SDKs' messages, and the calls and parts inside them, are Pydantic objects."""
    if hasattr(value, "model_dump"):
        return value.model_dump(exclude_none=True, warnings=False)
    if isinstance(value, Mapping):
        return {key: _as_plain_data(it) if key in ("content", "tool_calls") else it for key, it in value.items()}
    return list(map(_as_plain_data, value)) if isinstance(value, list | tuple) else value


def _in_openais_form(message: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
    """Anthropic keeps calls, their results and the thinking among the parts of a content."""
    content = message.get("content")
    if not isinstance(content, list) or not all(isinstance(part, Mapping) for part in content):
        yield {**message, "content": content or message.get("refusal")}
        return
    calls = [part for part in content if part.get("type") == "tool_use" and message["role"] == "assistant"]
    results = [part for part in content if part.get("type") == "tool_result" and "tool_use_id" in part]
    yield from ({"role": "tool", "tool_call_id": it["tool_use_id"], "content": it.get("content")} for it in results)
    others = [part for part in content if part.get("type") not in _THINKING and part not in calls + results]
    made = [{"id": it.get("id"), "function": {"name": it.get("name"), "arguments": it.get("input")}} for it in calls]
    if others or not results:
        yield {**message, "content": others, "tool_calls": made or message.get("tool_calls")}


def _message(given: Mapping[str, Any]) -> Message:
    message = {key: value for key, value in given.items() if value is not None and key != "tool_calls"}
    if calls := given.get("tool_calls"):
        try:
            message["tool_calls"] = [*map(_call, calls)]
        except (AttributeError, KeyError, TypeError):
            raise InputError(f"'tool_calls' must list calls that have a name, not {calls!r:.60}") from None
    return message | {"content": _text(given.get("content"), message["role"])}


def _call(call: Mapping[str, Any]) -> dict[str, Any]:
    """Returns `call` with its arguments parsed, since OpenAI's API gives them as JSON text."""
    function = call.get("function", call)
    arguments = parsed_cell(function.get("arguments") or {})
    return {**call, "type": "function", "function": {"name": function["name"], "arguments": arguments}}


def _other_part(content: Any) -> object:
    """The type of the first part that is not text, if there is one."""
    parts = [part for part in content if isinstance(part, Mapping)] if isinstance(content, list | tuple) else []
    return next((part.get("type") or ", ".join(part) for part in parts if "text" not in part), None)


def _text(content: Any, role: str) -> str:
    """A model's parts are pieces of one text. Anyone else's stand apart, so that "12" and "34" do not become "1234"."""
    if isinstance(content, str) or not content:
        return content or ""
    if not isinstance(content, Sequence) or not all(isinstance(part, Mapping) for part in content):
        raise InputError(f"a message's content is a text or a list of parts, not {content!r:.60}")
    text = ""
    for part in (str(it["text"]) for it in content if it.get("text")):
        would_join = role != "assistant" and text[-1:].strip() and part[0].strip()
        text += f"\n{part}" if would_join else part
    return text

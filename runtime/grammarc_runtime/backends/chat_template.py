"""A Hugging Face chat template. What it does with tools is learnt by rendering a chat with a made-up call."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from jinja2 import TemplateError

from grammarc import InputError
from grammarc.chat import Message
from grammarc_runtime.options import first_line
from grammarc_runtime.prompting import with_tools, without_system
from grammarc_runtime.request import Request

_SET_BY_US = ("messages", "tools", "add_generation_prompt")
_NAME, _ARGUMENTS = "probe_tool", {"probe_key": 1}
_PARAMETERS = {"type": "object", "properties": {"probe_key": {"type": "integer", "description": "A number."}}}
_TOOL = {"type": "function", "function": {"name": _NAME, "description": "A tool.", "parameters": _PARAMETERS}}
_CALL = {"id": "123456789", "type": "function", "function": {"name": _NAME, "arguments": _ARGUMENTS}}
_QUESTION: Message = {"role": "user", "content": "Call it."}
_CALL_START = r'\{\s*"name"\s*:'  # no JSON string can hold this, as its quotes would be escaped


class CallFormat(NamedTuple):
    """How a model writes a call: the text on either side of the JSON, and its key for the arguments."""

    opening: str
    closing: str
    arguments_key: str

    def unwrap(self, text: str, many: bool) -> str:
        """The call in `text`, or with `many` the array of its calls. A text of another form comes back as it is."""
        opening, closing = re.escape(self.opening), re.escape(self.closing)
        wrapped = re.fullmatch(rf"\s*{opening}\s*(\{{.*)", text, re.S)
        if not wrapped:
            return text
        body = wrapped[1].rstrip().removesuffix(self.closing).rstrip()
        calls = re.split(rf"(?<=\}})\s*{closing}\s*{opening}\s*(?={_CALL_START})", body) if self.opening else [body]
        key = re.compile(rf'\A({_CALL_START}\s*"[^"]*"\s*,\s*)"{re.escape(self.arguments_key)}"')
        calls = [key.sub(r'\1"arguments"', call) for call in calls]
        return f"[{', '.join(calls)}]" if many else calls[0] if len(calls) == 1 else text


class ChatTemplate:
    """`as_decoded` gives a text as the model's output would show it, which is without special tokens."""

    def __init__(self, tokenizer: Any, as_decoded: Callable[[str], str]) -> None:
        self._tokenizer, self._as_decoded = tokenizer, as_decoded

    def check_options(self, options: Mapping[str, Any]) -> None:
        """A template would pass over a name that it does not know."""
        words = set(re.findall(r"\w+", str(self._tokenizer.chat_template)))
        for name in options:
            if name not in words or name in _SET_BY_US:
                raise InputError(f"the model's chat template has no option {name!r}")

    def render(self, request: Request) -> str:
        if request.tools and self._takes_tools:
            messages, options = request.messages, {**request.template_options, "tools": list(request.tools)}
        else:
            messages = with_tools(request.messages, request.tools, request.many_calls)
            options = dict(request.template_options)
        if messages[0]["role"] == "system" and not self._takes_system:
            messages = without_system(messages)
        try:
            return self._apply(messages, add_generation_prompt=True, **options)
        except (TemplateError, TypeError, ValueError) as error:
            raise InputError(f"the model's chat template refuses this chat: {first_line(error)}") from None

    @cached_property
    def call_format(self) -> CallFormat | None:
        """None where the template takes no tools, or does not write calls as JSON."""
        answer = {"role": "assistant", "content": "", "tool_calls": [_CALL]}
        turn = self._probe([_QUESTION, answer], tools=[_TOOL]).rpartition(_QUESTION["content"])[2]
        prompt = self._probe([_QUESTION], tools=[_TOOL], add_generation_prompt=True)
        starts = list(re.finditer(rf'{_CALL_START}\s*"{_NAME}"', turn))
        if not self._takes_tools or not starts:
            return None
        start = starts[-1].start()
        try:
            call, end = json.JSONDecoder().raw_decode(turn, start)
        except ValueError:
            return None
        before = self._as_decoded(turn[:start].removeprefix(prompt.rpartition(_QUESTION["content"])[2])).split()
        after = self._as_decoded(turn[end:]).split()
        key = next((key for key, value in call.items() if value == _ARGUMENTS), "arguments")
        return CallFormat("".join(before[-1:]), "".join(after[:1]), key)

    @cached_property
    def _takes_tools(self) -> bool:
        return _NAME in self._probe([_QUESTION], tools=[_TOOL])

    @cached_property
    def _takes_system(self) -> bool:
        return _NAME in self._probe([{"role": "system", "content": _NAME}, _QUESTION])

    def _probe(self, messages: Sequence[Message], **options: Any) -> str:
        """Empty where the template refuses."""
        try:
            return self._apply(messages, **options)
        except (TemplateError, TypeError, ValueError):
            return ""

    def _apply(self, messages: Sequence[Message], **options: Any) -> str:
        return str(self._tokenizer.apply_chat_template(list(messages), tokenize=False, **options))

"""A Hugging Face chat template. What it does with tools is learnt by rendering a chat with a made-up call."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

from jinja2 import TemplateError

from grammarc import InputError
from grammarc.chat import Message
from grammarc_runtime.call_formats import PROBE_ARGUMENTS, PROBE_NAME, CallFormat, as_answer, format_of
from grammarc_runtime.options import first_line
from grammarc_runtime.prompting import with_tools, without_system
from grammarc_runtime.request import Request

_SET_BY_US = ("messages", "tools", "add_generation_prompt")
_PROPERTIES = {
    "probe_a": {"type": "string", "description": "A text."},
    "probe_b": {"type": "integer", "description": "A number."},
}
_FUNCTION = {"name": PROBE_NAME, "description": "A tool.", "parameters": {"type": "object", "properties": _PROPERTIES}}
_TOOLS = [{"type": "function", "function": _FUNCTION}]
_QUESTION: Message = {"role": "user", "content": "Call it."}
_CALL_ID = "123456789"  # Mistral's templates ask for nine characters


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
        if request.tools and self.takes_tools:
            messages, options = request.messages, {**request.template_options, "tools": list(request.tools)}
        else:
            messages = with_tools(request.messages, request.tools, request.many_calls)
            options = dict(request.template_options)
        if messages[0]["role"] == "system" and not self._takes_system:
            messages = without_system(messages)
        try:
            return self._apply(messages, add_generation_prompt=True, **options) + self._thought(request)
        except (TemplateError, TypeError, ValueError) as error:
            raise InputError(f"the model's chat template refuses this chat: {first_line(error)}") from None

    def unwrap(self, request: Request, text: str) -> str:
        """The call in `text` as plain JSON, or the array of its calls. A text of another form comes back as it is."""
        calls = self._call_format.calls(request.after_thinking(text), request.tools) if self._call_format else []
        return as_answer(calls, request.many_calls) if calls else text

    def open_thinking(self, request: Request) -> str:
        """The tag with which the prompt starts the model's thinking for it, if it does."""
        prompt = self._probe([_QUESTION], add_generation_prompt=True, **request.template_options)
        tag = re.search(rf"(?:{request.language.constraint.thinking.tag})\s*\Z", prompt)
        return tag[0] if tag and not tag["closing"] else ""

    def _thought(self, request: Request) -> str:
        opening, closing = request.language.constraint.thinking.written
        return request.thought and f"{'' if self.open_thinking(request) else opening}{request.thought}\n{closing}\n\n"

    @cached_property
    def _call_format(self) -> CallFormat | None:
        return format_of(self._written(PROBE_ARGUMENTS), self._written({})) if self.takes_tools else None

    @cached_property
    def takes_tools(self) -> bool:
        return PROBE_NAME in self._probe([_QUESTION], tools=_TOOLS)

    @cached_property
    def _takes_system(self) -> bool:
        return PROBE_NAME in self._probe([{"role": "system", "content": PROBE_NAME}, _QUESTION])

    def _written(self, arguments: Mapping[str, Any]) -> str:
        """What the model would write to call the made-up tool, after any thinking."""
        call = {"id": _CALL_ID, "type": "function", "function": {"name": PROBE_NAME, "arguments": arguments}}
        chat = self._probe([_QUESTION, {"role": "assistant", "content": "", "tool_calls": [call]}], tools=_TOOLS)
        prompt = self._probe([_QUESTION], tools=_TOOLS, add_generation_prompt=True)
        turn, opening = (text.rpartition(_QUESTION["content"])[2] for text in (chat, prompt))
        return self._as_decoded(turn.removeprefix(opening).rpartition("</think>")[2]).strip()

    def _probe(self, messages: Sequence[Message], **options: Any) -> str:
        """Empty where the template refuses."""
        try:
            return self._apply(messages, **options)
        except (TemplateError, TypeError, ValueError):
            return ""

    def _apply(self, messages: Sequence[Message], **options: Any) -> str:
        return str(self._tokenizer.apply_chat_template(list(messages), tokenize=False, **options))

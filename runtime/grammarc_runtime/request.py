"""What is asked for one input: the part of the work that no method changes."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from grammarc import InputError, Language
from grammarc.chat import Message, is_chat, messages_of, tools_to_show
from grammarc.per_record import Constraints, constraint_for
from grammarc_runtime.options import Record, fill_prompt, prompt_fields, returned_number
from grammarc_runtime.prompting import Tools, as_plain_text, with_prompt, with_system, with_tools

Scorer = Callable[[str, str], float]
"""A function of (input, output)."""


class Sampling(NamedTuple):
    temperature: float
    """Above 0."""
    top_p: float
    seed: int
    """This example's own, below 2³¹."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Request:
    record: Mapping[str, Any]
    """Every field, as it was given. A lone text is the field `input`."""
    input: str
    """What the spec reads."""
    prompt: str
    """What a model of text reads: the messages and the tools, as one text."""
    messages: Sequence[Message] = ()
    """What a chat model reads, with the system message and without the tools."""
    tools: Tools = ()
    """OpenAI's definitions."""
    template_options: Mapping[str, Any] = field(default_factory=dict)
    language: Language
    """The valid outputs."""
    max_length: int
    """The most model tokens in the output."""
    whitespace: int | None = None
    """The longest run of it that a mask offers under a schema."""
    sampling: Sampling | None = None
    """None asks for the likeliest output."""
    own_g: Scorer | None = None
    """The user's replacement for the compiled count."""
    _counts: dict[str, float] = field(default_factory=dict, init=False, repr=False)

    @property
    def many_calls(self) -> bool:
        """Whether the answer is an array of calls."""
        return self.language.constraint.many_calls

    def g(self, output: str) -> float:
        """How far `output` is from valid. Each text is counted once."""
        if output not in self._counts:
            self._counts[output] = self._count(output)
        return self._counts[output]

    def accepts(self, output: str) -> bool:
        return self.language.accepts(output) if self.own_g is None else self.g(output) == 0

    def _count(self, output: str) -> float:
        if self.own_g is None:
            return self.language.distance(output)
        count = returned_number(self.own_g(self.input, output), "g")
        if not 0 <= count < math.inf:
            raise InputError(f"g must return a finite number that is at least 0, not {count}")
        return count


@dataclass(frozen=True)
class RequestReader:
    """Makes the request of each record, under one call's arguments."""

    constraints: Constraints
    input_field: str
    """The field that the back end reads."""
    prompt: str | None
    max_length: int
    own_g: Scorer | None = None
    system: str | None = None
    template_options: Mapping[str, Any] = field(default_factory=dict)
    whitespace: int | None = None

    def read(self, record: Record, sampling: Sampling | None = None) -> Request:
        reads_text = self.input_field == "input"
        text, prompt = fill_prompt(self.prompt, record, needs_input=reads_text)
        fields = {"input": record} if isinstance(record, str) else record
        if not reads_text and fields.get(self.input_field) is None:
            found = ", ".join(map(str, fields)) or "none"
            raise InputError(f"the model reads the field {self.input_field!r}; the record's fields are {found}")
        constraint = constraint_for(self.constraints, record)
        turns = messages_of(fields) if is_chat(fields) else [{"role": "user"}]
        messages = with_system(with_prompt(turns, prompt), self.system)
        tools = tools_to_show(fields, constraint.tools, taken=[*constraint.params, *prompt_fields(self.prompt or "")])
        return Request(
            record=fields,
            input=text,
            prompt=as_plain_text(with_tools(messages, tools, constraint.many_calls)),
            messages=messages,
            tools=tools,
            template_options=self.template_options,
            language=constraint.bind_example(record),
            max_length=self.max_length,
            whitespace=self.whitespace,
            sampling=sampling,
            own_g=self.own_g,
        )

"""What is asked for one input: the part of the work that no method changes."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from grammarc import Constraint, InputError, Language, RecoveryError, Repair, split
from grammarc.chat import Message, is_chat, last_said, messages_of, tools_to_show
from grammarc.per_record import Constraints, constraint_for
from grammarc_runtime import outline
from grammarc_runtime.options import Record, fill_prompt, prompt_fields, returned_number
from grammarc_runtime.prompting import Tools, as_plain_text, with_instruction, with_prompt, with_system, with_tools

Scorer = Callable[[str, str], float]
"""A function of (input, output)."""

FIRST_LENGTH, GROWTH, LAST_LENGTH = 256, 4, 16_384
"""With no `max_length`, an answer has FIRST_LENGTH tokens. While it is cut off on its way to being valid, it is written
again with GROWTH times as many, up to LAST_LENGTH. Writing it again adds at most a third to its cost."""
MASKED_WHITESPACE = 16
"""The default for the longest run of whitespace, under a mask that does not bound the output's length. It is enough to
indent, and stops a model that loops on blank lines."""


class Sampling(NamedTuple):
    """How one example's output is to be sampled."""

    temperature: float
    """Above 0."""
    top_p: float
    """Only the likeliest tokens whose probabilities sum to this are drawn."""
    seed: int
    """This example's own, below 2³¹."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Request:
    """What a back end is asked for one input. `enforce` makes it, and a back end only reads it."""

    record: Mapping[str, Any]
    """Every field, as it was given. A lone text is the field `input`."""
    input: str
    """What the spec reads."""
    prompt: str
    """What a model of text reads: the messages and the tools, as one text."""
    messages: Sequence[Message] = ()
    """What a chat model reads, with the system message and without the tools."""
    tools: Tools = ()
    """The tools that the model may call, defined in OpenAI's form."""
    template_options: Mapping[str, Any] = field(default_factory=dict)
    language: Language
    """The valid outputs."""
    max_length: int
    """The most model tokens in the output."""
    may_grow: bool = False
    """Whether the user has set no `max_length`, so that this one may be raised."""
    whitespace: int | None = None
    """The longest run of whitespace that a mask offers under a schema."""
    sampling: Sampling | None = None
    """None asks for the likeliest output."""
    own_g: Scorer | None = None
    """The user's own count, which must be 0 too."""
    on_text: Callable[[str], None] | None = field(default=None, repr=False)
    """Under `stream`, this shows the user an answer's text so far. A back end may call it as the text grows."""
    thought: str = field(default="", repr=False)
    """The model's earlier thinking. A masked answer comes after it, since thinking is never masked."""
    shown_fields: Sequence[str] = field(default=("input",), repr=False)
    """The fields of the record that the prompt holds."""
    without_schema: Request | None = field(default=None, repr=False)
    """The request as the user made it, where `auto` has added the schema."""
    _counts: dict[str, float | None] = field(default_factory=dict, repr=False)

    @property
    def many_calls(self) -> bool:
        """Whether the answer is an array of calls."""
        return self.language.constraint.many_calls

    @property
    def question(self) -> str:
        """The user's last message."""
        return last_said(self.messages, "user")

    @property
    def masked_whitespace(self) -> int:
        return MASKED_WHITESPACE if self.whitespace is None else self.whitespace

    def after_thinking(self, reply: str) -> str:
        """What follows the model's thinking. A tag that is a part of the data of a valid output opens none."""
        constraint, after = self.language.constraint, self.language.constraint.thinking.after(reply)
        return reply if after != reply and constraint.has_data and self.language.unchecked.accepts(reply) else after

    def thinking_in(self, reply: str) -> str:
        return "" if self.after_thinking(reply) == reply else self.language.constraint.thinking.inside(reply)

    def is_only_thinking(self, reply: str) -> bool:
        return bool(reply.strip()) and not self.after_thinking(reply).strip()

    def followed_by(self, turns: Sequence[Message]) -> Request:
        return self._with_messages([*self.messages, *turns], self.tools)

    def with_question(self, question: str) -> Request:
        """A request for no output of the spec, but for the answer to a question about the user's messages."""
        given = "\n\n".join(it["content"] for it in self.messages if it["role"] in ("user", "tool"))
        return replace(self._with_messages([{"role": "user", "content": f"{given}\n\n{question}"}], ()), on_text=None)

    def with_hint(self, hint: str) -> Request:
        """The same, with a line more at the end of the user's last message."""
        return self._with_messages(with_prompt(self.messages, f"{self.question}\n{hint}"), self.tools)

    def with_schema(self, *, with_bounds: bool = True) -> Request:
        """The same, with an outline of the spec's JSON Schema in the system message, unless the prompt holds it."""
        constraint, schema = self.language.constraint, self.language.constraint.json_schema
        if schema is None or constraint.tools or self.tools or outline.is_in(schema, self.prompt):
            return self
        text = outline.outline(schema, self.record, with_bounds=with_bounds)
        shown = self._with_messages(with_instruction(self.messages, [text]), ())
        return self if text in self.prompt else replace(shown, without_schema=self)

    def with_more_room(self) -> Request | None:
        """The same request with a greater `max_length`; None if the user has set it, or it is at its limit."""
        may_grow = self.may_grow and self.max_length < LAST_LENGTH
        return replace(self, max_length=min(GROWTH * self.max_length, LAST_LENGTH)) if may_grow else None

    def _with_messages(self, messages: Sequence[Message], tools: Tools) -> Request:
        prompt = as_plain_text(with_tools(messages, tools, self.many_calls))
        return replace(self, messages=messages, tools=tools, prompt=prompt)

    def accepts(self, output: str) -> bool:
        """Whether `output` is valid: the spec accepts it, and the user's own g is 0. This needs no search."""
        return self.known_g(output) == 0

    def g(self, output: str) -> float:
        """How far `output` is from valid: by the user's own count, or where that is 0, by the spec's."""
        count = self.known_g(output)
        if count is None:
            count = self._counts[output] = self.language.distance(output)
        return count

    def known_g(self, output: str) -> float | None:
        """g, or None if the output is invalid and only a search can tell by how much."""
        if output not in self._counts:
            self._counts[output] = self._own_count(output) or (0 if self.language.accepts(output) else None)
        return self._counts[output]

    def is_nearly_valid(self, output: str) -> bool:
        """Whether `output` has a `near_repair`."""
        return self.near_repair(output) is not None

    def near_repair(self, output: str) -> Repair[str] | None:
        """The fewest edits, if they keep at least half of `output`."""
        symbols, repair = split(output, self.language.constraint.output_unit), self.language.unchecked.repair(output)
        is_near = not repair.cost or 2 * sum(edit.old is not None for edit in repair.edits) <= len(symbols) > 0
        return repair if is_near else None

    def refusal_of(self, output: str) -> str | None:
        """Why an output that the spec allows is no answer: it fails a check, or has no value in Python."""
        language = self.language
        if not language.unchecked.accepts(output):
            return None
        try:
            if language.constraint.is_json and language.accepts(output):
                language.recover(output)
        except RecoveryError as error:
            return str(error)
        return "; ".join(problem.message for problem in language.explain(output)) or None

    def _own_count(self, output: str) -> float:
        if self.own_g is None:
            return 0
        returned = self.own_g(self.input, output)
        if "bool" in str(getattr(returned, "dtype", type(returned))):
            raise InputError(f"g must return a count that is 0 for a valid output, not {returned}, as False would be 0")
        count = returned_number(returned, "g")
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
    max_length: int | None
    own_g: Scorer | None = None
    system: str | None = None
    template_options: Mapping[str, Any] = field(default_factory=dict)
    whitespace: int | None = None
    completed: Callable[[Record, Constraint], Record] = lambda record, constraint: record
    """The back end's method of that name."""
    on_text: Callable[[str], None] | None = None

    def __post_init__(self) -> None:
        if self.input_field == "input" and self.prompt is not None and not prompt_fields(self.prompt):
            raise InputError(
                f"the prompt {self.prompt!r:.60} has no field, so no input would reach the model; add {{input}}"
            )

    def read(self, record: Record, sampling: Sampling | None = None) -> Request:
        reads_text = self.input_field == "input"
        text, prompt = fill_prompt(self.prompt, record, needs_input=reads_text)
        fields = {"input": record} if isinstance(record, str) else record
        if not reads_text and fields.get(self.input_field) is None:
            found = ", ".join(map(str, fields)) or "none"
            raise InputError(f"the model reads the field {self.input_field!r}; the record's fields are {found}")
        constraint = constraint_for(self.constraints, record)
        record = self.completed(record, constraint)
        fields = fields if isinstance(record, str) else record
        turns = messages_of(fields, only_text=True) if is_chat(fields) else [{"role": "user"}]
        messages = with_system(with_prompt(turns, prompt), self.system)
        shown_fields = prompt_fields(self.prompt or "{input}")
        tools = tools_to_show(fields, constraint.tools, taken=[*constraint.params, *shown_fields])
        return Request(
            record=fields,
            input=text,
            prompt=as_plain_text(with_tools(messages, tools, constraint.many_calls)),
            messages=messages,
            tools=tools,
            template_options=self.template_options,
            language=constraint.bind_example(record),
            max_length=self.max_length or FIRST_LENGTH,
            may_grow=self.max_length is None,
            whitespace=self.whitespace,
            sampling=sampling,
            own_g=self.own_g,
            on_text=self.on_text,
            shown_fields=shown_fields,
        )

"""What `enforce` returns for one input."""

from __future__ import annotations

import html
import json
import math
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, fields
from typing import Any, Generic, NamedTuple, TypeVar, cast

import grammarc
from grammarc.constraint import Value
from grammarc_runtime.failure import Status
from grammarc_runtime.replies import Reply, Usage

T = TypeVar("T")


class _Deferred(Generic[T]):
    """A field that may be given a function in place of its value. The first read of the field calls it."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __set__(self, result: object, value: T | Callable[[], T]) -> None:
        vars(result)[self._name] = value

    def __get__(self, result: object, owner: type | None = None) -> T:
        if result is None:
            raise AttributeError(self._name)  # this tells `dataclass` that the field has no default
        if callable(value := vars(result)[self._name]):
            value = vars(result)[self._name] = value()
        return cast(T, value)


class Step(NamedTuple):
    """An output on the way to the result, and the number of weight steps taken when it appeared."""

    step: int
    output: str
    g: float


@dataclass(frozen=True)
class Alternative(Generic[Value]):
    """A further valid output, with `log_probability` and `value` as in `Result`."""

    output: str
    log_probability: float | None = field(compare=False)
    value: Value | None = field(default=None, compare=False)


@dataclass(frozen=True, kw_only=True)
class Result(Generic[Value]):
    """What `enforce` gives for one input. Check `valid` before you use `output` or `value`.

    `g`, `initial_g`, `initial_broken` and `trace` are worked out when they are first read, since that takes a search.
    """

    output: str
    """The answer, or the model's nearest attempt if the result is not valid."""
    valid: bool
    """Whether `status` is "ok"."""
    status: Status = "ok"
    """One of "ok", "no_answer", "conflict", "cut_off" and "invalid"."""
    g: _Deferred[float] = _Deferred()
    """How far `output` is from valid: the least cost of the edits that it needs, or the user's own count."""
    steps: int
    """Weight steps taken, whether or not the output came from them."""
    method: str
    """What produced the output: one of `METHODS`, where "none" is plain decoding; or "retry"."""
    initial_output: str
    """What plain decoding gave."""
    initial_g: _Deferred[float] = _Deferred()
    initial_broken: _Deferred[tuple[str, ...]] = _Deferred()
    """The `require` lines that the initial output broke."""
    over_length: bool
    """Whether the output takes more than `max_length` model tokens."""
    trace: _Deferred[tuple[Step, ...]] = field(default=_Deferred(), repr=False)
    """Plain decoding's output, then each change of output, ending with the result."""
    energy: float | None = None
    """The output's energy under `soft`."""
    unit: str = field(default="chars", repr=False)
    """The spec's `%output`."""
    fixes: tuple[grammarc.Fix, ...] = ()
    """What recovery did to the initial output, if the output came from it."""
    truncated: bool = False
    """Whether the output comes from a text that was cut off, so that its last value may be incomplete."""
    refusal: str | None = None
    """Why the result is not valid."""
    value: Value | None = field(default=None, compare=False)
    """A valid output as an instance of the Pydantic model, or else as parsed JSON, or else as its text."""
    citations: tuple[grammarc.Citation, ...] = ()
    """Where each quoted string of a valid output stands in the input."""
    log_probability: float | None = field(default=None, compare=False)
    """Of the output's tokens, under the original weights. None if the back end cannot say, or time ran out."""
    confidence: dict[str, float] | None = field(default=None, compare=False)
    """The probability of each value under the unmasked model, by JSON Pointer, with "" for the whole output. None if
    the result is not valid, or the back end gives no scores."""
    alternatives: tuple[Alternative[Value], ...] = ()
    """Up to n − 1 further valid outputs: the likeliest first, or under sampling in the order drawn."""
    timed_out: bool = False
    """Whether `timeout` cut some work short."""
    replies: tuple[Reply, ...] = field(default=(), repr=False)
    """What came of each request to a served model, in order."""
    usage: Usage = field(default=Usage(), compare=False)
    """The tokens and the requests that it took, over all attempts."""
    reasoning: str | None = field(default=None, repr=False)
    """The model's thinking, which is never masked and never taken for the answer."""
    message: dict[str, Any] = field(default_factory=dict, repr=False, compare=False)
    """The assistant's turn in OpenAI's form, to append to the chat. Valid calls are its `tool_calls`."""

    def __getstate__(self) -> dict[str, Any]:
        return {entry.name: getattr(self, entry.name) for entry in fields(self)}

    def to_dict(self) -> dict[str, Any]:
        """Every field, in the types that JSON has. `value` and `message` are left out where they only repeat
        `output`."""
        plain = self.__getstate__()
        if "tool_calls" not in self.message:
            del plain["message"]
        if self.energy is not None and math.isinf(self.energy):
            plain["energy"] = None
        if self.value == self.output:
            del plain["value"]
        elif self.value is not None:
            plain["value"] = json.loads(self.output)
        plain["citations"] = [asdict(citation) for citation in self.citations]
        plain["alternatives"] = [
            {"output": other.output, "log_probability": other.log_probability} for other in self.alternatives
        ]
        plain["usage"] = self.usage._asdict()
        plain["replies"] = [reply._asdict() for reply in self.replies]
        plain["fixes"] = [fix._asdict() for fix in self.fixes]
        return plain | {"initial_broken": list(self.initial_broken), "trace": [step._asdict() for step in self.trace]}

    def _repr_html_(self) -> str:
        befores = [self.initial_output, *(step.output for step in self.trace)]
        rows = "".join(
            f'<tr><td>{step.step}</td><td style="text-align:left;white-space:pre-wrap;font-family:monospace">'
            f"{grammarc.diff_html(before, step.output, self.unit)}</td>"
            f"<td>{step.g:g}</td></tr>"
            for before, step in zip(befores, self.trace, strict=False)
        )
        verdict = "valid" if self.valid else f"{self.status}: {self.refusal}"
        caption = html.escape(f"{verdict}; method: {self.method}")
        return f"<table><caption>{caption}</caption><tr><th>step</th><th>output</th><th>g</th></tr>{rows}</table>"

"""`enforce`: decode each input, and bring the invalid outputs into the spec's language."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Literal, overload

from grammarc import Constraint, GrammarcError, InputError
from grammarc_runtime.backends.model import Model
from grammarc_runtime.decoders.mask import Mask
from grammarc_runtime.decoders.runner import Runner
from grammarc_runtime.example import Example, Scorer, number
from grammarc_runtime.methods import Methods
from grammarc_runtime.nudging.deltas import SwappedDeltas, borrowed
from grammarc_runtime.nudging.layer_deltas import LayerDeltas
from grammarc_runtime.nudging.loop import decode
from grammarc_runtime.nudging.soft import language_model_energy, soften
from grammarc_runtime.nudging.weights import select_weights
from grammarc_runtime.options import Record, as_inputs, fill_prompt, whole_number
from grammarc_runtime.result import Result

METHODS = ("none", "paper", "nudge", "repair", "mask", "auto")
SMALL_MODEL = 5_000_000
BATCHES_AT_ONCE = 32
"""Inputs are taken this many batches at a time, so that the invalid ones among them fill batches of their own."""

Outcome = Result | GrammarcError


def default_batch_size(model: Model) -> int:
    """256 for a model of up to five million parameters, and 16 for a larger one."""
    return 256 if sum(parameter.numel() for parameter in model.module.parameters()) <= SMALL_MODEL else 16


@overload
def enforce(
    model: Model, constraint: Constraint, inputs: Iterable[Record], *args: Any, errors: Literal["return"], **more: Any
) -> list[Outcome]: ...
@overload
def enforce(
    model: Model, constraint: Constraint, inputs: Iterable[Record], *args: Any, **more: Any
) -> list[Result]: ...
def enforce(  # type: ignore[misc]
    model: Model,
    constraint: Constraint,
    inputs: Iterable[Record],
    method: str = "auto",
    prompt: str | None = None,
    weights: str | Sequence[str] = "all",
    beams: int = 1,
    max_steps: int = 100,
    max_length: int = 256,
    g: Scorer | None = None,
    soft: Scorer | Model | None = None,
    *,
    timeout: float | None = None,
    batch_size: int | None = None,
    errors: Literal["raise", "return"] = "raise",
    on_result: Callable[[int, Outcome], object] | None = None,
) -> list[Result] | list[Outcome]:
    """One result for each input, in order. The model comes back as it was.

    `inputs` are texts, or records with `input`, the spec's params and the fields of `prompt`. `weights` are the groups
    or name patterns to nudge. `max_length` counts model tokens. `g(input, output)` replaces the compiled count, and
    `soft` is an energy to lower: such a function, or a model. After `timeout` seconds of its own, an example takes no
    more steps. With `errors="return"`, an input that fails has its error in place of a result. `on_result(index,
    result)` is called as each input ends, in any order.
    """
    _check(model, constraint, method, prompt, g, soft, timeout, errors)
    if on_result is not None and not callable(on_result):
        raise InputError(f"on_result must be a function of (index, result), not {on_result!r}")
    records = as_inputs(inputs)
    size = default_batch_size(model) if batch_size is None else whole_number("batch_size", batch_size, least=1)
    if isinstance(soft, Model) and not callable(soft):
        soft = language_model_energy(soft, constraint.input_unit, constraint.output_unit)
    outcomes: dict[int, Outcome] = {}

    def report(index: int, outcome: Outcome) -> None:
        if errors == "raise" and isinstance(outcome, GrammarcError):
            outcome.add_note(f"while enforcing inputs[{index}]")
            raise _Stop from outcome
        outcomes[index] = outcome
        try:
            if on_result:
                on_result(index, outcome)
        except Exception as error:
            raise _Stop from error

    with borrowed(model.module):
        slots, shared = select_weights(model, weights)
        deltas = LayerDeltas(slots) if shared else SwappedDeltas(slots)
        job = _Job(
            Runner(model, model.vocabulary(constraint.output_unit), deltas, size),
            constraint,
            method,
            prompt,
            whole_number("beams", beams, least=1),
            whole_number("max_steps", max_steps, least=0),
            whole_number("max_length", max_length, least=1),
            g,
            soft,
            math.inf if timeout is None else timeout,
            report,
        )
        step = BATCHES_AT_ONCE * size
        groups = [range(first, min(first + step, len(records))) for first in range(0, len(records), step)]
        pending: list[Sequence[int]] = list(reversed(groups))
        with deltas.installed():
            while pending:
                group = pending.pop()
                try:
                    job.run({index: records[index] for index in group})
                except _Stop as stop:
                    assert stop.__cause__ is not None
                    raise stop.__cause__ from None
                except Exception as error:
                    if errors == "raise":
                        raise
                    # A failure inside a batch has no owner: halve the unfinished inputs until it has one.
                    left = [index for index in group if index not in outcomes]
                    if len(group) == 1 and left:
                        outcomes[left[0]] = _as_error(error)
                        if on_result:
                            on_result(left[0], outcomes[left[0]])
                    else:
                        pending += filter(None, [left[len(left) // 2 :], left[: len(left) // 2]])
    return [outcomes[index] for index in range(len(records))]


class _Stop(Exception):
    """Carries an exception, as its cause, past the search for the input at fault."""


def _as_error(error: Exception) -> GrammarcError:
    if isinstance(error, GrammarcError):
        return error
    return InputError(f"{type(error).__name__}: {next(iter(str(error).splitlines()), '')}")


def _check(
    model: object, constraint: object, method: str, prompt: object, g: object, soft: object, timeout: Any, errors: str
) -> None:
    if not isinstance(model, Model):
        raise InputError(
            f"model must come from from_pretrained, from_transformers or from_module; it is a {type(model).__name__}"
        )
    if not isinstance(constraint, Constraint):
        raise InputError(
            f"constraint must come from grammarc.load or grammarc.compile; it is a {type(constraint).__name__}"
        )
    if method not in METHODS:
        raise InputError(f"unknown method {method!r}; choose from {', '.join(METHODS)}")
    if prompt is not None and not isinstance(prompt, str):
        raise InputError(f"prompt must be a text such as '{{input}} Question: {{question}}', not {prompt!r}")
    if g is not None and not callable(g):
        raise InputError(f"g must be a function of (input, output), not {g!r}")
    if soft is not None and not (callable(soft) or isinstance(soft, Model)):
        raise InputError(f"soft must be a function of (input, output) or a model, not {soft!r}")
    if soft is not None and method not in ("nudge", "auto"):
        raise InputError(f"soft works with the methods 'nudge' and 'auto', not {method!r}")
    if timeout is not None and not (isinstance(timeout, Real) and float(timeout) >= 0):
        raise InputError(f"timeout must be a number of seconds, not {timeout!r}")
    if errors not in ("raise", "return"):
        raise InputError(f"errors must be 'raise' or 'return', not {errors!r}")


@dataclass(frozen=True)
class _Job:
    runner: Runner
    constraint: Constraint
    method: str
    prompt: str | None
    beams: int
    max_steps: int
    max_length: int
    g: Scorer | None
    soft: Scorer | None
    seconds: float
    report: Callable[[int, Outcome], None]

    def run(self, records: dict[int, Record]) -> None:
        methods = Methods(self.runner, self.beams, self.max_steps, self._finish)
        if self.soft is not None:
            methods = replace(methods, max_steps=self.max_steps // 2, finish=lambda examples: None)
        examples = list(self._prepared(records))
        invalid = []
        for batch in self.runner.batches(examples, self.runner.batch_size):
            decode(self.runner, batch, self.beams, "none")
            for example in batch:
                example.initial = example.output
                if example.g(example.output.text):
                    invalid.append(example)
                else:
                    methods.finish([example])
        getattr(methods, self.method)(invalid)
        if self.soft is not None:
            masks = {example: mask for example, mask in methods.masks(examples).items() if isinstance(mask, Mask)}
            soften(self.runner, masks, self.soft, self.beams, self.max_steps)
            self._finish(examples)

    def _prepared(self, records: dict[int, Record]) -> Iterator[Example]:
        model = self.runner.model
        for index, record in records.items():
            try:
                text, prompt = fill_prompt(self.prompt, record)
                language = self.constraint.bind_example(record)
                source = model.encode(prompt, self.constraint.input_unit)
            except GrammarcError as error:
                self.report(index, error)
            else:
                room = model.room(source, self.max_length)
                yield Example(index, text, prompt, language, source, room, self.seconds, self.g)

    def _finish(self, examples: Sequence[Example]) -> None:
        for example in examples:
            self.report(example.index, example.error or self._result(example))

    def _result(self, example: Example) -> Result:
        text, initial = example.output.text, example.initial.text
        return Result(
            output=text,
            valid=example.g(text) == 0,
            g=example.g(text),
            steps=example.steps,
            method=example.output.method,
            initial_output=initial,
            initial_g=example.g(initial),
            initial_broken=example.language.broken(initial) if self.g or example.g(initial) else (),
            over_length=self.runner.too_long(example, example.output),
            trace=tuple(example.trace),
            energy=None if self.soft is None else number(self.soft(example.input, text), "soft"),
            unit=self.constraint.output_unit,
        )

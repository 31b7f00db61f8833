"""`enforce`: decode each input, and bring the invalid outputs into the spec's language."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from numbers import Real
from typing import Any, Literal, overload

from grammarc import Constraint, GrammarcError, InputError, RecoveryError
from grammarc.per_record import Constraints, check_constraints, constraint_for
from grammarc_runtime.backends.capabilities import (
    CAPABILITIES,
    Backend,
    GeneratesText,
    GivesGradients,
    StepsTokens,
    can,
)
from grammarc_runtime.backends.model import Model
from grammarc_runtime.decoders.runner import run_batches
from grammarc_runtime.example import Example
from grammarc_runtime.methods import REGISTRY, find_method
from grammarc_runtime.methods.context import Context
from grammarc_runtime.methods.mask import build_masks
from grammarc_runtime.methods.method import Method
from grammarc_runtime.methods.session import Session, open_session
from grammarc_runtime.nudging.soft import language_model_energy, soften
from grammarc_runtime.options import Record, as_inputs, returned_number, whole_number
from grammarc_runtime.outcomes import Outcome, Outcomes
from grammarc_runtime.request import Request, RequestReader, Scorer
from grammarc_runtime.result import Result

METHODS = tuple(REGISTRY)

SMALL_MODEL = 5_000_000
"""Up to this many parameters, a call's overhead outweighs its arithmetic, so large batches pay."""
SMALL_MODEL_BATCH, LARGE_MODEL_BATCH = 256, 16
"""Each example of a batch holds its own cache and delta, so a large model's batches are small."""
BATCHES_AT_ONCE = 32
"""Inputs are taken this many batches at a time, so that the invalid ones among them fill batches of their own."""


def default_batch_size(model: Backend) -> int:
    """256 for a model of up to five million parameters, and 16 for a larger one or one whose size is unknown."""
    if isinstance(model, GivesGradients) and sum(weight.numel() for weight in model.module.parameters()) <= SMALL_MODEL:
        return SMALL_MODEL_BATCH
    return LARGE_MODEL_BATCH


@overload
def enforce(
    model: Backend,
    constraint: Constraints,
    inputs: Iterable[Record],
    *args: Any,
    errors: Literal["return"],
    **more: Any,
) -> list[Outcome]: ...
@overload
def enforce(
    model: Backend, constraint: Constraints, inputs: Iterable[Record], *args: Any, **more: Any
) -> list[Result]: ...
def enforce(  # type: ignore[misc]
    model: Backend,
    constraint: Constraints,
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
    system: str | None = None,
    template_options: Mapping[str, Any] | None = None,
    whitespace: int | None = None,
    timeout: float | None = None,
    batch_size: int | None = None,
    errors: Literal["raise", "return"] = "raise",
    on_result: Callable[[int, Outcome], object] | None = None,
) -> list[Result] | list[Outcome]:
    """One result for each input, in order. The model comes back as it was.

    `constraint` may be a function from a record to one. `inputs` are texts, or records with `input` or `messages`, the
    spec's params, the fields of `prompt` and any `tools`. `weights` are the groups or name patterns to nudge.
    `max_length` counts model tokens. `g(input, output)` replaces the compiled count, and `soft` is an energy to lower:
    such a function, or a model. `system` is the system message of each record that has none, and `template_options` go
    to the chat template. Under a schema, `whitespace` bounds each run of it in a masked output. After `timeout` seconds
    of its own, an example takes no more steps. With `errors="return"`, an input that fails has its error in place of a
    result. `on_result(index, result)` is called as each input ends, in any order.
    """
    _check_model(model)
    check_constraints(constraint)
    chosen = find_method(method, model)
    _check_options(prompt, g, timeout)
    _check_chat(model, system, template_options)
    _check_soft(soft, chosen)
    outcomes = Outcomes(errors, on_result)
    records = as_inputs(inputs)
    size = default_batch_size(model) if batch_size is None else whole_number("batch_size", batch_size, least=1)
    beams, max_steps = whole_number("beams", beams, least=1), whole_number("max_steps", max_steps, least=0)
    _check_served(model, beams, weights, soft)
    max_length = whole_number("max_length", max_length, least=1)
    whitespace = None if whitespace is None else whole_number("whitespace", whitespace, least=0)
    reader = RequestReader(
        constraint, model.input_field, prompt, max_length, g, system, template_options or {}, whitespace
    )
    first = first_constraint(constraint, records)
    if first is None:
        return outcomes.collect(records, 1, partial(_fail_again, constraint))
    if isinstance(soft, Model) and not callable(soft):
        soft = language_model_energy(soft, first.input_unit, first.output_unit)

    with open_session(model, first.output_unit, weights, beams, size) as session:
        seconds = math.inf if timeout is None else timeout
        call = _Call(model, session, reader, chosen, beams, max_steps, soft, seconds, outcomes)
        return outcomes.collect(records, BATCHES_AT_ONCE * size, call.run)


def first_constraint(constraints: Constraints, records: Iterable[Record]) -> Constraint | None:
    """The one whose units hold for a whole call. None if there is a function, and no record gets one from it."""
    if isinstance(constraints, Constraint):
        return constraints
    for record in records:
        with suppress(GrammarcError):  # it is reported when its turn comes
            return constraint_for(constraints, record)
    return None


def _fail_again(constraints: Constraints, group: Mapping[int, Record]) -> None:
    """Raises the error of the one record in `group`, which has had no constraint."""
    constraint_for(constraints, *group.values())
    raise InputError("the function that gives the constraint failed on this record, and then did not")


def _value(request: Request, output: str) -> tuple[Any, str | None]:
    """A valid output as a Python value; or None, and why a Pydantic model's own validators refuse it."""
    if not request.language.constraint.is_json:
        return output, None
    try:
        return request.language.recover(output).value, None
    except RecoveryError as error:
        return None, str(error)


def _check_model(model: object) -> None:
    if not can(model, GeneratesText):
        raise InputError(
            "model must come from from_pretrained, from_transformers or from_module, or be a back end that can "
            f"generate text; it is a {type(model).__name__}"
        )


def _check_options(prompt: object, g: object, timeout: object) -> None:
    if prompt is not None and not isinstance(prompt, str):
        raise InputError(f"prompt must be a text such as '{{input}} Question: {{question}}', not {prompt!r}")
    if g is not None and not callable(g):
        raise InputError(f"g must be a function of (input, output), not {g!r}")
    if timeout is not None and not (isinstance(timeout, Real) and float(timeout) >= 0):
        raise InputError(f"timeout must be a number of seconds, not {timeout!r}")


def _check_chat(model: Backend, system: object, template_options: object) -> None:
    if system is not None and not isinstance(system, str):
        raise InputError(f"system must be a text, not {system!r:.60}")
    if template_options is not None and not isinstance(template_options, Mapping):
        raise InputError(
            f"template_options must be a dict such as {{'enable_thinking': False}}, not {template_options!r}"
        )
    model.check_template_options(template_options or {})


def _check_soft(soft: object, method: Method) -> None:
    if soft is not None and not (callable(soft) or isinstance(soft, Model)):
        raise InputError(f"soft must be a function of (input, output) or a model, not {soft!r}")
    if soft is not None and not method.takes_soft:
        names = " and ".join(repr(name) for name, other in REGISTRY.items() if other.takes_soft)
        raise InputError(f"soft works with the methods {names}, not {method.name!r}")


def _check_served(model: Backend, beams: int, weights: object, soft: object) -> None:
    """An option that the model cannot honour is refused, not ignored."""
    needs: list[tuple[str, bool, type[Backend]]] = [
        ("beams", beams > 1, StepsTokens),
        ("weights", weights != "all", GivesGradients),
        ("soft", soft is not None, GivesGradients),
    ]
    for option, is_given, need in needs:
        if is_given and not can(model, need):
            kind = type(model).__name__
            raise InputError(f"{option} needs a model that can {CAPABILITIES[need]}, which {kind} cannot")


@dataclass(frozen=True)
class _Call:
    """One call of `enforce`, with its arguments checked."""

    backend: Backend
    session: Session
    reader: RequestReader
    method: Method
    beams: int
    max_steps: int
    soft: Scorer | None
    timeout: float
    outcomes: Outcomes

    def run(self, records: Mapping[int, Record]) -> None:
        """Report an outcome for each of `records`, which are keyed by their index among the inputs."""
        indices = self._examples(records)

        def finish(examples: Sequence[Example]) -> None:
            for example in examples:
                if indices[example] not in self.outcomes:
                    self.outcomes.report(indices[example], self._result(example))

        def fail(example: Example, error: GrammarcError) -> None:
            self.outcomes.report(indices[example], error)

        examples = list(indices)
        context = Context(self.backend, self.session, self.beams, self.max_steps, finish, fail)
        if self.soft is None:
            self._enforce(context, examples)
        else:  # no answer is final until the energy has had its half of the steps
            self._enforce(replace(context, max_steps=self.max_steps // 2, finish=lambda examples: None), examples)
            masks, _ = build_masks(self.session.runner, examples)
            soften(self.session.nudger, masks, self.soft, self.beams, self.max_steps)
        finish(examples)

    def _examples(self, records: Mapping[int, Record]) -> dict[Example, int]:
        """An example for each record that can be read, with its index. The others are reported."""
        indices = {}
        for index, record in records.items():
            try:
                example = Example(self.reader.read(record), self.timeout)
                self._check_unit(example.request.language.constraint)
                self.session.decoder.prepare(example)
            except GrammarcError as error:
                self.outcomes.report(index, error)
            else:
                indices[example] = index
        return indices

    def _check_unit(self, constraint: Constraint) -> None:
        own, shared = constraint.output_unit, self.session.decoder.unit
        if own != shared:
            raise InputError(f"this record's spec has %output {own} and the first one's {shared}; use a call for each")

    def _enforce(self, context: Context, examples: Sequence[Example]) -> None:
        """Decode plainly, and give the invalid outputs to the method."""
        decoder, invalid = self.session.decoder, []
        for batch in decoder.batches(examples):
            for example, output in run_batches([batch], decoder.generate).items():
                example.move_to(output)
                if example.valid:
                    context.finish([example])
                else:
                    invalid.append(example)
        self.method.run(context, invalid)

    def _result(self, example: Example) -> Result:
        request, text, initial = example.request, example.output.text, example.initial.text
        recovery = example.recovery if example.output.method == "recover" else None
        in_language = example.valid and (request.own_g is None or request.language.accepts(text))
        value, refusal = _value(request, text) if in_language else (None, example.refusal)
        is_valid_json = in_language and request.language.constraint.is_json
        return Result(
            output=text,
            valid=example.valid,
            g=request.g(text),
            steps=example.steps,
            method=example.output.method,
            initial_output=initial,
            initial_g=request.g(initial),
            initial_broken=request.language.broken(initial) if request.own_g or request.g(initial) else (),
            over_length=self.session.decoder.too_long(example, example.output),
            trace=tuple(example.trace),
            energy=None if self.soft is None else returned_number(self.soft(request.input, text), "soft"),
            unit=request.language.constraint.output_unit,
            fixes=recovery.fixes if recovery else (),
            truncated=bool(recovery and recovery.truncated),
            refusal=refusal,
            value=value,
            citations=tuple(request.language.citations(text)) if is_valid_json else (),
        )

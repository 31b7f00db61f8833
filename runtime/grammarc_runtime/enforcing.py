"""`enforce`: decode each input, and bring the invalid outputs into the spec's language."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, overload

from grammarc import Constraint, GrammarcError, InputError
from grammarc.constraint import Value
from grammarc.per_record import Constraints, check_constraints, constraint_for
from grammarc_runtime.call import Call
from grammarc_runtime.caller import current_caller
from grammarc_runtime.capabilities import (
    CAPABILITIES,
    Backend,
    GeneratesText,
    GivesGradients,
    StepsTokens,
    can,
    is_small,
)
from grammarc_runtime.methods import REGISTRY, find_method
from grammarc_runtime.methods.method import Method
from grammarc_runtime.options import Record, as_inputs, real_number, whole_number
from grammarc_runtime.outcomes import Outcome, Outcomes
from grammarc_runtime.progress import showing_progress
from grammarc_runtime.request import RequestReader, Scorer
from grammarc_runtime.result import Result
from grammarc_runtime.seeds import for_each, sampling_of
from grammarc_runtime.session import open_session

if TYPE_CHECKING:
    from grammarc_runtime.backends.model import Model

METHODS = tuple(REGISTRY)
"""The names that `enforce` takes as its `method`."""

SMALL_MODEL_BATCH, LARGE_MODEL_BATCH = 256, 16
"""Each example of a batch holds its own cache and delta, so a large model's batches are small."""
MEDIA_BATCH = 4
"""A clip or an image takes about a thousand positions, and each row of a beam copies their keys and values."""
BATCHES_AT_ONCE = 32
"""Inputs are taken this many batches at a time, so that the invalid ones among them fill batches of their own."""


def default_batch_size(model: Backend) -> int:
    """Return how many inputs `enforce` gives `model` at once, unless it is told otherwise.

    That is 256 for a model of up to five million parameters, 4 for one of speech or images, and otherwise 16.
    """
    if is_small(model):
        return SMALL_MODEL_BATCH
    return LARGE_MODEL_BATCH if model.input_field == "input" else MEDIA_BATCH


@overload
def enforce(
    model: Backend,
    constraint: Constraints[Value],
    inputs: Iterable[Record],
    *args: Any,
    errors: Literal["return"],
    **more: Any,
) -> list[Result[Value] | GrammarcError]: ...
@overload
def enforce(
    model: Backend, constraint: Constraints[Value], inputs: Iterable[Record], *args: Any, **more: Any
) -> list[Result[Value]]: ...
def enforce(  # type: ignore[misc]
    model: Backend,
    constraint: Constraints,
    inputs: Iterable[Record],
    method: str = "auto",
    prompt: str | None = None,
    weights: str | Sequence[str] = "all",
    beams: int = 1,
    max_steps: int = 100,
    max_length: int | None = None,
    g: Scorer | None = None,
    soft: Scorer | Model | None = None,
    *,
    system: str | None = None,
    template_options: Mapping[str, Any] | None = None,
    whitespace: int | None = None,
    temperature: float | None = None,
    top_p: float | None = None,
    seed: int | None = None,
    n: int = 1,
    timeout: float | None = None,
    batch_size: int | None = None,
    errors: Literal["raise", "return"] = "raise",
    on_result: Callable[[int, Outcome], object] | None = None,
    progress: bool | None = None,
) -> list[Result] | list[Outcome]:
    """Run `model` on each input, and make each output obey `constraint`. The model is handed back as it was.

    Args:
        model: From `from_pretrained`, `from_transformers`, `from_module` or `from_server`, or your own back end.
        constraint: A compiled spec, or a function from a record to one.
        inputs: Texts, or records with `input` or `messages`, the spec's params, the fields of `prompt` and any `tools`.
        method: One of `METHODS`. "auto" keeps what the model meant; "guided", "mask" and "repair" force a valid output.
        prompt: What the model reads, with each `{field}` filled in from the record. By default it reads the input.
        weights, max_steps: The groups or name patterns of the weights to nudge, and the most steps for each input.
        beams: The width of plain decoding, and of "mask".
        max_length: The most model tokens. Without it, an answer goes on while it is on its way to being valid.
        g: Your own count of (input, output), which must be 0 for a valid output, as the spec's must.
        soft: An energy to lower among the valid outputs: a function of (input, output), or a model.
        system, template_options: The system message of each record that has none, and options for the chat template.
        whitespace: Under a schema, the longest run of whitespace that a mask offers.
        temperature, top_p, seed: Sample with these. Decoding is greedy unless one of the first two is given.
        n: How many valid outputs to find for each input: the answer, and n − 1 alternatives.
        timeout: The seconds of its own after which an input ends with the best output so far.
        batch_size: How many inputs the model takes at once; by default, `default_batch_size(model)`.
        errors: With "return", an input that fails has its `GrammarcError` in place of a result.
        on_result: Called with (index, result) as each input ends, in any order.
        progress: Whether long work shows a bar. By default it does on a terminal, unless `on_result` is given.

    Returns a `Result` for each input, in order. A result that is not valid is no error: its `status` says why.

    Raises `InputError` for a bad argument, or one that the model cannot honour. Unless `errors` is "return", it also
    raises the error of the first input that fails, such as a `ServerError`.

    Example:
        [result] = enforce(model, grammarc.load("span"), ["Ada was born in London."], prompt="{input} Where?")
    """
    _check_model(model)
    check_constraints(constraint)
    chosen = find_method(method, model)
    _check_options(prompt, g, system, template_options)
    model.check_template_options(template_options or {})
    _check_soft(soft, chosen)
    outcomes = Outcomes(errors, on_result)
    records = as_inputs(inputs)
    size = default_batch_size(model) if batch_size is None else whole_number("batch_size", batch_size, least=1)
    beams, max_steps = whole_number("beams", beams, least=1), whole_number("max_steps", max_steps, least=0)
    sampling, n = sampling_of(temperature, top_p, seed), whole_number("n", n, least=1)
    _check_served(model, beams, weights, soft, sampling, n)
    max_length = None if max_length is None else whole_number("max_length", max_length, least=1)
    whitespace = None if whitespace is None else whole_number("whitespace", whitespace, least=0)
    if timeout is not None:
        real_number("timeout", timeout, "a number of seconds", lambda it: it >= 0)
    on_text = current_caller.get().take_on_text()
    reader = RequestReader(
        constraint,
        model.input_field,
        prompt,
        max_length,
        g,
        system,
        template_options or {},
        whitespace,
        model.completed,
        on_text,
    )
    first = first_constraint(constraint, records)
    if first is None:
        return outcomes.collect(records, 1, partial(_fail_again, constraint))

    wanted = False if progress is None and on_result else progress
    with (
        showing_progress(method, len(records), wanted=wanted) as advance,
        open_session(model, first, weights, beams, size, chosen.nudges_all) as session,
    ):
        if soft is not None and not callable(soft):
            soft = session.engine.energy_of(soft, first.input_unit, first.output_unit)
        outcomes.count_one = advance
        call = Call(
            backend=model,
            session=session,
            reader=reader,
            method=chosen,
            beams=beams,
            max_steps=max_steps,
            wanted=n,
            soft=soft,
            samplings=for_each(sampling, records),
            timeout=math.inf if timeout is None else timeout,
            outcomes=outcomes,
        )
        return outcomes.collect(records, BATCHES_AT_ONCE * size, call.run)


def first_constraint(constraints: Constraints, records: Iterable[Record]) -> Constraint | None:
    """The first record's constraint, whose units hold for the whole call. None if a function fails on every record."""
    if isinstance(constraints, Constraint):
        return constraints
    for record in records:
        with suppress(GrammarcError):  # it is reported when its turn comes
            return constraint_for(constraints, record)
    return None


def _fail_again(constraints: Constraints, group: Mapping[int, Record]) -> None:
    """Raise the error that the function `constraints` gave for the one record in `group`, by calling it again."""
    constraint_for(constraints, *group.values())
    raise InputError("the function that gives the constraint failed on this record, and then did not")


def _check_model(model: object) -> None:
    if not can(model, GeneratesText):
        raise InputError(
            "model must come from from_pretrained, from_transformers, from_module or from_server, or be a back end "
            f"that can generate text; it is a {type(model).__name__}"
        )


def _check_options(prompt: object, g: object, system: object, template_options: object) -> None:
    if prompt is not None and not isinstance(prompt, str):
        raise InputError(f"prompt must be a text such as '{{input}} Question: {{question}}', not {prompt!r}")
    if g is not None and not callable(g):
        raise InputError(f"g must be a function of (input, output), not {g!r}")
    if system is not None and not isinstance(system, str):
        raise InputError(f"system must be a text, not {system!r:.60}")
    if template_options is not None and not isinstance(template_options, Mapping):
        raise InputError(
            f"template_options must be a dict such as {{'enable_thinking': False}}, not {template_options!r}"
        )


def _check_soft(soft: object, method: Method) -> None:
    if soft is not None and not (callable(soft) or can(soft, GivesGradients)):
        raise InputError(f"soft must be a function of (input, output) or a model, not {soft!r}")
    if soft is not None and not method.takes_soft:
        names = " and ".join(repr(name) for name, other in REGISTRY.items() if other.takes_soft)
        raise InputError(f"soft works with the methods {names}, not {method.name!r}")


def _check_served(model: Backend, beams: int, weights: object, soft: object, sampling: object, n: int) -> None:
    """An option that the model cannot honour is refused, not ignored."""
    needs: list[tuple[str, bool, type[Backend]]] = [
        ("beams", beams > 1, StepsTokens),
        ("n", n > 1, StepsTokens),
        ("weights", weights != "all", GivesGradients),
        ("soft", soft is not None, GivesGradients),
    ]
    for option, is_given, need in needs:
        if is_given and not can(model, need):
            kind = type(model).__name__
            raise InputError(f"{option} needs a model that can {CAPABILITIES[need]}, which {kind} cannot")
    if sampling and not model.samples:
        raise InputError(f"temperature and top_p need a model that can sample, which {type(model).__name__} cannot")

"""`enforce`: decode each input, and bring the invalid outputs into the spec's language."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from numbers import Real
from typing import TYPE_CHECKING, Any, Literal, overload

from grammarc import Constraint, GrammarcError, InputError
from grammarc.per_record import Constraints, check_constraints, constraint_for
from grammarc_runtime.call import Call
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
from grammarc_runtime.options import Record, as_inputs, whole_number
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
"""A clip or an image is a source of a thousand positions or so, whose keys and values each row of a beam copies."""
BATCHES_AT_ONCE = 32
"""Inputs are taken this many batches at a time, so that the invalid ones among them fill batches of their own."""


def default_batch_size(model: Backend) -> int:
    """256 for a model of up to five million parameters, 4 for one of speech or images, and otherwise 16."""
    if is_small(model):
        return SMALL_MODEL_BATCH
    return LARGE_MODEL_BATCH if model.input_field == "input" else MEDIA_BATCH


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
    """One result for each input, in order. The model comes back as it was.

    `constraint` may be a function from a record to one. `inputs` are texts, or records with `input` or `messages`, the
    spec's params, the fields of `prompt` and any `tools`. `weights` are the groups or name patterns to nudge.
    `max_length` counts model tokens; without it, an answer goes on for as long as it is on its way to being valid.
    `g(input, output)` is a count of your own that must be 0 too, and `soft` is an energy to lower: such a function, or
    a model. `system` is the system message of each record that has none, and `template_options` go
    to the chat template. Under a schema, `whitespace` bounds each run of it in a masked output. `temperature`, `top_p`
    and `seed` sample, and `n` asks for n − 1 valid alternatives too. After `timeout` seconds of its own, an example
    ends with the best output so far. With `errors="return"`, an input that fails has its error in place of a result.
    `on_result(index, result)` is called as each input ends, in any order. Without it, a terminal shows the progress of
    long work; `progress` turns that on or off.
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
    sampling, n = sampling_of(temperature, top_p, seed), whole_number("n", n, least=1)
    _check_served(model, beams, weights, soft, sampling, n)
    max_length = None if max_length is None else whole_number("max_length", max_length, least=1)
    whitespace = None if whitespace is None else whole_number("whitespace", whitespace, least=0)
    reader = RequestReader(
        constraint, model.input_field, prompt, max_length, g, system, template_options or {}, whitespace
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


def _check_model(model: object) -> None:
    if not can(model, GeneratesText):
        raise InputError(
            "model must come from from_pretrained, from_transformers, from_module or from_server, or be a back end "
            f"that can generate text; it is a {type(model).__name__}"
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

"""Run several methods on the same examples."""

from __future__ import annotations

import itertools
import re
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from grammarc import GrammarcError, InputError
from grammarc.per_record import Constraints, constraint_for
from grammarc_runtime.capabilities import Backend
from grammarc_runtime.compare.metrics import Metric, named_metric
from grammarc_runtime.compare.scoring import Attempt, Row, summarize
from grammarc_runtime.compare.table import as_text
from grammarc_runtime.enforcing import enforce, first_constraint
from grammarc_runtime.methods import REGISTRY
from grammarc_runtime.options import targets_of
from grammarc_runtime.result import Result

DEFAULT_METHODS = ("mask", "mask:5", "repair", "nudge", "auto")
"""What `compare` measures, unless it is given other methods."""


@dataclass(frozen=True)
class Comparison:
    """What `compare` returns. `str()` gives it as a table."""

    rows: tuple[Row, ...]
    """Plain decoding first, then each method."""
    metric: str
    examples: int
    initially_invalid: int
    left_out: Mapping[int, str]
    """By index, the cause for each example that could not be decoded or scored at all."""
    errors: Mapping[str, str]
    """By method, the first error that it gave."""

    def __str__(self) -> str:
        return f"{self.examples:,} examples, {self.initially_invalid:,} initially invalid\n\n" + as_text(
            self.rows, self.metric
        )


def compare(
    model: Backend,
    constraint: Constraints,
    examples: Iterable[str | Mapping[str, Any]],
    methods: Sequence[str] = DEFAULT_METHODS,
    metric: str | Metric = "exact",
    *,
    beams: int = 1,
    progress: Callable[[str, int, int], None] | None = None,
    **options: Any,
) -> Comparison:
    """Measure each of `methods` against plain decoding, and return a `Comparison`.

    Args:
        model, constraint, beams, options: As in `enforce`.
        examples: Texts or records. Accuracy is measured on those that have a `target`: a text, or a list of texts.
        methods: Names from `enforce`. One may have a beam width of its own after a colon, as in "mask:5".
        metric: One of `METRICS`, or a function of (output, target).
        progress: Called with (method, done, total) as each example ends.

    Raises `InputError` for a bad argument, before any long work, or if no example can be decoded.

    Most methods leave valid outputs alone, so they run only on those that plain decoding got wrong. One with another
    beam width runs on all, and so does `auto` where it shows a chat model the schema.
    """
    records = [{"input": example} if isinstance(example, str) else example for example in examples]
    first = first_constraint(constraint, records)
    unit = first.output_unit if first else "chars"  # without one, nothing gets as far as being measured
    measure = named_metric(metric, unit) if isinstance(metric, str) else metric
    labels = [methods] if isinstance(methods, str) else methods
    settings = {label: {**options, "beams": beams, **method_options(label)} for label in ["none", *labels]}
    for setting in settings.values():
        enforce(model, constraint, [], **setting)  # refuse a bad option before any long work

    trial = _Trial(model, constraint, records, settings, progress)
    plain, left_out, plain_seconds = trial.decode_plainly()
    invalid = [index for index, attempt in plain.items() if not attempt.valid]
    rows = [summarize("none", records, plain, {}, measure, plain_seconds)]
    errors = {}
    for label in list(settings)[1:]:
        same_start = settings[label]["beams"] == beams and not trial.may_show_schema(label, plain)
        redone, seconds = trial.timed(label, invalid if same_start else list(plain), plain)
        untouched = plain_seconds * (1 - len(redone) / len(plain))  # `seconds` has the plain decoding of the others
        rows.append(summarize(label, records, plain, redone, measure, seconds + untouched))
        if causes := [attempt.error for attempt in redone.values() if attempt.error is not None]:
            errors[label] = causes[0]
    name = metric if isinstance(metric, str) else getattr(metric, "__name__", "metric")
    return Comparison(tuple(rows), name, len(plain), len(invalid), dict(sorted(left_out.items())), errors)


@dataclass(frozen=True)
class _Trial:
    """One call of `compare`. `settings` has `enforce`'s options for each label."""

    model: Backend
    constraint: Constraints
    records: Sequence[Mapping[str, Any]]
    settings: Mapping[str, Mapping[str, Any]]
    progress: Callable[[str, int, int], None] | None

    def decode_plainly(self) -> tuple[dict[int, Attempt], dict[int, str], float]:
        """By index, the attempts and the causes for leaving the other examples out; and the seconds taken."""
        left_out = dict(_bad_targets(self.records))
        usable = [index for index in range(len(self.records)) if index not in left_out]
        _enforce_on(
            self.model, self.constraint, self.records, usable[:1], {}, **self.settings["none"]
        )  # untimed start-up
        decoded, seconds = self.timed("none", usable, {})
        left_out |= {index: attempt.error for index, attempt in decoded.items() if attempt.error is not None}
        plain = {index: attempt for index, attempt in decoded.items() if index not in left_out}
        if not plain:
            raise InputError(f"no example can be compared: {next(iter(left_out.values()), 'there are none')}")
        return plain, left_out, seconds

    def may_show_schema(self, label: str, indices: Iterable[int]) -> bool:
        if not (self.model.is_chat and REGISTRY[self.settings[label]["method"]].shows_schema):
            return False
        constraints = (constraint_for(self.constraint, self.records[index]) for index in indices)
        return any(constraint.json_schema is not None and not constraint.tools for constraint in constraints)

    def timed(
        self, label: str, indices: Sequence[int], plain: Mapping[int, Attempt]
    ) -> tuple[dict[int, Attempt], float]:
        finished = itertools.count(1)

        def follow(index: int, result: object) -> None:
            if self.progress is not None:
                self.progress(label, next(finished), len(indices))

        options, started = self.settings[label], time.perf_counter()
        attempts = _enforce_on(self.model, self.constraint, self.records, indices, plain, on_result=follow, **options)
        return attempts, time.perf_counter() - started


def method_options(label: str) -> dict[str, Any]:
    """`enforce`'s options for a label such as "auto" or "mask:5"."""
    method, colon, width = label.partition(":")
    if colon and not re.fullmatch(r"[1-9][0-9]{0,5}", width):
        raise InputError(f"the beam width in {label!r} must be a positive integer, as in 'mask:5'")
    return {"method": method, "beams": int(width)} if colon else {"method": method}


def _enforce_on(
    model: Backend,
    constraint: Constraints,
    examples: Sequence[Mapping[str, Any]],
    indices: Sequence[int],
    plain: Mapping[int, Attempt],
    **options: Any,
) -> dict[int, Attempt]:
    """Enforce on the examples at `indices`. One that fails keeps its output in `plain`, and counts as invalid."""
    results = enforce(model, constraint, [examples[index] for index in indices], errors="return", **options)
    return {
        index: Attempt(plain[index].output if index in plain else "", False, error=str(result))
        if isinstance(result, GrammarcError)
        else _as_attempt(result)
        for index, result in zip(indices, results, strict=True)
    }


def _as_attempt(result: Result) -> Attempt:
    confidence = result.confidence[""] if result.confidence else None
    return Attempt(result.output, result.valid, result.steps, None, result.status, result.refusal, confidence)


def _bad_targets(examples: Sequence[Mapping[str, Any]]) -> Iterable[tuple[int, str]]:
    for index, example in enumerate(examples):
        if not isinstance(example, Mapping):
            yield index, f"an example must be a text or a dict, not {type(example).__name__}"
            continue
        try:
            targets_of(example)
        except InputError as error:
            yield index, str(error)

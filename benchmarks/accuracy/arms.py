"""What is compared."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from benchmarks.accuracy import baselines
from benchmarks.accuracy.baselines import Run
from benchmarks.accuracy.trial import with_results
from examples.snips.run import TASK as SNIPS
from grammarc_runtime import Model
from grammarc_runtime.capabilities import is_small
from grammarc_runtime.example import Example
from grammarc_runtime.flaws import flaw_of
from grammarc_runtime.methods import REGISTRY, steering
from grammarc_runtime.methods.context import Context
from grammarc_runtime.methods.recover import recovered

BASELINES: dict[str, Run] = {
    "llguidance": baselines.llguidance_greedy,
    "rejection sampling": baselines.rejection_sampling,
    **{f"masked beam {width}": baselines.masked_beam(width) for width in (5, 20, 50)},
}
WITH_NUDGING, WITHOUT_NUDGING = "auto, with nudging", "auto, without nudging"
OURS = ("auto", "nudge", WITH_NUDGING, WITHOUT_NUDGING)


@with_results
def _always_valid(context: Context, examples: Sequence[Example]) -> None:
    """`auto`; but under a spec that has data, where that may give no answer, recovery and then its search."""
    if not any(example.request.language.constraint.has_data for example in examples):
        REGISTRY["auto"].run(context, examples)
        return
    found = (recovered(context, example, example.output) for example in examples)
    whole = (
        None if flaw_of(example.request, output) else output for example, output in zip(examples, found, strict=True)
    )
    steering.steer(context, context.settle(examples, whole))


def arms_for(task: str, model: Model) -> dict[str, Run]:
    """`auto` nudges only small models, so its ablation takes nudging from those, and adds it for the others."""
    schema_of = {"bfcl": _call_schema, "snips_prompted": _command_schema}.get(task)
    arms = (
        ({"json-repair": baselines.with_json_repair(schema_of)} if schema_of else {})
        | BASELINES
        | {"nudge": with_results(REGISTRY["nudge"].run), "auto": _always_valid}
    )
    return arms | ({WITHOUT_NUDGING: _without_nudging} if is_small(model) else {WITH_NUDGING: _as_if_small})


def _without_nudging(context: Context, examples: Sequence[Example]) -> None:
    _always_valid(replace(context, max_steps=0), examples)


def _as_if_small(context: Context, examples: Sequence[Example]) -> None:
    steering.is_small = lambda backend: True
    try:
        _always_valid(context, examples)
    finally:
        steering.is_small = is_small


def _call_schema(example: Example) -> dict:
    tools = [tool["function"] for tool in example.request.language.constraint.tools]
    return {"anyOf": [_object(name={"const": tool["name"]}, arguments=tool["parameters"]) for tool in tools]}


def _command_schema(example: Example) -> dict:
    """As much of the spec as a schema can say: it cannot ask for quotes."""
    rules = re.findall(r'^(\w+) -> "\\"" \(([^)]*)\)', Path(SNIPS.spec).read_text(encoding="utf-8"), re.MULTILINE)
    commands = []
    for intent, slots in rules:
        properties = {slot: {"type": "string"} for slot in re.findall(r"\w+", slots)}
        commands.append(_object(intent={"const": intent}, slots=_object(**properties) | {"required": []}))
    return {"anyOf": commands}


def _object(**properties: dict) -> dict:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}

"""What is compared."""

from __future__ import annotations

import re
from dataclasses import replace
from pathlib import Path

from benchmarks.accuracy import baselines
from benchmarks.accuracy.baselines import Run
from benchmarks.accuracy.trial import with_results
from examples.snips.run import TASK as SNIPS
from grammarc_runtime.example import Example
from grammarc_runtime.methods import REGISTRY

BASELINES: dict[str, Run] = {
    "llguidance": baselines.llguidance_greedy,
    "rejection sampling": baselines.rejection_sampling,
    **{f"masked beam {width}": baselines.masked_beam(width) for width in (5, 20, 50)},
}
_AUTO = with_results(REGISTRY["auto"].run)
OURS: dict[str, Run] = {
    "auto, never nudging": lambda context, examples: _AUTO(replace(context, max_steps=0), examples),
    "auto": _AUTO,
}


def arms_for(task: str) -> dict[str, Run]:
    schema_of = {"bfcl": _call_schema, "snips_prompted": _command_schema}.get(task)
    return ({"json-repair": baselines.with_json_repair(schema_of)} if schema_of else {}) | BASELINES | OURS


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

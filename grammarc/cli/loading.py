"""From a command's arguments to a constraint and its examples."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any

import grammarc
from grammarc.cli.console import warn
from grammarc.cli.records import Record, read_records
from grammarc.errors import InputError, did_you_mean

if TYPE_CHECKING:
    from grammarc import Constraint


def pairs(option: str, given: Sequence[str] | None) -> dict[str, str]:
    """The values of a repeated NAME=VALUE option."""
    found: dict[str, str] = {}
    for pair in given or ():
        name, equals, value = pair.partition("=")
        if not equals or not name.strip():
            raise InputError(f"{option} takes NAME=VALUE, not {pair!r}")
        if found.setdefault(name.strip(), value) != value:
            raise InputError(f"{option} {name} is given twice")
    return found


def _check_known(what: str, name: str, known: Iterable[str]) -> None:
    if name not in (known := list(known)):
        listing = f"; there are: {', '.join(known)}" if known else "; there are none"
        raise InputError(f"no {what} named {name!r}{did_you_mean(name, known) or listing}")


def limits_given(maxima: Sequence[str] | None) -> dict[str, int]:
    values = {}
    for name, text in pairs("--max", maxima).items():
        name = name.replace("-", "_")
        _check_known("limit", name, (limit.name for limit in dataclasses.fields(grammarc.Limits)))
        try:
            values[name] = int(text.replace(",", ""))
        except ValueError:
            raise InputError(f"--max {name} takes a whole number, not {text!r}") from None
    return values


def load_spec(spec: str, maxima: Sequence[str] | None = None) -> Constraint:
    """Compiles SPEC under the limits of `--max`, and prints its warnings."""
    constraint = grammarc.load(spec, limits=grammarc.Limits(**limits_given(maxima)))
    for warning in constraint.warnings:
        warn(warning)
    return constraint


def _prompt_fields(prompt: str | None) -> list[str]:
    if prompt is None:
        return []
    from grammarc_runtime.options import prompt_fields

    return [name for name in prompt_fields(prompt) if name != "input"]


def _params(
    constraint: Constraint | None, param: Sequence[str] | None, prompt: str | None
) -> tuple[dict[str, Any], list[str]]:
    """The values of `--param`, and the fields that each example must still supply."""
    declared = constraint.params if constraint else {}
    in_prompt = _prompt_fields(prompt)
    given = pairs("--param", param)
    for name in given:
        _check_known("param", name, dict.fromkeys([*declared, *in_prompt]))
    defaults = {name for name in declared if declared[name].default is not None}
    needed = [name for name in dict.fromkeys([*declared, *in_prompt]) if name not in given and name not in defaults]
    return given, needed


def one_example(
    constraint: Constraint, input: str | None, param: Sequence[str] | None, prompt: str | None = None
) -> dict[str, Any]:
    """The example that `--input` and `--param` describe."""
    params, needed = _params(constraint, param, prompt)
    if input is None and constraint.reads_input:
        raise InputError("this spec depends on the input; give one with --input TEXT")
    if needed:
        declared = constraint.params.get(needed[0])
        example = f'\'{needed[0]}=["a", "b"]\'' if declared and declared.kind == "list" else f"{needed[0]}=VALUE"
        raise InputError(f"the {'spec' if declared else 'prompt'} needs {needed[0]!r}; give it with --param {example}")
    return {"input": input or ""} | params


def load_records(
    data: str,
    constraint: Constraint | None = None,
    *,
    required: Sequence[str] = ("input",),
    optional: Sequence[str] = (),
    prompt: str | None = None,
    field: Sequence[str] | None = None,
    param: Sequence[str] | None = None,
    format: str | None = None,
    limit: int | None = None,
) -> Iterator[Record]:
    """Streams DATA with `--field` and `--param` applied. It reads the first record now, so a bad file fails at once."""
    declared = constraint.params if constraint else {}
    params, needed = _params(constraint, param, prompt)
    renamed = pairs("--field", field)
    for name in renamed:
        _check_known(
            "field to fill",
            name,
            dict.fromkeys(["input", "output", "target", *required, *optional, *declared, *needed]),
        )
    records = read_records(
        data,
        required=[*required, *needed],
        optional=[*optional, *declared],
        fields=renamed,
        format=format,
        limit=limit,
    )

    def with_params(fields: Mapping[str, Any]) -> dict[str, Any]:
        blank = {name for name in declared if fields.get(name) == "" and declared[name].kind != "text"}  # empty cells
        return {name: value for name, value in fields.items() if name not in blank} | params

    first = next(records)
    return (dataclasses.replace(record, fields=with_params(record.fields)) for record in chain([first], records))


def good_examples(records: Iterable[Record]) -> list[dict[str, Any]]:
    """The fields of every good record, for a command that needs them all at once. Bad ones are named and left out."""
    examples = []
    for record in records:
        if record.error is None:
            examples.append(record.fields)
        else:
            warn(f"{record.where}: {record.error}; left out")
    return examples

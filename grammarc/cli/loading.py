"""From a command's arguments to a constraint and its examples. A faulty argument raises `InputError`."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

import grammarc
from grammarc.chat import parsed_cell
from grammarc.cli.console import warn
from grammarc.cli.records import Record, read_records
from grammarc.cli.records.record import IN_PLACE_OF_INPUT
from grammarc.compiler.params import AS_JSON
from grammarc.constraint import Constraint
from grammarc.errors import InputError, did_you_mean
from grammarc.per_record import FIELD_PREFIX, FromField, constraint_for
from grammarc.user_code import is_reference, named_object

Spec = Constraint | FromField

MODEL_FIELDS = (*IN_PLACE_OF_INPUT, "tools")
"""What a model may read of a record, besides `input`."""


def pairs(option: str, given: Sequence[str] | None) -> dict[str, str]:
    """Returns the NAME=VALUE texts `given` for the repeatable `option` as a dict."""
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
    """Returns the NAME=N texts of `--max` as keyword arguments for `Limits`."""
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
    """Returns `spec` compiled under the `maxima` of `--max`, and prints its warnings. Raises as `load` does."""
    if _names_field(spec):
        raise InputError(
            f"{spec} gives each record its own spec, so it goes with run, compare, teach, check and recover"
        )
    limits = grammarc.Limits(**limits_given(maxima))
    is_in_python = is_reference(spec) and spec.rpartition(":")[0].endswith(".py")
    constraint = _from_python(named_object(spec), limits) if is_in_python else grammarc.load(spec, limits=limits)
    for warning in constraint.warnings:
        warn(warning)
    return constraint


def _from_python(named: Any, limits: grammarc.Limits) -> Constraint:
    """`named` is a constraint, a list of tools, or else whatever `from_json_schema` takes."""
    if isinstance(named, Constraint):
        return named
    return (grammarc.from_tools if isinstance(named, list | tuple) else grammarc.from_json_schema)(named, limits=limits)


def load_spec_or_field(spec: str, maxima: Sequence[str] | None, thinking: tuple[str, str] | None = None) -> Spec:
    """As `load_spec`, but also takes `field:NAME` and `field:NAME:many`, and the tags of `--thinking`."""
    limits = grammarc.Limits(**limits_given(maxima))
    loaded = FromField.named(spec, limits) if _names_field(spec) else load_spec(spec, maxima)
    return loaded.with_thinking(*thinking) if thinking else loaded


def _names_field(spec: str) -> bool:
    return spec.startswith(FIELD_PREFIX) and not os.path.isfile(spec)


def reads_input(spec: Spec) -> bool:
    """Returns whether every record needs an `input` under `spec`."""
    return isinstance(spec, Constraint) and spec.reads_input


def template_options(given: Sequence[str] | None) -> dict[str, Any] | None:
    """Returns the NAME=VALUE texts of `--template-option` as a dict, or None. A value is JSON, or else a text.

    Python's True, False and None are read too, since a template would take the text "False" for true."""
    options = pairs("--template-option", given)
    constants = {"True": True, "False": False, "None": None}
    return {name: constants.get(text, parsed_cell(text)) for name, text in options.items()} or None


def _declared(spec: Spec | None) -> Mapping[str, Any]:
    return spec.params if isinstance(spec, Constraint) else {}


def _prompt_fields(prompt: str | None) -> list[str]:
    if prompt is None:
        return []
    from grammarc_runtime.options import prompt_fields

    return [name for name in prompt_fields(prompt) if name != "input"]


def _params(
    constraint: Spec | None, param: Sequence[str] | None, prompt: str | None
) -> tuple[dict[str, Any], list[str]]:
    """The values of `--param`, and the fields that each example must still supply."""
    declared = _declared(constraint)
    in_prompt = _prompt_fields(prompt)
    given = pairs("--param", param)
    if isinstance(constraint, FromField):  # which params there are depends on the record
        return given, [name for name in dict.fromkeys([constraint.field, *in_prompt]) if name not in given]
    for name in given:
        _check_known("param", name, dict.fromkeys([*declared, *in_prompt]))
    defaults = {name for name in declared if declared[name].default is not None}
    needed = [name for name in dict.fromkeys([*declared, *in_prompt]) if name not in given and name not in defaults]
    return given, needed


def one_example(
    constraint: Spec, input: str | None, param: Sequence[str] | None, prompt: str | None = None
) -> dict[str, Any]:
    """Returns the example that `--input` and `--param` describe, with all that `constraint` and `prompt` need."""
    params, needed = _params(constraint, param, prompt)
    own = constraint if needed else constraint_for(constraint, params)
    if input is None and reads_input(own):
        raise InputError("this spec depends on the input; give one with --input TEXT")
    if needed:
        declared = _declared(constraint).get(needed[0])
        is_for_spec = declared or needed[0] not in _prompt_fields(prompt)
        as_json = AS_JSON.get(declared.kind) if declared else None
        example = f"'{needed[0]}={as_json}'" if as_json else f"{needed[0]}=VALUE"
        raise InputError(
            f"the {'spec' if is_for_spec else 'prompt'} needs {needed[0]!r}; give it with --param {example}"
        )
    return {"input": input or ""} | params


def load_records(
    data: str,
    constraint: Spec | None = None,
    *,
    required: Sequence[str] = ("input",),
    optional: Sequence[str] = (),
    prompt: str | None = None,
    field: Sequence[str] | None = None,
    param: Sequence[str] | None = None,
    format: str | None = None,
    limit: int | None = None,
    encoding: str | None = None,
) -> Iterator[Record]:
    """Returns a stream of the records in `data`, each with the fields that `constraint` and `prompt` need.

    `field` and `param` are the texts of those options, and the other arguments are those of `read_records`. The first
    record is read now, so that a bad file fails at once."""
    declared = _declared(constraint)
    params, needed = _params(constraint, param, prompt)
    renamed = pairs("--field", field)
    for name in () if isinstance(constraint, FromField) else renamed:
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
        encoding=encoding,
        json_outputs=isinstance(constraint, FromField) or bool(constraint and constraint.is_json),
    )

    def with_params(fields: Mapping[str, Any]) -> dict[str, Any]:
        blank = {name for name in declared if fields.get(name) == "" and declared[name].kind != "text"}  # empty cells
        return {name: value for name, value in fields.items() if name not in blank} | params

    first = next(records)
    return (dataclasses.replace(record, fields=with_params(record.fields)) for record in chain([first], records))


def good_records(records: Iterable[Record]) -> list[Record]:
    """Returns those of `records` that have no error, and warns of each of the others."""
    good = []
    for record in records:
        if record.error is None:
            good.append(record)
        else:
            warn(f"{record.where}: {record.error}; left out")
    return good


def good_examples(records: Iterable[Record]) -> list[dict[str, Any]]:
    """Returns the fields of the `good_records` among `records`."""
    return [record.fields for record in good_records(records)]

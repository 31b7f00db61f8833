"""From a command's arguments to a constraint and its examples."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any

import grammarc
from grammarc.cli.console import warn
from grammarc.errors import InputError, did_you_mean
from grammarc.records import Record, read_records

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


def params_from(constraint: Constraint, given: Sequence[str] | None, others: Iterable[str] = ()) -> dict[str, str]:
    """The values of `--param`: params of the spec, or `others`, the further fields that the command reads."""
    params = pairs("--param", given)
    for name in params:
        _check_known("param of this spec", name, [*constraint.params, *others])
    return params


def one_example(
    constraint: Constraint, input: str | None, param: Sequence[str] | None, others: Iterable[str] = ()
) -> dict[str, Any]:
    """The example that `--input` and `--param` describe."""
    params = params_from(constraint, param, others)
    if input is None and constraint.reads_input:
        raise InputError("this spec depends on the input; give one with --input TEXT")
    for name, declaration in constraint.params.items():
        if declaration.default is None and name not in params:
            example = '\'%s=["a", "b"]\'' if declaration.kind == "list" else "%s=VALUE"
            raise InputError(f"this spec needs the param {name!r}; give it with --param {example % name}")
    return {"input": input or ""} | params


def load_records(
    data: str,
    constraint: Constraint | None = None,
    *,
    required: Sequence[str] = ("input",),
    optional: Iterable[str] = (),
    field: Sequence[str] | None = None,
    param: Sequence[str] | None = None,
    format: str | None = None,
    limit: int | None = None,
) -> Iterator[Record]:
    """Streams DATA with `--field` and `--param` applied. It reads the first record now, so a bad file fails at once."""
    declared = constraint.params if constraint else {}
    params = params_from(constraint, param, required[1:]) if constraint else pairs("--param", param)
    needed = [name for name, declaration in declared.items() if declaration.default is None]
    records = read_records(
        data,
        required=[name for name in (*required, *needed) if name not in params],
        optional=[*optional, *declared],
        fields=pairs("--field", field),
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

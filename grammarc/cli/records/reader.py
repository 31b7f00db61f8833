"""Records from a data file of any format, one at a time."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from typing import Any

from grammarc.cli.records import formats, sheets
from grammarc.cli.records.record import IN_PLACE_OF_INPUT, Record, Row, Wanted
from grammarc.cli.records.results import check_version, damage, is_result
from grammarc.cli.records.verdicts import as_result
from grammarc.errors import InputError
from grammarc.textfile import UNDECODED, open_bytes, open_text

_BAD_RECORDS_AT_START = 1000  # when this many records are bad before any is good, the file or the command is at fault
_EXAMPLE = Wanted(("input",), IN_PLACE_OF_INPUT, {})


def read_records(
    data: str | os.PathLike[str],
    *,
    required: Sequence[str] = ("input",),
    optional: Iterable[str] = (),
    fields: Mapping[str, str] | None = None,
    format: str | None = None,
    limit: int | None = None,
    encoding: str | None = None,
    json_outputs: bool = False,
) -> Iterator[Record]:
    """Streams the first `limit` records of the file `data`, or of standard input for `-`.

    A bad record has its `error` set and spoils no other. A file without any good record raises `InputError` instead.
    `required` and `optional` name the fields to find, in any letter case; `fields` maps our names to the file's.
    `format` and `encoding` are detected unless given. With `json_outputs`, an output that is not text becomes its
    JSON."""
    name = _name(data)
    wanted = Wanted(tuple(required), tuple(optional), fields or {}, json_outputs)
    named = formats.named_format(name, format) or ""
    format = sheets.AS_TEXT.get(named, format)
    with _lines(data, named, encoding) as lines:
        held: list[Record] | None = []
        for index, row in enumerate(islice(_rows(name, lines, wanted, format), limit)):
            record = _record(index, f"{name}:{row.line}", row, wanted)
            if held is None:
                yield record
            elif record.error is None:
                yield from (*held, record)
                held = None
            elif len(held) < _BAD_RECORDS_AT_START:
                held.append(record)
            else:
                break
    if held:
        held[0].checked()
    if held is not None:
        raise InputError(f"{name} holds no records")


def read_results(data: str | os.PathLike[str]) -> Iterator[Record]:
    """Streams the results or verdicts in the file `data`. Raises `InputError` if it is unreadable or too new.

    Unless a record's `error` is set, its `raw` is a complete result and its `fields` are that result's example."""
    name = _name(data)
    with _lines(data, "jsonl", None) as lines:
        for index, row in enumerate(_rows(name, lines, _EXAMPLE, "jsonl")):
            row = row._replace(value=as_result(row.value) or row.value)
            record = _record(index, f"{name}:{row.line}", row, _EXAMPLE)
            cause = damage(row.value)
            yield replace(record, error=cause and f"not a result that grammarc wrote ({row.error or cause})")


@contextmanager
def _lines(data: str | os.PathLike[str], format: str, encoding: str | None) -> Iterator[Iterator[str]]:
    """Yields the lines of `data`, without the byte-order marks that are left inside when files are joined."""
    if format not in sheets.AS_TEXT:
        with open_text(data, encoding) as text:
            yield (line.removeprefix("\ufeff") for line in text)
    elif data == "-":
        raise InputError(f"{format} cannot be read from standard input; name the file")
    else:
        with open_bytes(data) as file:
            yield sheets.lines_of(file, format)


def _name(data: str | os.PathLike[str]) -> str:
    return "standard input" if data == "-" else os.fspath(data)


def _rows(name: str, lines: Iterator[str], wanted: Wanted, format: str | None) -> Iterator[Row]:
    has_undecoded_bytes = False

    def watched() -> Iterator[str]:
        nonlocal has_undecoded_bytes
        for line in lines:
            has_undecoded_bytes |= bool(UNDECODED.search(line))
            yield line

    try:
        for row in formats.rows(watched(), name, wanted, format):
            if is_result(row.value):
                check_version(row.value)
            if has_undecoded_bytes and UNDECODED.search(json.dumps(row.value, ensure_ascii=False)):
                row = row._replace(error="it has bytes that are not of the file's encoding; see --encoding")
            yield row
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def _record(index: int, where: str, row: Row, wanted: Wanted) -> Record:
    raw = {wanted.source(wanted.required[0]): row.value} if isinstance(row.value, str) and not row.error else row.value
    try:
        if row.error:
            raise InputError(row.error)
        if not isinstance(raw, dict):
            raise InputError("a record must be a JSON object or a text")
        fields = _result_fields(raw, wanted) if is_result(raw) else wanted.select(raw)
    except InputError as error:
        return Record(index, where, raw, error=str(error))
    return Record(index, where, raw, fields)


def _result_fields(line: dict[str, Any], wanted: Wanted) -> dict[str, Any]:
    """A result as an example: its record as the run saw it, under the result's own fields."""
    if line.get("error") is not None and ("output" in wanted.required or not isinstance(line["record"], dict)):
        raise InputError(f"this record has no result: {line['error']}")
    job = line.get("job") or {}
    if not isinstance(job, dict) or not all(
        isinstance(part, dict) for part in (line["record"], job.get("fields", {}), job.get("params", {}))
    ):
        raise InputError("this line is not a result that grammarc wrote")
    outputs: dict[str, Any] = {key: line[key] for key in ("output", "initial_output") if key in line}
    record = line["record"]
    if is_result(record):  # the run's data was itself a result file
        record = _result_fields(record, _EXAMPLE)
    renamed = {**job.get("fields", {}), **wanted.renamed}
    return replace(wanted, renamed=renamed).select({**record, **job.get("params", {}), **outputs})

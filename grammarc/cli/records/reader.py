"""Records from a data file of any format, one at a time."""

from __future__ import annotations

import json
import os
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from grammarc.cli.records import formats, sheets
from grammarc.cli.records.record import IN_PLACE_OF_INPUT, Record, Row, Wanted, fold
from grammarc.cli.records.results import check_version, damage, is_result
from grammarc.cli.records.table_rows import find_header
from grammarc.cli.records.verdicts import as_result
from grammarc.errors import InputError
from grammarc.textfile import UNDECODED, open_bytes, open_text

_BAD_RECORDS_AT_START = 1000  # when this many records are bad before any is good, the file or the command is at fault
_SHEET_HEAD = 100  # rows, among which a sheet's header is looked for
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
    with closing(_placed_rows(data, wanted, format, encoding)) as rows:
        held: list[Record] | None = []
        for index, (where, row) in enumerate(islice(rows, limit)):
            record = _record(index, where, row, wanted)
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
    for index, (where, row) in enumerate(_placed_rows(data, _EXAMPLE, "jsonl", None)):
        row = row._replace(value=as_result(row.value) or row.value)
        record, cause = _record(index, where, row, _EXAMPLE), damage(row.value)
        yield replace(record, error=cause and f"not a result that grammarc wrote ({row.error or cause})")


def _placed_rows(
    data: str | os.PathLike[str], wanted: Wanted, format: str | None, encoding: str | None
) -> Generator[tuple[str, Row], None, None]:
    """Yields each row of `data`, after where it stands."""
    name = _name(data)
    if (named := formats.named_format(name, format)) not in sheets.AS_TEXT:
        with open_text(data, encoding) as text:
            lines = (line.removeprefix("\ufeff") for line in text)  # such marks are left inside when files are joined
            yield from ((f"{name}:{row.line}", row) for row in _rows(name, lines, wanted, format))
        return
    if data == "-":
        raise InputError(f"{named} cannot be read from standard input; name the file")
    with open_bytes(data) as file:
        try:
            parts = sheets.parts_of(file, named)
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
        for title, part in _with_wanted_columns(parts, wanted).items():
            place = f"{name}[{title}]" if len(parts) > 1 else name
            yield from ((f"{place}:{row.line}", row) for row in _rows(place, part, wanted, sheets.AS_TEXT[named]))


def _with_wanted_columns(parts: Mapping[str, Iterator[str]], wanted: Wanted) -> dict[str, Iterator[str]]:
    """A workbook's sheet that has no column for the first wanted field holds notes, unless no sheet has one."""
    heads = {title: list(islice(lines, _SHEET_HEAD)) for title, lines in parts.items()}
    headers = {title: find_header(head, wanted, ",") for title, head in heads.items()}
    first = fold(wanted.source(wanted.required[0]))
    titles = [title for title, header in headers.items() if header and first in map(fold, header.names)]
    return {title: chain(heads[title], parts[title]) for title in titles or parts}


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

"""Results as a table: the record's own columns, a column for each field of the answer, and the status."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from grammarc.cli.records.tally import least_confidence

Line = Mapping[str, Any]
_Column = tuple[str, str]  # its group, and its name there

_GROUPS = ("index", "record", "value", "result")
_OF_A_RESULT = ("output", "status", "valid", "refusal", "confidence", "method", "g", "initial_output", "error")
_OF_AN_ITEM = ("start", "end", "status", "refusal", "confidence")
_EXACT_INTEGERS = 10**15  # a spreadsheet keeps fifteen digits


def table_of(lines: Callable[[], Iterable[Line]]) -> tuple[list[str], Iterator[list[Any]]]:
    """Returns the header and the rows. `lines` gives the results, and is called twice so that none need be kept.

    A column holds only numbers, only truth values, or else only text, in which a list or an object is its JSON."""
    kinds = defaultdict[_Column, set[type]](set)
    for row in (row for line in lines() for row in _rows(line)):
        for column, cell in row.items():
            kinds[column] |= set() if cell is None else {_kind(cell)}
    columns = sorted(kinds, key=lambda column: _GROUPS.index(column[0]))
    as_text = {column for column in columns if kinds[column] not in ({bool}, {float})}
    rows = (
        [_text(row.get(it)) if it in as_text else row.get(it) for it in columns]
        for line in lines()
        for row in _rows(line)
    )
    return _header(columns), rows


def _header(columns: list[_Column]) -> list[str]:
    """Where names clash, those of the result stay, and then the record's. The others get their group before them."""
    names: dict[_Column, str] = {}
    for group, name in sorted(columns, key=lambda column: ("index", "result", "record", "value").index(column[0])):
        own = name
        while own in names.values():
            own = f"{group}.{own}"
        names[group, name] = own
    return [_text(names[column]) or "" for column in columns]


def _rows(line: Line) -> Iterator[dict[_Column, Any]]:
    record = line["record"] if isinstance(line["record"], dict) else {"record": line["record"]}
    row: dict[_Column, Any] = {("index", "index"): line["index"]}
    if line.get("command") == "extract":
        yield from (row | {("record", "document"): record["document"]} | own for own in _item_rows(line))
        return
    result = {"valid": False, "status": "failed"} | dict(line) | {"confidence": least_confidence(line)}
    row |= {("record", name): cell for name, cell in record.items()}
    yield row | _fields(line.get("value")) | {("result", name): result.get(name) for name in _OF_A_RESULT}


def _item_rows(line: Line) -> Iterator[dict[_Column, Any]]:
    """A row for each item of a document, and one for each stretch that failed."""
    citations, confidences = defaultdict[str, list[Line]](list), defaultdict[str, dict[str, float]](dict)
    for citation in line["citations"]:
        citations[citation["path"].split("/")[1]] += [citation] * (citation["source"] == "input")
    for pointer, confidence in (line["confidence"] or {}).items():
        confidences[pointer.split("/")[1]][pointer] = confidence
    for index, value in enumerate(line["value"]):
        quotes, confidence = citations[str(index)], least_confidence({"confidence": confidences[str(index)]})
        extent = min((it["start"] for it in quotes), default=None), max((it["end"] for it in quotes), default=None)
        own = zip(_OF_AN_ITEM, (*extent, "ok", None, confidence), strict=True)
        yield _fields(value) | {("result", name): cell for name, cell in own}
    for failure in line["failures"]:
        yield {("result", name): failure.get(name) for name in _OF_AN_ITEM}


def _fields(value: Any, path: tuple[str, ...] = ()) -> dict[_Column, Any]:
    """The fields of an object inside another are named with a dot, so a key that has one is put in quotes."""
    if isinstance(value, dict) and value:
        cells: dict[_Column, Any] = {}
        for key, member in value.items():
            cells |= _fields(member, (*path, f'"{key}"' if "." in key else key))
        return cells
    return {("value", ".".join(path) or "value"): value} if path or value is not None else {}


def _kind(cell: Any) -> type:
    is_number = type(cell) is float or (type(cell) is int and abs(cell) < _EXACT_INTEGERS)
    return float if is_number else bool if type(cell) is bool else str


def _text(cell: Any) -> str | None:
    text = cell if isinstance(cell, str | None) else json.dumps(cell, ensure_ascii=False)
    return text and text.encode(errors="backslashreplace").decode()

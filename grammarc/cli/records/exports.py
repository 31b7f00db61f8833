"""A result file, written again in the format that another file's extension names."""

from __future__ import annotations

import csv
import importlib.util
import json
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from grammarc.cli.escaping import json_line
from grammarc.cli.records.tally import least_confidence
from grammarc.errors import InputError

_COLUMNS = ("output", "status", "valid", "refusal", "confidence", "method", "g", "initial_output", "error")
_LIBRARIES = {".xlsx": "openpyxl", ".parquet": "pyarrow"}
_FORMULA = re.compile(r"[=@\t\r]|[-+](?![\d.]+\Z)")  # how a cell starts that a spreadsheet would run
_NOT_XML = re.compile("[\0-\x08\x0b-\x1f\ufffe\uffff]")

_Rows = Iterable[list[Any]]


def is_export(path: Path) -> bool:
    """Returns whether `path` names a format other than JSON Lines. Raises `InputError` if its library is missing."""
    suffix = path.suffix.lower()
    if suffix in _LIBRARIES and importlib.util.find_spec(_LIBRARIES[suffix]) is None:
        raise InputError(f"writing {suffix} needs a further library: pip install 'grammarc[tables]'")
    return suffix == ".json" or suffix in _WRITERS


def export(results: Path, suffix: str, target: Path) -> None:
    """Writes the result file `results` to `target`, in the format of the extension `suffix`. Raises `OSError`."""
    if suffix == ".json":
        with target.open("w", encoding="utf-8") as file:
            file.write("[")
            file.writelines(f"{',' * bool(line['index'])}\n{json_line(line)}" for line in _lines(results))
            file.write("\n]\n")
        return
    names = list(dict.fromkeys(name for line in _lines(results) for name in _record_of(line)))
    header = ["index", *(f"record.{name}" if name in ("index", *_COLUMNS) else name for name in names), *_COLUMNS]
    _WRITERS[suffix](target, list(map(_cell, header)), (_row(line, names) for line in _lines(results)))


def _lines(results: Path) -> Iterator[dict[str, Any]]:
    with results.open("rb") as file:
        yield from map(json.loads, file)


def _record_of(line: dict[str, Any]) -> dict[str, Any]:
    return line["record"] if isinstance(line["record"], dict) else {"record": line["record"]}


def _row(line: dict[str, Any], names: list[str]) -> list[Any]:
    own = {"valid": False} | line | {"confidence": least_confidence(line)}
    record = (_cell(_record_of(line).get(name)) for name in names)
    return [line["index"], *record, *(_cell(it) if isinstance(it := own.get(name), str) else it for name in _COLUMNS)]


def _cell(value: Any) -> str | None:
    text = value if isinstance(value, str | None) else json.dumps(value, ensure_ascii=False)
    return text and text.encode(errors="backslashreplace").decode()


def _delimited(delimiter: str) -> Callable[[Path, list[Any], _Rows], None]:
    def write(target: Path, header: list[Any], rows: _Rows) -> None:
        """The byte-order mark tells Excel that it is UTF-8."""
        with target.open("w", encoding="utf-8-sig", newline="") as file:
            writer = csv.writer(file, delimiter=delimiter)
            for row in chain([header], rows):
                writer.writerow(f"'{it}" if isinstance(it, str) and _FORMULA.match(it) else it for it in row)

    return write


def _workbook(target: Path, header: list[Any], rows: _Rows) -> None:
    import openpyxl

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("results")

    def as_text(text: str) -> Any:
        cell = openpyxl.cell.WriteOnlyCell(sheet, _NOT_XML.sub(lambda it: f"_x{ord(it[0]):04X}_", text))
        cell.data_type = "s"  # and not a formula
        return cell

    for row in chain([header], rows):
        sheet.append([as_text(it) if isinstance(it, str) else it for it in row])
    book.save(target)


def _parquet(target: Path, header: list[Any], rows: _Rows) -> None:
    import pyarrow.parquet

    pyarrow.parquet.write_table(pyarrow.Table.from_pylist([dict(zip(header, it, strict=True)) for it in rows]), target)


_WRITERS = {".csv": _delimited(","), ".tsv": _delimited("\t"), ".xlsx": _workbook, ".parquet": _parquet}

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
from grammarc.cli.records.tables import table_of
from grammarc.errors import InputError

_LIBRARIES = {".xlsx": "openpyxl", ".parquet": "pyarrow"}
_FORMULA = re.compile(r"[=@\t\r]|[-+](?![\d.]+\Z)")  # how a cell starts that a spreadsheet would run
_NOT_XML = re.compile("[\0-\x08\x0b-\x1f\ufffe\uffff]")
_LONGEST_CELL = 32_767  # characters, in Excel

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
    _WRITERS[suffix](target, *table_of(lambda: _lines(results)))


def _lines(results: Path) -> Iterator[dict[str, Any]]:
    with results.open("rb") as file:
        yield from map(json.loads, file)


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
        cell = openpyxl.cell.WriteOnlyCell(sheet, text)
        cell.data_type = "s"  # and not a formula
        return cell

    table = [list(map(_pieces, row)) for row in chain([header], rows)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    table[0] = [
        [name, *(f"{name} ({it + 1})" for it in range(1, width))]
        for [name, *_], width in zip(table[0], widths, strict=True)
    ]
    for row in table:
        cells = (it for pieces, width in zip(row, widths, strict=True) for it in [*pieces, *[None] * width][:width])
        sheet.append([as_text(it) if isinstance(it, str) else it for it in cells])
    book.save(target)


def _pieces(cell: Any) -> list[Any]:
    """A text that is too long for one cell goes on in the next."""
    if not (cell and isinstance(cell, str)):
        return [cell]
    text = _NOT_XML.sub(lambda it: f"_x{ord(it[0]):04X}_", cell)
    return [text[start : start + _LONGEST_CELL] for start in range(0, len(text), _LONGEST_CELL)]


def _parquet(target: Path, header: list[Any], rows: _Rows) -> None:
    import pyarrow.parquet

    pyarrow.parquet.write_table(pyarrow.Table.from_pylist([dict(zip(header, it, strict=True)) for it in rows]), target)


_WRITERS = {".csv": _delimited(","), ".tsv": _delimited("\t"), ".xlsx": _workbook, ".parquet": _parquet}

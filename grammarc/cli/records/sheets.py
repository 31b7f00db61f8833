"""Excel workbooks and Parquet files, as the lines of a text format. Their libraries are the extra `tables`."""

from __future__ import annotations

import csv
import datetime
import io
import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

from grammarc.errors import InputError

AS_TEXT = {"xlsx": "csv", "parquet": "jsonl"}
"""For each of these formats, the text format of the lines that `parts_of` gives."""


def parts_of(file: BinaryIO, format: str) -> dict[str, Iterator[str]]:
    """Returns the lines of each sheet of `file` that is not empty, by its title; a Parquet file is one part.

    This function and the iterators raise `InputError` if the file cannot be read."""
    with _reading(format):
        parts = _sheets(file) if format == "xlsx" else {"": _parquet_lines(file)}

    def read(lines: Iterator[str]) -> Iterator[str]:
        with _reading(format):
            yield from lines

    return {title: read(lines) for title, lines in parts.items()}


@contextmanager
def _reading(format: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError:
        raise InputError(f"reading {format} needs a further library: pip install 'grammarc[tables]'") from None
    except Exception as error:  # zip, XML and Arrow each raise kinds of their own
        raise InputError(f"this is no {format} file, or a damaged one: {error}") from None


def _sheets(file: BinaryIO) -> dict[str, Iterator[str]]:
    import openpyxl

    sheets = openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets
    return {it.title: _sheet_lines(it) for it in sheets if any(map(any, it.iter_rows(values_only=True)))}


def _sheet_lines(sheet: Any) -> Iterator[str]:
    for row in sheet.iter_rows(values_only=True):
        line = io.StringIO()
        if any(cell is not None for cell in row):
            csv.writer(line, quoting=csv.QUOTE_ALL, lineterminator="").writerow(map(_cell_text, row))
        yield line.getvalue() + "\n"


def _cell_text(cell: Any) -> str:
    if isinstance(cell, datetime.date | datetime.time):
        return cell.isoformat().removesuffix("T00:00:00")
    return "" if cell is None else json.dumps(cell) if isinstance(cell, bool) else str(cell)


def _parquet_lines(file: BinaryIO) -> Iterator[str]:
    import pyarrow.parquet

    for batch in pyarrow.parquet.ParquetFile(file).iter_batches(batch_size=1024):
        yield from (json.dumps(row, ensure_ascii=False, default=_cell_text) + "\n" for row in batch.to_pylist())

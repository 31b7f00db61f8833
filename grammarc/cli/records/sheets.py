"""Excel workbooks and Parquet files, as the lines of a text format. Their libraries are the extra `tables`."""

from __future__ import annotations

import csv
import datetime
import io
import json
import warnings
from collections.abc import Iterator
from typing import Any, BinaryIO

from grammarc.errors import InputError

AS_TEXT = {"xlsx": "csv", "parquet": "jsonl"}
"""For each of these formats, the text format of the lines that `lines_of` yields."""


def lines_of(file: BinaryIO, format: str) -> Iterator[str]:
    """Yields a line for each row of `file`, in `format`. Raises `InputError` if the file cannot be read."""
    try:
        yield from _sheet_lines(file) if format == "xlsx" else _parquet_lines(file)
    except ModuleNotFoundError:
        raise InputError(f"reading {format} needs a further library: pip install 'grammarc[tables]'") from None
    except Exception as error:  # zip, XML and Arrow each raise kinds of their own
        raise InputError(f"this is no {format} file, or a damaged one: {error}") from None


def _sheet_lines(file: BinaryIO) -> Iterator[str]:
    """Yields the rows of the first sheet that is not empty, as CSV."""
    import openpyxl

    book = openpyxl.load_workbook(file, read_only=True, data_only=True)
    filled = [sheet for sheet in book.worksheets if any(map(any, sheet.iter_rows(values_only=True)))]
    if len(filled) > 1:
        warnings.warn(f"of the workbook's {len(filled)} sheets, only {filled[0].title!r} is read", stacklevel=2)
    for row in filled[0].iter_rows(values_only=True) if filled else ():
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

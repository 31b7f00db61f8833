"""CSV and TSV, split by `csv`. Every cell stays text.

The delimiter is the one under which a line names the wanted fields. That also finds the header below a title. A sniffer
judges by the cells instead, and is misled by the brackets, quotes and separators that outputs are full of.
"""

from __future__ import annotations

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from grammarc.cli.records.record import Row, Wanted, fold
from grammarc.errors import InputError

_DELIMITERS = ",\t;|"
_LINES_IN_ROW = 10_000  # past this, an open quote is taken for a mistake


class Header(NamedTuple):
    """The line of a table that names its columns, and how that line is written."""

    line: int  # 0 where the columns are only numbered
    delimiter: str
    names: list[str]
    quoted: bool = False
    spaced: bool = False  # typed with a space after each delimiter


def _cells(line: str, delimiter: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error:
        return []


def find_header(head: Sequence[str], wanted: Wanted, usual: str) -> Header | None:
    """Returns the first line of `head` with the most `wanted` fields, or None. It prefers the `usual` delimiter."""
    best, most = None, (0, 0)
    for number, line in enumerate(head, 1):
        for delimiter in dict.fromkeys(usual + _DELIMITERS):
            names = [name.strip() for name in _cells(line, delimiter)]
            score = (wanted.matches(names), len(names) > 1)
            if score[0] and score > most:
                best, most = Header(number, delimiter, names, line.startswith('"'), f"{delimiter} " in line), score
    return best


def _numbered_header(head: Sequence[str], wanted: Wanted, usual: str) -> Header:
    first = next(line for line in head if line.strip())
    delimiter = next((each for each in usual + _DELIMITERS if each in first), usual)
    names = _cells(first, delimiter)
    name = wanted.required[0]
    if not wanted.source(name).isdecimal():
        raise InputError(f"{wanted.missing(name, names)}, or, if there is no header, by number: --field {name}=1")
    return Header(0, delimiter, [str(column + 1) for column in range(len(names))])


def table_rows(lines: Iterable[str], head: Sequence[str], wanted: Wanted, usual: str) -> Iterator[Row]:
    """Yields a row for each record in `lines`, of which `head` are the first. The rest is as in `find_header`.

    Raises `InputError` if there is no header and no field is given by number, or if a wanted column occurs twice."""
    header = find_header(head, wanted, usual)
    if header is None or wanted.source(wanted.required[0]).isdecimal():
        header = _numbered_header(head, wanted, usual)
    names = [name or str(column + 1) for column, name in enumerate(header.names)]
    for column, name in enumerate(names):
        if name in names[:column]:
            if wanted.matches([name]):
                raise InputError(f"two columns are named {name!r}")
            names[column] = f"{name} ({column + 1})"
    folded = [fold(name) for name in header.names]
    inputs = [name for name in names if fold(name) == fold(wanted.source("input")) and wanted.required[0] == "input"]
    for row in _split(lines, header):
        if row.error:
            yield row
        elif any(cell.strip() for cell in row.value[len(names) :]):
            problem = f"{len(row.value)} cells under {len(names)} columns; quote a cell that holds {header.delimiter!r}"
            yield Row(row.line, row.value, problem)
        elif not _is_blank(row.value, len(names)) and list(map(fold, row.value)) != folded:  # a header may be repeated
            cells = dict(zip(names, row.value, strict=False))
            no_input = any(cells.get(name) == "" for name in inputs)  # as in a row of totals or of units
            yield Row(row.line, cells, f"the cell under {inputs[0]!r} is empty" if no_input else None)


def _is_blank(cells: list[str], width: int) -> bool:
    """In a table of one column, a cell written as `""` is an empty text, and so not a blank row."""
    return not any(cell.strip() for cell in cells) and not (width == 1 and cells == [""])


def _split(lines: Iterable[str], header: Header) -> Iterator[Row]:
    """The cells of each row. After a quoting mistake, reading goes on from the row's second line."""
    csv.field_size_limit(2**31 - 1)
    numbered = (pair for pair in enumerate(lines, 1) if pair[0] > header.line)
    again: deque[tuple[int, str]] = deque()
    taken: list[tuple[int, str]] = []

    def feed() -> Iterator[str]:
        while len(taken) < _LINES_IN_ROW and (pair := again.popleft() if again else next(numbered, None)):
            taken.append(pair)
            yield pair[1]

    while True:
        taken.clear()
        try:
            cells = next(
                csv.reader(feed(), delimiter=header.delimiter, skipinitialspace=header.spaced, strict=True), None
            )
        except csv.Error:
            cells = None
        if not taken:
            return
        number, first = taken[0][0], taken[0][1].rstrip("\r\n")
        if header.delimiter == "\t" and not header.quoted and _quotes_are_text(cells, taken, len(header.names)):
            cells = first.split("\t")
            again.extendleft(reversed(taken[1:]))
        if cells is None:
            again.extendleft(reversed(taken[1:]))
            yield Row(number, first, 'a quoted cell does not end where it should; write a quote inside one as ""')
        else:
            yield Row(number, cells)


def _quotes_are_text(cells: list[str] | None, taken: list[tuple[int, str]], width: int) -> bool:
    """Spreadsheets quote a TSV cell that needs it, and corpora never quote: a quote that nothing calls for is text."""
    if cells is None or not any(re.search(r'["\t\n]', cell) for cell in cells):
        return True
    return len(taken) > 1 and all(line.count("\t") == width - 1 for _, line in taken)

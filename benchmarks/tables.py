"""Makes the manual's tables and its plot from the committed scores: `python -m benchmarks.tables`.

A benchmark saves each of its tables as `scores/NAME.csv`. A page shows that table below the line `<!-- NAME.csv -->`.
"""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Sequence
from itertools import pairwise
from pathlib import Path

from benchmarks import headlines

SCORES = Path(__file__).with_name("scores")
ROOT = SCORES.parents[1]
_PLACE = re.compile(r"^(<!-- ([\w-]+)\.csv -->\n)(?:\n(?:\|.*\n)+)?", re.MULTILINE)
_FIGURE = re.compile(r"[-+−]?\d[^a-z]*$|$")


def save(name: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Saves a table whose figures are formatted already, and prints it."""
    lines = [header, *rows]
    with (SCORES / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(lines)
    print(markdown(name), flush=True)


def update(name: str, header: Sequence[str], rows: Sequence[Sequence[str]], key_columns: int) -> None:
    """Saves these rows beside the saved ones that differ from them in their first columns."""
    keys = {tuple(row[:key_columns]) for row in rows}
    saved = read(name)[1:] if (SCORES / f"{name}.csv").exists() else []
    kept = [row for row in saved if tuple(row[:key_columns]) not in keys]
    save(name, header, sorted([*kept, *rows], key=lambda row: tuple(row[:key_columns])))


def read(name: str) -> list[list[str]]:
    """The header and the rows. The table `headlines` is made of other tables' cells."""
    if name == "headlines":
        return [headlines.HEADER, *headlines.rows(_cell)]
    with (SCORES / f"{name}.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


def _cell(name: str, column: str, marks: Sequence[str]) -> str:
    """The first mark may be the start of a row's first cell, and an empty one of those repeats the one above."""
    (header, *rows), group = read(name), ""
    for row in rows:
        group = row[0] or group
        if (marks[0] in row or (len(marks) > 1 and group.startswith(marks[0]))) and set(marks[1:]) <= set(row):
            return row[header.index(column)]
    raise LookupError(f"{name}.csv has no row with {marks}")


def markdown(name: str) -> str:
    """A column of figures is aligned right, and a first cell that repeats the one above is left empty."""
    header, *rows = read(name)
    rows = [[row[0] * (row[0] != above[0]), *row[1:]] for above, row in pairwise([header, *rows])]
    rule = ["---:" if all(map(_FIGURE.match, column)) else "---" for column in zip(*rows, strict=True)]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in (header, rule, *rows))


def pages() -> dict[Path, str]:
    """Each page, as it reads with today's scores."""
    paths = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
    return {path: _PLACE.sub(lambda it: f"{it[1]}\n{markdown(it[2])}", path.read_text("utf-8")) for path in paths}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
    from benchmarks.plots import plot_accuracy

    plot_accuracy(read("accuracy")[1:], ROOT / "docs/benchmarks/accuracy.png")

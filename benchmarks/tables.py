"""Writes the committed scores into the manual: `python -m benchmarks.tables`.

A benchmark saves each of its tables as `scores/NAME.csv`. A page shows that table below the line `<!-- NAME.csv -->`.
"""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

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
    path, keys = SCORES / f"{name}.csv", {tuple(row[:key_columns]) for row in rows}
    saved = list(csv.reader(path.read_text(encoding="utf-8").splitlines()))[1:] if path.exists() else []
    kept = [row for row in saved if tuple(row[:key_columns]) not in keys]
    save(name, header, sorted([*kept, *rows], key=lambda row: tuple(row[:key_columns])))


def markdown(name: str) -> str:
    """A column of figures is aligned right."""
    with (SCORES / f"{name}.csv").open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    rule = ["---:" if all(map(_FIGURE.match, column)) else "---" for column in zip(*rows, strict=True)]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in (header, rule, *rows))


def pages() -> dict[Path, str]:
    """Each page, as it reads with today's scores."""
    paths = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
    return {path: _PLACE.sub(lambda it: f"{it[1]}\n{markdown(it[2])}", path.read_text("utf-8")) for path in paths}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")

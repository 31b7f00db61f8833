"""CoNLL columns: a token a line, a blank line between sentences.

The token is the first column and the tag the last. Where the first column numbers the tokens, the token is the second
and the tag the third, or the fourth in CoNLL-U's ten columns. With more than two, each is also a field, `column1` on.
Whitespace inside a token becomes ␣, so that words and tags stay aligned."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from grammarc.cli.records.record import Row

_COMMENT = re.compile(r"# [^\t]*=|# [^\t ]+ [^\t]+$|-DOCSTART-")
_SPACE = re.compile(r"\s")
_SPAN_TAG = re.compile(r"O|[BIESLU]-\S+")
_REGULAR_SHARE = 0.9  # the share of lines that must have the same number of columns; prose varies far more
_CONLLU_COLUMNS = 10


def _columns(line: str, tabs: bool) -> list[str]:
    line = line.strip(" \t\r\n")
    return [cell.strip(" ") for cell in line.split("\t")] if tabs else re.split(r"[ \t]+", line)


def _token_lines(head: Sequence[str]) -> tuple[list[list[str]], bool]:
    lines = [line for line in head if line.strip() and not _COMMENT.match(line)]
    tabs = 2 * sum("\t" in line.strip() for line in lines) > len(lines)
    return [_columns(line, tabs) for line in lines], tabs


def looks_like_conll(head: Sequence[str]) -> bool:
    """Returns whether the first lines of a file, `head`, are columns of tokens and tags."""
    rows, tabs = _token_lines(head)
    widths = Counter(map(len, rows)).most_common(1)
    if len(rows) < 2 or widths[0][0] < 2 or widths[0][1] < _REGULAR_SHARE * len(rows):
        return False
    if tabs and any(not line.strip() for line in head[1:-1]) and not any(" " in row[0] for row in rows):
        return True
    return all(_SPAN_TAG.fullmatch(row[-1]) and " " not in row[0] for row in rows)


def conll_rows(lines: Iterable[str], head: Sequence[str]) -> Iterator[Row]:
    """Yields a row for each sentence in `lines`. The first lines, `head`, show how the columns are laid out."""
    sample, tabs = _token_lines(head)
    width = Counter(map(len, sample)).most_common(1)[0][0] if sample else 1
    numbered = width > 2 and all(re.fullmatch(r"\d+([-.]\d+)?", row[0]) for row in sample if len(row) == width)
    token, tag = (1, 3 if width == _CONLLU_COLUMNS else 2) if numbered else (0, width - 1)
    for filled, group in groupby(enumerate(lines, 1), key=lambda pair: bool(pair[1].strip())):
        rows = [(number, _columns(line, tabs), line) for number, line in group] if filled else []
        rows = [row for row in rows if not _is_comment(row[1], row[2], width, numbered)]
        if not rows:
            continue
        for number, cells, line in rows:
            if len(cells) != width or not (cells[token] and cells[tag]):
                yield Row(number, line.strip(), f"expected {width} columns, a token and a tag among them")
                break
        else:
            by_column = zip(*(cells for _, cells, _ in rows), strict=True)
            columns = [" ".join(_SPACE.sub("␣", cell) for cell in column) for column in by_column]
            sentence = {"input": columns[token]} | ({"target": columns[tag]} if width > 1 else {})
            if width > 2:
                sentence |= {f"column{number}": column for number, column in enumerate(columns, 1)}
            yield Row(rows[0][0], sentence)


def _is_comment(cells: list[str], line: str, width: int, numbered: bool) -> bool:
    """A comment, a document mark, or CoNLL-U's line for a range of tokens. A token may itself start with `#`."""
    if numbered:
        return line.startswith("#") or bool(re.fullmatch(r"\d+[-.]\d+", cells[0]))
    return cells[0] == "-DOCSTART-" or (line.startswith("# ") and (len(cells) != width or "=" in cells))

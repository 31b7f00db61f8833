"""JSON Lines, and JSON arrays read one element at a time.

`json` parses every value. We only find where an array's elements end, because a streaming parser stops for good at the
first mistake, and here a bad element must cost no other.
"""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterable, Iterator
from typing import Any

from grammarc.cli.records.record import Row

# A string cannot span lines, so an unclosed one ends with its line and spoils no more than its own element.
_TOKEN = re.compile(r'"(?:[^"\\\r\n]++|\\.)*+"?|[][{},]')
_UNCLOSED_KEPT = 200  # characters kept of a record that never closes, which may be the rest of the file


def _finite(text: str) -> float | None:
    """NaN, which pandas writes for a missing value, is not JSON and could not be written to a result file."""
    return number if math.isfinite(number := float(text)) else None


def parse(line: int, text: str) -> Row:
    """Returns the row of the JSON `text`, which starts on `line`. The row has an error if the JSON is not valid."""
    try:
        value: Any = json.loads(text, parse_float=_finite, parse_constant=_finite, strict=False)
    except json.JSONDecodeError as error:
        return Row(line, text.strip(), f"not valid JSON ({error.msg.removesuffix(' at')} at character {error.pos + 1})")
    except (RecursionError, ValueError):
        return Row(line, text.strip(), "this JSON nests too deeply or holds too long a number")
    return Row(line, value)


def json_lines(lines: Iterable[str]) -> Iterator[Row]:
    """Yields a row for each of `lines` that is not blank."""
    for number, line in enumerate(lines, 1):
        if text := line.strip():
            yield parse(number, text)


def json_values(lines: Iterable[str]) -> Iterator[Row]:
    """Yields a row for each top-level object in `lines`, and for each element of a top-level array."""
    parts: list[str] = []
    depth = outer = start = number = 0  # `outer` is the depth between records: 1 inside a top-level array

    def keep(text: str) -> None:
        nonlocal start
        if parts or text.strip():
            start = start if parts else number
            parts.append(text)

    def finish() -> Iterator[Row]:
        if parts:
            yield parse(start, "".join(parts).strip())
            parts.clear()

    for number, line in enumerate(lines, 1):  # noqa: B007
        done = 0
        for token in _TOKEN.finditer(line):
            mark = token[0]
            if depth == outer and (mark == "," or mark == "[]"[outer]):
                keep(line[done : token.start()])
                done = token.end()
                yield from finish()
                if mark != ",":
                    depth = outer = 1 - outer
            elif mark in "[{":
                depth += 1
            elif mark in "]}" and depth > outer:
                depth -= 1
                if depth == outer:
                    keep(line[done : token.end()])
                    done = token.end()
                    yield from finish()
        keep(line[done:])
    if depth > outer:
        error = "a bracket of this record never closes, so nothing after it can be read"
        yield Row(start, "".join(parts)[:_UNCLOSED_KEPT], error)
        return
    yield from finish()
    if outer:
        yield Row(number, None, "the JSON array never closes; the file may have been cut short")

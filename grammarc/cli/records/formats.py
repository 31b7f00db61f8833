"""Which format a data file is in: by its extension where that settles it, and otherwise by its first lines."""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterator
from itertools import chain
from pathlib import PurePath

from grammarc.cli.records.conll_rows import conll_rows, looks_like_conll
from grammarc.cli.records.json_rows import json_lines, json_values, parse
from grammarc.cli.records.record import Row, Wanted
from grammarc.cli.records.results import is_result
from grammarc.cli.records.table_rows import find_header, table_rows
from grammarc.errors import InputError, did_you_mean

FORMATS = ("jsonl", "json", "csv", "tsv", "conll", "text", "xlsx", "parquet")
_BY_EXTENSION = {name: name for name in FORMATS} | {"ndjson": "jsonl", "tab": "tsv"}
_BY_EXTENSION |= dict.fromkeys(("conllu", "iob", "iob2", "bio"), "conll")
_FENCE = re.compile(r"```\w*\s*$")  # pasted from Markdown
_JSON_COMMENT = re.compile(r"\s*(```|//|#)")
_HEAD_LINES = 200  # several CoNLL sentences
_HEAD_CHARACTERS = 100_000  # searched for JSON keys; a whole array may be on one line
_TITLE_LINES = 30  # the longest preamble above a table's header
_OPENING_LINES = 3  # enough for a pretty-printed array to reach its first key
_BINARY = ("xls", "ods", "arrow", "gz", "bz2", "xz", "zip", "pkl", "pt")


def named_format(name: str, format: str | None) -> str | None:
    """Returns `format`, or else the format of the extension of `name`, or None. Raises `InputError` if unsupported."""
    if format is not None and format not in FORMATS:
        raise InputError(f"no data format named {format!r}{did_you_mean(format, FORMATS) or f'; use {FORMATS}'}")
    if format is None and (extension := _extension(name)) in _BINARY:
        raise InputError(f"{name}: .{extension} files are not read; unpack it, or save it as JSON Lines or CSV")
    return format or _BY_EXTENSION.get(_extension(name))


def _extension(name: str) -> str:
    return PurePath(name).suffix[1:].lower()


def rows(lines: Iterator[str], name: str, wanted: Wanted, format: str | None) -> Iterator[Row]:
    """Parses the `lines` of the file `name` as `format`, or else as the format in which the `wanted` fields are found.

    Raises `InputError` if the format is not supported, or if a table has no usable header."""
    named = named_format(name, format)
    head = _head(lines, wanted)
    if not any(line.strip() for line in head):
        return iter(())
    found = named or _guess(head, name, wanted)
    if found in ("jsonl", "json") or (found != "text" and _FENCE.match(head[0])):
        comment = _JSON_COMMENT if found in ("jsonl", "json") else _FENCE
        head = ["\n" if comment.match(line) else line for line in head]
        lines = ("\n" if comment.match(line) else line for line in lines)
    if not any(line.strip() for line in head):
        return iter(())
    lines = chain(head, lines)
    if found in ("jsonl", "json"):
        return json_values(lines) if _spans_lines(head) else json_lines(lines)
    if found == "tsv" and not format and _is_headless(head, wanted) and looks_like_conll(head):
        found = "conll"
    if found in ("csv", "tsv"):
        return table_rows(lines, _top(head), wanted, "," if found == "csv" else "\t")
    if found == "conll":
        return conll_rows(lines, head)
    return (Row(number, line.rstrip("\r\n")) for number, line in enumerate(lines, 1) if line.strip())


def _head(lines: Iterator[str], wanted: Wanted) -> list[str]:
    """Takes enough lines to detect the format. One JSON record is enough, so that a slow pipe is not waited for."""
    head: list[str] = []
    filled = 0
    for line in lines:
        head.append(line)
        filled += bool(line.strip())
        if filled == _HEAD_LINES or (filled == 1 and line.lstrip().startswith("{") and _is_record(line, wanted)):
            break
    return head


def _top(head: list[str]) -> list[str]:
    blank = next(number for number, line in enumerate(head) if line.strip())
    return head[: blank + _TITLE_LINES]


def _is_record(line: str, wanted: Wanted) -> bool:
    value = parse(0, line).value
    return isinstance(value, dict) and (is_result(value) or wanted.matches(value) > 0)


def _is_headless(head: list[str], wanted: Wanted) -> bool:
    """Returns whether a TSV file has no header. A lone word such as `input` further down may be just a token."""
    header = find_header(_top(head), wanted, "\t")
    if wanted.source(wanted.required[0]).isdecimal():
        return False
    return header is None or (header.line > 1 and wanted.matches(header.names) == 1)


def _spans_lines(head: list[str]) -> bool:
    first, *others = (line.strip() for line in head if line.strip())
    if first.startswith("["):
        return not others or parse(0, first).error is not None
    whole = [isinstance(parse(0, line).value, dict) for line in (first, *others[:_OPENING_LINES])]
    return first.startswith("{") and not whole[0] and (first == "{" or (bool(others) and not any(whole)))


def _guess(head: list[str], name: str, wanted: Wanted) -> str:
    filled = [line.strip() for line in head if line.strip()]
    if any(_is_record(line, wanted) for line in filled if line.startswith("{")):
        return "jsonl"
    if re.match(r'\[\s*\{\s*"|\{\s*"', "".join(filled[:_OPENING_LINES])):
        keys = re.findall(r'"([^"\\]{1,100})"\s*:', "".join(filled)[:_HEAD_CHARACTERS])
        # Lines of JSON are likely enough as outputs to check, and unlikely as inputs.
        if wanted.matches(keys) or wanted.required[0] != "output" or wanted.renamed:
            return "json"
        if _extension(name) != "txt":
            warnings.warn(f"{name} has no field 'output', so each of its lines is read as one output", stacklevel=2)
        return "text"
    header = find_header(_top(head), wanted, "\t")
    if header and len(header.names) > 1:
        first = not any(line.strip() for line in head[: header.line - 1])
        if wanted.matches(header.names) > 1 or (first and (header.delimiter == "\t" or _extension(name) != "txt")):
            return "tsv" if header.delimiter == "\t" else "csv"
    if wanted.source(wanted.required[0]).isdecimal():
        return "tsv" if "\t" in filled[0] else "csv"
    in_conll = wanted.required[0] != "output" or wanted.source("output") != "output"  # lines of tags are outputs
    return "conll" if in_conll and looks_like_conll(head) else "text"

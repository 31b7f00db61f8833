"""The cases in a spec's comments, which `grammarc test` and the language server run."""

from __future__ import annotations

import ast
import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from grammarc.constraint import Constraint
from grammarc.errors import GrammarcError, InputError
from grammarc.language import Language

_NOTE = re.compile(r"\s*(?:#|//)\s*(example|valid|invalid):\s*(.*)")


class Verdict(NamedTuple):
    """What came of one case, which stands on `line` (from 1) between two columns (from 0)."""

    line: int
    start: int
    end: int
    failure: str | None
    """Why it failed, or None if it passed."""
    is_run: bool = True
    """False for a comment that cannot be read, or an example that cannot be bound."""


def verdicts(constraint: Constraint) -> Iterator[Verdict]:
    """Yields one for each text after `# valid:` or `# invalid:`, under the `# example:` above it."""
    language, is_broken = None, False
    for number, note in _notes(constraint.source):
        try:
            if note[1] == "example":
                is_broken = True
                language, is_broken = constraint.bind_example(_example(note[2])), False
            elif not is_broken:
                language = language or constraint.bind()
                for start, end, text in _texts(note[2]):
                    failure = _failure(language, text, note[1] == "valid")
                    yield Verdict(number, note.start(2) + start, note.start(2) + end, failure)
        except GrammarcError as error:
            lacks_example = language is None and note[1] != "example" and (constraint.reads_input or constraint.params)
            advice = '; put a line such as # example: {"input": "dogs bark"} above it' * bool(lacks_example)
            yield Verdict(number, *note.span(2), f"{error}{advice}", is_run=False)


def first_example(source: str) -> dict[str, object]:
    """Returns the fields of the first `# example:` in the text of a spec, or none. Raises `InputError` at a bad one."""
    return next((_example(note[2]) for _, note in _notes(source) if note[1] == "example"), {})


def _notes(source: str) -> Iterator[tuple[int, re.Match[str]]]:
    return ((number, note) for number, line in enumerate(source.split("\n"), 1) if (note := _NOTE.fullmatch(line)))


def _failure(language: Language, text: str, is_valid: bool) -> str | None:
    if language.accepts(text) == is_valid:
        return None
    if not is_valid:
        return f"{text!r} should be invalid, but is valid"
    return f"{text!r} should be valid, but: {'; '.join(map(str, language.explain(text)))}"


def _example(written: str) -> dict[str, object]:
    try:
        example = json.loads(written)
    except (ValueError, RecursionError):
        example = None
    if not isinstance(example, dict):
        raise InputError('an example is a JSON object on one line, as in # example: {"input": "dogs bark"}')
    return {"input": ""} | example


def _texts(written: str) -> list[tuple[int, int, str]]:
    """Each text, after the columns at which it starts and ends. Python's parser counts those in bytes."""
    try:
        listed = ast.parse(f"[{written}\n]", mode="eval").body
    except (ValueError, SyntaxError, RecursionError, MemoryError):
        listed = None
    items = listed.elts if isinstance(listed, ast.List) else []
    texts = [(it, it.value) for it in items if isinstance(it, ast.Constant) and isinstance(it.value, str)]
    if not 0 < len(texts) == len(items):
        raise InputError('cases are quoted texts with commas between them, as in # valid: "one", "another"')

    def column(offset: int | None) -> int:
        return len(written.encode()[: (offset or 1) - 1].decode())

    return [(column(node.col_offset), column(node.end_col_offset), text) for node, text in texts]

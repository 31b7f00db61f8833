"""`grammarc test`: runs the cases in a spec's comments."""

from __future__ import annotations

import ast
import json
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer
from rich.text import Text

from grammarc.cli import options
from grammarc.cli.console import counted, out
from grammarc.cli.escaping import visible
from grammarc.cli.failure import SOME_INVALID
from grammarc.cli.loading import load_spec
from grammarc.errors import GrammarcError, InputError

if TYPE_CHECKING:
    from grammarc import Constraint, Language

_NOTE = re.compile(r"\s*(?:#|//)\s*(example|valid|invalid):(.*)")


def test(
    specs: Annotated[list[str], typer.Argument(metavar="SPEC...", help="Shipped specs' names, or spec files.")],
    maxima: options.Max = None,
) -> None:
    """Run the `# valid:` and `# invalid:` comments of each spec, each under the `# example:` above it."""
    passed = [_passes(spec, load_spec(spec, maxima)) for spec in specs]
    if not all(passed):
        raise typer.Exit(SOME_INVALID)


def _passes(spec: str, constraint: Constraint) -> bool:
    cases = list(_cases(constraint))
    failures = [(line, why) for line, language, text, is_valid in cases if (why := _failure(language, text, is_valid))]
    for line, why in failures:
        out.print(Text(visible(f"{constraint.name}:{line}: {why}")))
    total = counted(len(cases), "case")
    verdict = f"{len(failures)} of {total} failed" if failures else f"{total} passed"
    if not cases:
        verdict = 'no cases; add a comment such as # valid: "one", "another"'
    is_passed = bool(cases) and not failures
    out.print(Text.assemble(f"{visible(spec)}: ", (verdict, "green" if is_passed else "red")))
    return is_passed


def _failure(language: Language, text: str, is_valid: bool) -> str | None:
    problems = language.explain(text)
    if is_valid and problems:
        return f"{text!r} should be valid, but: {'; '.join(map(str, problems))}"
    return None if is_valid or problems else f"{text!r} should be invalid, but is valid"


def _cases(constraint: Constraint) -> Iterator[tuple[int, Language, str, bool]]:
    """Yields each case in the spec's comments: its line, its language, its text, and whether it should be valid."""
    language = None
    for number, line in enumerate(constraint.source.splitlines(), 1):
        if not (note := _NOTE.fullmatch(line)):
            continue
        try:
            if note[1] == "example":
                language = constraint.bind_example(_example(note[2]))
                continue
            language = language or constraint.bind()
            yield from ((number, language, text, note[1] == "valid") for text in _texts(note[2]))
        except GrammarcError as error:
            raise InputError(f"{constraint.name}:{number}: {error}") from None


def _example(written: str) -> dict[str, object]:
    try:
        example = json.loads(written)
    except (ValueError, RecursionError):
        example = None
    if not isinstance(example, dict):
        raise InputError('an example is a JSON object on one line, as in # example: {"input": "dogs bark"}')
    return {"input": ""} | example


def _texts(written: str) -> list[str]:
    try:
        texts = ast.literal_eval(f"[{written}\n]")
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        texts = None
    if not (isinstance(texts, list) and texts and all(isinstance(text, str) for text in texts)):
        raise InputError('cases are quoted texts with commas between them, as in # valid: "one", "another"')
    return texts

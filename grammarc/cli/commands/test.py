"""`grammarc test`: runs the cases in a spec's comments."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer
from rich.text import Text

from grammarc.cases import verdicts
from grammarc.cli import options
from grammarc.cli.console import counted, out
from grammarc.cli.escaping import visible
from grammarc.cli.failure import SOME_INVALID
from grammarc.cli.loading import load_spec
from grammarc.errors import InputError

if TYPE_CHECKING:
    from grammarc import Constraint


def test(
    specs: Annotated[list[str], typer.Argument(metavar="SPEC...", help="Shipped specs' names, or spec files.")],
    maxima: options.Max = None,
) -> None:
    """Run the `# valid:` and `# invalid:` comments of each spec, each under the `# example:` above it."""
    passed = [_passes(spec, load_spec(spec, maxima)) for spec in specs]
    if not all(passed):
        raise typer.Exit(SOME_INVALID)


def _passes(spec: str, constraint: Constraint) -> bool:
    cases = list(verdicts(constraint))
    if broken := next((case for case in cases if not case.is_run), None):
        raise InputError(f"{constraint.name}:{broken.line}: {broken.failure}")
    failures = [(case.line, case.failure) for case in cases if case.failure]
    for line, why in failures:
        out.print(Text(visible(f"{constraint.name}:{line}: {why}")))
    total = counted(len(cases), "case")
    verdict = f"{len(failures)} of {total} failed" if failures else f"{total} passed"
    if not cases:
        verdict = 'no cases; add a comment such as # valid: "one", "another"'
    is_passed = bool(cases) and not failures
    out.print(Text.assemble(f"{visible(spec)}: ", (verdict, "green" if is_passed else "red")))
    return is_passed

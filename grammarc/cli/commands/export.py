"""`grammarc export`: one example's language, as a grammar for another engine."""

from __future__ import annotations

from typing import Annotated

import typer

from grammarc.cli import options
from grammarc.cli.loading import load_spec, one_example


def export(
    spec: options.Spec,
    to: Annotated[str, typer.Option(metavar="FORMAT", help="gbnf or lark.")] = "gbnf",
    input: options.OneInput = None,
    exact: Annotated[
        bool,
        typer.Option(
            "--exact/--for-decoding",
            help="Just the valid outputs; or their plain spellings, and a near grammar where that is too large.",
        ),
    ] = True,
    whitespace: options.Whitespace = None,
    param: options.Param = None,
    maxima: options.Max = None,
) -> None:
    """Print one example's language as a GBNF or Lark grammar."""
    constraint = load_spec(spec, maxima)
    language = constraint.bind_example(one_example(constraint, input, param))
    print(language.export(to, exact=exact, whitespace=whitespace), end="")

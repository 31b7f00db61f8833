"""`grammarc sample`: valid strings, to see what a spec means."""

from __future__ import annotations

import sys
from typing import Annotated

import typer

from grammarc.cases import first_example
from grammarc.cli import options
from grammarc.cli.console import say
from grammarc.cli.escaping import json_line, visible
from grammarc.cli.loading import load_spec, one_example


def sample(
    spec: options.Spec,
    input: options.OneInput = None,
    count: Annotated[int, typer.Option("--count", "-n", min=1, metavar="N", help="How many to print.")] = 10,
    as_json: Annotated[bool, typer.Option("--json", help="Print records that `check` reads back exactly.")] = False,
    seed: options.Seed = 0,
    param: options.Param = None,
    maxima: options.Max = None,
) -> None:
    """Print valid outputs, one a line, to see what a spec means. By default they are for its first `# example:`."""
    constraint = load_spec(spec, maxima)
    own = first_example(constraint.source) if input is None and not param else {}
    example = own or one_example(constraint, input, param)
    escaped = False
    for output in constraint.bind_example(example).sample(count, seed=seed):
        if as_json:
            print(json_line(example | {"output": output}))
            continue
        line = visible(output) if sys.stdout.isatty() or output.splitlines() != [output] else output
        escaped |= line != output
        print(line)
    if escaped:
        say("line breaks and unprintable characters are shown as escapes; --json gives the exact text", "note: ", "dim")

"""`grammarc compile`: what a spec compiles to."""

from __future__ import annotations

from grammarc.cli import options
from grammarc.cli.loading import load_spec


def compile_spec(
    spec: options.Spec,
    maxima: options.Max = None,
) -> None:
    """Show what a spec compiles to, with any warnings."""
    constraint = load_spec(spec, maxima)
    print(constraint.summary())

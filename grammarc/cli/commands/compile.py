"""`grammarc compile`: what a spec compiles to."""

from __future__ import annotations

import keyword
import sys
from pathlib import Path
from typing import Annotated

import typer

from grammarc.cli import options
from grammarc.cli.console import say
from grammarc.cli.escaping import visible_lines
from grammarc.cli.files import check_suffix, write_whole
from grammarc.cli.loading import load_spec
from grammarc.errors import InputError


def compile_spec(
    spec: options.Spec,
    out: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="NAME.py", help="Also write an importable module.")
    ] = None,
    maxima: options.Max = None,
) -> None:
    """Show what a spec compiles to, with any warnings."""
    constraint = load_spec(spec, maxima)
    if out:
        from grammarc.codegen import module_source

        source = module_source(constraint)
        _check_module_path(out, source)
        write_whole(out, source)
        say(f"wrote {out}")
    print(visible_lines(constraint.summary()))


def _check_module_path(path: Path, source: str) -> None:
    check_suffix(path, ".py")
    name = path.stem
    if not name.isidentifier() or keyword.iskeyword(name):
        raise InputError(f"Python cannot import {path.name}; use letters, digits and underscores")
    if name in ("grammarc", "grammarc_runtime", "torch", *sys.stdlib_module_names):
        raise InputError(f"{path.name} would hide the module {name}; choose another name, such as {name}_spec.py")
    if path.is_file() and (old := path.read_bytes().strip()) and old.splitlines()[0] != source.encode().splitlines()[0]:
        raise InputError(f"{path} was not written by `grammarc compile`, so it is left alone; choose another -o")

"""The table of spec formats. To add one, write its reader and give it an entry here."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import PurePath
from typing import NamedTuple

from grammarc.json import schemas
from grammarc.readers import gbnf, lark, regex
from grammarc.spec import cfg
from grammarc.spec.syntax.module import Module
from grammarc.spec.syntax.source import Source
from grammarc.spec.syntax.statements import ImportLine
from grammarc.spec.tree import Origin


class Imports(NamedTuple):
    """How a reader reaches the files that its own file names."""

    module: Callable[[ImportLine], Module]  # read, in whatever format it has
    origin: Callable[[str], Origin]  # unread, for a format with its own rules of importing


class Format(NamedTuple):
    extensions: tuple[str, ...]
    read: Callable[[Source, Imports], Module]


# Compiled modules store these keys, so none may change.
FORMATS = {
    "cfg": Format((".cfg",), lambda source, imports: cfg.read(source, imports.module)),
    "gbnf": Format((".gbnf", ".ebnf"), lambda source, _: gbnf.read(source)),
    "lark": Format((".lark",), lambda source, imports: lark.read(source, imports.origin)),
    "json-schema": Format((".json",), lambda source, _: schemas.read(source)),
    "regex": Format((), lambda source, _: regex.read(source)),
}


def format_of(path: str | PurePath) -> str | None:
    """The key of the format that has this file's extension."""
    extension = PurePath(path).suffix.lower()
    return next((name for name, format in FORMATS.items() if extension in format.extensions), None)

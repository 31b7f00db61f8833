"""Reads a file, a text, a schema or a regex as a `Spec`.

Each function raises `InputError` if it is given the wrong kind of thing or a file that cannot be read, `SpecError` for
a mistake in the spec, and `LimitError` if the spec is too large or too deeply nested.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from grammarc import textfile
from grammarc.errors import InputError, Position, SpecError, did_you_mean
from grammarc.limits import Limits
from grammarc.readers.formats import FORMATS, Imports, format_of
from grammarc.spec.library import shipped
from grammarc.spec.syntax.module import Module
from grammarc.spec.syntax.source import Source
from grammarc.spec.syntax.statements import ImportLine
from grammarc.spec.tree import Origin, Spec

__all__ = ["guarded", "read_file", "read_origin", "read_regex", "read_schema", "read_text"]

# Past `_SMALL_IMPORTS` files, each counts for at least `_IMPORT_SIZE`, so that many tiny ones reach `spec_size` soon.
_SMALL_IMPORTS = 100
_IMPORT_SIZE = 1000


def read_file(name_or_path: str | os.PathLike[str], limits: Limits) -> Spec:
    """Reads a shipped spec by its name, or a file in the format that its extension names."""
    if not isinstance(name_or_path, str | os.PathLike):
        raise InputError(f"a spec is loaded by its name or path, not from {name_or_path!r:.60}")
    return _Loader(_find(name_or_path, Path(), limits), limits).spec()


def read_text(text: str, limits: Limits, path: Path | None = None) -> Spec:
    """Reads the text of a `.cfg` spec. Its imports are looked for beside its `path`, or else in the working
    directory."""
    origin = Origin(str(path or "<spec>"), "cfg", _expect_text(text, "a spec"))
    return _Loader(_File(origin, path.parent, path.resolve()) if path else _File(origin, Path()), limits).spec()


def read_origin(origin: Origin, limits: Limits) -> Spec:
    """The spec that `origin` came from, without touching a file."""
    return _Loader(_File(origin), limits).spec()


def read_schema(text: str, limits: Limits) -> Spec:
    """Reads the JSON text of a schema."""
    return read_origin(Origin("<schema>", "json-schema", text), limits)


def read_regex(pattern: str | re.Pattern[str], limits: Limits) -> Spec:
    """Reads a Python regex, which must match the whole output. A compiled one keeps its flags."""
    if isinstance(pattern, re.Pattern) and isinstance(pattern.pattern, str):
        flags = "".join(letter for letter in "aimsx" if pattern.flags & getattr(re, letter.upper()))
        pattern = (f"(?{flags})" if flags else "") + pattern.pattern
    return read_origin(Origin("<regex>", "regex", _expect_text(pattern, "a regex")), limits)


def _expect_text(text: object, what: str) -> str:
    if not isinstance(text, str):
        raise InputError(f"{what} must be a str, not a {type(text).__name__}")
    return text


@contextmanager
def guarded(limits: Limits, name: str) -> Iterator[None]:
    """Turns a `RecursionError` into a `LimitError`. One can arise in a library, or under a very high `nesting`."""
    try:
        yield
    except RecursionError:
        raise limits.exceeded("nesting", f"the nesting in {name}, too deep for Python's stack,") from None


@dataclass(frozen=True)
class _File:
    origin: Origin
    folder: Path | None = None  # where its imports lie; None when `origin` holds them
    path: Path | None = None


def _find(target: str | os.PathLike[str], folder: Path, limits: Limits) -> _File:
    """A shipped spec is preferred to a file of the same name. To load the file, write `./name`."""
    library = shipped()
    if isinstance(target, str) and target in library:
        path, name = library[target], library[target].name
    else:
        path = folder / os.path.expanduser(target)
        name = str(path)
        if "\n" in name or " -> " in name:
            raise InputError("this looks like a spec's text, not its name or path; use grammarc.compile for text")
        if not os.path.exists(path):
            raise InputError(_not_found(path, library))
    text = textfile.read_text(path, limits.spec_size + 1)
    return _File(Origin(name, format_of(path) or "cfg", text), path.parent, path.resolve())


def _not_found(path: Path, library: Mapping[str, Path]) -> str:
    try:
        beside = [name for name in os.listdir(path.parent) if format_of(name)]
    except (OSError, ValueError):
        beside = []
    hint = did_you_mean(path.name, [*library, *beside]) or f"; the shipped specs are {', '.join(library)}"
    return f"no such spec file or shipped spec: {path}{hint}"


class _Loader:
    """Reads one spec and its imports, within one budget of size."""

    def __init__(self, root: _File, limits: Limits) -> None:
        self.root = root
        self.limits = limits
        self.size = self.files = 0
        self.importers: list[_File] = []

    def spec(self) -> Spec:
        name = self.root.origin.name
        with guarded(self.limits, name):
            spec = self.module(self.root).folded()
        if not spec.requires:
            raise SpecError(f"{name} says nothing about the output: it needs a rule or a require line")
        return spec

    def module(self, file: _File) -> Module:
        name, syntax, text = file.origin.name, file.origin.syntax, file.origin.text
        self.count(file)
        source = Source(name, text if syntax == "regex" else _tidy(text), self.limits)
        if syntax not in FORMATS:
            raise InputError(f"{name} is in the unknown format {syntax!r}; a newer grammarc may read it")
        imports = Imports(
            module=lambda line: self.imported(file, line),
            origin=lambda target: self.count(self.find(file, target, None)),
        )
        return FORMATS[syntax].read(source, imports)

    def count(self, file: _File) -> Origin:
        self.size += max(len(file.origin.text), _IMPORT_SIZE if self.files > _SMALL_IMPORTS else 0)
        self.files += 1
        self.limits.check("spec_size", self.size, f"the size of {self.root.origin.name}")
        return file.origin

    def find(self, importer: _File, target: str, at: Position | None) -> _File:
        if importer.folder is None:
            if target not in importer.origin.imports:
                raise SpecError(f"the import {target!r} was not stored with this spec", at)
            return _File(importer.origin.imports[target])
        try:
            return _find(target, importer.folder, self.limits)
        except InputError as error:
            raise SpecError(str(error), at) from None

    def imported(self, importer: _File, line: ImportLine) -> Module:
        file = self.find(importer, line.target, line.at)
        self.importers.append(importer)
        if file.path and any(file.path == earlier.path for earlier in self.importers):
            circle = " imports ".join(each.origin.name for each in (*self.importers, file))
            raise SpecError(f"the imports go in a circle: {circle}", line.at)
        self.limits.check("nesting", len(self.importers), "the depth of imports")
        module = self.module(file)
        self.importers.pop()
        return module


def _tidy(text: str) -> str:
    """Drops a byte-order mark and normalises line ends, as `textfile` does for a file."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")

"""A Lark grammar's rules and terminals by name, after `%import`, `%override` and `%extend`.

Lark's own loader would do this, but it takes exponential time on terminals that share parts, and keeps no positions.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib import resources
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any

from lark import Token, Tree

from grammarc.errors import Position, SpecError, did_you_mean
from grammarc.spec.syntax.source import Source, lalr_parser
from grammarc.spec.tree import Origin


@dataclass(frozen=True)
class ParsedBody:
    """A parse tree, and the file that its positions refer to."""

    tree: Tree[Any]
    source: Source


@dataclass(frozen=True)
class Definition:
    is_terminal: bool
    params: tuple[str, ...]
    bodies: tuple[ParsedBody, ...]  # alternatives; none after `%declare`
    at: Position


def _libraries() -> dict[str, Traversable]:
    """The grammars that come with Lark, by file name."""
    return {file.name: file for file in (resources.files("lark") / "grammars").iterdir()}


def _explain(text: str, offset: int) -> str:
    rest = text[offset : offset + 80].partition("\n")[0]
    if directive := re.match(r"%\w+", rest):
        return f"the directive {directive[0]} is not supported here"
    if re.match(r"\s*(->|::=|=)", rest):
        return "a Lark rule is written name: body"
    if not rest:
        return "unexpected end of the line; is a bracket left open?"
    if rest[0] == "'":
        return "Lark's strings take double quotes"
    return f"unexpected {rest[0]!r}"


class Definitions:
    """`fetch` finds a grammar that is imported by a relative path."""

    def __init__(self, source: Source, fetch: Callable[[str], Origin]) -> None:
        self.fetch = fetch
        self.by_name: dict[str, Definition] = {}
        self.ignored: list[ParsedBody] = []
        self.imports: dict[str, Origin] = {}
        self.importers: list[str] = []
        self._load(source, "", str)

    def find(self, name: str, at: Position | None) -> Definition:
        if name not in self.by_name:
            raise SpecError(f"no rule or terminal named {name!r}{did_you_mean(name, self.by_name)}", at)
        if not self.by_name[name].bodies:
            raise SpecError(f"{name} comes from %declare, so only a lexer written in Python knows its text", at)
        return self.by_name[name]

    def _load(self, source: Source, folder: str, rename: Callable[[str], str]) -> None:
        statements: list[Any] = source.parse(lalr_parser(Path(__file__).with_name("syntax.lark")), _explain).children
        imports: dict[str, dict[Any, str]] = {}  # for each path, the names to bring and their aliases
        for statement in statements:
            if statement.data in ("import_one", "import_many"):
                path, aliases = _imported(statement, source)
                imports.setdefault(path, {}).update(aliases)
        for path, aliases in imports.items():
            self._import(path, aliases, source, folder, rename)
        for statement in statements:
            for node in statement.iter_subtrees():
                node.children = [_renamed(child, rename) for child in node.children]
            if statement.data == "definition":
                self._define(statement, None, source)
            elif statement.data == "change":
                self._define(statement.children[1], statement.children[0], source)
            elif statement.data == "ignore" and not self.importers:
                self.ignored.append(ParsedBody(statement.children[1], source))
            elif statement.data == "declare":
                self.by_name |= {name.value: Definition(True, (), (), source.at(name)) for name in statement.children}

    def _define(self, statement: Any, change: str | None, source: Source) -> None:
        name, params, tree = statement.children
        new = Definition(name.type == "TERMINAL", tuple(params.children), (ParsedBody(tree, source),), source.at(name))
        old = self.by_name.get(name)
        if old is None and change:
            raise SpecError(f"there is no {name} to {change}", new.at)
        if old is not None and not change:
            raise SpecError(f"{name} is already defined; use %override or %extend", new.at)
        if old is not None and change == "%extend":
            if old.params != new.params:
                raise SpecError(f"%extend must repeat the parameters of {name}", new.at)
            new = replace(old, bodies=new.bodies + old.bodies)
        self.by_name[name.value] = new

    def _import(
        self, path: str, aliases: dict[Any, str], importer: Source, folder: str, outer: Callable[[str], str]
    ) -> None:
        at = importer.at(next(iter(aliases)))
        if path.startswith("."):
            name = posixpath.join(folder, path[1:].replace(".", "/") + ".lark")
            try:
                origin = self.imports[name] = self.fetch(name)
            except SpecError as error:
                raise SpecError(error.message, at) from None
        elif library := _libraries().get(f"{path}.lark"):
            name = f"{path}.lark"
            origin = Origin(name, "lark", library.read_text(encoding="utf-8"))
        else:
            raise SpecError(f"Lark has no library {path!r}; for a file beside this one, write .{path}", at)
        if origin.name in self.importers:
            raise SpecError(f"the imports go in a circle, through {origin.name}", at)

        def rename(inner: str) -> str:
            return outer(aliases.get(inner) or f"{path}:{inner}")

        self.importers.append(origin.name)
        importer.limits.check("nesting", len(self.importers), "the depth of imports")
        self._load(replace(importer, name=origin.name, text=origin.text), posixpath.dirname(name), rename)
        self.importers.pop()
        for wanted in aliases:
            if rename(wanted) not in self.by_name:
                hint = did_you_mean(wanted, (known.rpartition(":")[2] for known in self.by_name))
                raise SpecError(f"{path} has nothing named {wanted.value!r}{hint}", importer.at(wanted))


def _imported(statement: Any, source: Source) -> tuple[str, dict[Any, str]]:
    path, *names = statement.children
    relative, *steps = path.children
    if statement.data == "import_many":
        aliases = {name: name.value for name in names}
    elif len(steps) < 2:
        raise SpecError("an import names a grammar and something in it, as in common.WS", source.at(steps[0]))
    else:
        name = steps.pop()
        aliases = {name: (names[0] if names else name).value}
    return (relative or "") + ".".join(steps), aliases


def _renamed(child: Any, rename: Callable[[str], str]) -> Any:
    is_name = isinstance(child, Token) and child.type in ("RULE", "TERMINAL")
    return child.update(value=rename(child.value)) if is_name else child

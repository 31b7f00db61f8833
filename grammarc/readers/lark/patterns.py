"""Joins a terminal's parts into one Python regex, by Lark's own code, so that escapes and order are exactly Lark's."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from lark import Token, Tree
from lark.exceptions import LarkError
from lark.load_grammar import PrepareLiterals, TerminalTreeToPattern

from grammarc.errors import GrammarcError, Position, SpecError
from grammarc.limits import Limits
from grammarc.readers.lark.definitions import Definitions, ParsedBody


class Patterns:
    def __init__(self, definitions: Definitions, limits: Limits) -> None:
        self.definitions = definitions
        self.limits = limits
        self.known: dict[str, Any] = {}
        self.open: list[str] = []
        self.size = 0

    def join(self, bodies: Sequence[ParsedBody], name: str, at: Position) -> Any:
        """A `lark.lexer.Pattern`."""
        if name in self.open:
            raise SpecError(f"the terminal {name} refers to itself; only a rule may", at)
        if name not in self.known:
            self.open.append(name)
            self.limits.check("nesting", len(self.open), "the nesting of terminals")
            try:
                parts = [Tree("pattern", [_Joiner(self, body).transform(body.tree)]) for body in bodies]
                self.known[name] = TerminalTreeToPattern().transform(Tree("expansions", list(parts)))
            except LarkError as error:
                inner: BaseException = error
                while hasattr(inner, "orig_exc"):  # a transformer wraps whatever it meets, failed assertions too
                    inner = inner.orig_exc
                if isinstance(inner, GrammarcError | RecursionError):
                    raise inner from None
                cause = str(inner).partition("\n")[0] or "Lark cannot read it"
                raise SpecError(f"bad terminal {name}: {cause}", at) from None
            self.open.pop()
        return self.known[name]

    def part(self, name: Token, at: Position) -> Any:
        definition = self.definitions.find(name.value, at)
        if not definition.is_terminal:
            raise SpecError(f"a terminal cannot hold the rule {name}", at)
        pattern = self.join(definition.bodies, name.value, at)
        self.size += 10 * len(pattern.value)  # a regex takes far longer to read than a spec of its length
        self.limits.check("spec_size", self.size, f"the terminal {self.open[0]}, written out,")
        return pattern


class _Joiner(TerminalTreeToPattern):
    def __init__(self, patterns: Patterns, body: ParsedBody) -> None:
        super().__init__()
        self.patterns, self.at = patterns, body.source.at

    def literal(self, children: list[Token]) -> Any:
        return PrepareLiterals().transform(Tree("literal", list(children))).children[0]

    def range(self, children: list[Token]) -> Any:
        return PrepareLiterals().transform(Tree("range", list(children))).children[0]

    def template(self, children: list[Any]) -> Any:
        raise SpecError("a terminal cannot hold a template", self.at(children[0]))

    def value(self, children: list[Any]) -> Any:
        (part,) = children
        return self.patterns.part(part, self.at(part)) if isinstance(part, Token) else part

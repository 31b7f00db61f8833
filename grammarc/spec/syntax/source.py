"""A spec's text as the readers see it, and the guard on how deeply it nests."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache
from importlib.util import cache_from_source
from pathlib import Path
from typing import Any

from lark import Lark, Token, Tree
from lark.exceptions import UnexpectedInput, UnexpectedToken
from lark.lark import PostLex

from grammarc.errors import Position, SpecError
from grammarc.limits import Limits
from grammarc.spec.tree import Node, children

_MOST_DIGITS = 18  # every such number fits in 64 bits


@dataclass(frozen=True)
class Source:
    name: str
    text: str
    limits: Limits
    warnings: list[str] = field(default_factory=list)

    def at(self, token: Token) -> Position:
        return Position(self.name, token.line or 1, token.column or 1, self.text)

    def at_offset(self, offset: int) -> Position:
        line_start = self.text.rfind("\n", 0, offset) + 1
        return Position(self.name, self.text.count("\n", 0, offset) + 1, offset - line_start + 1, self.text)

    def parse(self, parser: Lark, explain: Callable[[str, int], str]) -> Tree[Any]:
        """`explain` words the syntax error at an offset in the text."""
        try:
            return parser.parse(self.text)
        except UnexpectedInput as error:
            at_end = isinstance(error, UnexpectedToken) and error.token.type == "$END"
            offset = len(self.text.rstrip()) if at_end else error.pos_in_stream or 0
            raise SpecError(explain(self.text, offset), self.at_offset(offset)) from None

    def integer(self, token: Token) -> int:
        if len(token) > _MOST_DIGITS:
            raise SpecError(f"this number has more than {_MOST_DIGITS} digits", self.at(token))
        return int(token)


@cache
def lalr_parser(grammar: Path, postlex: type[PostLex] | None = None) -> Lark:
    """The parser for one of our own `.lark` files. Lark keeps its tables beside our bytecode, if it can write there."""
    tables = Path(cache_from_source(grammar)).with_suffix(".lalr")
    return Lark(grammar.read_text(encoding="utf-8"), parser="lalr", postlex=postlex and postlex(), cache=str(tables))


def check_nesting(roots: Iterable[Node], limits: Limits, name: str) -> None:
    """Passes may recurse over a tree once it has passed this check."""
    level = {child for root in roots for child in children(root)}
    for _ in range(limits.nesting + 1):
        level = {child for node in level for child in children(node)}
        if not level:
            return
    raise limits.exceeded("nesting", f"the nesting in {name}")

"""The constructs that `.cfg` specs and GBNF write alike."""

from __future__ import annotations

from typing import Any, TypeVar

from lark import Token, Tree, v_args
from lark.exceptions import VisitError
from lark.visitors import Transformer_NonRecursive

from grammarc.errors import Position, SpecError
from grammarc.spec import tree
from grammarc.spec.syntax.build import quantified
from grammarc.spec.syntax.source import Source
from grammarc.spec.tree import Expr, Value

Result = TypeVar("Result")


class Operators(Transformer_NonRecursive[Token, Result]):
    """Turns Lark's parse tree into our nodes, without recursion. A method is named after the rule that it serves."""

    def __init__(self, source: Source) -> None:
        super().__init__(visit_tokens=False)
        self.source = source
        self.at = source.at

    def build(self, parsed: Tree[Any]) -> Result:
        try:
            return self.transform(parsed)
        except VisitError as error:
            raise error.orig_exc from None

    def _repeated(self, body: Expr, low: int | Value | None, high: int | Value | None, at: Position | None) -> Expr:
        if any(isinstance(count, int) and count < 0 for count in (low, high)):
            raise SpecError("a count cannot be negative", at)
        if isinstance(low, int) and isinstance(high, int) and low > high:
            raise SpecError(f"the least count, {low}, is above the greatest, {high}", at)
        return tree.Repeat(body, low or 0, high, at=body.at or at)

    @v_args(inline=True)
    def rule(self, head: Token, body: Expr) -> tree.Rule:
        return tree.Rule(head.value, body, at=self.at(head))

    @v_args(inline=True)
    def union(self, *items: Expr) -> Expr:
        return tree.Alt(items, at=next((item.at for item in items if item.at), None))

    @v_args(inline=True)
    def sequence(self, *items: Expr) -> Expr:
        return tree.Seq(items, at=items[0].at if items else None)

    @v_args(inline=True)
    def quantified(self, body: Expr, operator: Token) -> Expr:
        return quantified(body, operator, body.at or self.at(operator))

    @v_args(inline=True)
    def reference(self, name: Token) -> Expr:
        return tree.Ref(name.value, at=self.at(name))

    @v_args(inline=True)
    def any_symbol(self, dot: Token) -> Expr:
        return tree.AnySymbol(at=self.at(dot))

"""The rules of a schema's grammar as they are written, and JSON's punctuation."""

from __future__ import annotations

from grammarc.json.schemas.document import Document
from grammarc.spec.syntax import charsets
from grammarc.spec.syntax.build import NOTHING, seq
from grammarc.spec.tree import Chars, Expr, Literal, Ref, Rule, Space

SPACE = Space(Chars(charsets.of(" \t\n\r")))
COMMA = seq(",", SPACE)  # whitespace follows each comma, colon, opening bracket and inner value
COLON = seq(SPACE, ":", SPACE)
QUOTE = Literal('"')
RULE_PARTS = 5
"""About the size of one rule, for `Document.spend`."""


class RuleList:
    def __init__(self, document: Document) -> None:
        self.document = document
        self.written: list[Rule] = []
        self._names = 0

    def reserve(self, label: str = "part") -> Ref:
        """A new name, for a rule that is added later."""
        self.document.spend(RULE_PARTS)
        self._names += 1
        return Ref(f"{label} {self._names}")

    def add(self, name: Ref, body: Expr, label: str | None = None) -> None:
        self.written.append(Rule(name.name, body, hidden=True, label=label))

    def define(self, body: Expr) -> Expr:
        if body is NOTHING:
            return body
        self.add(name := self.reserve(), body)
        return name

"""Writes a rule for each shape that a value inside the instance can have."""

from __future__ import annotations

from collections.abc import Iterable

from grammarc.json.schemas import strings
from grammarc.json.schemas.arrays import Array
from grammarc.json.schemas.document import NUMERAL, Document, Schema
from grammarc.json.schemas.grounding import Groundings
from grammarc.json.schemas.numbers import numbers
from grammarc.json.schemas.objects import Object
from grammarc.json.schemas.rules import QUOTE, SPACE, RuleList
from grammarc.json.schemas.shape import CONSTANTS, Shape
from grammarc.json.schemas.shapes import Shapes
from grammarc.spec.syntax.build import NOTHING, alt, both, seq
from grammarc.spec.tree import Expr, Ref, Rule


class RuleWriter:
    """A shape gets its rule's name when it is first met, and its body later. That lets a schema refer to itself."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self.shapes = Shapes(document)
        self.rules = RuleList(document)
        self.groundings = Groundings(document)
        self.references: dict[frozenset[Schema], Ref] = {}
        self.pending: list[tuple[Ref, Shape]] = []

    def build(self) -> tuple[tuple[Rule, ...], Expr]:
        """The rules, and the language of whole JSON texts."""
        root = self.value([self.document.root])
        while self.pending:
            name, shape = self.pending.pop()
            self.rules.add(name, self.shape(shape), label=shape.schemas[0].pointer if shape.schemas else "any")
        return tuple(self.rules.written), seq(SPACE, root, SPACE)

    def value(self, schemas: Iterable[Schema]) -> Expr:
        """The values that satisfy all of `schemas`."""
        return alt(*dict.fromkeys(map(self.reference, self.shapes.of(schemas))))

    def reference(self, shape: Shape) -> Ref:
        key = frozenset(shape.schemas)
        if key not in self.references:
            self.references[key] = self.rules.reserve(f"value ({shape.schemas[0].pointer if key else 'any'})")
            self.pending.append((self.references[key], shape))
        return self.references[key]

    def shape(self, shape: Shape) -> Expr:
        types = shape.types()
        ways: list[Expr | str] = [CONSTANTS[value] for value in shape.constants()]
        if "integer" in types:
            ways.append(numbers(shape, self.rules))
        if "string" in types:
            ways.append(seq(QUOTE, self.string(shape), QUOTE))
        if "array" in types:
            ways.append(seq("[", SPACE, Array(shape, self).items(), "]"))
        if "object" in types:
            ways.append(seq("{", SPACE, Object(shape, self).members(), "}"))
        return alt(*ways)

    def string(self, shape: Shape) -> Expr:
        if not shape.having(NUMERAL):
            return (
                self.groundings.escaped(shape) if self.groundings.of(shape) else strings.escaped(shape, self.document)
            )
        text = self.text(shape)
        return NOTHING if text is NOTHING else self.groundings.spelled(text)

    def text(self, shape: Shape) -> Expr:
        """The strings of a shape before they are escaped, as a regular language."""
        numerals = (self.shapes.of([self.document.schema(value)]) for value in shape.values(NUMERAL))
        spelled = (alt(*(numbers(it, self.rules) for it in union if "integer" in it.types())) for union in numerals)
        return both(*self.groundings.of(shape), strings.unescaped(shape, self.document), *spelled)

"""Writes a rule for each shape that a value inside the instance can have."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import combinations

from grammarc.spec.readers.schema import strings
from grammarc.spec.readers.schema.document import Document, Schema
from grammarc.spec.readers.schema.numbers import numbers
from grammarc.spec.readers.schema.objects import MOST_REQUIRED, Properties
from grammarc.spec.readers.schema.shapes import Shape, Shapes
from grammarc.spec.syntax import charsets
from grammarc.spec.syntax.build import EMPTY, NOTHING, alt, both, optional, repeat, seq
from grammarc.spec.tree import Chars, Escaped, Expr, Literal, Members, Not, Ref, Rule, Space

_MOST_PATTERNS = 4
_FEW_ITEMS = 4  # so few are written out, which costs less than counting them
_SPACE = Space(Chars(charsets.of(" \t\n\r")))
_COMMA = seq(",", _SPACE)  # whitespace follows each comma, colon, opening bracket and inner value
_CONSTANTS = {("null", None): "null", ("boolean", True): "true", ("boolean", False): "false"}


class Grammar:
    def __init__(self, document: Document) -> None:
        self.document = document
        self.shapes = Shapes(document)
        self.rules: list[Rule] = []
        self.references: dict[Shape, Ref] = {}
        self.pending: list[Shape] = []

    def build(self) -> tuple[tuple[Rule, ...], Expr]:
        """The rules, and the language of whole JSON texts."""
        root = self.value([self.document.root])
        while self.pending:
            shape = self.pending.pop()
            self.rules.append(Rule(self.references[shape].name, self.shape(shape), hidden=True))
        self.shapes.check_one_of()
        return tuple(self.rules), seq(_SPACE, root, _SPACE)

    def define(self, body: Expr) -> Expr:
        if body is NOTHING:
            return body
        self.document.spend(5)
        self.rules.append(Rule(f"part {len(self.rules)}", body, hidden=True))
        return Ref(self.rules[-1].head)

    def value(self, schemas: Iterable[Schema]) -> Expr:
        shapes = self.shapes.of(schemas)
        for shape in shapes:
            if shape not in self.references:
                self.document.spend(5)
                place = shape.schemas[0].pointer if shape.schemas else "any"
                self.references[shape] = Ref(f"value {len(self.references)} ({place})")
                self.pending.append(shape)
        return alt(*(self.references[shape] for shape in shapes))

    def shape(self, shape: Shape) -> Expr:
        types, listed = shape.types(), shape.scalars()
        ways: list[Expr | str] = [
            text for value, text in _CONSTANTS.items() if value[0] in types and (listed is None or value in listed)
        ]
        if "integer" in types:
            ways.append(numbers(shape, whole="number" not in types))
        for kind, build in (("string", self.string), ("array", self.array), ("object", self.object)):
            if kind in types:
                ways.append(build(shape))
        return alt(*ways)

    def string(self, shape: Shape) -> Expr:
        return seq('"', strings.escaped(shape, self.document), '"')

    def array(self, shape: Shape) -> Expr:
        layouts = []  # for each schema, those of its first items and that of the rest
        for schema in shape.schemas:
            first, rest = schema.keywords.get("prefixItems", []), schema.keywords.get("items", True)
            if isinstance(rest, list):  # as drafts before 2020 wrote it
                first, rest = rest, schema.keywords.get("additionalItems", True)
            layouts.append((first, rest))

        def item(index: int) -> Expr:
            schemas = (self.document.schema(first[index] if index < len(first) else rest) for first, rest in layouts)
            return seq(_COMMA if index else EMPTY, self.value(schemas), _SPACE)

        low, high = shape.bounds("Items")
        fixed = max([1, *(len(first) for first, _ in layouts)])
        fixed = fixed if high is None else min(fixed, high)
        least, most = max(0, low - fixed), None if high is None else high - fixed
        is_long = max(least, most or 0) > _FEW_ITEMS
        items = Members(item(fixed), EMPTY, least, most) if is_long else repeat(item(fixed), least, most)
        for index in reversed(range(fixed)):
            items = self.define(seq(item(index), items))
            items = items if index < low else optional(items)
        return seq("[", _SPACE, items, "]")

    def object(self, shape: Shape) -> Expr:
        required = shape.required()
        names = dict.fromkeys([*(name for listed in shape.values("properties") for name in listed), *required])
        members = Properties(
            {name: self.member(shape, name, Literal(name)) for name in names},
            self.member(shape, None, Not(alt(*names))),
            set(required),
        )
        if len(required) > MOST_REQUIRED:
            message = f"with over {MOST_REQUIRED} required keys, those must come in the schema's order"
            self.document.warn(shape.having("required")[0], message)
        low, high = shape.bounds("Properties")
        if low > max(1, len(required)):  # keys that come twice would be counted twice
            message = "the keyword 'minProperties' is supported only up to 1, or the number of required keys"
            raise self.document.error(shape.having("minProperties")[0], message)
        if high is None or (members.others is NOTHING and high >= len(names)):
            inside = members.in_any_order(_COMMA, low, self.define)
        elif names:
            message = "the keyword 'maxProperties' is not supported beside properties or required"
            raise self.document.error(shape.having("maxProperties")[0], message)
        else:
            inside = Members(members.others, _COMMA, low, high)
        return seq("{", _SPACE, inside, "}")

    def member(self, shape: Shape, name: str | None, keys: Expr) -> Expr:
        """A key from `keys`, with the value that the shape asks of it. That depends on which patterns it matches."""
        if naming := shape.values("propertyNames"):
            options = (s for s in self.shapes.of(map(self.document.schema, naming)) if "string" in s.types())
            keys = both(keys, alt(*(both(*strings.conditions(s, self.document), strings.length(s)) for s in options)))
        patterns = {
            pattern: strings.matching(pattern, schema, self.document)
            for schema in shape.having("patternProperties")
            for pattern in schema.keywords["patternProperties"]
        }
        if len(patterns) > _MOST_PATTERNS:
            message = f"the keyword 'patternProperties' is supported with up to {_MOST_PATTERNS} patterns"
            raise self.document.error(shape.having("patternProperties")[0], message)
        ways = []
        for count in range(len(patterns) + 1):
            for matched in combinations(patterns, count):
                key = both(keys, *(found if text in matched else Not(found) for text, found in patterns.items()))
                value = self.value(self.shapes.property_schemas(shape, name, matched))
                ways.append(seq(_quoted(key), _SPACE, ":", _SPACE, value, _SPACE))
        self.document.spend(5)
        return alt(*ways)


def _quoted(text: Expr) -> Expr:
    return NOTHING if text is NOTHING else seq('"', Escaped(text, plain=True), '"')

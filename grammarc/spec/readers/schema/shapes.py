"""Multiplies a schema out into a union of shapes. A shape is a set of schemas that all apply to one value, read
without the keywords that combine schemas.

Context-free languages do not intersect, but shapes do: keyword by keyword, and then member by member.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import combinations, product
from typing import Any

from grammarc.spec.readers.schema.document import TYPES, Document, Scalar, Schema

_SCALAR_TYPES = {type(None): "null", bool: "boolean", Decimal: "number", str: "string"}


@dataclass(frozen=True)
class Shape:
    schemas: tuple[Schema, ...]

    def having(self, keyword: str) -> list[Schema]:
        return [schema for schema in self.schemas if keyword in schema.keywords]

    def values(self, keyword: str) -> list[Any]:
        return [schema.keywords[keyword] for schema in self.having(keyword)]

    def bounds(self, what: str) -> tuple[int, int | None]:
        """The tightest `minLength` and `maxLength`, say, for `what` = "Length"."""
        lows, highs = (map(int, self.values(side + what)) for side in ("min", "max"))
        return max(lows, default=0), min(highs, default=None)

    def required(self) -> list[str]:
        return list(dict.fromkeys(name for names in self.values("required") for name in names))

    def types(self) -> set[str]:
        """The JSON types that a value can have. Where "number" is among them, so is "integer"."""
        types = set(TYPES)
        listings = [[listed] if isinstance(listed, str) else listed for listed in self.values("type")]
        if (scalars := self.scalars()) is not None:
            listings.append([kind for kind, _ in scalars])
        for listed in listings:
            types &= {*listed, "integer"} if "number" in listed else {*listed}
        return types

    def scalars(self) -> list[Scalar] | None:
        """The only values allowed, if the shape lists them."""
        listings = [schema.scalars for schema in self.schemas if schema.scalars is not None]
        others = [set(listed) for listed in listings[1:]]
        return [value for value in listings[0] if all(value in other for other in others)] if listings else None


class Shapes:
    def __init__(self, document: Document) -> None:
        self.document = document
        self.known: dict[Schema, list[Shape]] = {}
        self.open: set[Schema] = set()
        self.exclusive: list[tuple[Schema, list[list[Shape]]]] = []  # each oneOf, with the shapes of its branches

    def of(self, schemas: Iterable[Schema]) -> list[Shape]:
        """The shapes of the values that satisfy all of `schemas`."""
        return self._meet(self._expand(schema) for schema in schemas)

    def check_one_of(self) -> None:
        """`oneOf` is read as `anyOf`, which is right only if no value fits two branches."""
        for schema, branches in self.exclusive:
            for left, right in combinations(branches, 2):
                self.document.spend(len(left) * len(right) // 4)
                if not all(self._apart(one, other) for one, other in product(left, right)):
                    raise self.document.error(
                        schema,
                        "the keyword 'oneOf' is supported only where the branches differ in type, in const or enum, "
                        "or in those of a required property; use anyOf if a value may fit several",
                    )

    def property_schemas(self, shape: Shape, name: str | None, patterns: Sequence[str] = ()) -> list[Schema]:
        """What applies to a property that matches exactly `patterns`. `name` is None if no schema lists it."""
        found = []
        for schema in shape.schemas:
            mine = [value for key, value in schema.keywords.get("patternProperties", {}).items() if key in patterns]
            if name in schema.keywords.get("properties", ()):
                mine.append(schema.keywords["properties"][name])
            found += mine or [schema.keywords.get("additionalProperties", True)]
        return [self.document.schema(value) for value in found]

    def _meet(self, unions: Iterable[list[Shape]]) -> list[Shape]:
        shapes = [Shape(())]
        for union in unions:
            self.document.spend(len(shapes) * len(union))
            met = (Shape(tuple(dict.fromkeys(one.schemas + other.schemas))) for one, other in product(shapes, union))
            shapes = [shape for shape in dict.fromkeys(met) if shape.types()]
        return shapes

    def _expand(self, schema: Schema) -> list[Shape]:
        if schema in self.open:
            raise self.document.error(schema, "its $ref leads back to it without entering an array or an object")
        if schema not in self.known:
            self.document.check(schema)
            self.open.add(schema)
            self.document.source.limits.check("nesting", len(self.open), "a chain of $ref in the schema")
            self.known[schema] = self._meet(self._unions(schema))
            self.open.remove(schema)
        return self.known[schema]

    def _unions(self, schema: Schema) -> list[list[Shape]]:
        keywords = schema.keywords

        def branches(keyword: str) -> list[list[Shape]]:
            return [self._expand(self.document.schema(branch)) for branch in keywords.get(keyword, ())]

        itself = [Shape((schema,) if self.document.constrains(schema) else ())]
        unions = [itself, *branches("allOf")]
        if "$ref" in keywords:
            unions.append(self._expand(self.document.follow(schema)))
        if "const" in keywords:
            unions.append(self._listed([keywords["const"]], schema))
        if "enum" in keywords:
            unions.append(self._listed(keywords["enum"], schema))
        if "anyOf" in keywords:
            unions.append([shape for branch in branches("anyOf") for shape in branch])
        if "oneOf" in keywords:
            tag = keywords["discriminator"] if isinstance(keywords.get("discriminator"), dict) else {}
            if isinstance(tag.get("propertyName"), str):  # OpenAPI and Pydantic require the property that it names
                itself = [Shape((*itself[0].schemas, Schema({"required": [tag["propertyName"]]}, schema.pointer)))]
            options = [self._meet([itself, branch]) for branch in branches("oneOf")]
            self.exclusive.append((schema, options))
            unions.append([shape for option in options for shape in option])
        return unions

    def _listed(self, values: list[Any], owner: Schema) -> list[Shape]:
        """An array or an object is matched member by member, as its keys may come in any order."""

        def const(value: Any) -> Schema:
            return Schema({"const": value}, owner.pointer)

        scalars, compound = [], list[dict[str, Any]]()
        for value in values:
            if isinstance(value, list):
                items = [const(item) for item in value]
                compound.append({"type": "array", "prefixItems": items, "items": False, "minItems": len(items)})
            elif isinstance(value, dict):
                members = {"properties": {key: const(item) for key, item in value.items()}, "required": list(value)}
                compound.append({"type": "object", "additionalProperties": False, **members})
            elif type(value) in _SCALAR_TYPES:
                scalars.append((_SCALAR_TYPES[type(value)], value))
            else:
                raise self.document.error(owner, f"{value} is not a JSON value")
        plain = Schema({}, owner.pointer, scalars=tuple(dict.fromkeys(scalars)))
        return [Shape((plain,)), *(Shape((Schema(keywords, owner.pointer),)) for keywords in compound)]

    def _apart(self, one: Shape, other: Shape) -> bool:
        both = Shape(one.schemas + other.schemas)
        if both.types() != {"object"}:
            return not both.types()
        return not both.having("patternProperties") and any(
            not self.of(self.property_schemas(both, name)) for name in both.required()
        )

"""A shape is a set of schemas that all apply to one value, read without the keywords that combine schemas."""

from __future__ import annotations

from typing import Any, NamedTuple

from grammarc.json.schemas.document import TYPES, Scalar, Schema

CONSTANTS = {("null", None): "null", ("boolean", True): "true", ("boolean", False): "false"}
SIZE_KEYWORDS = {"string": "Length", "array": "Items", "object": "Properties"}
"""For each JSON type that has a size, what follows "min" and "max" in the keywords that bound it."""


class Shape(NamedTuple):
    schemas: tuple[Schema, ...]

    def __and__(self, other: Shape) -> Shape:
        return Shape(tuple(dict.fromkeys(self.schemas + other.schemas)))

    def having(self, keyword: str) -> list[Schema]:
        return [schema for schema in self.schemas if keyword in schema.keywords]

    def values(self, keyword: str) -> list[Any]:
        return [schema.keywords[keyword] for schema in self.schemas if keyword in schema.keywords]

    def broken(self, keyword: str) -> list[Schema]:
        """The schemas whose `keyword` the value must break."""
        return [schema.breaks[1] for schema in self.schemas if schema.breaks and schema.breaks[0] == keyword]

    def bounds(self, what: str) -> tuple[int, int | None]:
        """The tightest `minLength` and `maxLength`, say, for `what` = "Length"."""
        lows, highs = (map(int, self.values(side + what)) for side in ("min", "max"))
        return max(lows, default=0), min(highs, default=None)

    def required(self) -> list[str]:
        return list(dict.fromkeys(name for names in self.values("required") for name in names))

    def types(self) -> set[str]:
        """The JSON types that a value can have. Where "number" is among them, so is "integer"."""
        types = set(TYPES)
        for schema in self.schemas:
            if (listed := schema.keywords.get("type")) is not None:
                types &= _with_integers([listed] if isinstance(listed, str) else listed)
        if (scalars := self.scalars()) is not None:
            types &= _with_integers([kind for kind, _ in scalars])
        return types

    def scalars(self) -> list[Scalar] | None:
        """The only values allowed, if the shape lists them."""
        listings = [schema.scalars for schema in self.schemas if schema.scalars is not None]
        if not listings:
            return None
        others, barred = [set(listed) for listed in listings[1:]], set(self.barred())
        return [value for value in listings[0] if value not in barred and all(value in other for other in others)]

    def constants(self) -> list[Scalar]:
        """Those of `null`, `true` and `false` that are allowed."""
        if (types := self.types()).isdisjoint(("null", "boolean")):
            return []
        listed, barred = self.scalars(), self.barred()
        typed = (value for value in CONSTANTS if value[0] in types and value not in barred)
        return [value for value in typed if listed is None or value in listed]

    def barred(self) -> list[Scalar]:
        """The values that are ruled out one by one."""
        return [value for schema in self.broken("enum") for value in schema.scalars or ()]


def _with_integers(types: list[str]) -> set[str]:
    return {*types, "integer"} if "number" in types else {*types}


def item_layout(schema: Schema) -> tuple[list[Any], Any]:
    """The schemas of an array's first items, and that of the rest."""
    first, rest = schema.keywords.get("prefixItems", []), schema.keywords.get("items", True)
    if isinstance(rest, list):  # as drafts before 2020 wrote it
        return rest, schema.keywords.get("additionalItems", True)
    return first, rest

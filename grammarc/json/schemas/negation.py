"""The ways to break a schema, keyword by keyword. Each way is a schema, and together they are its complement.

Only the keywords of a shape are handled here. A subschema is not negated until its own value is reached, so this also
ends on schemas that recurse.
"""

from __future__ import annotations

import operator
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from grammarc.json.schemas.document import MATCHING, NEVER_IN_A_GRAMMAR, TYPES, Document, Schema, Witness
from grammarc.json.schemas.formats import REFUSED_FORMATS, STRING_FORMATS
from grammarc.json.schemas.numbers import bounds_of
from grammarc.json.schemas.shape import SIZE_KEYWORDS, Shape, item_layout

_WHOLE = Schema({"multipleOf": Decimal(1)}, "#")
_OPPOSITE_BOUNDS: dict[object, str] = {
    operator.ge: "exclusiveMaximum",
    operator.gt: "maximum",
    operator.le: "exclusiveMinimum",
    operator.lt: "minimum",
}


class Negations:
    """Every schema made here is made once, so that a recursive schema has finitely many shapes."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self._ways: dict[Schema, list[Schema]] = {}
        self._opposites = {document.anything: document.nothing, document.nothing: document.anything}

    def opposite(self, value: Any) -> Schema:
        schema = self.document.schema(value)
        if schema not in self._opposites:
            self._opposites[schema] = Schema({"not": schema}, schema.pointer)
        return self._opposites[schema]

    def ways_to_break(self, schema: Schema) -> list[Schema]:
        if schema not in self._ways:
            kinds = _of_any_value, _of_sizes, _of_numbers, _of_strings, self._of_arrays, self._of_objects
            self._ways[schema] = [way for kind in kinds for way in kind(schema)]
        return self._ways[schema]

    def _of_arrays(self, schema: Schema) -> Iterator[Schema]:
        keywords, (first, rest) = schema.keywords, item_layout(schema)
        for index, item in enumerate(first):
            yield _way(schema, "array", minItems=index + 1, prefixItems=[*[True] * index, self.opposite(item)])
        if rest is False:
            yield _way(schema, "array", minItems=len(first) + 1)
        elif self.document.schema(rest) is not self.document.anything:
            yield _breaking(schema, "array", "items")
        if "contains" in keywords:
            if least := keywords.get("minContains", 1):
                yield _way(schema, "array", contains=keywords["contains"], minContains=0, maxContains=least - 1)
            if "maxContains" in keywords:
                yield _way(schema, "array", contains=keywords["contains"], minContains=keywords["maxContains"] + 1)
        if keywords.get("uniqueItems"):
            yield _breaking(schema, "array", "uniqueItems")

    def _of_objects(self, schema: Schema) -> Iterator[Schema]:
        keywords, anything = schema.keywords, self.document.anything
        listed, patterns = keywords.get("properties", {}), keywords.get("patternProperties", {})
        for name in keywords.get("required", ()):
            yield _way(schema, "object", properties={name: False})
        for name, value in listed.items():
            yield _way(schema, "object", required=[name], properties={name: self.opposite(value)})
        matching = [Schema({"pattern": pattern}, schema.pointer) for pattern in patterns]
        witnesses = [Witness(key, self.opposite(value)) for key, value in zip(matching, patterns.values(), strict=True)]
        if "additionalProperties" in keywords:
            covered = Schema({"anyOf": [Schema({"enum": list(listed)}, schema.pointer), *matching]}, schema.pointer)
            witnesses.append(Witness(self.opposite(covered), self.opposite(keywords["additionalProperties"])))
        if "propertyNames" in keywords:
            witnesses.append(Witness(self.opposite(keywords["propertyNames"]), anything))
        for witness in witnesses:
            if self.document.nothing not in witness:
                yield Schema({"type": "object"}, schema.pointer, witness=witness)


def _way(schema: Schema, kind: str | list[str], **keywords: Any) -> Schema:
    return Schema({"type": kind, **keywords}, schema.pointer)


def _breaking(schema: Schema, kind: str | list[str], keyword: str) -> Schema:
    return Schema({"type": kind}, schema.pointer, breaks=(keyword, schema))


def _of_any_value(schema: Schema) -> Iterator[Schema]:
    for keyword in NEVER_IN_A_GRAMMAR.keys() & schema.keywords:  # any value might, which a check then tells
        yield _way(schema, NEVER_IN_A_GRAMMAR[keyword])
    if schema.scalars is not None:
        yield _breaking(schema, sorted(TYPES), "enum")
    elif "type" in schema.keywords:
        types = Shape((schema,)).types()
        only_whole = "integer" in types and "number" not in types
        yield _way(schema, sorted(TYPES - types - ({"number"} if only_whole else set())))
        if only_whole:
            yield _breaking(_WHOLE, "number", "multipleOf")


def _of_sizes(schema: Schema) -> Iterator[Schema]:
    for kind, what in SIZE_KEYWORDS.items():
        low, high = Shape((schema,)).bounds(what)
        if low:
            yield _way(schema, kind, **{f"max{what}": low - 1})
        if high is not None:
            yield _way(schema, kind, **{f"min{what}": high + 1})


def _of_numbers(schema: Schema) -> Iterator[Schema]:
    for holds, bound in bounds_of(Shape((schema,))):
        yield _way(schema, "number", **{_OPPOSITE_BOUNDS[holds]: bound})
    if "multipleOf" in schema.keywords:
        yield _breaking(schema, "number", "multipleOf")


def _of_strings(schema: Schema) -> Iterator[Schema]:
    yield from (_breaking(schema, "string", keyword) for keyword in ("pattern", MATCHING) if keyword in schema.keywords)
    if schema.keywords.get("format") in (*STRING_FORMATS, *REFUSED_FORMATS):
        yield _breaking(schema, "string", "format")

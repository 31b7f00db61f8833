"""A schema's JSON, with its keywords checked and its references followed. Nothing is ever fetched."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from grammarc.errors import SpecError, did_you_mean
from grammarc.spec.syntax.source import Source

if TYPE_CHECKING:
    from grammarc.spec.readers.schema.references import References

Scalar = tuple[str, Any]
"""A JSON type and a value, since in Python `True == 1`."""

TYPES = frozenset({"null", "boolean", "integer", "number", "string", "array", "object"})
_MOST_DIGITS = 400  # on either side of the point; every float fits
_CHARACTERS_PER_PART = 20  # about what one part of a rule takes in a `.cfg`


def _is_schema(value: Any) -> bool:
    return isinstance(value, dict | bool)


def _is_list_of(test: Callable[[Any], bool]) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, list) and all(map(test, value))


def _is_text(value: Any) -> bool:
    return isinstance(value, str)


def _is_type(value: Any) -> bool:
    return isinstance(value, str) and value in TYPES


_FORMS: dict[str, tuple[str, Callable[[Any], bool]]] = {
    keyword: (form, test)
    for keywords, form, test in (
        ("type", f"one of {', '.join(sorted(TYPES))}, or a list", lambda v: _is_type(v) or _is_list_of(_is_type)(v)),
        ("const", "any value", lambda v: True),
        ("enum", "a list", lambda v: isinstance(v, list)),
        ("required", "a list of names", _is_list_of(_is_text)),
        ("$ref pattern format", "a string", _is_text),
        ("minimum maximum", "a number", lambda v: isinstance(v, Decimal)),
        ("exclusiveMinimum exclusiveMaximum", "a number", lambda v: isinstance(v, Decimal | bool)),
        (
            "minLength maxLength minItems maxItems minProperties maxProperties",
            "a non-negative integer",
            lambda v: isinstance(v, Decimal) and v >= 0 and v == int(v),
        ),
        ("additionalProperties additionalItems propertyNames", "a schema", _is_schema),
        ("items", "a schema", lambda v: _is_schema(v) or _is_list_of(_is_schema)(v)),
        ("allOf anyOf oneOf prefixItems", "a list of schemas", _is_list_of(_is_schema)),
        (
            "properties patternProperties",
            "an object of schemas",
            lambda v: isinstance(v, dict) and all(map(_is_schema, v.values())),
        ),
    )
    for keyword in keywords.split()
}
REFUSED = frozenset(
    {"not", "if", "contains", "uniqueItems", "multipleOf", "dependentRequired", "dependentSchemas", "dependencies"}
    | {"unevaluatedItems", "unevaluatedProperties", "$dynamicRef", "$recursiveRef"}
)
_INERT = frozenset(  # annotations, and keywords that act only beside a refused one
    {"$schema", "$id", "id", "$anchor", "$dynamicAnchor", "$recursiveAnchor", "$vocabulary", "$comment", "$defs"}
    | {"definitions", "title", "description", "default", "examples", "example", "deprecated", "readOnly", "writeOnly"}
    | {"contentEncoding", "contentMediaType", "contentSchema", "discriminator"}
    | {"then", "else", "minContains", "maxContains"}
)
_COMBINING = ("$ref", "allOf", "anyOf", "oneOf", "const", "enum")


@dataclass(frozen=True, eq=False)
class Schema:
    """A schema and its place. There is one for each place, so they compare by identity."""

    keywords: dict[str, Any]
    pointer: str
    scopes: tuple[dict[str, Any], ...] = ()  # the objects around it, and itself, that have an `$id` or an `id`
    scalars: tuple[Scalar, ...] | None = None  # the only values allowed, in a schema made from `const` or `enum`


class Document:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.places: dict[int, Schema] = {}  # by the identity of the JSON object
        self.references: References | None = None
        self.checked: set[Schema] = set()
        self.size = 0
        self.anything, self.nothing = Schema({}, "#"), Schema({"enum": []}, "#")
        value = self._parse()
        if not _is_schema(value):
            raise SpecError("a JSON Schema is an object or a boolean", source.at_offset(0))
        if isinstance(value, dict):
            self._index(value, "#", (), 0)
        self.root = self.schema(value)

    def error(self, schema: Schema, message: str) -> SpecError:
        return SpecError(f"{self.source.name}, at {schema.pointer}: {message}")

    def warn(self, schema: Schema, message: str) -> None:
        self.source.warnings.append(f"{self.source.name}, at {schema.pointer}: {message}")

    def spend(self, parts: int) -> None:
        """Counts what the schema multiplies out to against `spec_size`."""
        self.size += _CHARACTERS_PER_PART * parts
        self.source.limits.check("spec_size", self.size, f"the grammar for {self.source.name}")

    def schema(self, value: dict[str, Any] | bool | Schema) -> Schema:
        if isinstance(value, bool):
            return self.anything if value else self.nothing
        return value if isinstance(value, Schema) else self.places[id(value)] if value else self.anything

    def check(self, schema: Schema) -> None:
        """Only the schemas in use are checked, so an unused definition may say anything."""
        if schema in self.checked:
            return
        self.checked.add(schema)
        for keyword, value in schema.keywords.items():
            if keyword in REFUSED:
                if not (keyword == "uniqueItems" and value is False):
                    raise self.error(schema, f"the keyword {keyword!r} is not supported")
            elif keyword in _FORMS:
                if not _FORMS[keyword][1](value):
                    raise self.error(schema, f"{keyword!r} must be {_FORMS[keyword][0]}")
            elif keyword not in _INERT and not keyword.startswith("x-"):
                hint = did_you_mean(keyword, [*_FORMS, *REFUSED])
                self.warn(schema, f"{keyword!r} is not a JSON Schema keyword, so it has no effect{hint}")

    def constrains(self, schema: Schema) -> bool:
        """Whether it says anything besides how other schemas combine."""
        return any(keyword in _FORMS and keyword not in _COMBINING for keyword in schema.keywords)

    def follow(self, schema: Schema) -> Schema:
        from grammarc.spec.readers.schema.references import BrokenReference, References  # slow to import

        reference = schema.keywords["$ref"]
        self.references = self.references or References(self.root.keywords)
        try:
            value = self.references.look_up(reference, schema.scopes)
        except BrokenReference as error:
            raise self.error(schema, f"the $ref {reference!r} {error}") from None
        if not (isinstance(value, bool) or id(value) in self.places):
            raise self.error(schema, f"the $ref {reference!r} does not lead to a schema")
        return self.schema(value)

    def _parse(self) -> Any:
        def number(text: str) -> Decimal:
            mantissa, _, exponent = text.lower().partition("e")
            if len(mantissa) > _MOST_DIGITS or len(exponent) > 5 or abs(int(exponent or 0)) > _MOST_DIGITS:
                raise SpecError(f"{self.source.name}: the number {text[:40]} has over {_MOST_DIGITS} digits")
            return Decimal(text)

        try:  # Python writes an unbounded float as Infinity, which stays a float here and so fits no keyword
            return json.loads(self.source.text, parse_float=number, parse_int=number)
        except json.JSONDecodeError as error:
            raise SpecError(f"not JSON: {error.msg}", self.source.at_offset(error.pos)) from None

    def _index(self, value: Any, pointer: str, scopes: tuple[dict[str, Any], ...], depth: int) -> None:
        self.source.limits.check("nesting", depth, f"the nesting in {self.source.name}")
        if isinstance(value, dict):
            if isinstance(value.get("$id"), str) or isinstance(value.get("id"), str):
                scopes = (*scopes, value)
            self.places[id(value)] = Schema(value, pointer, scopes)
        for key, member in value.items() if isinstance(value, dict) else enumerate(value):
            if isinstance(member, dict | list):
                self._index(member, f"{pointer}/{key}", scopes, depth + 1)

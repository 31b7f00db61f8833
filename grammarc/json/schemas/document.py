"""A schema's JSON, with its keywords checked and its references followed. Nothing is ever fetched."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from grammarc.errors import SpecError, did_you_mean
from grammarc.spec.syntax.source import Source

if TYPE_CHECKING:
    from grammarc.json.schemas.references import References

Scalar = tuple[str, Any]
"""A JSON type and a value, since in Python `True == 1`."""

TYPES = frozenset({"null", "boolean", "integer", "number", "string", "array", "object"})
IGNORE = "x-grammarc-ignore"
"""At a schema's root, it lists the keywords to go without wherever they cannot be enforced."""
MATCHING = "x-grammarc"
"""An expression of the spec language that a string's value must be in."""
NUMERAL = "x-grammarc-numeral"
"""A string must spell a number that fits this schema, as Pydantic asks of a `Decimal` or of an `int` as a key."""
NO_FRACTION = "x-grammarc-no-fraction"
"""A number must not have a point, so that `1.0` is no integer."""
FINITE = "x-grammarc-finite"
"""A number's exponent must not make a float overflow."""
UNCHECKED = "x-grammarc-unchecked"
"""Names something that Pydantic checks of a value and the schema cannot say, for a warning."""
FIRST_NAMES = "x-grammarc-first-names"
"""Where Pydantic's fields have several names: `properties` and `required` under the first ones, to show to a model."""
_MOST_DIGITS = 400  # on either side of the point; every float fits
LAST_DRAFT_OF_LONE_REFS = 7  # up to this one, keywords beside a `$ref` have no effect
_CHARACTERS_PER_PART = 20  # about what one part of a rule takes in a `.cfg`


def _is_schema(value: Any) -> bool:
    return isinstance(value, dict | bool | Schema)


def _is_list_of(test: Callable[[Any], bool]) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, list) and all(map(test, value))


def _is_text(value: Any) -> bool:
    return isinstance(value, str)


def _is_type(value: Any) -> bool:
    return isinstance(value, str) and value in TYPES


def _is_object_of(test: Callable[[Any], bool]) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, dict) and all(map(test, value.values()))


_is_names = _is_list_of(_is_text)
_FORMS: dict[str, tuple[str, Callable[[Any], bool]]] = {
    keyword: (form, test)
    for keywords, form, test in (
        ("type", f"one of {', '.join(sorted(TYPES))}, or a list", lambda v: _is_type(v) or _is_list_of(_is_type)(v)),
        ("const", "any value", lambda v: True),
        ("enum", "a list", lambda v: isinstance(v, list)),
        ("required", "a list of names", _is_names),
        (f"uniqueItems {NO_FRACTION} {FINITE}", "true or false", lambda v: isinstance(v, bool)),
        ("multipleOf", "a number above 0", lambda v: isinstance(v, Decimal) and v > 0),
        (f"$ref $dynamicRef pattern format {MATCHING}", "a string", _is_text),
        ("minimum maximum", "a number", lambda v: isinstance(v, Decimal)),
        ("exclusiveMinimum exclusiveMaximum", "a number", lambda v: isinstance(v, Decimal | bool)),
        (
            "minLength maxLength minItems maxItems minProperties maxProperties minContains maxContains",
            "a non-negative integer",
            lambda v: isinstance(v, Decimal) and v >= 0 and v == int(v),
        ),
        (
            f"additionalProperties additionalItems propertyNames contains not if then else {NUMERAL}",
            "a schema",
            _is_schema,
        ),
        ("unevaluatedItems unevaluatedProperties", "a schema", _is_schema),
        ("items", "a schema", lambda v: _is_schema(v) or _is_list_of(_is_schema)(v)),
        ("allOf anyOf oneOf prefixItems", "a list of schemas", _is_list_of(_is_schema)),
        ("properties patternProperties dependentSchemas", "an object of schemas", _is_object_of(_is_schema)),
        ("dependentRequired", "an object of lists of names", _is_object_of(_is_names)),
        ("dependencies", "an object of schemas or lists", _is_object_of(lambda v: _is_schema(v) or _is_names(v))),
    )
    for keyword in keywords.split()
}
NEVER_IN_A_GRAMMAR = {"unevaluatedItems": ["array"], "unevaluatedProperties": ["object"], "$dynamicRef": sorted(TYPES)}
"""Each with the types of the values that may break it."""
REFUSED = frozenset({"$recursiveRef"})
_INERT = frozenset(
    {"$schema", "$id", "id", "$anchor", "$dynamicAnchor", "$recursiveAnchor", "$vocabulary", "$comment", "$defs"}
    | {"definitions", "title", "description", "default", "examples", "example", "deprecated", "readOnly", "writeOnly"}
    | {"contentEncoding", "contentMediaType", "contentSchema", "discriminator"}
)
DEPENDENCIES = ("dependencies", "dependentRequired", "dependentSchemas")
_COMBINING = frozenset({"$ref", "allOf", "anyOf", "oneOf", "const", "enum", "not", "if", "then", "else", *DEPENDENCIES})


def draft_of(root: Any) -> int:
    declared = re.search(r"draft-0(\d)", str(root.get("$schema"))) if isinstance(root, dict) else None
    return int(declared[1]) if declared else 2020


class Exclusion(NamedTuple):
    """The value must fit none of `schemas`, because of `keyword`."""

    keyword: str
    schemas: tuple[Schema, ...]


class Witness(NamedTuple):
    """An object must have a member whose key fits `key` and whose value fits `value`."""

    key: Schema
    value: Schema


@dataclass(frozen=True, eq=False, repr=False)
class Schema:
    """A schema and its place. There is one for each place, so they compare by identity.

    The reader makes schemas too, and the fields after `scopes` say what no keyword can.
    """

    keywords: dict[str, Any]
    pointer: str
    scopes: tuple[dict[str, Any], ...] = ()  # the objects around it, and itself, that have an `$id` or an `id`
    scalars: tuple[Scalar, ...] | None = None  # the only values allowed, in a schema made from `const` or `enum`
    exclusion: Exclusion | None = None
    witness: Witness | None = None
    breaks: tuple[str, Schema] | None = None  # a keyword of another schema, which the value must break

    @cached_property
    def content(self) -> str:
        """Schemas with the same content mean the same."""
        said = {keyword: value for keyword, value in self.keywords.items() if keyword in _FORMS}
        return repr((said, [*map(id, self.scopes)], self.scalars, self.exclusion, self.witness, self.breaks))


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
        self.json: dict[str, Any] = value if isinstance(value, dict) else {}
        self.draft = draft_of(value)
        self.left_to_a_check: dict[str, None] = {}
        self._index(self.json, "#", (), 0)
        self.root = self.schema(value)
        self.ignored = self.json.get(IGNORE, [])
        if not _is_names(self.ignored):
            raise self.error(self.root, f"{IGNORE!r} must be a list of keywords")

    def error(self, schema: Schema, message: str) -> SpecError:
        return SpecError(f"{self.source.name}, at {schema.pointer}: {message}")

    def warn(self, schema: Schema, message: str) -> None:
        self.source.warnings.append(f"{self.source.name}, at {schema.pointer}: {message}")

    def refuse(self, schema: Schema, keyword: str, reason: str = "") -> None:
        """Returns only if the user has asked to go on without `keyword`."""
        message = f"the keyword {keyword!r} is not supported {reason}".rstrip()
        if keyword not in self.ignored:
            raise self.error(schema, f'{message}; to go on without it, add "{IGNORE}": ["{keyword}"] at the root')
        self.warn(schema, f"{message}, so it is not enforced")

    def leave_to_a_check(self, schema: Schema, keyword: str) -> None:
        """For a keyword that the grammar goes without here, and so allows more. It is checked unless it is ignored."""
        if keyword in self.ignored:
            self.warn(schema, f"no grammar can state the keyword {keyword!r} here, so it is not enforced")
        else:
            self.left_to_a_check[keyword] = None

    def spend(self, parts: float) -> None:
        """Counts what the schema multiplies out to against `spec_size`."""
        self.size += int(_CHARACTERS_PER_PART * parts)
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
                self.refuse(schema, keyword)
            elif keyword in _FORMS:
                if not _FORMS[keyword][1](value):
                    raise self.error(schema, f"{keyword!r} must be {_FORMS[keyword][0]}")
                if keyword in NEVER_IN_A_GRAMMAR:
                    self.leave_to_a_check(schema, keyword)
            elif keyword == UNCHECKED:
                self.warn(schema, f"Pydantic also checks {value}, which masks and repairs do not know")
            elif keyword not in _INERT and not keyword.startswith("x-"):
                hint = did_you_mean(keyword, [*_FORMS, *REFUSED])
                self.warn(schema, f"{keyword!r} is not a JSON Schema keyword, so it has no effect{hint}")

    def constrains(self, schema: Schema) -> bool:
        """Whether it says anything besides how other schemas combine."""
        return any(keyword in _FORMS and keyword not in _COMBINING for keyword in schema.keywords)

    def follow(self, schema: Schema) -> Schema:
        from grammarc.json.schemas.references import BrokenReference, References  # slow to import

        reference = schema.keywords["$ref"]
        self.references = self.references or References(self.json)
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
            is_only_reference = self.draft <= LAST_DRAFT_OF_LONE_REFS and _is_text(value.get("$ref"))
            self.places[id(value)] = Schema({"$ref": value["$ref"]} if is_only_reference else value, pointer, scopes)
        for key, member in value.items() if isinstance(value, dict) else enumerate(value):
            if isinstance(member, dict | list):
                self._index(member, f"{pointer}/{key}", scopes, depth + 1)

"""Multiplies a schema out into a union of shapes.

Context-free languages do not intersect, but shapes do: keyword by keyword, and then member by member. Nor do they have
complements, but a shape has: a value is outside it if it breaks one of its keywords (see `negation`).

`not`, `if`, `oneOf` and dependencies first leave *exclusions* in their shapes. Those are subtracted last, when all else
about the value is known, as by then most exclude nothing.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, product
from typing import Any

from grammarc.json.schemas import strings
from grammarc.json.schemas.document import DEPENDENCIES, MATCHING, Document, Exclusion, Schema
from grammarc.json.schemas.negation import Negations
from grammarc.json.schemas.numbers import has_room
from grammarc.json.schemas.regular import contains
from grammarc.json.schemas.shape import SIZE_KEYWORDS, Shape
from grammarc.spec.sets import SCALAR_TYPES

_LOOKAHEAD = 3  # levels of required properties to search for a contradiction; a missed one costs only size
_TEST_PARTS = 0.1  # what a test for a contradiction counts as, in parts of a rule
_MOST_CASES = 2_000  # shapes that exclusions may add to one schema, in all: each is a rule, and so many take seconds


class Shapes:
    def __init__(self, document: Document) -> None:
        self.document = document
        self.negations = Negations(document)
        self.known: dict[Schema, list[Shape]] = {}
        self.open: set[Schema] = set()
        self._cases_left = _MOST_CASES
        self._cases: dict[Shape, list[Shape]] = {}
        self._possible: dict[tuple[tuple[Schema, ...], int], bool] = {}

    def of(self, schemas: Iterable[Schema]) -> list[Shape]:
        """The shapes of the values that satisfy all of `schemas`."""
        return [case for shape in self._all_of(schemas) for case in self._cases_of(shape)]

    def named_schemas(self, shape: Shape, name: str) -> list[Schema]:
        """What applies to the property `name`."""
        patterns = strings.key_patterns(shape, self.document)
        return self.property_schemas(shape, name, [text for text in patterns if contains(patterns[text], name)])

    def may_exist(self, schemas: Iterable[Schema], depth: int = _LOOKAHEAD) -> bool:
        """False only if no value satisfies all of `schemas`."""
        key = tuple(schemas), depth
        if key not in self._possible:
            shapes = (shape for shape in self._all_of(key[0]) if self._is_possible(shape, depth))
            self._possible[key] = any(next(self._subtracted(shape, depth), None) for shape in shapes)
        return self._possible[key]

    def property_schemas(self, shape: Shape, name: str | None, patterns: Sequence[str] = ()) -> list[Schema]:
        """What applies to a property that matches exactly `patterns`. `name` is None if no schema lists it."""
        found = []
        for schema in shape.schemas:
            mine = [value for key, value in schema.keywords.get("patternProperties", {}).items() if key in patterns]
            if name in schema.keywords.get("properties", ()):
                mine.append(schema.keywords["properties"][name])
            found += mine or [schema.keywords.get("additionalProperties", True)]
        return [self.document.schema(value) for value in found]

    def _all_of(self, schemas: Iterable[Schema]) -> list[Shape]:
        """The shapes, with their exclusions. A schema beside its own negation is seen before either multiplies out."""
        schemas = list(schemas)
        if len(schemas) == 1:
            return self._expand(schemas[0])
        if negated := [schema.keywords["not"] for schema in schemas if isinstance(schema.keywords.get("not"), Schema)]:
            distinct = {schema.content: schema for schema in schemas}
            if any(schema.content in distinct for schema in negated):
                return []
            schemas = [*distinct.values()]
        return self._meet(map(self._expand, schemas))

    def _cases_of(self, shape: Shape) -> list[Shape]:
        """`shape`, as shapes without exclusions."""
        owner = next((schema for schema in shape.schemas if schema.exclusion), None)
        if owner is None or owner.exclusion is None:
            return [shape]
        if shape not in self._cases:
            cases = list(islice(self._subtracted(shape, _LOOKAHEAD), self._cases_left + 2))
            if len(cases) > self._cases_left + 1:
                self.document.leave_to_a_check(owner, owner.exclusion.keyword)
                self._cases_left = 0
                cases = self._cases_of(Shape(tuple(schema for schema in shape.schemas if schema is not owner)))
            else:
                self._cases_left -= len(cases[1:])
            self._cases[shape] = list({frozenset(case.schemas): case for case in cases}.values())
        return self._cases[shape]

    def _subtracted(self, shape: Shape, depth: int) -> Iterator[Shape]:
        """A depth-first search, whose nodes are a shape and the shapes that it has yet to be kept out of."""
        waiting: list[tuple[Shape, list[Shape]]] = [(shape, [])]
        while waiting:
            shape, excluded = waiting.pop()
            shape, more = self._parted(shape)
            excluded = [other for other in (*excluded, *more) if self._is_possible(shape & other, depth)]
            if not excluded:
                yield shape
                continue
            ways = [shape & way for way in self._ways_out(excluded[0], shape)]
            ways = [shape] if shape in ways else ways
            waiting += [(way, excluded[1:]) for way in ways if self._is_possible(way, depth)][::-1]

    def _parted(self, shape: Shape) -> tuple[Shape, list[Shape]]:
        """`shape` without its exclusions, and the shapes that those exclude."""
        excluded = (each for schema in shape.schemas if schema.exclusion for each in schema.exclusion.schemas)
        plain = Shape(tuple(schema for schema in shape.schemas if not schema.exclusion))
        return plain, [other for schema in excluded for other in self._expand(schema)]

    def _ways_out(self, excluded: Shape, shape: Shape) -> Iterator[Shape]:
        """A value of `shape` is outside `excluded` if it breaks a keyword, or else fits what that shape excludes."""
        plain, twice_excluded = self._parted(excluded)
        kept = {schema.content for schema in shape.schemas}
        for schema in plain.schemas:
            if schema.content not in kept:
                yield from (Shape((way,)) for way in self.negations.ways_to_break(schema))
        yield from (plain & other for other in twice_excluded)

    def _is_possible(self, shape: Shape, depth: int) -> bool:
        """False only if no value has this shape."""
        self.document.spend(_TEST_PARTS)
        types = shape.types()
        for kind, what in SIZE_KEYWORDS.items():
            low, high = shape.bounds(what) if kind in types else (0, None)
            if high is not None and low > high:
                types.remove(kind)
        if "integer" in types and not has_room(shape):
            types -= {"integer", "number"}
        if "string" in types and shape.scalars() is not None and not strings.choices(shape, self.document):
            types.remove("string")
        if types != {"object"} or not depth:
            return bool(types)
        members = [self.named_schemas(shape, name) for name in shape.required()]
        return all(self.may_exist(schemas, deeper) for deeper in (0, depth - 1) for schemas in members)

    def _meet(self, unions: Iterable[list[Shape]]) -> list[Shape]:
        shapes = None
        for union in unions:
            met = union if shapes is None else (one & other for one, other in product(shapes, union))
            self.document.spend(len(union) * (1 if shapes is None else len(shapes)))
            shapes = [shape for shape in dict.fromkeys(met) if shape.types()]
        return [Shape(())] if shapes is None else shapes

    def _expand(self, schema: Schema) -> list[Shape]:
        if schema in self.open:
            raise self.document.error(schema, "its $ref leads back to it without entering an array or an object")
        if schema not in self.known:
            self.document.check(schema)
            self.open.add(schema)
            self.document.source.limits.check("nesting", len(self.open), "a chain of $ref in the schema")
            self.known[schema] = self._meet(self._unions(schema))
            self.open.remove(schema)
            if MATCHING in schema.keywords and not any("string" in shape.types() for shape in self.known[schema]):
                message = f"{MATCHING!r} is for strings, and this value is never one; for a list, put it on the items"
                raise self.document.error(schema, message)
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
            unions.append(self._one_of(schema))
        if "not" in keywords:
            unions.append(self._excluding(schema, "not", [keywords["not"]]))
        if "if" in keywords and "then" in keywords:
            unions.append(self._implying(schema, "if", keywords["if"], keywords["then"]))
        if "if" in keywords and "else" in keywords:
            unions.append(self._implying(schema, "if", self.negations.opposite(keywords["if"]), keywords["else"]))
        for keyword in DEPENDENCIES:
            for name, needs in keywords.get(keyword, {}).items():
                present = Schema({"type": "object", "required": [name]}, schema.pointer)
                needed = Schema({"required": needs}, schema.pointer) if isinstance(needs, list) else needs
                unions.append(self._implying(schema, keyword, present, needed))
        return unions

    def _excluding(self, owner: Schema, keyword: str, values: list[Any]) -> list[Shape]:
        schemas = tuple(map(self.document.schema, values))
        for schema in schemas:
            self._expand(schema)  # while `owner` is open, so that a cycle shows
        return [Shape((Schema({}, owner.pointer, exclusion=Exclusion(keyword, schemas)),))]

    def _one_of(self, schema: Schema) -> list[Shape]:
        branches, tag = schema.keywords["oneOf"], schema.keywords.get("discriminator")
        tagged = [Shape(())]
        if isinstance(tag, dict) and isinstance(tag.get("propertyName"), str):  # OpenAPI and Pydantic require it
            tagged = [Shape((Schema({"required": [tag["propertyName"]]}, schema.pointer),))]
        shapes = []
        for index, branch in enumerate(branches):
            alone = self._excluding(schema, "oneOf", branches[:index] + branches[index + 1 :])
            shapes += self._meet([tagged, self._expand(self.document.schema(branch)), alone])
        return shapes

    def _implying(self, owner: Schema, keyword: str, premise: Any, consequence: Any) -> list[Shape]:
        """No value may fit `premise` without fitting `consequence`."""
        return self._excluding(owner, keyword, [Schema({"allOf": [premise], "not": consequence}, owner.pointer)])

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
            elif type(value) in SCALAR_TYPES:
                scalars.append((SCALAR_TYPES[type(value)], value))
            else:
                raise self.document.error(owner, f"{value} is not a JSON value")
        plain = Schema({}, owner.pointer, scalars=tuple(dict.fromkeys(scalars)))
        return [Shape((plain,)), *(Shape((Schema(keywords, owner.pointer),)) for keywords in compound)]

"""Resolves `$ref` within one document, with the `referencing` library. Nothing is ever fetched.

Real schemas mix drafts, and keep subschemas under keys that no draft knows, such as OpenAPI's `components`. So the
library is given one dialect that covers all drafts.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from typing import Any

from referencing import Anchor, Registry, Specification
from referencing.exceptions import InvalidAnchor, NoSuchAnchor, PointerToNowhere, Unresolvable

from grammarc.errors import did_you_mean

JsonObject = dict[str, Any]

_ROOT_URI = "file:///schema"
_HOLD_DATA = ("const", "enum", "default", "examples", "example")
_HOLD_NAMED_SCHEMAS = ("properties", "patternProperties", "$defs", "definitions", "dependentSchemas")


class BrokenReference(Exception):
    """Its text completes the sentence "the $ref ..."."""


class References:
    """Up to Draft 4 a schema is named by `id`, and later by `$id`. The declared draft's keyword is tried first."""

    def __init__(self, root: JsonObject) -> None:
        self.resolvers = [_Resolver(root, ("$id",)), _Resolver(root, ("$id", "id"))]
        if any(draft in str(root.get("$schema")) for draft in ("draft-03", "draft-04")):
            self.resolvers.reverse()

    def look_up(self, reference: str, scopes: Sequence[JsonObject]) -> Any:
        """`scopes` are the objects with an identifier that enclose the reference, outermost first."""
        declared, other = self.resolvers
        try:
            return declared.look_up(reference, scopes)
        except BrokenReference as failure:
            try:
                return other.look_up(reference, scopes)
            except BrokenReference:
                raise failure from None


class _Resolver:
    def __init__(self, root: JsonObject, id_keywords: Sequence[str]) -> None:
        self.root = root
        self.id_keywords = id_keywords
        self.dialect: Specification[Any] = Specification(  # type: ignore[call-arg]  # mypy cannot see its attrs fields
            name="any draft",
            id_of=lambda schema: self._identifier(schema).partition("#")[0] or None,
            subresources_of=_subschemas,
            anchors_in=self._anchors,
            maybe_in_subresource=lambda segments, resolver, subresource: resolver,  # callers pass their scopes
        )
        self.registry: Registry[Any] = Registry().with_resource(_ROOT_URI, self.dialect.create_resource(root))

    @functools.cached_property
    def crawled(self) -> Registry[Any]:
        return self.registry.crawl()

    def look_up(self, reference: str, scopes: Sequence[JsonObject]) -> Any:
        try:
            if reference.startswith("#/") and all(scope is self.root for scope in scopes):  # needs no crawl
                return self.registry.resolver(_ROOT_URI).lookup(reference).contents
            resolver = self.crawled.resolver(_ROOT_URI)
            for scope in scopes:
                resolver = resolver.in_subresource(self.dialect.create_resource(scope))
            return resolver.lookup(reference).contents
        except PointerToNowhere as error:
            missing = error.__cause__.args[0] if isinstance(error.__cause__, KeyError) else ""
            raise BrokenReference(f"leads nowhere{did_you_mean(missing, _keys(self.root))}") from None
        except (NoSuchAnchor, InvalidAnchor):
            raise BrokenReference("names no $anchor") from None
        except Unresolvable:
            raise BrokenReference("is not in this document; put what it names in $defs") from None
        except (TypeError, ValueError):  # a step into a number, a word as an array's index, or a malformed URI
            raise BrokenReference("leads nowhere") from None

    def _identifier(self, schema: JsonObject) -> str:
        return next((schema[keyword] for keyword in self.id_keywords if isinstance(schema.get(keyword), str)), "")

    def _anchors(self, dialect: Specification[Any], schema: JsonObject) -> list[Anchor[Any]]:
        names = (schema.get("$anchor"), self._identifier(schema).partition("#")[2])
        resource = dialect.create_resource(schema)
        return [Anchor(name, resource) for name in names if name and isinstance(name, str)]  # type: ignore[call-arg]


def _subschemas(schema: JsonObject) -> Iterator[JsonObject]:
    for keyword, value in schema.items():
        if keyword in _HOLD_DATA:
            continue
        if keyword in _HOLD_NAMED_SCHEMAS and isinstance(value, dict):
            value = list(value.values())
        for member in value if isinstance(value, list) else [value]:
            if isinstance(member, dict):
                member.pop("$schema", None)  # it constrains nothing, and the library would leave our dialect here
                yield member


def _keys(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        for key, member in value.items():
            yield key
            yield from _keys(member)

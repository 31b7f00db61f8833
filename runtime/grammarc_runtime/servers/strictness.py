"""Which schemas OpenAI enforces. It refuses a request that calls any other `strict`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

Json = dict[str, Any]

_DEEPEST, _MOST_PROPERTIES, _MOST_CHOICES, _MOST_CHARACTERS = 10, 5_000, 1_000, 15_000  # OpenAI's limits
_NOT_EVERYWHERE = {"minLength", "maxLength"}  # Azure's models, and those that are fine-tuned, refuse these


def is_strict(schema: Json) -> bool:
    """`schema` has only the keywords that `portable` writes."""
    parts = list(_parts(schema, 1))
    choices = [choice for part, _ in parts for choice in part.get("enum", ())]
    return (
        schema.get("type") == "object"
        and all(depth <= _DEEPEST and _is_strict_part(part) for part, depth in parts)
        and sum(len(part.get("properties", ())) for part, _ in parts) <= _MOST_PROPERTIES
        and len(choices) <= _MOST_CHOICES
        and sum(len(str(choice)) for choice in choices) <= _MOST_CHARACTERS
    )


def _is_strict_part(part: Json) -> bool:
    """Each has a type, each array the schema of its items, and each object requires all its keys and allows no
    other."""
    if "$ref" in part or "anyOf" in part:
        return "anyOf" in part or len(part) == 1
    types = part.get("type", ())
    if "object" in types:
        has_only_required = set(part.get("required", ())) == set(part.get("properties", ()))
        return "properties" in part and has_only_required and part.get("additionalProperties") is False
    return bool(types) and ("array" not in types or "items" in part) and not part.keys() & _NOT_EVERYWHERE


def _parts(schema: Json, depth: int) -> Iterator[tuple[Json, int]]:
    yield schema, depth
    for inner in (*schema.get("properties", {}).values(), *([schema["items"]] if "items" in schema else ())):
        yield from _parts(inner, depth + 1)
    for inner in (*schema.get("anyOf", ()), *schema.get("$defs", {}).values()):
        yield from _parts(inner, depth)

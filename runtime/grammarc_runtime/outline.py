"""A JSON Schema in the words that a model is shown.

Small models write a schema back if they are shown one, and fill in an outline of it.
"""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")

_OPENING = "Reply with only JSON, of this form:"
_NO_VALUE = "Write null for a value that is not given."
_NO_OPTIONAL_VALUE = "Leave out an optional key that has no value."
_OPENINGS = {
    "boolean": "Reply with only true or false",
    "integer": "Reply with only a number",
    "number": "Reply with only a number",
    "array": "Reply with only a JSON array",
}
"""Shown the bare name of a type, a small model writes that name. Offered null for its whole answer, it writes null."""
_OWN_KEYWORD = "x-grammarc"
_FIRST_NAMES = "x-grammarc-first-names"
_IN_WORDS = ("type", "enum", "const", "properties", "required", "items", "anyOf", "oneOf", "allOf", "description")
_UNSHOWN = ("$", "title", "definitions", "discriminator", _OWN_KEYWORD)  # by how they start
_MOST_CHOICES = 100  # of a record's own list; more would crowd out the input


def outline(schema: Any, record: Mapping[str, Any], *, with_bounds: bool = True) -> str:
    """`record` has the lists that its fields choose from."""
    schema = by_first_names(schema)
    writer = _Writer(schema, record, () if with_bounds else BOUNDS)
    described, kind = writer.described(schema, ""), str(schema.get("type")) if isinstance(schema, dict) else ""
    has_own_words = kind in _OPENINGS and described.startswith(kind)
    opening = _OPENINGS[kind] + described.removeprefix(kind) if has_own_words else f"{_OPENING} {described}"
    return "\n".join([opening, *[_NO_VALUE] * writer.has_keys, *[_NO_OPTIONAL_VALUE] * writer.has_optional])


def is_in(schema: Any, prompt: str) -> bool:
    """Whether a prompt holds the schema, in whatever layout or order: whether it has all of its words."""
    said = set(re.findall(r"\w+", prompt))
    bare = _without_notes(schema)
    spellings = (json.dumps(bare, ensure_ascii=only_ascii) for only_ascii in (False, True))
    return any(said.issuperset(set(re.findall(r"\w+", it)) - {"true", "false", "null"}) for it in spellings)


def by_first_names(part: Any) -> Any:
    """A schema in which each field of a Pydantic model has only the first of its names."""
    if not isinstance(part, dict):
        return list(map(by_first_names, part)) if isinstance(part, list) else part
    if isinstance(first := part.get(_FIRST_NAMES), dict):
        part = {key: it for key, it in part.items() if key not in ("allOf", "anyOf", _FIRST_NAMES)} | first
    return {key: by_first_names(it) for key, it in part.items()}


def target_of(reference: str, root: Any) -> Any:
    """The part of a schema that a `$ref` names; None if it is not in `root`."""
    with suppress(Unresolvable):
        return Registry().resolver_with_root(DRAFT202012.create_resource(root)).lookup(reference).contents
    return None


def _without_notes(part: Any) -> Any:
    if not isinstance(part, dict):
        return list(map(_without_notes, part)) if isinstance(part, list) else part
    notes = [
        key for key in part if key.startswith((_OWN_KEYWORD, "$schema", "title")) and not isinstance(part[key], dict)
    ]
    return {key: _without_notes(value) for key, value in part.items() if key not in notes}


class _Writer:
    def __init__(self, root: Any, record: Mapping[str, Any], hidden: tuple[str, ...]) -> None:
        self._root, self._record, self._hidden = root, record, (*_IN_WORDS, *hidden)
        self._written: set[str] = {"#"}  # the references to objects whose keys have been listed
        self.has_keys = self.has_optional = False

    def described(self, schema: Any, indent: str) -> str:
        """One line, and then a line for each key of an object."""
        if not isinstance(schema, dict):
            return "any value" if schema else "nothing"
        if isinstance(reference := schema.get("$ref"), str):
            target, own = target_of(reference, self._root), {key: it for key, it in schema.items() if key != "$ref"}
            if reference in self._written or not isinstance(target, dict):
                return f"another {reference.rpartition('/')[2].strip('#') or 'value'}, as above"
            self._written |= {reference} if "properties" in target or "$ref" in json.dumps(target) else set()
            return self.described(target | own, indent)
        facts = [f"{key} {_json(it)}" for key, it in schema.items() if self._is_shown(key, it)]
        head = ", ".join(filter(None, [self._kind(schema), *facts]))
        head += f" ({schema['description']})" if "description" in schema else ""
        return " ".join(filter(None, [head.strip(), *self._inside(schema, indent)])) or "any value"

    def _is_shown(self, keyword: str, argument: Any) -> bool:
        is_plain = keyword == "additionalProperties" and isinstance(argument, bool)
        return not (is_plain or keyword in self._hidden or keyword.startswith(_UNSHOWN))

    def _kind(self, schema: dict[str, Any]) -> str:
        expression = str(schema.get(_OWN_KEYWORD, ""))
        listed = re.fullmatch(r"one_of\((\w+)\)", expression)
        items = self._record.get(listed[1]) if listed else None
        if isinstance(items, list | tuple) and len(items) <= _MOST_CHOICES:
            return " or ".join(_json(str(item)) for item in items)
        if "enum" in schema or "const" in schema:
            return " or ".join(map(_json, schema.get("enum", [schema.get("const")])))
        kinds = schema.get("type", "object" if "properties" in schema else [])
        quote = ", copied exactly from the text" if re.search(r"\b(span|substring)\(", expression) else ""
        return " or ".join([kinds] if isinstance(kinds, str) else kinds) + quote

    def _inside(self, schema: dict[str, Any], indent: str) -> list[str]:
        parts = []
        if properties := schema.get("properties"):
            lines, self.has_keys = ["with these keys:"], True
            for key, value in properties.items():
                is_optional = key not in schema.get("required", ())
                self.has_optional |= is_optional
                lines.append(
                    f"{indent}- {_json(key)}{' (optional)' * is_optional}: {self.described(value, indent + '  ')}"
                )
            parts.append("\n".join(lines))
        if isinstance(schema.get("items"), dict):
            parts.append(f"in which each item is: {self.described(schema['items'], indent)}")
        for keyword, word in (("anyOf", "or"), ("oneOf", "or"), ("allOf", "and")):
            branches = [self.described(branch, indent) for branch in schema.get(keyword, ())]
            gap = f"\n{indent}" if any("\n" in branch for branch in branches) else " "
            parts.append(f"{gap}{word} ".join(branches))
        return parts


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)

"""A schema for a server: in standard keywords that every engine takes, and so perhaps looser than the original.

Engines turn a schema into a grammar, and fail on much that is standard: Ollama crashes on `\\d` in a pattern and on a
large bound, and does not follow a reference under a nested `$id`. A keyword that is left out goes into the description,
where the model may still read it. Whatever the server then writes is checked against the original.
"""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from typing import Any

from grammarc.json.schemas.document import FIRST_NAMES
from grammarc.json.schemas.formats import OF_PYDANTIC
from grammarc.json.schemas.references import BrokenReference, References

Json = dict[str, Any]

_LARGEST_COUNT = 100  # an engine writes a rule for each repetition
_LARGEST_BOUND = 2**31  # and reads an integer's bounds into a machine word
_COUNTS = ("minLength", "maxLength", "minItems", "maxItems")
_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")
_FORMATS = ("date", "time", "date-time", "uuid")
_TOLD_IN_WORDS = ("enum", "const", *_COUNTS, *_BOUNDS, "pattern", "format", "multipleOf", "uniqueItems", "default")
_PLAIN_PATTERN = re.compile(r"\^(?:(?:[\w :/@,#=-]|\\\.|\[[\w .:/@,-]+\])(?:[?*+]|\{\d\d?(?:,\d\d?)?\})?)+\$", re.A)
_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean", type(None): "null"}
_TYPES |= {list: "array", dict: "object"}


def portable(schema: Any, *, limits_values: bool = True) -> Json:
    """Returns a schema that accepts every value that `schema` does, if a field with aliases has its first name.

    All its references lead into one `$defs` at its root. Unless it `limits_values`, it only describes each bound and
    choice, so that an engine which enforces it cannot turn 1500 into 150."""
    root = json.loads(json.dumps(schema))  # `References` changes it
    if not isinstance(root, dict):
        return {}
    writer = _Writer(root, limits_values)
    written = writer.written(writer.target(root["$ref"], [root]) if set(root) - {"$defs"} == {"$ref"} else root, [root])
    return written | ({"$defs": writer.definitions} if writer.definitions else {})


class _Writer:
    def __init__(self, root: Json, limits_values: bool) -> None:
        self._own_keywords = _own_keywords if limits_values else _only_type
        self._references, self._names = References(root), dict[int, str]()
        self.definitions: dict[str, Json] = {}

    def target(self, reference: str, scopes: Sequence[Json]) -> Any:
        try:
            return self._references.look_up(reference, scopes)
        except BrokenReference:
            return True

    def written(self, schema: Any, scopes: Sequence[Json]) -> Json:
        """`scopes` are the schemas around it that have an identifier, the root first."""
        if not isinstance(schema, dict):
            return {}
        scopes = [*scopes, schema] if "$id" in schema and schema is not scopes[-1] else scopes
        if isinstance(schema.get("$ref"), str):  # under the older drafts, what stands beside it has no effect
            schema = {key: schema[key] for key in ("$ref", "description", "default") if key in schema}
        if FIRST_NAMES in schema:
            schema = {key: it for key, it in schema.items() if key not in ("allOf", "anyOf")} | schema[FIRST_NAMES]
        schema = self._with_parts(schema, scopes)
        own = self._own_keywords(schema) | self._members(schema, scopes)
        kept = {*own, "const"} if "enum" in own else own
        left_out = [f"{key} {_in_words(schema[key])}" for key in _TOLD_IN_WORDS if key in schema and key not in kept]
        left_out += ["an integer"] * (schema.get("type") == "integer" != own["type"])
        said = [schema.get("description"), *[f"({', '.join(left_out)})"] * bool(left_out)]
        description = " ".join(map(str, filter(None, said)))
        if not own.keys() & {"properties", "items", "enum"}:  # engines follow either these or what it combines
            own = self._combined(schema, scopes) or own
        return own | ({"description": description} if description else {})

    def _with_parts(self, schema: Json, scopes: Sequence[Json]) -> Json:
        """Engines merge the parts of an `allOf` in ways that the standard does not, so their keys are listed here."""
        parts = [
            self.target(it["$ref"], scopes) if isinstance(it, dict) and "$ref" in it else it
            for it in schema.get("allOf", ())
        ]
        listing = [it for it in (*parts, schema) if isinstance(it, dict) and "properties" in it]
        if len(listing) < 2:
            return schema
        properties = {key: inner for part in listing for key, inner in part["properties"].items()}
        required = dict.fromkeys(key for part in listing for key in part.get("required", ()))
        return schema | {"properties": properties, "required": list(required)}

    def _members(self, schema: Json, scopes: Sequence[Json]) -> Json:
        written: Json = {}
        if properties := schema.get("properties"):
            written["properties"] = {key: self.written(it, scopes) for key, it in properties.items() if it is not False}
        if required := [key for key in schema.get("required", ()) if key in written.get("properties", ())]:
            written["required"] = required
        if "additionalProperties" in schema and "patternProperties" not in schema:
            others = schema["additionalProperties"]
            written["additionalProperties"] = others if isinstance(others, bool) else self.written(others, scopes)
        if isinstance(schema.get("items"), dict) and "prefixItems" not in schema:
            written["items"] = self.written(schema["items"], scopes)
        return written

    def _combined(self, schema: Json, scopes: Sequence[Json]) -> Json:
        """Of an `allOf` that lists no keys, only a sole part is kept."""
        if isinstance(schema.get("$ref"), str):
            return {"$ref": f"#/$defs/{self._defined(schema['$ref'], scopes)}"}
        if len(schema.get("allOf", ())) == 1:
            return self.written(schema["allOf"][0], scopes)
        branches = [
            self.written(it, scopes) for it in schema.get("anyOf") or schema.get("oneOf") or () if it is not False
        ]
        is_typed = all(branch.keys() & {"type", "$ref", "anyOf"} for branch in branches)
        return {"anyOf": branches} if branches and is_typed else {}

    def _defined(self, reference: str, scopes: Sequence[Json]) -> str:
        target = self.target(reference, scopes)
        if id(target) not in self._names:
            name = re.sub(r"\W", "", reference.rpartition("/")[2], flags=re.A) or "root"
            name += str(len(self._names)) * (name in self._names.values())
            self._names[id(target)] = name
            self.definitions[name] = self.written(target, scopes if reference.startswith("#") else scopes[:1])
        return self._names[id(target)]


def _own_keywords(schema: Json) -> Json:
    """Those that hold no schema. Each schema gets its type, as OpenAI demands, if its other keywords imply one."""
    choices = [schema["const"]] if "const" in schema else schema.get("enum", [])
    implied = sorted({_TYPES[type(choice)] for choice in choices}) or ["object"] * ("properties" in schema)
    types = schema.get("type") or (implied[0] if len(implied) == 1 else implied)
    if choices:
        return {"type": types, "enum": choices}
    own = {"type": types} if types else {}
    own |= {key: int(schema[key]) for key in _COUNTS if schema.get(key, _LARGEST_COUNT + 1) <= _LARGEST_COUNT}
    own |= {key: it for key in _BOUNDS if type(it := schema.get(key)) is int and abs(it) < _LARGEST_BOUND}
    if schema.get("format") in _FORMATS:
        own["format"] = schema["format"]
    elif _PLAIN_PATTERN.fullmatch(pattern := re.sub(r"\\d(?![^\[]*\])", "[0-9]", schema.get("pattern", ""))):
        own["pattern"] = pattern
    return own


def _only_type(schema: Json) -> Json:
    """An integer becomes any number, so that 0.5 need not become 0."""
    types = _own_keywords(schema).get("type")
    listed = list(
        dict.fromkeys(it.replace("integer", "number") for it in ([types] if isinstance(types, str) else types or ()))
    )
    return {"type": listed[0] if len(listed) == 1 else listed} if listed else {}


def _in_words(argument: Any) -> str:
    return json.dumps(argument.removeprefix(OF_PYDANTIC) if isinstance(argument, str) else argument, ensure_ascii=False)

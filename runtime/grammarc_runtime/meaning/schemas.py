"""What a JSON Schema lists, at any depth: its keys, its choices and its bounds."""

from __future__ import annotations

import json
import re
from decimal import Decimal
from functools import cached_property
from typing import Any

from grammarc_runtime.meaning.spellings import words_in
from grammarc_runtime.outline import BOUNDS
from grammarc_runtime.request import Request

_KEY = re.compile(r"""["']([^"'\n]+)["']\s*:""")


def folded(key: str) -> str:
    """Without what writers vary: case, and the marks between its words."""
    return "".join(words_in(key))


class Listed:
    """Under a spec that is no schema, nothing is listed."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self._parts: list[dict[str, Any]] = []
        waiting = [request.language.constraint.json_schema]
        while waiting:
            part = waiting.pop()
            self._parts += [part] if isinstance(part, dict) and isinstance(part.get("properties", {}), dict) else []
            waiting += part.values() if isinstance(part, dict) else part if isinstance(part, list) else ()
        self.keys = {folded(key): key for part in self._parts for key in part.get("properties", ())}
        is_map = (isinstance(it.get("additionalProperties"), dict) or "patternProperties" in it for it in self._parts)
        self._takes_any_key = not self.keys or any(is_map)
        self.constants = [part["const"] for part in self._parts if isinstance(part.get("const"), str)]
        self.bars_repeats = any(part.get("uniqueItems") is True for part in self._parts)

    @property
    def sole_quote(self) -> str | None:
        """The key of a schema that is an object with one field, if that is a quote."""
        root = self._parts[0] if self._parts else {}
        fields = root.get("properties", {}) if root.get("type") == "object" else {}
        is_quote = len(fields) == 1 == len(self.keys) and re.search(
            r'"x-grammarc": "(span|substring)\(', json.dumps(fields)
        )
        return next(iter(fields)) if is_quote and '"array"' not in json.dumps(fields) else None

    def takes(self, key: str) -> bool:
        return self._takes_any_key or folded(key) in self.keys

    def is_foreign(self, text: str) -> bool:
        """Whether half of the keys in a text are not the schema's, or the text is the schema itself, written back."""
        keys = _KEY.findall(text)
        is_schema = {"type", "properties"} <= set(keys) and "properties" not in self.keys and bool(self.keys)
        return is_schema or 2 * sum(map(self.takes, keys)) <= len(keys) > 0

    def units(self, key: str) -> list[str]:
        """The words that describe this key, where its values are numbers."""
        fields = (part.get("properties", {}).get(key) for part in self._parts)
        numeric = (it for it in fields if isinstance(it, dict) and it.get("type") in ("number", "integer"))
        return [word for field in numeric for word in words_in(str(field.get("description", "")))]

    @cached_property
    def choices(self) -> set[str]:
        """Those of the record's own lists too."""
        lists = [part.get("enum", [part.get("const")]) for part in self._parts]
        lists += [self._request.record.get(name) for name in self._request.language.constraint.params]
        return {item for items in lists if isinstance(items, list | tuple) for item in items if isinstance(item, str)}

    @cached_property
    def bounds(self) -> list[tuple[str, Decimal]]:
        """Each keyword that bounds a number, with its bound."""
        found = ((keyword, part.get(keyword)) for part in self._parts for keyword in BOUNDS)
        return [(keyword, Decimal(str(bound))) for keyword, bound in found if type(bound) in (int, float)]

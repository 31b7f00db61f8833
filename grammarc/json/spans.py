"""Where each value of a valid JSON text stands."""

from __future__ import annotations

import json
import re
from collections.abc import Container
from dataclasses import dataclass, field

Path = tuple[str | int, ...]

_TOKEN = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|[\[\]{}]|[^\s,:\[\]{}"]+')
_SKIPPER = json.JSONDecoder(parse_int=str, parse_float=str)


@dataclass(slots=True)
class Span:
    """A value is `text[start:end]`. Its member starts at `first`, which in an object is its key."""

    first: int
    start: int
    end: int
    key_end: int = 0
    name: str | int = 0
    parent: Span | None = None
    members: list[Span] = field(default_factory=list)
    by_name: dict[str | int, Span] = field(default_factory=dict)  # the last of each name, as parsers have it

    def find(self, path: Path) -> Span:
        span = self
        for name in path:
            span = span.by_name[name]
        return span

    def path(self) -> Path:
        names, span = [], self
        while span.parent:
            names.append(span.name)
            span = span.parent
        return tuple(names[::-1])


def spans(text: str, opened: Container[Path] | None = None) -> list[Span]:
    """Every value, in the order in which they start; or only the members of those whose paths are `opened`."""
    found: list[Span] = []
    inside: Span | None = None
    key: re.Match[str] | None = None
    position = 0
    while token := _TOKEN.search(text, position):
        position = token.end()
        if inside and token[0] in "]}":
            inside.end, inside = token.end(), inside.parent
        elif inside and key is None and text[inside.start] == "{":
            key = token
        else:
            span = Span((key or token).start(), token.start(), token.end(), key.end() if key else 0, parent=inside)
            found.append(span)
            if inside:
                span.name = (
                    len(inside.members) if key is None else json.loads(key[0]) if "\\" in key[0] else key[0][1:-1]
                )
                inside.members.append(span)
                inside.by_name[span.name] = span
            key = None
            if token[0] in "[{" and (opened is None or span.path() in opened):
                inside = span
            elif token[0] in "[{":
                position = span.end = _SKIPPER.raw_decode(text, span.start)[1]
    return found


def pointer(path: Path) -> str:
    """As RFC 6901 writes it."""
    return "".join("/" + str(name).replace("~", "~0").replace("/", "~1") for name in path)


def folded(name: str) -> str:
    """A key without what writers vary: case, and spaces, hyphens or underscores between its words."""
    return re.sub(r"[\s_-]", "", name).casefold()

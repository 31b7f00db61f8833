"""Where each value stands in a valid JSON text."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

_JSON_TOKEN = re.compile(rb'"[^"\\]*(?:\\.[^"\\]*)*"|[\[\]{}]|[^\s,:\[\]{}"]+', re.S)


class Place(NamedTuple):
    """The bytes of the output that hold a value, without a closing quote or bracket."""

    pointer: str
    start: int
    end: int


def in_pointer(key: str | int) -> str:
    """A key or an index, as a JSON Pointer spells it."""
    return str(key).replace("~", "~0").replace("/", "~1")


def item_texts(array: str) -> list[str]:
    """Each item of a JSON array, or value of an object, as it is written, so that no digit of a number is lost."""
    data = array.encode(errors="surrogatepass")
    items = (it for it in places(data) if it.pointer.count("/") == 1)
    return [data[it.start : it.end + (data[it.start] in b'"[{')].decode(errors="surrogatepass") for it in items]


def places(text: bytes) -> Iterator[Place]:
    """Every value inside a JSON object or array, in order."""
    tokens = _JSON_TOKEN.finditer(text)

    def members(opener: re.Match[bytes], pointer: str) -> tuple[list[Place], int]:
        """The places inside, and where the closing bracket stands."""
        found, index = [], 0
        while (first := next(tokens))[0] not in (b"]", b"}"):
            is_member = opener[0] == b"{"
            name = in_pointer(json.loads(first[0])) if is_member else index
            value = next(tokens) if is_member else first
            inner, end = list[Place](), value.end() - value[0].endswith(b'"')
            if value[0] in (b"[", b"{"):
                inner, end = members(value, f"{pointer}/{name}")
            found += [Place(f"{pointer}/{name}", value.start(), end), *inner]
            index += 1
        return found, first.start()

    yield from members(next(tokens), "")[0]

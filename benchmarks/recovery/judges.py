"""Whether a returned value has the data of the text. No judge uses either tool."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any

_COMPLETE_VALUE = re.compile(r'"(?:[^"\\]|\\.)*"(:?)|"(?:[^"\\]|\\.)*\\?\Z()|[-\w.+]+(?=[,\n])')


def leaves(value: Any, key: str | None = None) -> Iterator[tuple[str | None, Any]]:
    """Each scalar, with its key if it has one."""
    if isinstance(value, dict):
        for name, member in value.items():
            yield from leaves(member, name)
    elif isinstance(value, list):
        for item in value:
            yield from leaves(item)
    else:
        yield key, value


def is_same(one: Any, other: Any) -> bool:
    return one == other and [isinstance(it, bool) for _, it in sorted_leaves(one)] == [
        isinstance(it, bool) for _, it in sorted_leaves(other)
    ]


def sorted_leaves(value: Any) -> list[tuple[str | None, Any]]:
    return list(leaves(json.loads(json.dumps(value, sort_keys=True))))


def keeps_what_was_written(value: Any, whole: Any, text: str) -> bool:
    """For a `text` that was cut off: `value` is a start of `whole`, with every value that the text completes."""
    complete = sum(not found[1] and found[2] is None for found in _COMPLETE_VALUE.finditer(text))
    return is_start(value, whole) and len(list(leaves(value))) >= complete - text.endswith('"')


def is_start(part: Any, whole: Any) -> bool:
    if isinstance(whole, dict) and isinstance(part, dict):
        names = list(whole)[: len(part)]
        return set(names) == set(part) and is_start([part[it] for it in names], [whole[it] for it in names])
    if isinstance(whole, list) and isinstance(part, list):
        last = len(part) - 1
        return not part or (last < len(whole) and part[:last] == whole[:last] and is_start(part[last], whole[last]))
    return part == whole or json.dumps(whole).startswith(json.dumps(part).removesuffix('"'))


def stands_in(value: Any, text: str) -> bool:
    """For a real output: there is data, each scalar is written after its key, and an item is written somewhere."""
    found = list(leaves(value))
    return bool(found) and all(re.search(_pattern(key, leaf), text, re.I) for key, leaf in found)


def _pattern(key: str | None, leaf: Any) -> str:
    if isinstance(leaf, str):
        written = (
            f"(?:{re.escape(leaf)}|{re.escape(json.dumps(leaf, ensure_ascii=False)[1:-1])})" if leaf else "[\"']{2}"
        )
    elif isinstance(leaf, bool) or leaf is None:
        written = "(?:null|none)" if leaf is None else str(leaf)
    else:
        digits = re.escape(str(int(leaf) if leaf == int(leaf) else leaf))
        written = rf"(?<![\d.]){digits}(?:\.?0*)(?![\d.]| *[-+*/] *\d)"
    name = "" if key is None else r"[\s_-]?".join(map(re.escape, re.split(r"[\s_-]", key))) + r"[\"'*]*\s*[:=]\s*[\"']?"
    return name + written

"""Known ways to damage a valid instance, each leaving its data to be recovered."""

from __future__ import annotations

import json
import random
import re
from collections.abc import Callable
from typing import Any

Damage = Callable[[Any, Any, random.Random], str | None]
"""From a value and its schema to a text; None where it does not apply."""

_STRING = r'"(?:[^"\\]|\\.)*"'
_BEFORE = (
    "Sure! Here is the JSON you asked for:\n\n",
    "I filled in each {field} of the schema [see the docs]. Here's the result:\n",
    'The user\'s "request" is clear, so: ',
)
_AFTER = ("\n\nLet me know if you'd like changes!", "\n\nSources: [1], [2].", "\nNote: use {} for an empty object.")


def _pretty(value: Any) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False)


def _outside_strings(pattern: str, new: Callable[[str], str], text: str) -> str:
    return re.sub(f"({pattern})|{_STRING}", lambda it: it[0] if it[1] is None else new(it[0]), text)


def _in_strings(change: Callable[[str], str], text: str) -> str:
    return re.sub(_STRING, lambda it: change(it[0]), text)


def _escapes(replacements: dict[str, str]) -> Damage:
    return lambda value, *_: re.sub(r"\\.", lambda it: replacements.get(it[0], it[0]), _pretty(value))


def _one_member(change: Callable[[Any, dict[str, Any]], Any]) -> Damage:
    """`change` takes a top-level member and its schema, and gives another value or None."""

    def damage(value: Any, schema: Any, rng: random.Random) -> str | None:
        listed = schema.get("properties", {}) if isinstance(value, dict) else {}
        names = [name for name in listed if name in value and isinstance(listed[name], dict)]
        changed = [(name, new) for name in names if (new := change(value[name], listed[name])) is not None]
        return _pretty(value | dict([rng.choice(changed)])) if changed else None

    return damage


def _javascript(value: Any, *_: Any) -> str:
    return _outside_strings(r'"[A-Za-z_]\w*"(?=:)', lambda key: key[1:-1], _pretty(value))


def _draft(value: Any, _: Any, rng: random.Random) -> str:
    draft = _outside_strings(r"true|\d+", lambda old: "false" if old == "true" else "7", json.dumps(value))
    if rng.random() < 0.5:
        return f"<think>\nPerhaps {draft}? Or {{ maybe not.\n</think>\n{_pretty(value)}"
    return f"My first thought was {draft}, but that is wrong. Final answer:\n{_pretty(value)}"


def _cut(value: Any, _: Any, rng: random.Random) -> str:
    text = _pretty(value)
    return text[: rng.randrange(len(text) // 2, len(text))]


def _unlisted_key(value: Any, schema: Any, _: random.Random) -> str | None:
    is_closed = isinstance(value, dict) and schema.get("additionalProperties") is False
    return _pretty(value | {"$$ note": "as asked"}) if is_closed else None


DAMAGES: dict[str, Damage] = {
    "prose": lambda value, _, rng: rng.choice(_BEFORE) + _pretty(value) + rng.choice(_AFTER),
    "fence": lambda value, _, rng: f"{rng.choice(_BEFORE)}\n```json\n{_pretty(value)}\n```{rng.choice(_AFTER)}",
    "draft": _draft,
    "python": lambda value, *_: repr(value),
    "javascript": _javascript,
    "curly quotes": lambda value, *_: _in_strings(lambda it: f"“{it[1:-1]}”", _pretty(value)),
    "unescaped quotes": _escapes({'\\"': '"'}),
    "raw control characters": _escapes({"\\n": "\n", "\\t": "\t"}),
    "stray backslashes": _escapes({"\\\\": "\\"}),
    "comments": lambda value, _, rng: _outside_strings(
        "\n", lambda _: rng.choice(["\n", "\n", " // it's set\n", " /* see {above} */\n"]), _pretty(value)
    ),
    "missing commas": lambda value, _, rng: _outside_strings(",", lambda _: rng.choice([",", ""]), _pretty(value)),
    "extra commas": lambda value, *_: _outside_strings(r"\n *[\]}]", lambda close: "," + close, _pretty(value)),
    "cut": _cut,
    "letter case": _one_member(lambda it, own: it.swapcase() if isinstance(it, str) and "enum" in own else None),
    "quoted number": _one_member(
        lambda it, own: json.dumps(it) if own.get("type") in ("integer", "number", "boolean") else None
    ),
    "item for list": _one_member(lambda it, own: it[0] if own.get("type") == "array" and len(it) == 1 else None),
    "unlisted key": _unlisted_key,
    "several": lambda value, _, rng: f"{rng.choice(_BEFORE)}\n```\n{repr(value)[:-1]},{repr(value)[-1]}\n```",
}

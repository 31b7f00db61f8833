"""Keeps users' text from driving a terminal: whatever a command prints of it goes through one of these."""

from __future__ import annotations

import json
import re
from typing import Any

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")  # and the bidirectional overrides


def visible(text: str) -> str:
    """Returns `text` on one line, with each unprintable character written as an escape."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def visible_lines(text: str) -> str:
    """As `visible`, but keeps the line breaks of `text`."""
    return "\n".join(map(visible, text.split("\n")))


def json_line(value: Any, separators: tuple[str, str] | None = None) -> str:
    """Returns `value` as one line of JSON. Unlike `json.dumps`, it escapes DEL, C1 controls and line separators too."""
    text = json.dumps(value, ensure_ascii=False, separators=separators)
    return text if text.isprintable() else "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in text)


def html_without_controls(html: str) -> str:
    """Returns `html` with each control character written as a character reference."""
    return _CONTROLS.sub(lambda control: f"&#{ord(control[0])};", html)

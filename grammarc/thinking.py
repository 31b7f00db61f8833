"""The thinking that some models write between tags, before their answer."""

from __future__ import annotations

import re

TAG = r"<(?P<closing>/?)(?P<tag>(?i:think|thinking|reasoning))>"


def after_thinking(text: str) -> str:
    """What follows the last thinking; nothing if the text ends inside some."""
    tags = list(re.finditer(TAG, text))
    return text if not tags else text[tags[-1].end() :] if tags[-1]["closing"] else ""


def ends_in_thinking(text: str) -> bool:
    """Whether the text has thinking, and nothing after it."""
    return bool(text.strip()) and not after_thinking(text).strip()

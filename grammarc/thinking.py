"""The thinking that some models write between tags, before their answer."""

from __future__ import annotations

import re
from typing import NamedTuple


class Thinking(NamedTuple):
    """The tags that open and close it, as regular expressions."""

    opening: str = r"(?i:<(?:think|thinking|reasoning)>)"
    closing: str = r"(?i:</(?:think|thinking|reasoning)>)"

    @property
    def tag(self) -> str:
        """A pattern with the groups `opening` and `closing`."""
        return f"(?P<opening>{self.opening})|(?P<closing>{self.closing})"

    def with_tags(self, opening: str, closing: str) -> Thinking:
        """With one more pair, given as plain texts."""
        return Thinking(f"{re.escape(opening)}|{self.opening}", f"{re.escape(closing)}|{self.closing}")

    def after(self, text: str) -> str:
        """What follows the last thinking; nothing if the text ends inside some."""
        tags = list(re.finditer(self.tag, text))
        return text if not tags else text[tags[-1].end() :] if tags[-1]["closing"] else ""

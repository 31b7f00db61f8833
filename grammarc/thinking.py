"""The thinking that some models write between tags, before their answer."""

from __future__ import annotations

import re
from typing import NamedTuple


class Thinking(NamedTuple):
    """The tags that open and close a model's thinking, as regular expressions."""

    opening: str = r"(?i:<(?:think|thinking|reasoning)>)"
    closing: str = r"(?i:</(?:think|thinking|reasoning)>)"
    written: tuple[str, str] = ("<think>", "</think>")
    """The pair that the model is taken to write, as plain texts."""

    @property
    def tag(self) -> str:
        """A pattern that matches either tag, in the group `opening` or the group `closing`."""
        return f"(?P<opening>{self.opening})|(?P<closing>{self.closing})"

    def with_tags(self, opening: str, closing: str) -> Thinking:
        """Returns a copy that also knows the tags `opening` and `closing`, which are plain texts."""
        return Thinking(
            f"{re.escape(opening)}|{self.opening}", f"{re.escape(closing)}|{self.closing}", (opening, closing)
        )

    def after(self, text: str) -> str:
        """Returns the part of `text` after its last thinking, or "" if the text ends in the middle of thinking."""
        tags = list(re.finditer(self.tag, text))
        return text if not tags else text[tags[-1].end() :] if tags[-1]["closing"] else ""

    def inside(self, text: str) -> str:
        """Returns the thinking in `text`, without its tags. The first may be missing, if the prompt ended with it."""
        tags = list(re.finditer(self.tag, text))
        starts, ends = [0, *(tag.end() for tag in tags)], [*(tag.start() for tag in tags), len(text)]
        is_inside = [bool(tags and tags[0]["closing"]), *(bool(tag["opening"]) for tag in tags)]
        parts = (text[start:end].strip() for start, end, kept in zip(starts, ends, is_inside, strict=True) if kept)
        return "\n\n".join(filter(None, parts))

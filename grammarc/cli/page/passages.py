"""A record's input, cut where its quotes begin and end, for the page to mark."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from itertools import pairwise
from typing import Any


def marked_passage(text: str, line: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Returns the pieces of `text`, or none if the result `line` neither quotes it nor lists stretches that failed.

    A piece has its `text`, and may have the `paths` of the quotes that cover it, the least `confidence` of those, and
    why its stretch `failed`. The cutting is done here, since JavaScript counts characters in another way."""
    scores = line.get("confidence") or {}
    quotes = (it for it in line.get("citations") or () if it["source"] == "input")
    marks = [it for it in quotes if it["start"] >= 0 and text[it["start"] : it["end"]] == it["text"]]
    marks += (it for it in line.get("failures") or () if 0 <= it["start"] < it["end"] <= len(text))
    opening = defaultdict[int, list[Mapping[str, Any]]](list)
    for mark in marks:
        opening[mark["start"]].append(mark)
    pieces, covering = [], list[Mapping[str, Any]]()
    for start, end in pairwise(sorted({0, len(text), *opening, *(mark["end"] for mark in marks)}) if marks else ()):
        covering = [mark for mark in (*covering, *opening[start]) if mark["end"] > start]
        paths = [mark["path"] for mark in covering if "path" in mark]
        piece = {
            "paths": paths or None,
            "confidence": min((scores[path] for path in paths if path in scores), default=None),
            "failed": next((mark["refusal"] for mark in covering if "refusal" in mark), None),
        }
        pieces.append({"text": text[start:end]} | {name: it for name, it in piece.items() if it is not None})
    return pieces

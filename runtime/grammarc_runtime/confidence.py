"""The probability of each value of an output, from the scores of the tokens in which the model wrote it."""

from __future__ import annotations

import json
import math
import re
from bisect import bisect_right
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import accumulate

from grammarc.thinking import Thinking
from grammarc_runtime.example import Output
from grammarc_runtime.json_places import places
from grammarc_runtime.replies import Piece

_WORD = re.compile(rb"[\w\x80-\xff]+|\S")


def confidence_of(output: Output, thinking: Thinking) -> dict[str, float] | None:
    """By JSON Pointer, with "" for the whole. A value's tokens are those of its text, and the one that ends it."""
    if not output.pieces:
        return None if output.log_probability is None else {"": math.exp(output.log_probability)}
    text, pieces = output.text.encode(errors="replace"), output.pieces
    written = b"".join(piece.data for piece in pieces)
    origins = _origins(text, written, thinking)
    ends = list(accumulate(len(piece.data) for piece in pieces))

    def probability(start: int, end: int) -> float:
        own = [origin for origin in origins[start:end] if origin is not None]
        if not own:  # the model wrote none of it
            return 0.0
        return math.exp(sum(_within(pieces, ends, own[0], own[-1] + 1)))

    values = {it.pointer: probability(it.start, it.end) for it in places(text)} if has_values(output.text) else {}
    is_all = written.strip() == text.strip()
    whole = math.exp(sum(piece.log_probability for piece in pieces)) if is_all else probability(0, len(text))
    return values | {"": whole}


def has_values(text: str) -> bool:
    """Whether it is a JSON object or array, under whatever spec."""
    try:
        return text.lstrip().startswith(("{", "[")) and isinstance(json.loads(text), dict | list)
    except (ValueError, RecursionError):
        return False


def _within(pieces: tuple[Piece, ...], ends: list[int], start: int, end: int) -> Iterator[float]:
    """The scores of the pieces from `start` to just past `end`, where the model chose to stop."""
    for index in range(bisect_right(ends, start), min(bisect_right(ends, end) + 1, len(pieces))):
        yield pieces[index].log_probability


def _origins(text: bytes, written: bytes, thinking: Thinking) -> list[int | None]:
    """For each byte of `text`, where the model wrote it. Recovery may have changed some, or their order."""
    thought = len(written) - len(thinking.after(written.decode(errors="ignore")).encode())
    if (start := written.rfind(text)) >= 0:
        return list(range(start, start + len(text)))
    origins: list[int | None] = [None] * len(text)
    ours, theirs = list(_WORD.finditer(text)), list(_WORD.finditer(written, thought))
    matcher = SequenceMatcher(None, [it[0].lower() for it in ours], [it[0].lower() for it in theirs])
    for first, other, size in matcher.get_matching_blocks():
        for word, origin in zip(ours[first : first + size], theirs[other : other + size], strict=True):
            origins[word.start() : word.end()] = range(origin.start(), origin.end())
    return origins

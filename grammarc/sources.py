"""The input of a chat in which tools have answered: a quote may come from any of their results."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from grammarc.output_type import Citation
from grammarc.requirements.checks import Check

Sources = Sequence[tuple[str, str]]
"""Texts, each after the name by which it is cited."""

_SIGN = "␞"  # the model is never shown it, so it seldom writes it
_BORDER = f"\n{_SIGN}\n"


def _keeps_to_one(text: str, record: object) -> bool | str:
    return (
        _SIGN not in text and f"\\u{ord(_SIGN):x}" not in text.lower()
    ) or "a quote runs from one message into another"


WITHIN_ONE_SOURCE = Check(_keeps_to_one, is_implied=True, label="the borders of the messages")
"""Recovery and repair do see the sign, and may take a quote across it."""


def as_one_input(sources: Sources) -> str:
    return _BORDER.join(text for _, text in sources)


def in_own_source(citation: Citation, sources: Sources) -> Citation:
    """A citation of `as_one_input(sources)`, with the name of the text that holds it, and offsets into that."""
    if citation.source != "input":
        return citation
    holders = (
        replace(citation, source=name, start=citation.start - start, end=citation.end - start)
        for name, start, end in _extents(sources)
        if start <= citation.start and citation.end <= end
    )
    return next(holders, citation)


def _extents(sources: Sources) -> Iterator[tuple[str, int, int]]:
    start = 0
    for name, text in sources:
        yield name, start, start + len(text)
        start += len(text) + len(_BORDER)

"""The README's table, whose every figure is a cell of some benchmark's scores."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

HEADER = ["Measure", "grammarc", "Against", "Its figure", "Verdict"]

Cell = Callable[[str, str, tuple[str, ...]], str]
"""Gives the cell of a table, under a column, in the first row that has all of some texts."""


class Headline(NamedTuple):
    measure: str
    table: str
    column: str
    ours: tuple[str, ...]
    """The texts that mark grammarc's row."""
    rival: str
    theirs: tuple[str, ...]
    verdict: str
    """It is "tie" for a difference that is within its interval, or within the noise of timings."""
    rivals_column: str | None = None


HEADLINES = [
    Headline(
        "Tool calls that were made though granite declined",
        "meaning-no-answer",
        "Valid, though the model declined",
        ("irrelevance-granite", "auto"),
        "llguidance",
        ("irrelevance-granite", "llguidance"),
        "ahead",
    ),
    Headline(
        "SQuAD spans from granite, F1",
        "meaning",
        "Score",
        ("span-granite", "auto"),
        "llguidance",
        ("span-granite", "llguidance"),
        "ahead",
    ),
    Headline(
        "A quote in JSON from SmolLM2, F1",
        "meaning",
        "Score",
        ("quote-smollm2", "auto"),
        "llguidance",
        ("quote-smollm2", "llguidance"),
        "tie",
    ),
    Headline(
        "Right tool calls from SmolLM2, %",
        "meaning",
        "Score",
        ("bfcl", "auto"),
        "llguidance",
        ("bfcl", "llguidance"),
        "behind",
    ),
    Headline(
        "Sentences that must use given words (CommonGen), ROUGE-L of those mended",
        "accuracy",
        "Score",
        ("CommonGen", "auto"),
        "a masked beam of 50, at three times the cost",
        ("CommonGen", "masked beam 50"),
        "tie",
    ),
    Headline(
        "Invalid outputs of LSTMs and GRUs that become right, % (ms each)",
        "nudging-small",
        "auto",
        ("near", "**mean**"),
        "a masked beam of 20",
        ("near", "**mean**"),
        "tie",
        "masked beam 20",
    ),
    Headline(
        "Failing outputs that come to pass a check in Python",
        "nudging-checks",
        "Pass",
        ("`auto`",),
        "a filtered beam of 100",
        ("filtered beam 100",),
        "ahead",
    ),
    Headline(
        "Damaged JSON, texts recovered",
        "recovery",
        "Data kept",
        ("damaged", "grammarc"),
        "json-repair",
        ("damaged", "json-repair"),
        "ahead",
    ),
    Headline("Time for a token's mask, µs", "masks", "Mean, µs", ("grammarc",), "XGrammar", ("XGrammar",), "tie"),
    Headline(
        "Time to a new schema's first mask, ms",
        "masks",
        "Median to the first mask, ms",
        ("grammarc",),
        "llguidance",
        ("llguidance",),
        "behind",
    ),
]


def rows(cell: Cell) -> list[list[str]]:
    return [
        [
            it.measure,
            cell(it.table, it.column, it.ours),
            it.rival,
            cell(it.table, it.rivals_column or it.column, it.theirs),
            it.verdict,
        ]
        for it in HEADLINES
    ]

"""Why a result is not valid."""

from __future__ import annotations

from typing import Literal, NamedTuple

Status = Literal["ok", "no_answer", "conflict", "cut_off", "invalid"]


class Failure(NamedTuple):
    status: Status
    """Any but "ok"."""
    reason: str
    """One sentence, which becomes the result's `refusal`."""


def allows_alternatives(failure: Failure | None) -> bool:
    """Where the model has declined, or stated what the spec bars, any valid output would be made up."""
    return failure is None or failure.status == "invalid"

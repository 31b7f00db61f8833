"""Why a result is not valid."""

from __future__ import annotations

from typing import Literal, NamedTuple

Status = Literal["ok", "no_answer", "conflict", "cut_off", "invalid"]


class Failure(NamedTuple):
    status: Status
    """Any but "ok"."""
    reason: str
    """One sentence, which becomes the result's `refusal`."""

"""The headline figures of a run, for its summary and its report."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import grammarc
from grammarc.cli.records.results import FAILURES
from grammarc.spec.tree import Unit

_OUTCOME_BY_METHOD = {
    "paper": "nudged",
    "nudge": "nudged",
    "repair": "repaired",
    "mask": "masked",
    "guided": "guided",
    "recover": "recovered",
    "retry": "retried",
}
OUTCOMES = {
    "first": "valid at first",
    "nudged": "converted by nudging",
    "repaired": "repaired",
    "masked": "masked",
    "guided": "found by guided search",
    "recovered": "recovered",
    "retried": "corrected on a retry",
    "other": "made valid by another method",
    "no_answer": "with no answer",
    "conflict": "in conflict with the spec",
    "cut_off": "cut off",
    "invalid": "still invalid",
    "failed": "failed",
}
NOT_VALID = (*FAILURES, "failed")
DOUBTFUL = 0.5
"""A value with less confidence than this is one that the model found less likely than not."""


def outcome_of(line: Mapping[str, Any]) -> str:
    """Returns what became of the record of the result `line`, as a key of `OUTCOMES`."""
    if "error" in line:
        return "failed"
    if not line["valid"]:
        return str(line.get("status", "invalid"))
    was_valid = line["initial_g"] == 0 and line["method"] != "retry"  # a validator may refuse an output with g = 0
    return "first" if was_valid else _OUTCOME_BY_METHOD.get(line["method"], "other")


def last_step_label(line: Mapping[str, Any]) -> str | None:
    """Returns the method that ended the trace of `line`, or None if its last step is a numbered one."""
    return None if outcome_of(line) in ("first", "nudged", *NOT_VALID) else line["method"]


def least_confidence(line: Mapping[str, Any]) -> float | None:
    """Returns the confidence of the least likely value in `line` (or of the whole output), or None if it has none."""
    confidence = line.get("confidence") or {}
    innermost = confidence.keys() - {pointer.rpartition("/")[0] for pointer in confidence if pointer}
    return min((confidence[pointer] for pointer in innermost), default=None)


def answers(target: Any) -> list[str]:
    """Returns the acceptable outputs in a record's `target`, which is one text or a list of them."""
    return [answer for answer in (target if isinstance(target, list) else [target]) if isinstance(answer, str)]


def matches(output: str, target: Any, unit: Unit) -> bool:
    """Returns whether `output` has the same symbols, in `unit`, as one of the `answers` in `target`."""
    return any(grammarc.split(output, unit) == grammarc.split(answer, unit) for answer in answers(target))


@dataclass
class Tally:
    """The counts over the results so far. `right` and `right_at_first` count outputs that match their targets."""

    outcomes: Counter[str] = field(default_factory=Counter)
    first_refusals: dict[str, str] = field(default_factory=dict)  # by status
    over_length: int = 0
    with_confidence: int = 0
    doubtful: int = 0
    with_target: int = 0
    right_at_first: int = 0
    right: int = 0

    @property
    def total(self) -> int:
        """The number of results."""
        return self.outcomes.total()

    @property
    def valid(self) -> int:
        """The number of valid results."""
        return self.total - sum(self.outcomes[outcome] for outcome in NOT_VALID)

    def add(self, line: Mapping[str, Any], target: Any) -> None:
        """Counts the result `line`, whose record has this `target`. A record that failed counts as a wrong answer."""
        self.outcomes[outcome := outcome_of(line)] += 1
        if line.get("refusal"):
            self.first_refusals.setdefault(outcome, line["refusal"])
        if (confidence := least_confidence(line)) is not None:
            self.with_confidence += 1
            self.doubtful += confidence < DOUBTFUL
        self.with_target += bool(answers(target))
        if "error" not in line:
            self.over_length += bool(line["over_length"])
            self.right_at_first += matches(line["initial_output"], target, line["unit"])
            self.right += matches(line["output"], target, line["unit"])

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
    """What became of a record: a key of `OUTCOMES`."""
    if "error" in line:
        return "failed"
    if not line["valid"]:
        return str(line.get("status", "invalid"))
    was_valid = line["initial_g"] == 0 and line["method"] != "retry"  # a validator may refuse what has no fault in g
    return "first" if was_valid else _OUTCOME_BY_METHOD.get(line["method"], "other")


def last_step_label(line: Mapping[str, Any]) -> str | None:
    """The method that ended a trace, unless that was plain decoding or a weight step, which have numbers."""
    return None if outcome_of(line) in ("first", "nudged", *NOT_VALID) else line["method"]


def least_confidence(line: Mapping[str, Any]) -> float | None:
    """Of the result's least likely value; or of its whole output, where that has no values inside."""
    confidence = line.get("confidence") or {}
    innermost = confidence.keys() - {pointer.rpartition("/")[0] for pointer in confidence if pointer}
    return min((confidence[pointer] for pointer in innermost), default=None)


def answers(target: Any) -> list[str]:
    """The acceptable outputs that a record's `target` lists."""
    return [answer for answer in (target if isinstance(target, list) else [target]) if isinstance(answer, str)]


def matches(output: str, target: Any, unit: Unit) -> bool:
    return any(grammarc.split(output, unit) == grammarc.split(answer, unit) for answer in answers(target))


@dataclass
class Tally:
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
        return self.outcomes.total()

    @property
    def valid(self) -> int:
        return self.total - sum(self.outcomes[outcome] for outcome in NOT_VALID)

    def add(self, line: Mapping[str, Any], target: Any) -> None:
        """A record that failed counts as a wrong answer."""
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

"""The headline figures of a run, for its summary and its report."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import grammarc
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
    "invalid": "still invalid",
    "failed": "failed",
}


def outcome_of(line: Mapping[str, Any]) -> str:
    """What became of a record: a key of `OUTCOMES`."""
    if "error" in line:
        return "failed"
    if not line["valid"]:
        return "invalid"
    return "first" if line["initial_g"] == 0 else _OUTCOME_BY_METHOD.get(line["method"], "other")


def last_step_label(line: Mapping[str, Any]) -> str | None:
    """The method that ended a trace, unless that was plain decoding or a weight step, which have numbers."""
    return None if outcome_of(line) in ("first", "nudged", "invalid", "failed") else line["method"]


def answers(target: Any) -> list[str]:
    """The acceptable outputs that a record's `target` lists."""
    return [answer for answer in (target if isinstance(target, list) else [target]) if isinstance(answer, str)]


def matches(output: str, target: Any, unit: Unit) -> bool:
    return any(grammarc.split(output, unit) == grammarc.split(answer, unit) for answer in answers(target))


@dataclass
class Tally:
    outcomes: Counter[str] = field(default_factory=Counter)
    over_length: int = 0
    with_target: int = 0
    right_at_first: int = 0
    right: int = 0

    @property
    def total(self) -> int:
        return self.outcomes.total()

    @property
    def valid(self) -> int:
        return self.total - self.outcomes["invalid"] - self.outcomes["failed"]

    def add(self, line: Mapping[str, Any], target: Any) -> None:
        """A record that failed counts as a wrong answer."""
        self.outcomes[outcome_of(line)] += 1
        self.with_target += bool(answers(target))
        if "error" not in line:
            self.over_length += bool(line["over_length"])
            self.right_at_first += matches(line["initial_output"], target, line["unit"])
            self.right += matches(line["output"], target, line["unit"])

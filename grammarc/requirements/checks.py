"""Checks: functions that an output, or each text of one rule, must pass. `Constraint.where` adds one."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from grammarc.errors import GrammarcError, InputError
from grammarc.explanation.problem import Fault
from grammarc.recovery.result import quoted
from grammarc.requirements.protocol import Requirement

_KEPT_VERDICTS = 1024  # for each example; a search asks about the same text again and again


class Check(NamedTuple):
    """`function(text, record)` gives True; or False, or a sentence that says why not."""

    function: Callable[[str, Any], object]
    rule: str | None = None
    is_implied: bool = False
    """Whether it only makes sure of what the grammar says, so that an export or a lattice can do without it."""
    label: str | None = None
    """What it is called, if no user has given it to `where`."""
    mended: Callable[[str], str] | None = None
    """Gives a text that is like one which fails, and may pass."""

    @property
    def name(self) -> str:
        return str(getattr(self.function, "__name__", type(self.function).__name__))

    @property
    def line(self) -> str:
        return self.label or f"where({self.name}{f', rule={self.rule!r}' if self.rule else ''})"

    def against(self, text: str, record: Mapping[str, Any]) -> str | None:
        """Why the text fails, or None if it passes."""
        try:
            verdict = self.function(text, record)
        except Exception as error:
            if self.label and isinstance(error, GrammarcError):
                raise
            raise InputError(f"the check {self.name} raised {error!r:.200} on {quoted(text)}") from error
        if not isinstance(verdict, bool | np.bool_ | str):
            raise InputError(f"the check {self.name} must return True, False or a sentence, not {verdict!r:.60}")
        if isinstance(verdict, str) and verdict.strip():
            return verdict
        return (
            None if verdict and not isinstance(verdict, str) else f"{quoted(text)} does not pass the check {self.name}"
        )


class Verdicts:
    """The checks of one example."""

    def __init__(self, checks: Sequence[Check], record: Mapping[str, Any]) -> None:
        self.checks, self.record = checks, record
        self._failures: dict[tuple[str, str | None], tuple[Check, str] | None] = {}

    def failure(self, text: str, rule: str | None = None) -> tuple[Check, str] | None:
        """The first of the checks on this rule, or on the whole output, that the text fails; and why."""
        failures = self._failures = self._failures if len(self._failures) < _KEPT_VERDICTS else {}
        if (text, rule) not in failures:
            verdicts = ((check, check.against(text, self.record)) for check in self.checks if check.rule == rule)
            failures[text, rule] = next(((check, why) for check, why in verdicts if why), None)
        return failures[text, rule]


class WholeCheck(Requirement[str]):
    """The checks of the whole output, in order. The state is the text. They can bar no prefix, so masks leave them
    out, and they are asked only about a text that meets every other requirement."""

    def __init__(self, verdicts: Verdicts) -> None:
        self._verdicts = verdicts
        self.line = ", ".join(check.line for check in verdicts.checks if check.rule is None)

    def start(self) -> str:
        return ""

    def step(self, state: str, char: str) -> str:
        return state + char

    def valid(self, state: str) -> bool:
        return self.accepts(state)

    def accepts(self, text: str) -> bool:
        return self._verdicts.failure(text) is None

    def problems(self, text: str) -> Iterable[Fault]:
        return [Fault(0, why) for _, why in filter(None, [self._verdicts.failure(text)])]

    def rewrites(self, text: str) -> Iterable[str]:
        return [check.mended(text) for check, _ in filter(None, [self._verdicts.failure(text)]) if check.mended]

    def broken_lines(self, text: str) -> Iterable[str]:
        return [check.line for check, _ in filter(None, [self._verdicts.failure(text)])]

"""A spec as a reward function for reinforcement learning, in the form that TRL's trainers call."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import Any

from grammarc.chat import last_said
from grammarc.constraint import Constraint
from grammarc.errors import GrammarcError, InputError
from grammarc.per_record import Constraints, constraint_for, name_of

Turns = str | Sequence[Mapping[str, Any]]
"""A plain text, or a chat as messages with `role` and `content`."""


class Reward:
    """A class and not a closure, so that it pickles for a trainer's worker processes."""

    def __init__(self, constraint: Constraints) -> None:
        self._constraint = constraint
        self.__name__ = f"grammarc_{PurePath(name_of(constraint)).stem.strip('<>')}"  # the trainer logs it by this name

    def __call__(
        self, /, prompts: Sequence[Turns] | None = None, completions: Sequence[Turns] | None = None, **columns: Any
    ) -> list[Any]:
        if not isinstance(completions, list | tuple):
            raise InputError("a reward is called with a list of completions, as in reward(completions=[...])")
        constraint, count = self._constraint, len(completions)
        outputs = [last_said(completion, "assistant") for completion in completions]
        if isinstance(constraint, Constraint):
            known = {name: columns[name] for name in constraint.params if columns.get(name) is not None}
            if constraint.reads_input:
                known["input"] = _inputs(prompts, columns, count)
            return [1 / (1 + g) for g in constraint.distances(_records(known, count), outputs)]
        known = {name: column for name, column in columns.items() if _has_length(column, count)}
        if prompts is not None:
            known["input"] = _inputs(prompts, columns, count)
        return list(map(self._under_own_constraint, _records(known, count), outputs))

    def _under_own_constraint(self, record: Mapping[str, Any], output: str) -> float | None:
        """TRL leaves out a reward of None."""
        try:
            return 1 / (1 + constraint_for(self._constraint, record).bind_example(record).distance(output))
        except GrammarcError as error:
            warnings.warn(f"a completion has no reward: {error}", stacklevel=2)
            return None


def _has_length(column: Any, count: int) -> bool:
    return not isinstance(column, str | Mapping) and hasattr(column, "__len__") and len(column) == count


def _check_length(shown: str, column: Any, count: int) -> None:
    if not _has_length(column, count):
        raise InputError(f"{shown} must be a list with a value for each of the {count} completions")


def _inputs(prompts: Sequence[Turns] | None, columns: Mapping[str, Any], count: int) -> Any:
    if columns.get("input") is not None:
        return columns["input"]
    if prompts is None:
        raise InputError("the spec reads `input`, so the reward needs a column of that name, or prompts")
    _check_length("prompts", prompts, count)
    return [last_said(prompt, "user") for prompt in prompts]


def _records(columns: Mapping[str, Any], count: int) -> list[dict[str, Any]]:
    for name, column in columns.items():
        _check_length(f"the column {name!r}", column, count)
    return [{name: column[row] for name, column in columns.items()} for row in range(count)]


def reward(constraint: Constraints) -> Reward:
    """A function of `(prompts, completions, **columns)` that gives each completion 1 / (1 + g): 1.0 only if valid.

    Columns named as the spec's params supply them. The spec's `input` is the column `input`, or else the prompt.
    In a chat, the prompt is the user's last message, and the completion the assistant's.

    `constraint` may be a function from a row's columns to one. A row for which that fails gets None, with a warning.
    """
    if isinstance(constraint, type) or not (isinstance(constraint, Constraint) or callable(constraint)):
        raise InputError(
            f"reward takes what grammarc.load or grammarc.compile gives, or a function from a record to that, "
            f"not {constraint!r:.60}"
        )
    return Reward(constraint)

"""A spec as a reward function for reinforcement learning, in the form that TRL's trainers call."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import PurePath
from typing import Any

from grammarc.chat import answer_in, last_said
from grammarc.constraint import Constraint
from grammarc.errors import GrammarcError, InputError, RecoveryError
from grammarc.language import Language, fixes_of_form
from grammarc.limits import Limits
from grammarc.per_record import FIELD_PREFIX, Constraints, FromField, constraint_for, name_of
from grammarc.recovery.result import fixed

Turns = str | Mapping[str, Any] | Sequence[Mapping[str, Any]]
"""A plain text, a message with `role` and `content`, or a chat of those."""


class Reward:
    """The function that `reward` returns. It is a class so that it can be pickled for a trainer's worker processes."""

    def __init__(self, constraint: Constraints, recover: bool = False) -> None:
        self._constraint, self._recover = constraint, recover
        self.__name__ = f"grammarc_{PurePath(name_of(constraint)).stem.strip('<>')}"  # the trainer logs it by this name

    def __call__(
        self, /, prompts: Sequence[Turns] | None = None, completions: Sequence[Turns] | None = None, **columns: Any
    ) -> list[Any]:
        """Returns a reward for each of `completions`, as `reward` describes. Raises `InputError` for a bad column."""
        if not isinstance(completions, list | tuple):
            raise InputError("a reward is called with a list of completions, as in reward(completions=[...])")
        constraint, count = self._constraint, len(completions)
        if isinstance(constraint, Constraint) and all(check.is_implied for check in constraint.checks):
            known = {name: columns[name] for name in constraint.params if columns.get(name) is not None}
            if constraint.reads_input:
                known["input"] = _inputs(prompts, columns, count)
            records = _records(known, count)
            if self._recover:
                return list(map(self._reward, records, completions))
            return [1 / (1 + g) for g in constraint.distances(records, [_answer(it, constraint) for it in completions])]
        known = {name: column for name, column in columns.items() if _has_length(column, count)}
        if prompts is not None:
            known["input"] = _inputs(prompts, columns, count)
        return list(map(self._reward_or_none, _records(known, count), completions))

    def _reward(self, record: Mapping[str, Any], completion: Turns) -> float:
        constraint = constraint_for(self._constraint, record)
        language, output = constraint.bind_example(record), _answer(completion, constraint)
        return 1 / (1 + (_cost_after_recovery(language, output) if self._recover else language.distance(output)))

    def _reward_or_none(self, record: Mapping[str, Any], completion: Turns) -> float | None:
        """Returns None, with a warning, for a row that fails. TRL leaves such a reward out."""
        try:
            return self._reward(record, completion)
        except GrammarcError as error:
            warnings.warn(f"a completion has no reward: {error}", stacklevel=2)
            return None


def _answer(completion: Turns, constraint: Constraint) -> str:
    return answer_in(completion, as_calls=bool(constraint.tools), many=constraint.many_calls)


def _cost_after_recovery(language: Language, output: str) -> float:
    """Returns the edits that `output` still needs after recovery, plus less than one for all of recovery's fixes.

    Closing a text that was cut off counts as edits and not as a fix, since some of its data may be missing."""
    with suppress(RecoveryError):
        found = language.recover(output)
        if not found.truncated:
            return _below_one(len(found.fixes))
    fixes = [fix for fix in fixes_of_form(language, output) if fix.kind != "close"]
    edits = min(language.distance(fixed(output, fixes)), language.distance(output))
    return max(edits, 1) + _below_one(len(fixes))


def _below_one(count: int) -> float:
    return count / (count + 1)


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


def reward(constraint: Constraints | str, *, recover: bool = False) -> Reward:
    """Returns a function of `(prompts, completions, **columns)` that scores each completion 1 / (1 + g), or 1 if valid.

    Columns named as the spec's params supply them. The spec's `input` is the column `input`, or else the prompt.
    In a chat, the prompt is the user's last message, and the completion the assistant's, or its tool calls.

    `constraint` may be a function from a row's columns to one, or "field:NAME" for the schema or tools in a column.
    A row for which that fails, or on which a check raises, gets None, with a warning. A check sees every column.

    With `recover=True`, all that recovery mends, such as a code fence, costs less together than one wrong symbol.

    Raises `InputError` if `constraint` is none of these.
    """
    if isinstance(constraint, str) and constraint.startswith(FIELD_PREFIX):
        constraint = FromField.named(constraint, Limits())
    if isinstance(constraint, type) or not (isinstance(constraint, Constraint) or callable(constraint)):
        raise InputError(
            "reward takes what grammarc.load or grammarc.compile gives, a function from a record to that, "
            f"or 'field:NAME', not {constraint!r:.60}"
        )
    return Reward(constraint, recover)

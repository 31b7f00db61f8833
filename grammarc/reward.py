"""A spec as a reward function for reinforcement learning, in the form that TRL's trainers call."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import Any

from grammarc.constraint import Constraint
from grammarc.errors import InputError

Turns = str | Sequence[Mapping[str, Any]]
"""A plain text, or a chat as messages with `role` and `content`."""


class Reward:
    """A class and not a closure, so that it pickles for a trainer's worker processes."""

    def __init__(self, constraint: Constraint) -> None:
        self._constraint = constraint
        self.__name__ = f"grammarc_{PurePath(constraint.name).stem.strip('<>')}"  # the trainer logs it by this name

    def __call__(
        self, /, prompts: Sequence[Turns] | None = None, completions: Sequence[Turns] | None = None, **columns: Any
    ) -> list[float]:
        if not isinstance(completions, list | tuple):
            raise InputError("a reward is called with a list of completions, as in reward(completions=[...])")
        constraint = self._constraint
        wanted = [*(["input"] if constraint.reads_input else []), *constraint.params]
        known = {name: columns[name] for name in wanted if columns.get(name) is not None}
        from_prompts = constraint.reads_input and "input" not in known
        if from_prompts:
            if prompts is None:
                raise InputError("the spec reads `input`, so the reward needs a column of that name, or prompts")
            known["input"] = prompts
        for name, column in known.items():
            if isinstance(column, str) or not hasattr(column, "__len__") or len(column) != len(completions):
                shown = "prompts" if column is prompts else f"the column {name!r}"
                raise InputError(f"{shown} must be a list with a value for each of the {len(completions)} completions")
        if from_prompts:
            known["input"] = [_last_said(prompt, "user") for prompt in known["input"]]
        examples = [{name: column[row] for name, column in known.items()} for row in range(len(completions))]
        outputs = [_last_said(completion, "assistant") for completion in completions]
        return [1 / (1 + g) for g in constraint.distances(examples, outputs)]


def _last_said(turns: Any, role: str) -> str:
    if isinstance(turns, str):
        return turns
    if not isinstance(turns, Sequence) or not all(isinstance(turn, Mapping) for turn in turns):
        raise InputError(f"a prompt or a completion is a text or a list of messages, not {turns!r:.60}")
    said = [turn.get("content") for turn in turns if turn.get("role", role) == role]
    content: Any = (said and said[-1]) or ""
    if isinstance(content, str):
        return content
    if not isinstance(content, Sequence) or not all(isinstance(part, Mapping) for part in content):
        raise InputError(f"a message's content is a text or a list of parts, not {content!r:.60}")
    return "".join(part.get("text") or "" for part in content)


def reward(constraint: Constraint) -> Reward:
    """A function of `(prompts, completions, **columns)` that gives each completion 1 / (1 + g): 1.0 only if valid.

    Columns named as the spec's params supply them. The spec's `input` is the column `input`, or else the prompt.
    In a chat, the prompt is the user's last message, and the completion the assistant's.
    """
    if not isinstance(constraint, Constraint):
        raise InputError(f"reward takes what grammarc.load or grammarc.compile gives, not {constraint!r:.60}")
    return Reward(constraint)

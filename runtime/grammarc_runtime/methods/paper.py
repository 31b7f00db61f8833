"""`paper`: nudging with the published step."""

from __future__ import annotations

from collections.abc import Sequence

from grammarc_runtime.capabilities import GivesGradients
from grammarc_runtime.example import Example
from grammarc_runtime.methods.context import Context
from grammarc_runtime.methods.method import Method


def nudge_as_published(context: Context, examples: Sequence[Example]) -> None:
    context.session.engine.nudge_as_published(examples, context.max_steps, context.finish)


METHOD = Method("paper", nudge_as_published, needs=(GivesGradients,), nudges_all=True)

"""`paper`: nudging with the published step."""

from __future__ import annotations

from collections.abc import Sequence

from grammarc_runtime.backends.capabilities import GivesGradients
from grammarc_runtime.example import Example
from grammarc_runtime.methods.context import Context
from grammarc_runtime.methods.method import Method
from grammarc_runtime.nudging.loop import nudge
from grammarc_runtime.nudging.rules import PaperRule


def nudge_as_published(context: Context, examples: Sequence[Example]) -> None:
    nudge(context.session.nudger, examples, PaperRule(), context.beams, context.max_steps, context.finish)


METHOD = Method("paper", nudge_as_published, needs=(GivesGradients,), nudges_all=True)

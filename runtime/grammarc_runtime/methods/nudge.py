"""`nudge`: step each example's own weights until plain decoding is valid."""

from __future__ import annotations

from collections.abc import Sequence

from grammarc_runtime.capabilities import GivesGradients
from grammarc_runtime.example import Example
from grammarc_runtime.methods.context import Context
from grammarc_runtime.methods.method import Method


def nudge_until_valid(context: Context, examples: Sequence[Example]) -> None:
    context.session.engine.nudge(examples, context.session.repairs, context.max_steps, context.finish)


METHOD = Method("nudge", nudge_until_valid, needs=(GivesGradients,), takes_soft=True)

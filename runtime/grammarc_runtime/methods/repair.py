"""`repair`: the fewest edits. A back end that can score text chooses among the ties."""

from __future__ import annotations

from collections.abc import Sequence

from grammarc_runtime.example import Example
from grammarc_runtime.methods.context import Context
from grammarc_runtime.methods.method import Method


def repair(context: Context, examples: Sequence[Example]) -> None:
    for example, best in zip(examples, context.session.repairs.best(examples), strict=True):
        example.move_to(best)
    context.finish(examples)


METHOD = Method("repair", repair, always_valid=True)

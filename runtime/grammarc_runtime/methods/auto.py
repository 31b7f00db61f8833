"""`auto`: a valid output that holds what the model meant, or else the reason why there is none."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from grammarc_runtime.example import Example
from grammarc_runtime.flaws import flaw_of
from grammarc_runtime.methods.context import Context
from grammarc_runtime.methods.dialogues import Dialogue, run_dialogues
from grammarc_runtime.methods.method import Method
from grammarc_runtime.methods.steering import steer
from grammarc_runtime.methods.with_data import keep_meaning, may_be_clamped
from grammarc_runtime.methods.without_data import ask_first


def auto(context: Context, examples: Sequence[Example]) -> None:
    """The examples that end in their dialogues are finished together, so that they are scored in batches."""
    ended: list[Example] = []
    failed: set[Example] = set()

    def fail(example: Example, error: Exception) -> None:
        failed.add(example)
        context.fail(example, error)

    asking = replace(context, finish=ended.extend, fail=fail)
    run_dialogues(asking, examples, partial(dialogue, asking))
    context.finish(ended)
    done = failed.union(ended)
    if others := [example for example in examples if example not in done]:
        steer(context, others)


def dialogue(context: Context, example: Example) -> Dialogue:
    return (keep_meaning if example.request.language.constraint.has_data else ask_first)(context, example)


def _doubts(example: Example) -> bool:
    return flaw_of(example.request, example.output) is not None or may_be_clamped(example)


METHOD = Method("auto", auto, takes_soft=True, asks=dialogue, shows_schema=True, doubts=_doubts)

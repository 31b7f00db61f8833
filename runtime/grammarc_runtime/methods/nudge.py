"""`nudge`: step each example's own weights until plain decoding is valid; or with a check, until a masked search is."""

from __future__ import annotations

from collections.abc import Sequence

from grammarc_runtime.capabilities import GivesGradients
from grammarc_runtime.example import Example
from grammarc_runtime.methods.context import Context
from grammarc_runtime.methods.method import Method
from grammarc_runtime.methods.searching import build_masks
from grammarc_runtime.methods.steering import has_a_check, nudge_past_checks


def nudge_until_valid(context: Context, examples: Sequence[Example]) -> None:
    masks, _ = build_masks(context.session.runner, list(filter(_needs_a_mask, examples)))
    nudge_past_checks(context, masks, context.max_steps, {})
    others = [example for example in examples if example not in masks]
    context.session.engine.nudge(others, context.session.repairs, context.max_steps, context.finish)


def _needs_a_mask(example: Example) -> bool:
    """Without one, the steps would go to the format. But the user's own g may stand beside a spec of any text."""
    request = example.request
    return has_a_check(example) and not (request.own_g and request.language.accepts(example.output.text))


METHOD = Method("nudge", nudge_until_valid, needs=(GivesGradients,), takes_soft=True)

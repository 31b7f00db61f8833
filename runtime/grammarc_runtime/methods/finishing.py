"""What a result needs besides its answer, whichever method gave that: its log-probability, and its alternatives."""

from __future__ import annotations

from collections.abc import Sequence

from grammarc_runtime.example import Example
from grammarc_runtime.methods.context import Context
from grammarc_runtime.methods.guided import guided_beam
from grammarc_runtime.methods.searching import build_masks, search_masked


def complete(context: Context, examples: Sequence[Example]) -> None:
    """An example whose time has run out goes without."""
    if context.wanted > 1:
        unsearched = [example for example in examples if example.alternatives is None and example.may_go_on()]
        masks, _ = build_masks(context.session.runner, unsearched)
        search_masked(context.session, masks, guided_beam(context), "guided")
    score_answers(context, examples)


def score_answers(context: Context, examples: Sequence[Example]) -> None:
    if context.session.decoder.gives_scores:
        unscored = [example for example in examples if example.output.log_probability is None and example.may_go_on()]
        scores = context.session.decoder.score({example: [example.output] for example in unscored})
        for example, [score] in scores.items():
            example.output = example.output._replace(log_probability=score)

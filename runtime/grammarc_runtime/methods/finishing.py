"""What a result needs besides its answer, whichever method gave that: its scores, and its alternatives."""

from __future__ import annotations

from collections.abc import Sequence

from grammarc_runtime.confidence import has_values
from grammarc_runtime.example import Example, Output
from grammarc_runtime.failure import allows_alternatives
from grammarc_runtime.methods.context import Context
from grammarc_runtime.methods.searching import best_masked, build_masks, guided_beam


def complete(context: Context, examples: Sequence[Example]) -> None:
    """An example whose time has run out goes without."""
    if context.wanted > 1:
        unsearched = [it for it in examples if it.alternatives is None and allows_alternatives(it.failure)]
        masks, _ = build_masks(context.session.runner, [it for it in unsearched if it.may_go_on()])
        best_masked(context.session, masks, guided_beam(context), "guided")
    score_answers(context, examples)


def score_answers(context: Context, examples: Sequence[Example]) -> None:
    decoder = context.session.decoder
    unscored = [example for example in examples if decoder.gives_scores and _lacks_scores(example.output)]
    for example, output in decoder.with_scores({it: it.output for it in unscored if it.may_go_on()}).items():
        example.output = output._replace(pieces=example.output.pieces or output.pieces)


def _lacks_scores(output: Output) -> bool:
    """Each token's own score is needed only for the confidence of each value."""
    return output.log_probability is None or bool(output.tokens and not output.pieces and has_values(output.text))

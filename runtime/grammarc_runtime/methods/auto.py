"""`auto`: the nudged output, unless masked search or repair finds one that the model likes clearly better.

A JSON answer that needs only to be recovered is taken as it is, and the model is not asked again.

It uses what the back end has: without gradients it does not nudge, and without tokens it only repairs.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

from grammarc_runtime.backends.capabilities import GivesGradients, StepsTokens, can
from grammarc_runtime.decoders.beam import Search
from grammarc_runtime.decoders.repairs import Scored
from grammarc_runtime.decoders.spacing import respaced
from grammarc_runtime.example import Example, Output
from grammarc_runtime.methods.context import Context
from grammarc_runtime.methods.mask import build_masks, search_masked, settle_tags
from grammarc_runtime.methods.method import Method
from grammarc_runtime.methods.recover import recovered_whole
from grammarc_runtime.methods.repair import repair
from grammarc_runtime.methods.session import Session
from grammarc_runtime.nudging.loop import nudge
from grammarc_runtime.nudging.rules import NudgeRule

LEAST_BEAMS = 5
"""The usual width in sequence generation, and that of the masked baseline, which `auto` thus includes."""
MOST_STEPS = 15
"""A valid output is in hand already, so nudging gets its free steps and a few steered ones."""
MARGIN = 1.0
"""The nats by which another output must be likelier than the nudged one, for `auto` to prefer it."""


def auto(context: Context, examples: Sequence[Example]) -> None:
    session = context.session
    examples = settle_tags(context, examples)
    examples = context.settle(examples, [recovered_whole(context, example) for example in examples])
    examples = context.settle(examples, [_respaced(session, example) for example in examples])
    if not can(context.backend, StepsTokens):
        repair(context, examples)
        return
    masks, unmaskable = build_masks(session.runner, examples)
    repair(context, list(unmaskable))
    searches = search_masked(session.runner, masks, max(context.beams, LEAST_BEAMS), MARGIN)
    likeliest = _likeliest(session, searches)
    if not can(context.backend, GivesGradients):
        for example, best in likeliest.items():
            example.move_to(best.output)
        return
    certain = [_if_certain(likeliest[example], search) for example, search in searches.items()]
    _nudge_or_keep(context, context.settle(list(searches), certain), likeliest)


def _respaced(session: Session, example: Example) -> Output | None:
    """A model that spaces its output otherwise finds the right answer unlikely, so a search would lose it."""
    language = example.request.language
    text = respaced(language, example.output.text) if session.decoder.unit == "chars" else None
    return None if text is None else session.decoder.spell(example, language.repair(text).output, "repair")


def _likeliest(session: Session, searches: Mapping[Example, Search]) -> dict[Example, Scored]:
    """Each example's best output, from its search or from repair."""
    likeliest = {
        example: Scored(-search.best.cost, session.runner.output(search.best.tokens, "mask"))
        for example, search in searches.items()
    }
    repaired = [example for example, search in searches.items() if _repair_may_win(session, example, search)]
    for example, found in zip(repaired, session.repairs.best(repaired), strict=True):
        is_likelier = found.log_probability > likeliest[example].log_probability
        if is_likelier and not session.decoder.too_long(example, found.output):
            likeliest[example] = found
    return likeliest


def _repair_may_win(session: Session, example: Example, search: Search) -> bool:
    """A search can miss the likeliest output, and never writes a character that the tokenizer lacks."""
    if not search.exhaustive:
        return True
    vocabulary, repaired = session.runner.vocabulary, example.request.language.repair(example.output.text).output
    return vocabulary.fewest_tokens(vocabulary.written(repaired)) == math.inf


def _if_certain(best: Scored, search: Search) -> Output | None:
    """Where the search has ruled out any other output within the margin, nudging cannot change the answer."""
    return None if search.may_have_runner_up(MARGIN - best.log_probability) else best.output


def _nudge_or_keep(context: Context, examples: Sequence[Example], likeliest: Mapping[Example, Scored]) -> None:
    """Nudge, and go back to the likeliest output where the nudged one is invalid or clearly worse."""
    session = context.session

    def choose(ended: Sequence[Example]) -> None:
        scores = session.decoder.score({example: [example.output] for example in ended if example.valid})
        for example in ended:
            score, output = likeliest[example]
            if not example.valid or (scores[example][0] < score - MARGIN and example.request.accepts(output.text)):
                example.move_to(output)
        context.finish(ended)

    rule = NudgeRule(session.runner, session.repairs)
    nudge(session.nudger, examples, rule, context.beams, min(context.max_steps, MOST_STEPS), choose)


METHOD = Method("auto", auto, always_valid=True, takes_soft=True)

"""`auto`: the cheapest means that is likely to give the right answer, from those that the back end has."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

from grammarc import Matcher
from grammarc_runtime.backends.capabilities import GivesGradients, StepsTokens, can, is_small
from grammarc_runtime.decoders.spacing import respaced
from grammarc_runtime.example import Example, Output
from grammarc_runtime.methods import ask_again
from grammarc_runtime.methods.context import Context
from grammarc_runtime.methods.finishing import score_answers
from grammarc_runtime.methods.guided import guided_beam
from grammarc_runtime.methods.method import Method
from grammarc_runtime.methods.recover import recovered_whole
from grammarc_runtime.methods.repair import repair
from grammarc_runtime.methods.searching import build_masks, search_masked, settle_tags
from grammarc_runtime.methods.session import Session
from grammarc_runtime.nudging.loop import nudge
from grammarc_runtime.nudging.rules import NudgeRule

MOST_STEPS = 15
"""A valid output is in hand already, so nudging gets its free steps and a few steered ones."""
SUSPECT_NATS = 10.0
"""A search whose answer is this much less likely than the plain output may well have dropped a better one."""


def auto(context: Context, examples: Sequence[Example]) -> None:
    session = context.session
    examples = settle_tags(context, examples)
    examples = context.settle(examples, (recovered_whole(context, example) for example in examples))
    examples = context.settle(examples, (_respaced(session, example) for example in examples))
    if not can(context.backend, StepsTokens):
        repair(context, examples)
        return
    masks, unmaskable = build_masks(session.runner, examples)
    repair(context, list(unmaskable))
    found = search_masked(session, masks, guided_beam(context), "guided")
    suspect = [example for example in found if _may_have_missed(example, found[example], masks[example])]
    _let_repairs_compete(session, found, [it for it in found if it in suspect or _is_unwritable(session, it)])
    refused = [example for example in found if not example.request.accepts(found[example].text)]  # by the user's g
    may_nudge = can(context.backend, GivesGradients) and context.max_steps > 0
    wanting = suspect + refused if is_small(context.backend) else refused  # on a large model, suspects gain too little
    doubtful = {example: found[example] for example in wanting if may_nudge}
    settled = [example for example in found if example not in doubtful]
    for example in settled:
        example.move_to(found[example])
    context.finish(settled)
    if doubtful:
        _nudge_or_keep(context, doubtful)


def _respaced(session: Session, example: Example) -> Output | None:
    """A model that spaces its output otherwise finds the right answer unlikely, so a search would lose it."""
    language = example.request.language
    text = respaced(language, example.output.text) if session.decoder.unit == "chars" else None
    return None if text is None else session.decoder.spell(example, language.repair(text).output, "repair")


def _may_have_missed(example: Example, found: Output, mask: Matcher) -> bool:
    """Whether an early mistake seems to have shown only late, when the beam had long since dropped the right prefix."""
    plain, mask = example.initial, mask.fork()
    if example.request.sampling or found.score > plain.score - SUSPECT_NATS:
        return False
    return all(map(mask.advance, plain.tokens[: len(plain.tokens) // 2 + 1]))


def _is_unwritable(session: Session, example: Example) -> bool:
    """Whether the repair has a character that the tokenizer lacks, so that no search can find it."""
    vocabulary, repaired = session.runner.vocabulary, example.request.language.repair(example.output.text).output
    return vocabulary.fewest_tokens(vocabulary.written(repaired)) == math.inf


def _let_repairs_compete(session: Session, found: dict[Example, Output], examples: Sequence[Example]) -> None:
    for example, repaired in zip(examples, session.repairs.best(examples), strict=True):
        if repaired.score > found[example].score and not session.decoder.too_long(example, repaired):
            found[example] = repaired


def _nudge_or_keep(context: Context, found: Mapping[Example, Output]) -> None:
    """Nudge, and go back to what the search found where the nudged output is invalid or less likely."""
    session = context.session

    def choose(ended: Sequence[Example]) -> None:
        score_answers(context, [example for example in ended if example.valid])
        for example in ended:
            other = found[example]
            is_worse = example.output.score < other.score and example.request.accepts(other.text)
            if is_worse or not example.valid:
                example.move_to(other)
        context.finish(ended)

    rule = NudgeRule(session.runner, session.repairs)
    nudge(session.nudger, list(found), rule, context.beams, min(context.max_steps, MOST_STEPS), choose)


METHOD = Method("auto", auto, always_valid=True, takes_soft=True, asks=ask_again.auto)

"""`auto` under a spec of form alone, for a model that steps token by token: a few steps of nudging, or a search."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

from grammarc import Matcher
from grammarc_runtime.capabilities import GivesGradients, can, is_small
from grammarc_runtime.decoding import Searched
from grammarc_runtime.example import Example, Output
from grammarc_runtime.flaws import flaw_of
from grammarc_runtime.methods.context import Context
from grammarc_runtime.methods.repair import repair
from grammarc_runtime.methods.searching import best_of, build_masks, guided_beam, settle_tags
from grammarc_runtime.methods.spacing import respaced
from grammarc_runtime.session import Session

FIRST_STEPS = 3
"""Nearly all of the outputs that nudging gets right, and a search does not, come within this many steps."""
NEAR_EDITS = 3
"""Those steps make two outputs in three valid where g is at most this, and one in ten where it is more."""
LEAST_SURE = math.log(0.25)
"""Where the model gave its own output less than this log-probability, it is guessing, and a search does better."""
STEPS_FOR_A_CHECK = 15
"""Each is followed by a search, and few outputs that pass come later."""
SUSPECT_NATS = 10.0
"""A search whose answer is this much less likely than the plain output may well have dropped a better one."""


def steer(context: Context, examples: Sequence[Example]) -> None:
    """Finish each example with a valid output, or else with the best that a check refuses."""
    session = context.session
    examples = settle_tags(context, examples)
    examples = context.settle(examples, (_respaced(session, example) for example in examples))
    masks, unmaskable = build_masks(session.runner, _unless_nudged(context, examples))
    repair(context, list(unmaskable))
    searches = session.engine.search(masks, guided_beam(context), "guided")
    found = best_of(session, searches)
    doubted = [it for it in found if _may_have_missed(it, found[it], masks[it]) or _is_unwritable(session, it)]
    for example, repaired in zip(doubted, session.repairs.best(doubted), strict=True):
        if repaired.score > found[example].score and not session.decoder.too_long(example, repaired):
            found[example] = repaired
    for example, output in found.items():
        example.move_to(output)
    refused = {it: masks[it] for it in found if not it.valid and can(context.backend, GivesGradients)}
    context.finish([example for example in found if example not in refused])
    if refused:
        nudge_past_checks(context, refused, min(context.max_steps, STEPS_FOR_A_CHECK), searches)


def nudge_past_checks(
    context: Context, masks: Mapping[Example, Matcher], max_steps: int, searches: Mapping[Example, Searched]
) -> None:
    """Nudge under the masks, from what any `searches` have left, and finish the examples."""
    context.session.engine.nudge_past_checks(masks, guided_beam(context), max_steps, searches)
    context.finish(list(masks))


def _unless_nudged(context: Context, examples: Sequence[Example]) -> list[Example]:
    """Finish those that a few steps make valid, if the model is small and nearly right. Gives the others as they were.

    Such an answer is kept though a search might find a likelier one, as it is right at least as often.
    """
    steps = (
        min(context.max_steps, FIRST_STEPS) if is_small(context.backend) and can(context.backend, GivesGradients) else 0
    )
    before = {example: example.output for example in examples if steps and _is_nearly_right(context.session, example)}
    if before:
        context.session.engine.nudge(list(before), context.session.repairs, steps, lambda _: None)
    nudged = [example for example in before if flaw_of(example.request, example.output) is None]
    for example in before.keys() - nudged:
        example.move_to(before[example])
    context.finish(nudged)
    return [example for example in examples if example not in nudged]


def _is_nearly_right(session: Session, example: Example) -> bool:
    request, output = example.request, example.output
    if request.sampling or output.score < LEAST_SURE or has_a_check(example):
        return False
    is_near = request.language.repair(output.text).cost <= NEAR_EDITS and request.is_nearly_valid(output.text)
    return is_near and not _is_unwritable(session, example)


def has_a_check(example: Example) -> bool:
    """Whether an output must pass something that no mask knows."""
    request = example.request
    return request.own_g is not None or not all(check.is_implied for check in request.language.constraint.checks)


def _respaced(session: Session, example: Example) -> Output | None:
    """A model that spaces its output otherwise finds the right answer unlikely, so a search would lose it."""
    language = example.request.language.unchecked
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
    vocabulary, repaired = (
        session.runner.vocabulary,
        example.request.language.unchecked.repair(example.output.text).output,
    )
    return vocabulary.fewest_tokens(repaired) == math.inf

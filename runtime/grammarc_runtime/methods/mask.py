"""`mask`: decode again, with only the tokens from which a valid output can still be finished."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from grammarc import InputError, Matcher
from grammarc_runtime.backends.capabilities import StepsTokens
from grammarc_runtime.backends.tagger import Tagger
from grammarc_runtime.decoders.beam import Search, beam_search
from grammarc_runtime.decoders.runner import Runner
from grammarc_runtime.decoders.tags import likeliest_tags
from grammarc_runtime.example import Example
from grammarc_runtime.methods.context import Context
from grammarc_runtime.methods.method import Method


def decode_masked(context: Context, examples: Sequence[Example]) -> None:
    runner = context.session.runner
    examples = settle_tags(context, examples)
    masks, errors = build_masks(runner, examples)
    searches = search_masked(runner, masks, context.beams)
    for example in examples:
        if example in errors:
            context.fail(example, errors[example])
        else:
            example.move_to(runner.output(searches[example].best.tokens, "mask"))
            context.finish([example])


def settle_tags(context: Context, examples: Sequence[Example]) -> Sequence[Example]:
    """Finish a tagger's examples with their likeliest valid tags; return the examples that remain."""
    if not isinstance(context.backend, Tagger):
        return examples
    runner, tags = context.session.runner, context.backend.tags
    return context.settle(examples, runner.each(examples, lambda batch: likeliest_tags(runner, batch, tags)))


def build_masks(
    runner: Runner, examples: Sequence[Example]
) -> tuple[dict[Example, Matcher], dict[Example, InputError]]:
    """The examples' masks, and for each that has none, the reason."""
    masks, errors = {}, {}
    for example in examples:
        room = runner.room(example)
        try:
            masks[example] = runner.vocabulary.matcher(example.request.language, room, example.request.whitespace)
        except InputError as error:
            errors[example] = InputError(f"with max_length={room}, {error}; the method 'auto' has no such limit")
    return masks, errors


def search_masked(
    runner: Runner, masks: Mapping[Example, Matcher], width: int, margin: float = 0.0
) -> dict[Example, Search]:
    def search(batch: list[Example]) -> list[Search]:
        return beam_search(runner, batch, runner.open(batch), width, [masks[example] for example in batch], margin)

    return dict(zip(masks, runner.each(list(masks), search), strict=True))


METHOD = Method("mask", decode_masked, needs=(StepsTokens,), always_valid=True)

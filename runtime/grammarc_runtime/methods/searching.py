"""What the methods that search under a mask have in common."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from grammarc import InputError, Matcher
from grammarc_runtime.backends.tagger import Tagger
from grammarc_runtime.decoders.beam import beam_search
from grammarc_runtime.decoders.runner import Runner, run_batches
from grammarc_runtime.decoders.search import Beam, Search
from grammarc_runtime.decoders.tags import likeliest_tags
from grammarc_runtime.example import Example, Output, charge
from grammarc_runtime.methods.context import Context
from grammarc_runtime.methods.session import Session

ROWS_PER_EXAMPLE = 16
"""A search has at most this many rows times the batch size, so a wider beam takes fewer examples at once."""


def answer_by_search(context: Context, examples: Sequence[Example], beam: Beam, method: str) -> None:
    """Finish each example with the best output of its search. One that no output fits is an error."""
    masks, errors = build_masks(context.session.runner, settle_tags(context, examples))
    for example, error in errors.items():
        context.fail(example, error)
    for example, output in search_masked(context.session, masks, beam, method).items():
        example.move_to(output)
    context.finish(list(masks))


def settle_tags(context: Context, examples: Sequence[Example]) -> Sequence[Example]:
    """Finish a tagger's examples with their likeliest valid tags; return the examples that remain."""
    if not isinstance(context.backend, Tagger) or any(example.request.sampling for example in examples):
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
        charge([example])
    return masks, errors


def search_masked(session: Session, masks: Mapping[Example, Matcher], beam: Beam, method: str) -> dict[Example, Output]:
    """Each example's best valid output, as far as its time allows. All that are found become its `alternatives`."""
    runner = session.runner

    def search(batch: list[Example]) -> list[Search]:
        return beam_search(runner, batch, runner.open(batch), beam, [masks[example] for example in batch])

    size = min(runner.batch_size, max(1, ROWS_PER_EXAMPLE * runner.batch_size // beam.width))
    searches = run_batches(runner.batches(filter(Example.may_go_on, masks), size), search)
    best = {}
    for example in masks:
        example.alternatives = searches[example].outputs(method) if example in searches else []
        accepted = [output for output in example.alternatives if example.request.accepts(output.text)]  # by own g too
        best[example] = (accepted or example.alternatives or [_in_haste(session, example, searches.get(example))])[0]
    return best


def _in_haste(session: Session, example: Example, search: Search | None) -> Output:
    """Without the model: its best prefix with the shortest ending, or its output repaired, whichever adds less."""
    language, present = example.request.language, example.output.text
    text = session.runner.vocabulary.decode(search.live[0].tokens).rstrip("\ufffd") if search else ""
    prefix = language.prefix().extend(text)
    if text and prefix is not None and prefix.fewest_symbols < language.distance(present):
        return session.decoder.spell(example, language.repair(text + prefix.completion()).output, "repair")
    return session.repairs.best([example])[0]

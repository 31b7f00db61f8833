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
from grammarc_runtime.meaning.length import is_looping
from grammarc_runtime.methods.context import Context
from grammarc_runtime.methods.session import Session

ROWS_PER_EXAMPLE = 16
"""A search has at most this many rows times the batch size, so a wider beam takes fewer examples at once."""
WIDTH = 10
"""Of the guided beam. One of 5 is about a point less accurate, and little faster."""
SPREAD = 8.0
"""In nats. Where the model is sure, as in most of a JSON answer, this leaves few rows, and costs no accuracy."""
USUAL_NATS_PER_BYTE, USUAL_BYTES = 0.2, 16
"""A very short output says little about the model, so it is averaged with this much of a typical one."""


def guided_beam(context: Context) -> Beam:
    return Beam(max(WIDTH, context.beams, context.wanted), context.wanted, nats_per_byte, SPREAD)


def nats_per_byte(example: Example) -> float:
    """The guide's rate: what the model paid for each byte of its own output on this example.

    A model that is sure of itself gets a light guide, which leaves it free to write more than the spec demands.
    """
    plain = example.initial
    cost, size = -(plain.log_probability or 0.0), len(plain.text.encode(errors="replace"))
    return (cost + USUAL_NATS_PER_BYTE * USUAL_BYTES) / (size + USUAL_BYTES)


def answer_by_search(context: Context, examples: Sequence[Example], beam: Beam, method: str) -> None:
    """Finish each example with the best output of its search. One that no output fits is an error."""
    runner = context.session.runner
    masks, errors = build_masks(runner, settle_tags(context, examples))
    for example, error in errors.items():
        context.fail(example, error)
    cramped = []
    for example, output in best_masked(context.session, masks, beam, method).items():
        has_data, longer = example.request.language.constraint.has_data, example.request.with_more_room()
        is_full = len(output.tokens) >= runner.room(example) == example.request.max_length
        if has_data and is_full and longer and not is_looping(example.request, output.text) and example.may_go_on():
            example.request = longer  # the mask has made it end early, and so lose data
            cramped.append(example)
        else:
            example.move_to(output)
    context.finish([example for example in masks if example not in cramped])
    if cramped:
        answer_by_search(context, cramped, beam, method)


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
        try:
            masks[example] = _mask(runner, example)
        except InputError as error:
            errors[example] = error
        charge([example])
    return masks, errors


def _mask(runner: Runner, example: Example) -> Matcher:
    """Where the user has set no `max_length`, the example gets the room that a valid output needs."""
    request, room = example.request, runner.room(example)
    try:
        return runner.vocabulary.matcher(request.language, room, request.whitespace)
    except InputError as error:
        longer = request.with_more_room()
        if longer is None or room < request.max_length or request.language.prefix().fewest_symbols <= room:
            raise InputError(f"with max_length={room}, {error}; the method 'repair' has no such limit") from None
    example.request = longer
    return _mask(runner, example)


def search_masked(session: Session, masks: Mapping[Example, Matcher], beam: Beam) -> dict[Example, Search | None]:
    """Each example's search, as far as its time allows; None if it has no time at all."""
    runner = session.runner

    def search(batch: list[Example]) -> list[Search]:
        return beam_search(runner, batch, runner.open(batch), beam, [masks[example] for example in batch])

    size = min(runner.batch_size, max(1, ROWS_PER_EXAMPLE * runner.batch_size // beam.width))
    return {**dict.fromkeys(masks), **run_batches(runner.batches(filter(Example.may_go_on, masks), size), search)}


def best_masked(session: Session, masks: Mapping[Example, Matcher], beam: Beam, method: str) -> dict[Example, Output]:
    """Each example's best valid output. All that are found become its `alternatives`."""
    best = {}
    for example, search in search_masked(session, masks, beam).items():
        example.alternatives = search.outputs(method) if search else []
        accepted = [output for output in example.alternatives if example.request.accepts(output.text)]  # by own g too
        best[example] = (accepted or example.alternatives or [_in_haste(session, example, search)])[0]
    return best


def _in_haste(session: Session, example: Example, search: Search | None) -> Output:
    """Without the model: its best prefix with the shortest ending, or its output repaired, whichever adds less."""
    language, present = example.request.language, example.output.text
    text = session.runner.vocabulary.decode(search.live[0].tokens).rstrip("\ufffd") if search else ""
    prefix = language.prefix().extend(text)
    if text and prefix is not None and prefix.fewest_symbols < language.distance(present):
        return session.decoder.spell(example, language.repair(text + prefix.completion()).output, "repair")
    return session.repairs.best([example])[0]

"""What the methods that search under a mask have in common."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from grammarc import InputError, Matcher
from grammarc_runtime.decoding import Beam
from grammarc_runtime.example import Example, Output, charge
from grammarc_runtime.meaning.length import is_looping
from grammarc_runtime.methods.context import Context
from grammarc_runtime.session import Session

if TYPE_CHECKING:
    from grammarc_runtime.decoders.runner import Runner
    from grammarc_runtime.decoders.search import Search

WIDTH = 10
"""The width of the guided beam. A width of 5 is about a point less accurate, and little faster."""
SPREAD = 8.0
"""The guided beam drops a prefix that is this many nats behind the best. Where the model is sure, as in most of a JSON
answer, that leaves few rows and costs no accuracy."""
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
    tagged = context.session.engine.likeliest_tags(examples)
    return examples if tagged is None else context.settle(examples, tagged)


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


def best_masked(session: Session, masks: Mapping[Example, Matcher], beam: Beam, method: str) -> dict[Example, Output]:
    """Each example's best valid output. All that are found become its `alternatives`."""
    best = {}
    for example, search in session.engine.search(masks, beam).items():
        example.alternatives = search.outputs(method) if search else []
        accepted = [output for output in example.alternatives if example.request.accepts(output.text)]  # by own g too
        best[example] = (accepted or example.alternatives or [_without_model(session, example, search)])[0]
    return best


def _without_model(session: Session, example: Example, search: Search | None) -> Output:
    """Make a valid output when time has run out, without the model.

    It is the search's best prefix with the shortest ending, or the repair of the present output, whichever adds less.
    """
    language, present = example.request.language, example.output.text
    text = session.runner.vocabulary.decode(search.live[0].tokens).rstrip("\ufffd") if search else ""
    prefix = language.prefix().extend(text)
    if text and prefix is not None and prefix.fewest_symbols < language.distance(present):
        return session.decoder.spell(example, language.repair(text + prefix.completion()).output, "repair")
    return session.repairs.best([example])[0]

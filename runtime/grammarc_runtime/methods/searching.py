"""What the methods that search under a mask have in common."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from grammarc import EmptyLanguageError, InputError, LimitError, Matcher
from grammarc_runtime.decoding import Beam, Searched
from grammarc_runtime.example import Example, Output, charge, run_batches
from grammarc_runtime.meaning.length import is_looping
from grammarc_runtime.methods.context import Context
from grammarc_runtime.session import Session

if TYPE_CHECKING:
    from grammarc_runtime.decoders.runner import Runner

WIDTH = 10
"""The width of the guided beam. A width of 5 is about a point less accurate, and little faster."""
SPREAD = 8.0
"""The guided beam drops a prefix that is this many nats behind the best. Where the model is sure, as in most of a JSON
answer, that leaves few rows and costs no accuracy."""
USUAL_NATS_PER_BYTE, USUAL_BYTES = 0.2, 16
"""A very short output says little about the model, so it is averaged with this much of a typical one."""
_BACKED_OUT = 32  # tokens that are given up, at most, in search of an ending that fits


def guided_beam(context: Context) -> Beam:
    return Beam(max(WIDTH, context.beams, context.wanted), context.wanted, nats_per_byte, SPREAD, is_checked=True)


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
    """Search under the masks, and give `best_of` that."""
    is_first = not any(example.trace for example in masks)
    return best_of(session, session.engine.search(masks, beam, method, is_first=is_first))


def best_of(session: Session, searches: Mapping[Example, Searched]) -> dict[Example, Output]:
    """Each example's best valid output, or else the best that a check refuses. All that are valid become its
    `alternatives`. If an example has no output yet, the model's own is that of its search."""
    best = {}
    plain = _plain_past_silence(session, {it: searches[it] for it in searches if not it.trace})
    for example, searched in searches.items():
        example.alternatives, found = searched.outputs, searched.outputs + searched.refused
        if not example.trace:
            unbarred = found[0] if found else session.runner.scored(example, searched.furthest, "none", None)
            example.move_to(plain.get(example) or searched.own or unbarred._replace(method="none"))
        if example in plain and example.valid:
            found = [example.initial]
        is_own = bool(found) and found[0].tokens == example.initial.tokens
        best[example] = example.initial if is_own else found[0] if found else _without_model(session, example, searched)
    return best


def _plain_past_silence(session: Session, searches: Mapping[Example, Searched]) -> dict[Example, Output]:
    """The plain outputs of the examples whose mask barred a token that writes nothing, as those may yet be valid."""
    vocabulary, decoder = session.runner.vocabulary, session.decoder
    barred = {example: it.own.tokens[-1] for example, it in searches.items() if it.own}
    silent = [it for it, token in barred.items() if not vocabulary.pieces[token] and token not in vocabulary.stops]
    return run_batches(decoder.batches(silent), decoder.generate)


def _without_model(session: Session, example: Example, searched: Searched) -> Output:
    """Make a valid output without the model, when time has run out or the search is at a dead end.

    It is as much of the search's best prefix as fits, with a short ending; or the repair of the present output, if that
    adds less.
    """
    language, tokens = example.request.language.unchecked, searched.furthest
    is_cut_short = searched.own is not None and example.output is searched.own  # it is only the start of an answer
    edits = (
        math.inf if is_cut_short or example.output.tokens == tuple(tokens) else language.distance(example.output.text)
    )
    for kept in range(len(tokens), max(len(tokens) - _BACKED_OUT, 0), -1):
        text = session.runner.vocabulary.decode(tokens[:kept]).rstrip("\ufffd")
        prefix = language.prefix().extend(text)
        if not text or prefix is None or prefix.fewest_symbols >= edits:
            break
        with suppress(EmptyLanguageError, LimitError):
            output = session.decoder.spell(example, language.repair(text + prefix.completion()).output, "repair")
            if not (language.may_dead_end and session.decoder.too_long(example, output)):
                return output
    return session.repairs.best([example])[0]

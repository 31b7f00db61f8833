"""`mask`: decode with only the tokens from which a valid output can still be finished."""

from __future__ import annotations

from collections.abc import Sequence

from grammarc import InputError
from grammarc_runtime.capabilities import StepsTokens
from grammarc_runtime.decoding import Beam
from grammarc_runtime.example import Example, Output
from grammarc_runtime.methods.asking import ask_masked
from grammarc_runtime.methods.context import Context
from grammarc_runtime.methods.dialogues import Dialogue
from grammarc_runtime.methods.method import Method
from grammarc_runtime.methods.recover import recovered
from grammarc_runtime.methods.searching import answer_by_search
from grammarc_runtime.questions import Mask


def decode_masked(context: Context, examples: Sequence[Example]) -> None:
    answer_by_search(
        context, examples, Beam(max(context.beams, context.wanted), context.wanted, is_checked=True), "mask"
    )


def have_server_mask(context: Context, example: Example) -> Dialogue:
    """The reply is checked here, whatever it was asked under."""
    request = example.request
    if reply := (
        yield from ask_masked(context, example, request, Mask(request.language, must_end=not request.may_grow))
    ):
        example.move_to(_closed(context, example, reply._replace(method="mask")))
    if example.output.method != "none" and request.language.unchecked.accepts(example.output.text):
        return
    last = example.replies[-1]
    if last.under is None:
        reason = "no time was left" if example.timed_out else "the server takes no grammar that this spec can be"
    else:
        reason = last.error or f"the reply under the {last.under} was not valid, as the server ignored it or a part"
    raise InputError(f"the method 'mask' has no answer: {reason}; the method 'auto' would go on")


def _closed(context: Context, example: Example, reply: Output) -> Output:
    """The answer in a reply. One that was cut off keeps all of its text, where the fewest edits might delete its last
    part. Recovery comes first if it sees the cut, as it invents nothing."""
    answer = recovered(context, example, reply._replace(cut_off=False))._replace(cut_off=reply.cut_off)
    prefix = example.request.language.prefix().extend(reply.text) if reply.cut_off else None
    if prefix is None or prefix.valid or answer.is_closed or example.request.language.unchecked.may_dead_end:
        return answer
    return Output(reply.text + prefix.completion(), method="repair", cut_off=True)


def _decodes_once(context: Context) -> bool:
    """A wider beam does not show what the model would have written by itself, and a tagger's is found in one pass."""
    return max(context.beams, context.wanted) == 1 and not context.session.engine.is_tagger


METHOD = Method(
    "mask", decode_masked, needs=(StepsTokens,), always_valid=True, asks=have_server_mask, starts_itself=_decodes_once
)

"""`recover`: the answer that the model meant, with its data unchanged. If there is none, the output stays invalid."""

from __future__ import annotations

from collections.abc import Sequence

from grammarc import Recovery, RecoveryError
from grammarc_runtime.example import Example, Output, charge
from grammarc_runtime.failure import Failure
from grammarc_runtime.flaws import DECLINED, flaw_of
from grammarc_runtime.meaning.choices import closing_choice, opening_choice
from grammarc_runtime.meaning.length import is_unfinished
from grammarc_runtime.methods.asking import ask_masked
from grammarc_runtime.methods.context import Context
from grammarc_runtime.methods.dialogues import Asking
from grammarc_runtime.methods.method import Method
from grammarc_runtime.questions import Mask


def recover(context: Context, examples: Sequence[Example]) -> None:
    for example in examples:
        request, output = example.request, example.output
        flaw = flaw_of(request, output)
        try:
            example.move_to(_as_output(context, example, output, request.language.recover(output.text)))
        except RecoveryError as error:
            example.failure = flaw.failure if flaw and flaw.is_final else Failure("invalid", str(error))
        charge([example])
    context.finish(examples)


def recovered(context: Context, example: Example, reply: Output, *, points: bool = False) -> Output:
    """The answer in `reply`, or else the reply as it is. With `points`, a sentence stands for the quote that it points
    to, and a quote gets back the letters that the model could not write."""
    request = example.request
    text = reply.text
    if points and reply.has_unknown and request.language.constraint.is_quote:
        text = context.session.runner.vocabulary.with_gaps(reply.tokens)
    elif reply.declined or request.language.unchecked.accepts(text) or (reply.cut_off and is_unfinished(request, text)):
        return reply
    elif reply.cut_off and request.language.constraint.is_quote:  # its last word may be only a part of one
        text = text.rpartition(" ")[0]
    try:
        found = opening_choice(request, text) or request.language.recover(
            text, question=request.question if points else None
        )
    except RecoveryError as error:
        if error.recovery is None:
            return reply._replace(declined=DECLINED.reason) if error.declined else reply
        found = error.recovery  # only its names or a check are at fault, which the model is then told
    output = _as_output(context, example, reply, found)
    return output._replace(has_unknown=False) if text != reply.text else output


def takes_named_choice(context: Context, example: Example) -> Asking[bool]:
    """Moves to the choice with which the model's first sentence ends, if the model picks it under a mask too."""
    request = example.request
    choice = closing_choice(request, request.after_thinking(example.initial.text))
    reply = choice and (yield from ask_masked(context, example, request, Mask(request.language)))
    if not reply or reply.text.strip() != choice or flaw_of(request, reply):
        return False
    example.move_to(reply._replace(text=choice, method="mask"))
    return True


def _as_output(context: Context, example: Example, reply: Output, found: Recovery) -> Output:
    """It keeps the scores of the tokens that the model wrote. A later reply's recovery goes by that reply's method."""
    output = context.session.decoder.spell(example, found.output, "recover" if reply.method == "none" else reply.method)
    if reply.method == "none":
        example.recovery = found
    return output._replace(
        pieces=reply.pieces,
        asides=reply.asides,
        declined=reply.declined,
        has_unknown=reply.has_unknown,
        cut_off=reply.cut_off if found.truncated else False,
        is_closed=found.truncated,
    )


METHOD = Method("recover", recover)

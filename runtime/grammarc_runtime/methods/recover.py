"""`recover`: the answer that the model meant, with its data unchanged. If there is none, the output stays invalid."""

from __future__ import annotations

from collections.abc import Sequence

from grammarc import Recovery, RecoveryError
from grammarc_runtime.example import Example, Output, charge
from grammarc_runtime.methods.context import Context
from grammarc_runtime.methods.method import Method


def recover(context: Context, examples: Sequence[Example]) -> None:
    for example in examples:
        try:
            found = example.request.language.recover(example.output.text)
        except RecoveryError as error:
            example.refusal = str(error)
        else:
            example.move_to(_as_output(context, example, found))
        charge([example])
    context.finish(examples)


def recovered_whole(context: Context, example: Example) -> Output | None:
    """What a JSON answer recovers to, unless it was cut off: the model can then do better than to have it closed."""
    found = recovery_of(example) if example.request.language.constraint.is_json else None
    return None if found is None or found.truncated else _as_output(context, example, found)


def recovery_of(example: Example) -> Recovery | None:
    """Of the present output, if there is an answer in it."""
    try:
        return example.request.language.recover(example.output.text)
    except RecoveryError:
        return None


def _as_output(context: Context, example: Example, found: Recovery) -> Output:
    example.recovery = found
    return context.session.decoder.spell(example, found.output, "recover")


METHOD = Method("recover", recover)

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
    language = example.request.language
    if not language.constraint.is_json:
        return None
    try:
        found = language.recover(example.output.text)
    except RecoveryError:
        return None
    return None if found.truncated else _as_output(context, example, found)


def _as_output(context: Context, example: Example, found: Recovery) -> Output:
    example.recovery = found
    return context.session.decoder.spell(example, found.output, "recover")


METHOD = Method("recover", recover)

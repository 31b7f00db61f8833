"""`auto` under a spec of form alone, such as tags, trees or required words. It is valid unless the model declines."""

from __future__ import annotations

from grammarc_runtime.capabilities import StepsTokens, can
from grammarc_runtime.example import Example, Output
from grammarc_runtime.failure import Failure
from grammarc_runtime.flaws import DECLINED, flaw_of
from grammarc_runtime.meaning.choices import is_label
from grammarc_runtime.meaning.corrections import (
    WAY_OUT,
    correction,
    fault_in,
    hint_of,
    is_echo,
    lacking_words,
    takes_way_out,
)
from grammarc_runtime.meaning.spellings import words_in
from grammarc_runtime.meaning.support import is_in_a_sentence
from grammarc_runtime.methods.asking import ask, ask_masked
from grammarc_runtime.methods.context import Context
from grammarc_runtime.methods.dialogues import Asking, Dialogue
from grammarc_runtime.methods.recover import recovered, takes_named_choice
from grammarc_runtime.methods.repair import repair
from grammarc_runtime.questions import Mask, Question
from grammarc_runtime.request import Request

_RETRIES_FOR_A_CHECK = 2
"""Where no search can follow. Each retry is paid for, so they are few."""
_ALIKE = 0.75
"""Two sentences on one subject share about half of their words, and two wordings of a refusal nearly all."""
_OPENING_WORDS, _LEAST_LETTERS = 4, 3
"""A sentence names its subject within its first few words, and shorter words name none."""


def ask_first(context: Context, example: Example) -> Dialogue:
    """Finish the example if the model declines, or if asking it again gives an answer. A model that steps token by
    token leaves the others to `steering.py`; any other has its fewest edits here."""
    example.failure = yield from _asked_again(context, example)
    is_searched = can(context.backend, StepsTokens)
    if example.failure or example.valid or (not is_searched and example.request.refusal_of(example.output.text)):
        context.finish([example])
    elif not is_searched:
        repair(context, [example])


def _asked_again(context: Context, example: Example) -> Asking[Failure | None]:
    backend, request, first = context.backend, example.request, example.output
    flaw, is_searched = flaw_of(request, first), can(backend, StepsTokens)
    if flaw is None or flaw.is_final:
        return flaw and flaw.failure
    if is_searched and not backend.is_chat:
        return None
    if backend.is_chat and request.refusal_of(first.text):
        return (yield from _asked_to_pass(context, example))
    if backend.is_chat and lacking_words(request, first.text):
        return (yield from _asked_with_words(context, example))
    if not _is_worth_repairing(request, first.text):
        return (yield from _asked_for_the_form(context, example))
    if not is_searched and not _takes(context, example, first):  # it is mostly right, so a mask does as well as asking
        _takes(context, example, (yield from ask_masked(context, example, request, Mask(request.language))), "mask")
    return None


def _asked_to_pass(context: Context, example: Example) -> Asking[Failure | None]:
    """For an output that only a check refuses. The model is told the check's sentence, each time that it fails."""
    request = chat = example.request
    text = example.output.text
    for _ in range(1 if can(context.backend, StepsTokens) else _RETRIES_FOR_A_CHECK):
        chat = chat.followed_by(correction(request, text, fault_in(request, text, is_attempt=True)))
        reply = yield from ask(example, Question(chat))
        if reply and (reply.declined or takes_way_out(request, reply.text)):
            return DECLINED
        if reply is None or reply.text == text or _takes(context, example, reply, "retry"):
            break
        text = reply.text
    return None


def _asked_with_words(context: Context, example: Example) -> Asking[Failure | None]:
    """The words go into the request itself, as a small model that is shown its own text only writes that again.

    A model that then uses none of them, and says much the same as before on another subject, has declined.
    """
    request, first = example.request, example.output.text
    words = lacking_words(request, "") or lacking_words(request, first)
    chat = request.with_hint(hint_of(words))
    reply = yield from ask(example, Question(chat))
    if reply is None or is_echo(reply.text):
        chat = request
    elif reply.declined:
        return DECLINED
    elif _takes(context, example, reply, "retry"):
        return None
    elif all(lacking_words(request, text) == words for text in (first, reply.text)) and _holds_out(example, reply):
        return Failure("no_answer", "the model gave the same reply when it was told the words to use, and used none")
    elif request.g(reply.text) < request.g(first):
        example.move_to(reply._replace(method="retry"))
    method = "guided" if can(context.backend, StepsTokens) else "mask"
    _takes(context, example, (yield from ask_masked(context, example, chat, Mask(request.language))), method)
    return None


def _asked_for_the_form(context: Context, example: Example) -> Asking[Failure | None]:
    """For an output that is far from valid, of which a repair would keep little."""
    request, first, chat = example.request, example.output, example.request
    found = recovered(context, example, first._replace(method="none"))
    is_doubtful = (
        context.backend.is_chat and is_in_a_sentence(found.text, first.text) and is_label(request.language, found.text)
    )
    if (not is_doubtful and _moves_to(example, found)) or (yield from takes_named_choice(context, example)):
        return None
    example.recovery = None
    if context.backend.is_chat:
        chat = request.followed_by(correction(request, first.text, fault_in(request, first.text, is_attempt=False)))
        reply = yield from ask(example, Question(chat))
        if reply is None or is_echo(reply.text):
            chat = request
        elif reply.declined or takes_way_out(request, reply.text):
            return DECLINED
        elif _takes(context, example, reply, "retry"):
            return None
        elif _is_worth_repairing(request, reply.text):
            example.move_to(reply._replace(method="retry"))
    reply = yield from ask_masked(context, example, chat, Mask(request.language, None if chat is request else WAY_OUT))
    if reply and takes_way_out(request, reply.text):
        return DECLINED
    if _takes(context, example, reply, "mask") or example.output is not first or can(context.backend, StepsTokens):
        return None
    if request.after_thinking(first.text).strip() and context.backend.is_chat:
        return Failure("no_answer", "the model's reply holds no answer of the form that is due")
    return Failure("invalid", "the output is so far from valid that a repair would keep little of it")


def _is_worth_repairing(request: Request, reply: str) -> bool:
    """Of a label, the fewest edits may mend only a slip, and not "unhappy", "not happy" or "harmless" for "harm"."""
    if (repair := request.near_repair(reply)) is None:
        return False
    written, meant = ("".join(words_in(text)) for text in (reply, repair.output))
    is_one_letter = repair.cost == 1 and request.language.constraint.output_unit == "chars"
    is_a_slip = written == meant or (is_one_letter and not written.endswith(meant))
    is_misspelt = written[:1] == meant[:1] and meant not in written and len(words_in(reply)) == 1
    return is_a_slip or is_misspelt or not is_label(request.language, repair.output)


def _holds_out(example: Example, reply: Output) -> bool:
    """Whether the reply is much the same as the first, and does not open by taking up the request."""
    words, others = sorted((set(words_in(example.initial.text)), set(words_in(reply.text))), key=len)
    opening = {word for word in words_in(reply.text)[:_OPENING_WORDS] if len(word) >= _LEAST_LETTERS}
    return len(words & others) > _ALIKE * len(words) and opening.isdisjoint(words_in(example.request.question))


def _takes(context: Context, example: Example, reply: Output | None, method: str = "none") -> bool:
    """Move to the reply, or to the answer in it, if that is valid."""
    return reply is not None and _moves_to(example, recovered(context, example, reply._replace(method=method)))


def _moves_to(example: Example, answer: Output) -> bool:
    """Move to the answer, if it is valid and whole."""
    if answer.is_closed or flaw_of(example.request, answer):
        return False
    example.move_to(answer)
    return True

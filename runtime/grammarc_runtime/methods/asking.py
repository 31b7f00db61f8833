"""The ways in which a dialogue asks a model: freely, under a mask, and for a confirmation."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import grammarc
from grammarc import GrammarcError, Language
from grammarc_runtime.capabilities import StepsTokens, can
from grammarc_runtime.example import Example, Output
from grammarc_runtime.meaning.corrections import WAY_OUT, confirmations, takes_way_out, yes_or_no
from grammarc_runtime.meaning.length import deserves_more_room
from grammarc_runtime.methods.context import Context
from grammarc_runtime.methods.dialogues import Asking, Dialogue
from grammarc_runtime.methods.grammars import grammars_for
from grammarc_runtime.questions import AnswersQuestions, Mask, Question
from grammarc_runtime.replies import ServerError
from grammarc_runtime.request import Request

_BRIEF_TOKENS = 10  # enough for "yes", or for the way out letter by letter


def finish_own_answer(example: Example, output: Output) -> Dialogue:
    """Move to the model's first answer, once it has had all the room that it deserves."""
    example.request, output = yield from _with_room(example, Question(example.request), output)
    example.move_to(output)


def ask(example: Example, question: Question) -> Asking[Output | None]:
    """The reply; or None if the question is refused, or there is no time for it."""
    output = yield from _once(example, question)
    return output and (yield from _with_room(example, question, output))[1]


def ask_masked(context: Context, example: Example, request: Request, mask: Mask) -> Asking[Output | None]:
    """A server is asked under each form of grammar that it takes, until it keeps to one. Its reply may still be any
    text. None if the model cannot be masked."""
    if not isinstance(context.backend, AnswersQuestions):
        request = replace(request, thought=example.initial.asides.reasoning)
        return (yield from ask(example, Question(request, mask))) if can(context.backend, StepsTokens) else None
    output = None
    for grammar in grammars_for(context.backend, request, mask, example.initial):
        output = (yield from ask(example, Question(request, grammar=grammar))) or output
        output = output and output._replace(text=_answer_in(request, output.text))
        if output and (
            output.cut_off or mask.language.unchecked.accepts(output.text) or takes_way_out(request, output.text)
        ):
            break
    return output


def confirms(
    context: Context, example: Example, claims: Sequence[str], answer: str, *, is_masked: bool
) -> Asking[bool]:
    """Whether the model bears the claims out, in a chat where nobody has objected. It may also do so by giving the
    `answer` that makes them again, which it has not been shown. If it `is_masked`, it must say yes or no."""
    for question, wanted in confirmations(claims).items():
        request = example.request.with_question(question)
        if is_masked:
            output = yield from ask_masked(context, example, _briefly(request), Mask(_yes_or_no_only()))
        else:
            output = yield from _once(example, Question(_briefly(request)))
        if output and output.cut_off and not request.after_thinking(output.text).strip():  # it thinks first
            output = yield from ask(example, Question(request))
        if output and output.text == answer and not output.cut_off:
            return True
        if not output or yes_or_no(request.after_thinking(output.text)) is not wanted:
            return False
    return True


def prefers_way_out(context: Context, example: Example, request: Request, language: Language) -> Asking[bool]:
    """Whether the model takes the way out, when it must choose between that and the start of an answer."""
    output = yield from ask_masked(context, example, _briefly(request), Mask(language, WAY_OUT))
    return output is not None and bool(output.declined or takes_way_out(request, output.text))


def _answer_in(request: Request, reply: str) -> str:
    return request.after_thinking(reply).lstrip() or reply if request.thinking_in(reply) else reply


def _briefly(request: Request) -> Request:
    return replace(request, max_length=_BRIEF_TOKENS, may_grow=False, on_text=None)


@cache
def _yes_or_no_only() -> Language:
    return grammarc.from_regex("[Yy]es|[Nn]o").bind()


def _with_room(example: Example, question: Question, output: Output) -> Asking[tuple[Request, Output]]:
    """Ask again with more room, for as long as the reply is cut off on its way to being valid."""
    request = question.request
    while (longer := request.with_more_room()) and _wants_room(request, output):
        more = yield from _once(example, question._replace(request=longer))
        if more is None or more.text == output.text != "":  # the model's own context is the limit
            break
        request, output = longer, more
    return request, output


def _wants_room(request: Request, output: Output) -> bool:
    """A back end that gives only text does not say where it stopped, but no token is shorter than a byte."""
    may_be_cut = output.cut_off is None and len(output.text.encode(errors="replace")) >= request.max_length
    if may_be_cut and not request.language.accepts(output.text):
        return deserves_more_room(request, output.text)
    return bool(output.cut_off) and deserves_more_room(request, output.text)


def _once(example: Example, question: Question) -> Asking[Output | None]:
    if not example.may_go_on():
        return None
    try:
        return (yield question._replace(seconds=None if example.seconds_left == math.inf else example.seconds_left))
    except ServerError as error:
        fails_only_this_step = not error.may_pass or (question.grammar is not None and error.is_rejection)
        if not fails_only_this_step and example.may_go_on():
            raise
    except GrammarcError:  # the chat is too long for the model, or it cannot write any text of the mask
        pass
    return None

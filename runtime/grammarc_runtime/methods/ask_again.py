"""`auto` and `mask` for a back end that answers questions. Every reply is checked here, whatever it was asked under."""

from __future__ import annotations

import json
import math
from collections.abc import Generator, Iterator
from contextlib import suppress
from functools import partial

from grammarc import InputError, LimitError, Recovery
from grammarc.chat import Message
from grammarc_runtime.backends.asking import AnswersQuestions, Grammar, Question
from grammarc_runtime.example import Example, Output
from grammarc_runtime.methods.context import Context
from grammarc_runtime.methods.dialogues import Dialogue, run_dialogues
from grammarc_runtime.methods.method import Method
from grammarc_runtime.methods.recover import recovery_of
from grammarc_runtime.methods.repair import repair
from grammarc_runtime.replies import Reply, ServerError
from grammarc_runtime.request import Request

RETRIES = 2
"""With the explanation. Each sends the whole chat again."""
WHITESPACE = 16
"""The longest run under a schema, unless the request has its own: enough to indent, and no loop of blank lines."""
_PROBLEMS_TOLD = 5
_CRASHED = (500, 501)  # HTTP statuses with which some servers refuse a grammar


def converse(context: Context, examples: list[Example], method: Method) -> None:
    """Ask plainly, and go on with `method` as soon as a reply turns out invalid."""
    run_dialogues(context, examples, partial(_whole_dialogue, context, method))


def _whole_dialogue(context: Context, method: Method, example: Example) -> Dialogue:
    reply = yield Question(example.request)
    example.replies.append(reply)
    example.move_to(Output(reply.output, cut_off=reply.cut_off))
    if not example.valid and method.asks:
        yield from method.asks(context, example)
    elif not example.valid:
        method.run(context, [example])
    context.finish([example])


def auto(context: Context, example: Example) -> Dialogue:
    """Recover; ask under a grammar; ask with the explanation; repair."""
    if _recover(example):
        return
    grammar = yield from _under_each_grammar(context, example)
    turns: list[Message] = []
    for _ in range(RETRIES):
        if example.valid or not example.may_go_on():
            break
        last = example.output
        turns += _correction(example.request, last)
        yield from _ask(example, Question(example.request, grammar, tuple(turns)), "retry")
        if example.output.text == last.text:
            break
    if not example.valid:
        example.move_to(_nearest_reply(example))
        if not _close(example):
            repair(context, [example])


def mask(context: Context, example: Example) -> Dialogue:
    """The server masks."""
    yield from _under_each_grammar(context, example)
    if example.valid or (example.output.method == "mask" and _close(example)):
        return
    last = example.replies[-1]
    if last.under is None:
        reason = "no time was left" if example.timed_out else "the server takes no grammar that this spec can be"
    else:
        reason = last.error or f"the reply under the {last.under} was not valid, as the server ignored it or a part"
    raise InputError(f"the method 'mask' has no answer: {reason}; the method 'auto' would go on")


def _under_each_grammar(context: Context, example: Example) -> Generator[Question, Reply, Grammar | None]:
    """Until a reply is valid. Returns the last grammar that the server took."""
    taken = None
    for grammar in _grammars(context, example):
        yield from _ask(example, Question(example.request, grammar), "mask")
        taken = taken if example.replies[-1].error else grammar
        if example.valid or example.replies[-1].cut_off:
            break
    return taken


def _grammars(context: Context, example: Example) -> Iterator[Grammar]:
    assert isinstance(context.backend, AnswersQuestions)
    language, whitespace = example.request.language, example.request.whitespace
    for form in context.backend.forms:
        if not example.may_go_on():
            return
        if form != "schema":
            with suppress(LimitError):
                spaces = WHITESPACE if whitespace is None else whitespace
                yield Grammar(form, language.export(form, exact=False, whitespace=spaces))
        elif language.constraint.json_schema is not None:
            yield Grammar(form, json.dumps(language.constraint.json_schema))


def _ask(example: Example, question: Question, method: str) -> Dialogue:
    """Move to the reply, or to the answer in it. A question that is refused, or that time ends, is only noted."""
    if example.seconds_left < math.inf:
        question = question._replace(seconds=example.seconds_left)
    under, retry = question.grammar.form if question.grammar else None, bool(question.turns)
    try:
        reply = yield question
    except ServerError as error:
        is_refusal = not error.may_pass or (question.grammar is not None and error.status in _CRASHED)
        if not is_refusal and example.may_go_on():
            raise
        example.replies.append(Reply("", under=under, retry=retry, error=str(error)))
        return
    example.replies.append(reply._replace(under=under, retry=retry))
    example.move_to(Output(reply.output, method=method, cut_off=reply.cut_off))
    if not example.valid:
        _recover(example)


def _recover(example: Example) -> bool:
    """Move to what the present output meant, unless it was cut off: the model may yet do better."""
    found = None if example.output.cut_off else _recovery(example)
    if found is None or found.truncated:
        return False
    _move_to_recovery(example, found)
    return True


def _close(example: Example) -> bool:
    """End a text that was cut off, and keep all of it, where the fewest edits might delete its last part. Recovery
    comes first if it sees the cut, as it invents nothing."""
    found, finished = _recovery(example), _finished(example)
    if found and (found.truncated or finished is None):
        _move_to_recovery(example, found)
    elif finished is not None:
        example.move_to(Output(finished, method="repair", cut_off=True))
    return example.valid


def _finished(example: Example) -> str | None:
    """The present output with its shortest valid ending, if it was cut off."""
    text, request = example.output.text, example.request
    prefix = request.language.prefix().extend(text) if example.output.cut_off else None
    return text + prefix.completion() if prefix and request.accepts(text + prefix.completion()) else None


def _recovery(example: Example) -> Recovery | None:
    found = recovery_of(example)
    return found if found is not None and example.request.accepts(found.output) else None


def _move_to_recovery(example: Example, found: Recovery) -> None:
    """A result's fixes are those of the initial output. A later reply's recovery goes by that reply's method."""
    output = example.output
    if output.method == "none":
        example.recovery, output = found, output._replace(method="recover")
    example.move_to(output._replace(text=found.output, cut_off=output.cut_off or found.truncated))


def _nearest_reply(example: Example) -> Output:
    """The latest of those with the least g. An empty one is near to a short output, but has nothing to keep."""
    reply = min(reversed(example.replies), key=lambda it: (not it.output.strip(), example.request.g(it.output)))
    method = "retry" if reply.retry else "mask" if reply.under else "none"
    return Output(reply.output, method=method, cut_off=reply.cut_off)


def _correction(request: Request, output: Output) -> list[Message]:
    """The model's last answer, and what was wrong with it."""
    if output.cut_off:
        fault = "That answer was too long, and was cut off. Write a shorter one."
    elif not output.text.strip():
        fault = "That answer was empty."
    else:
        problems = request.language.explain(output.text)[:_PROBLEMS_TOLD]
        fault = "\n".join(["That answer is not valid.", *(f"- {problem}" for problem in problems)])
    return [
        {"role": "assistant", "content": output.text.strip() or "(no answer)"},  # servers refuse an empty turn
        {"role": "user", "content": f"{fault}\nReply with the whole corrected answer, and nothing else."},
    ]

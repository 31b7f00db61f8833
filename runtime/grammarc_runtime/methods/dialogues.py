"""Runs many examples' dialogues with a back end at once.

A dialogue is a generator that yields each question and is sent the reply, so a method reads the same for any back end.
A server gets the questions as they come, and only the waiting is done in another thread; methods, and the user's
functions, run in the caller's. Any other back end gets them in batches.
"""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable, Generator, Mapping, Sequence
from concurrent.futures import Future
from queue import SimpleQueue
from typing import TypeAlias, TypeVar

from grammarc_runtime.caller import current_caller
from grammarc_runtime.example import Example, Output, charge
from grammarc_runtime.methods.answering import BatchAnswerer
from grammarc_runtime.methods.context import Context
from grammarc_runtime.questions import AnswersQuestions, Question
from grammarc_runtime.replies import Answer, Reply, ServerError

T = TypeVar("T")

Asking: TypeAlias = Generator[Question, Output, T]
"""A part of a dialogue, which returns a T. Where a question gets no reply, the error is raised inside it."""
Dialogue: TypeAlias = Asking[None]
_Received: TypeAlias = Output | Exception | None


def run_dialogues(context: Context, examples: Sequence[Example], start: Callable[[Example], Dialogue]) -> None:
    """Whatever goes wrong in a dialogue fails its own example only, as the others' replies have been paid for."""
    dialogues: dict[Example, Dialogue] = {}

    def advance(example: Example, outcome: _Received) -> Question | None:
        dialogue = dialogues.pop(example, None) or start(example)
        example.clock.lap()  # the time before this is not the example's
        try:
            question = dialogue.throw(outcome) if isinstance(outcome, Exception) else dialogue.send(outcome)  # type: ignore[arg-type]
        except StopIteration:
            return None
        except Exception as error:
            context.fail(example, error)
            return None
        finally:
            charge([example])
        dialogues[example] = dialogue
        return question

    if isinstance(context.backend, AnswersQuestions):
        _as_they_come(context.backend, examples, advance)
        return
    answerer = BatchAnswerer(context)
    outcomes: Mapping[Example, _Received] = dict.fromkeys(examples)
    while outcomes:
        questions = {example: advance(example, outcome) for example, outcome in outcomes.items()}
        outcomes = answerer.answer({example: question for example, question in questions.items() if question})


def _as_they_come(
    backend: AnswersQuestions, examples: Sequence[Example], advance: Callable[[Example, _Received], Question | None]
) -> None:
    waiting, caller = deque(examples), current_caller.get()
    asked: dict[Future[Answer], tuple[Example, Question, float]] = {}
    arrived = SimpleQueue[tuple[Future[Answer], float]]()
    try:
        while waiting or asked:
            if waiting and len(asked) < backend.concurrency:
                example, outcome = waiting.popleft(), None
            else:
                future, ended = arrived.get()
                caller.check()
                example, question, began = asked.pop(future)
                example.seconds += ended - began
                outcome = _received(example, question, future)
            if next_question := advance(example, outcome):
                began = time.perf_counter()  # before its time limit starts, so that all of that is charged
                future = backend.ask(next_question)
                asked[future] = example, next_question, began
                future.add_done_callback(lambda done: arrived.put((done, time.perf_counter())))
                caller.add(future)
    finally:
        for future in asked:
            future.cancel()


def _received(example: Example, question: Question, future: Future[Answer]) -> _Received:
    try:
        return _noted(example, question, future.result())
    except ServerError as error:
        _noted(example, question, Answer(Reply("", error=str(error)), usage=error.usage))
        return error
    except Exception as error:
        return error


def _noted(example: Example, question: Question, answer: Answer) -> Output:
    """Adds the reply to the example's, and gives it as an output."""
    reply, pieces, asides, usage = answer
    is_retry = question.request.messages != example.request.messages
    example.replies.append(reply._replace(under=question.grammar and question.grammar.form, retry=is_retry))
    example.spent.append(usage)
    score = sum(piece.log_probability for piece in pieces) if pieces else None
    return Output(
        reply.output,
        log_probability=score,
        cut_off=reply.cut_off,
        declined=reply.declined,
        pieces=pieces,
        asides=asides,
    )

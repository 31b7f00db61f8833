"""Runs many examples' dialogues with a back end at once.

A dialogue is a generator that yields each question and is sent the reply, so a method reads the same for any back end.
A server gets the questions as they come, and only the waiting is done in other threads; methods, and the user's
functions, run in the caller's. Any other back end gets them in batches.
"""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Mapping, Sequence
from queue import SimpleQueue
from typing import TypeAlias, TypeVar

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
    waiting, asked = deque(examples), 0
    arrived = SimpleQueue[tuple[Example, _Received]]()

    def wait_for_reply(example: Example, question: Question) -> None:
        began = time.perf_counter()
        try:
            outcome: _Received = _noted(example, question, backend.answer(question))
        except ServerError as error:
            outcome = error
            _noted(example, question, Answer(Reply("", error=str(error))))
        except Exception as error:
            outcome = error
        example.seconds += time.perf_counter() - began
        arrived.put((example, outcome))

    while waiting or asked:
        if waiting and asked < backend.concurrency:
            example, outcome = waiting.popleft(), None
        else:
            (example, outcome), asked = arrived.get(), asked - 1
        if question := advance(example, outcome):
            asked += 1
            # A pool's threads would keep the program from ending, after Ctrl-C, until the server had answered.
            threading.Thread(target=wait_for_reply, args=(example, question), daemon=True).start()


def _noted(example: Example, question: Question, answer: Answer) -> Output:
    """Adds the reply to the example's, and gives it as an output."""
    reply, pieces = answer
    is_retry = question.request.messages != example.request.messages
    example.replies.append(reply._replace(under=question.grammar and question.grammar.form, retry=is_retry))
    score = sum(piece.log_probability for piece in pieces) if pieces else None
    return Output(reply.output, log_probability=score, cut_off=reply.cut_off, declined=reply.declined, pieces=pieces)

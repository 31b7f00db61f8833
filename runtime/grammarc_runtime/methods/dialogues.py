"""Runs many examples' dialogues with a back end at once.

A dialogue is a generator that yields each question and is sent its reply. Only the waiting is done in other threads, so
methods, and the user's functions, run in the caller's.
"""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Sequence
from queue import SimpleQueue
from typing import TypeAlias

from grammarc_runtime.backends.asking import AnswersQuestions, Question
from grammarc_runtime.example import Example, charge
from grammarc_runtime.methods.context import Context
from grammarc_runtime.replies import Reply

Dialogue: TypeAlias = Generator[Question, Reply, None]


def run_dialogues(context: Context, examples: Sequence[Example], start: Callable[[Example], Dialogue]) -> None:
    """Whatever goes wrong in a dialogue fails its own example only, as the others' replies have been paid for."""
    backend = context.backend
    assert isinstance(backend, AnswersQuestions)
    waiting, going = deque(examples), dict[Example, Dialogue]()
    arrived = SimpleQueue[tuple[Example, Reply | Exception]]()

    def wait_for_reply(example: Example, question: Question) -> None:
        began = time.perf_counter()
        try:
            outcome: Reply | Exception = backend.answer(question)
        except Exception as error:
            outcome = error
        example.seconds += time.perf_counter() - began
        arrived.put((example, outcome))

    def advance(example: Example, outcome: Reply | Exception | None) -> None:
        dialogue = going.pop(example)
        example.clock.lap()  # the time before this is not the example's
        try:
            question = dialogue.throw(outcome) if isinstance(outcome, Exception) else dialogue.send(outcome)  # type: ignore[arg-type]
        except StopIteration:
            return
        except Exception as error:
            context.fail(example, error)
            return
        charge([example])
        going[example] = dialogue
        # A pool's threads would keep the program from ending, after Ctrl-C, until the server had answered.
        threading.Thread(target=wait_for_reply, args=(example, question), daemon=True).start()

    while waiting or going:
        if waiting and len(going) < backend.concurrency:
            example = waiting.popleft()
            going[example] = start(example)
            advance(example, None)
        else:
            advance(*arrived.get())

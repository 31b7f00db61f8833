"""Several arms on the same plain outputs, in one call of `enforce`. Times are CPU seconds on one thread.

The arms take turns on each batch, so a busy machine slows them alike, and the model decodes plainly only once.
"""

from __future__ import annotations

import copy
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import grammarc_runtime as rt
from benchmarks.accuracy.baselines import Run
from examples.common.task import Record, Task
from grammarc_runtime.example import Example
from grammarc_runtime.methods import REGISTRY
from grammarc_runtime.methods.context import Context
from grammarc_runtime.methods.finishing import complete
from grammarc_runtime.methods.method import Method
from grammarc_runtime.methods.session import Session
from grammarc_runtime.nudging.nudger import Nudger

PLAIN = "plain"


@dataclass
class Arm:
    """`answers` has the output, whether it is valid, its method and the steps taken, by the record's number."""

    seconds: float = 0.0
    answers: dict[str, tuple[str, bool, str, int]] = field(default_factory=dict)


def trial(task: Task, model: rt.Model, records: Sequence[Record], runs: Mapping[str, Run]) -> dict[str, Arm]:
    """Each record has a `number`. The plain arm has all the records, and the others those that it left invalid."""
    arms = {name: Arm() for name in runs}
    order = list(runs)

    def take_turns(context: Context, examples: Sequence[Example]) -> None:
        order.append(order.pop(0))  # the first pays for what the others find in caches
        for name in order:
            saved = [copy.copy(vars(example)) | {"trace": list(example.trace)} for example in examples]
            began = time.process_time()
            runs[name](_afresh(context), examples)
            arms[name].seconds += time.process_time() - began
            for example, state in zip(examples, saved, strict=True):
                output, request = example.output, example.request
                answer = output.text, request.language.accepts(output.text), output.method, example.steps
                arms[name].answers[request.record["number"]] = answer
                vars(example).update(state)

    REGISTRY["trial"] = Method("trial", take_turns)
    began = time.process_time()
    results = rt.enforce(model, task.constraint(), records, "trial", **task.options)
    seconds = time.process_time() - began - sum(arm.seconds for arm in arms.values())
    plain = {record["number"]: (it.output, it.valid, it.method, 0) for record, it in zip(records, results, strict=True)}
    return {PLAIN: Arm(seconds, plain), **arms}


def _afresh(context: Context) -> Context:
    """Without what other arms have learnt of the examples, and with nothing reported."""
    decoder, old = context.session.decoder, context.session.nudger
    session = Session(decoder, old.runner, Nudger(old.runner, old.deltas, old.budget, old.nudges_start))
    return replace(context, session=session, finish=lambda examples: None)


def with_results(run: Run) -> Run:
    """A method of ours also pays for what `enforce` adds to its answers."""

    def completed(context: Context, examples: Sequence[Example]) -> None:
        run(context, examples)
        complete(context, examples)

    return completed

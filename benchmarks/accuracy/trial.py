"""Several arms on the same plain outputs, in one call of `enforce`. Times are CPU seconds on one thread.

The arms take turns on each group of invalid outputs that `enforce` hands over, and the model decodes plainly only once.
"""

from __future__ import annotations

import copy
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import grammarc_runtime as rt
from benchmarks.accuracy.baselines import Run
from examples.common.task import Record, Task
from grammarc_runtime.decoders.decoder import TokenDecoder
from grammarc_runtime.example import Example, Output
from grammarc_runtime.methods import REGISTRY
from grammarc_runtime.methods.context import Context
from grammarc_runtime.methods.finishing import complete
from grammarc_runtime.methods.method import Method

PLAIN = "plain"


@dataclass
class Arm:
    """`answers` has the output, whether it is valid, its method and the steps taken, by the record's number."""

    seconds: float = 0.0
    answers: dict[str, tuple[str, bool, str, int]] = field(default_factory=dict)


def trial(
    task: Task, model: rt.Model, records: Sequence[Record], runs: Mapping[str, Run]
) -> tuple[dict[str, Arm], float]:
    """Each record has a `number`. The plain arm has all the records, and the others those that it left invalid.

    Also gives the rest of the call's seconds, which went on binding, counting g and making the results.
    """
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
    plain, began = Arm(), time.process_time()
    with _decoding_timed(plain):
        results = rt.enforce(model, task.constraint(), records, "trial", **task.options)
    checking = time.process_time() - began - plain.seconds - sum(arm.seconds for arm in arms.values())
    for record, result in zip(records, results, strict=True):
        plain.answers[record["number"]] = result.output, result.valid, result.method, 0
    return {PLAIN: plain, **arms}, checking


@contextmanager
def _decoding_timed(plain: Arm) -> Iterator[None]:
    generate = TokenDecoder.generate

    def timed(decoder: TokenDecoder, batch: list[Example]) -> list[Output]:
        began = time.process_time()
        outputs = generate(decoder, batch)
        plain.seconds += time.process_time() - began
        return outputs

    TokenDecoder.generate = timed
    try:
        yield
    finally:
        TokenDecoder.generate = generate


def _afresh(context: Context) -> Context:
    """Without what other arms have learnt of the examples, and with nothing reported."""
    context.session.repairs._found.clear()
    context.session.nudger._states.clear()
    return replace(context, finish=lambda examples: None)


def with_results(run: Run) -> Run:
    """A method of ours also pays for what `enforce` adds to its answers."""

    def completed(context: Context, examples: Sequence[Example]) -> None:
        run(context, examples)
        complete(context, examples)

    return completed

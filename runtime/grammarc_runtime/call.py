"""One call of `enforce`, with its arguments checked: from records to examples, through the method, to results."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from grammarc import Citation, Constraint, GrammarcError, InputError
from grammarc_runtime.capabilities import Backend
from grammarc_runtime.confidence import confidence_of
from grammarc_runtime.counts import DeferredCounts
from grammarc_runtime.example import Clock, Example, Output, charge, run_batches
from grammarc_runtime.failure import Failure, allows_alternatives
from grammarc_runtime.flaws import flaw_of, problems_of
from grammarc_runtime.methods.asking import finish_own_answer
from grammarc_runtime.methods.context import Context
from grammarc_runtime.methods.dialogues import Dialogue, run_dialogues
from grammarc_runtime.methods.finishing import complete
from grammarc_runtime.methods.method import Method
from grammarc_runtime.methods.searching import build_masks
from grammarc_runtime.options import Record, returned_number
from grammarc_runtime.outcomes import Outcomes
from grammarc_runtime.questions import AnswersQuestions, Question
from grammarc_runtime.replies import total_usage
from grammarc_runtime.request import Request, RequestReader, Sampling, Scorer
from grammarc_runtime.result import Alternative, Result
from grammarc_runtime.session import Session
from grammarc_runtime.turns import message_of

THIN_BATCH = 0.25
"""If less than this share of a batch is invalid, those outputs wait to be handled with the ones of later batches."""


@dataclass(frozen=True, kw_only=True)
class Call:
    backend: Backend
    session: Session
    reader: RequestReader
    method: Method
    beams: int
    max_steps: int
    wanted: int
    soft: Scorer | None
    samplings: Sequence[Sampling | None]  # by index
    timeout: float
    outcomes: Outcomes
    clock: Clock = field(default_factory=Clock)

    def run(self, records: Mapping[int, Record]) -> None:
        """Report an outcome for each of `records`, which are keyed by their index among the inputs."""
        indices = self._examples(records)

        def finish(examples: Sequence[Example]) -> None:
            examples = [example for example in examples if indices[example] not in self.outcomes]
            complete(context, examples)
            for example in examples:
                self.outcomes.report(indices[example], self._result(example))
            charge(examples)

        def fail(example: Example, error: Exception) -> None:
            self.outcomes.fail(indices[example], error)

        examples = list(indices)
        context = Context(self.backend, self.session, self.beams, self.max_steps, self.wanted, finish, fail)
        if isinstance(self.backend, AnswersQuestions):
            run_dialogues(context, examples, partial(self._converse, context))
        elif self.soft is None:
            self._enforce(context, examples)
        else:  # no answer is final until the energy has had its half of the steps
            self._enforce(replace(context, max_steps=self.max_steps // 2, finish=lambda examples: None), examples)
            masks, _ = build_masks(self.session.runner, [example for example in examples if not example.failure])
            self.session.engine.soften(masks, self.soft, self.max_steps)
        finish(examples)

    def _examples(self, records: Mapping[int, Record]) -> dict[Example, int]:
        """An example for each record that can be read, with its index. The others are reported."""
        indices = {}
        for index, record in records.items():
            self.clock.lap()  # the time before this is not the record's
            try:
                request = self.reader.read(record, self.samplings[index])
                shows_schema = self.method.shows_schema and self.backend.is_chat
                example = Example(request.with_schema() if shows_schema else request, self.timeout, self.clock)
                self._check_unit(example.request.language.constraint)
                self.session.decoder.prepare(example)
            except GrammarcError as error:
                self.outcomes.report(index, error)
            else:
                indices[example] = index
                charge([example])
        return indices

    def _check_unit(self, constraint: Constraint) -> None:
        own, shared = constraint.output_unit, self.session.decoder.unit
        if own != shared:
            raise InputError(f"this record's spec has %output {own} and the first one's {shared}; use a call for each")

    def _enforce(self, context: Context, examples: Sequence[Example]) -> None:
        """Decode plainly, once, and give the invalid outputs to the method."""
        decoder, waiting = self.session.decoder, []
        if self.method.starts_itself(context):
            for batch in decoder.batches(examples):
                self.method.run(context, batch)
            return
        for batch in decoder.batches(examples):
            self._decode_plainly(context, batch)
            invalid = [example for example in batch if example.trace and self._needs_method(example)]
            context.finish([example for example in batch if example.trace and example not in invalid])
            if decoder.is_slow_to_read(batch[0]) and len(invalid) >= THIN_BATCH * len(batch):
                self.method.run(context, invalid)
            else:
                waiting += invalid
        self.method.run(context, waiting)

    def _decode_plainly(self, context: Context, batch: list[Example]) -> None:
        outputs = run_batches([batch], self.session.decoder.generate)
        run_dialogues(context, batch, lambda example: finish_own_answer(example, outputs[example]))

    def _converse(self, context: Context, example: Example) -> Dialogue:
        """Ask a server plainly, and go on with the method as soon as the reply turns out invalid."""
        yield from finish_own_answer(example, (yield Question(example.request)))
        if self._needs_method(example) and self.method.asks:
            yield from self.method.asks(context, example)
        elif self._needs_method(example):
            self.method.run(context, [example])
        context.finish([example])

    def _needs_method(self, example: Example) -> bool:
        return not example.valid or self.method.doubts(example)

    def _failure(self, example: Example) -> Failure | None:
        """Why the example has no valid result. If the method forces a valid output, only its text is judged."""
        request, output = example.request, example.output
        flaw = flaw_of(request, Output(output.text) if self.method.always_valid and example.valid else output)
        if example.failure or flaw is None:
            return example.failure
        if flaw.is_final or example.valid or request.refusal_of(output.text):
            return flaw.failure
        return Failure("invalid", f"the output is not valid: {problems_of(request, output.text)}")

    def _result(self, example: Example) -> Result:
        request, output, initial = example.request, example.output, example.initial.text
        text, recovery = output.text, example.recovery if output.method == "recover" else None
        failure, counts = self._failure(example), DeferredCounts(example)
        return Result(
            output=text,
            valid=failure is None,
            status=failure.status if failure else "ok",
            g=partial(counts.g, text),
            steps=example.steps,
            method=output.method,
            initial_output=initial,
            initial_g=partial(counts.g, initial),
            initial_broken=partial(counts.broken, initial),
            over_length=self.session.decoder.too_long(example, output),
            trace=counts.trace,
            energy=None if self.soft is None else returned_number(self.soft(request.input, text), "soft"),
            unit=request.language.constraint.output_unit,
            fixes=recovery.fixes if recovery else (),
            truncated=bool(output.cut_off or output.is_closed or (failure and failure.status == "cut_off")),
            refusal=failure.reason if failure else None,
            value=None if failure else _value(request, text),
            citations=() if failure else _citations(request, text),
            log_probability=output.log_probability,
            confidence=None if failure else confidence_of(output, request.language.constraint.thinking),
            alternatives=self._alternatives(example) if allows_alternatives(failure) else (),
            timed_out=example.timed_out,
            replies=tuple(example.replies),
            usage=total_usage(example.spent),
            reasoning=output.asides.reasoning or example.initial.asides.reasoning or None,
            message=message_of(example, failure is None),
        )

    def _alternatives(self, example: Example) -> tuple[Alternative, ...]:
        request = example.request
        others = [other for other in example.alternatives or () if other.text != example.output.text]
        valid = [it for it in others if flaw_of(request, Output(it.text)) is None][: self.wanted - 1]
        return tuple(Alternative(other.text, other.log_probability, _value(request, other.text)) for other in valid)


def _value(request: Request, output: str) -> Any:
    return request.language.recover(output).value if request.language.constraint.is_json else output


def _citations(request: Request, output: str) -> tuple[Citation, ...]:
    constraint = request.language.constraint
    return tuple(request.language.citations(output)) if constraint.is_json or constraint.is_quote else ()

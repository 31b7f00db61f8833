"""One call of `enforce`, with its arguments checked: from records to examples, through the method, to results."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from grammarc import Constraint, GrammarcError, InputError, RecoveryError
from grammarc_runtime.backends.asking import AnswersQuestions
from grammarc_runtime.backends.capabilities import Backend
from grammarc_runtime.decoders.runner import run_batches
from grammarc_runtime.example import Clock, Example, charge
from grammarc_runtime.methods.ask_again import converse
from grammarc_runtime.methods.context import Context
from grammarc_runtime.methods.finishing import complete
from grammarc_runtime.methods.method import Method
from grammarc_runtime.methods.searching import build_masks
from grammarc_runtime.methods.session import Session
from grammarc_runtime.nudging.soft import soften
from grammarc_runtime.options import Record, returned_number
from grammarc_runtime.outcomes import Outcomes
from grammarc_runtime.request import Request, RequestReader, Sampling, Scorer
from grammarc_runtime.result import Alternative, Result

THIN_BATCH = 0.25
"""Invalid outputs that are a smaller share of their batch wait for those of other batches."""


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
    clock: Clock
    outcomes: Outcomes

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
            converse(context, examples, self.method)
        elif self.soft is None:
            self._enforce(context, examples)
        else:  # no answer is final until the energy has had its half of the steps
            self._enforce(replace(context, max_steps=self.max_steps // 2, finish=lambda examples: None), examples)
            masks, _ = build_masks(self.session.runner, examples)
            soften(self.session.nudger, masks, self.soft, self.beams, self.max_steps)
        finish(examples)

    def _examples(self, records: Mapping[int, Record]) -> dict[Example, int]:
        """An example for each record that can be read, with its index. The others are reported."""
        indices = {}
        for index, record in records.items():
            self.clock.lap()  # the time before this is not the record's
            try:
                example = Example(self.reader.read(record, self.samplings[index]), self.timeout, self.clock)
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
        for batch in decoder.batches(examples):
            for example, output in run_batches([batch], decoder.generate).items():
                example.move_to(output)
                charge([example])
            invalid = [example for example in batch if not example.valid]
            context.finish([example for example in batch if example.valid])
            if decoder.is_slow_to_read(batch[0]) and len(invalid) >= THIN_BATCH * len(batch):
                self.method.run(context, invalid)
            else:
                waiting += invalid
        self.method.run(context, waiting)

    def _result(self, example: Example) -> Result:
        request, text, initial = example.request, example.output.text, example.initial.text
        recovery = example.recovery if example.output.method == "recover" else None
        in_language = example.valid and (request.own_g is None or request.language.accepts(text))
        value, refusal = _value(request, text) if in_language else (None, example.refusal)
        is_valid_json = in_language and request.language.constraint.is_json
        return Result(
            output=text,
            valid=example.valid,
            g=request.g(text),
            steps=example.steps,
            method=example.output.method,
            initial_output=initial,
            initial_g=request.g(initial),
            initial_broken=request.language.broken(initial) if request.own_g or request.g(initial) else (),
            over_length=self.session.decoder.too_long(example, example.output),
            trace=tuple(example.trace),
            energy=None if self.soft is None else returned_number(self.soft(request.input, text), "soft"),
            unit=request.language.constraint.output_unit,
            fixes=recovery.fixes if recovery else (),
            truncated=example.output.cut_off or bool(recovery and recovery.truncated),
            refusal=refusal,
            value=value,
            citations=tuple(request.language.citations(text)) if is_valid_json else (),
            log_probability=example.output.log_probability,
            alternatives=self._alternatives(example),
            timed_out=example.timed_out,
            replies=tuple(example.replies),
        )

    def _alternatives(self, example: Example) -> tuple[Alternative, ...]:
        request = example.request
        others = [other for other in example.alternatives or () if other.text != example.output.text]
        valid = [other for other in others if request.accepts(other.text)][: self.wanted - 1]
        return tuple(Alternative(other.text, other.log_probability, _value(request, other.text)[0]) for other in valid)


def _value(request: Request, output: str) -> tuple[Any, str | None]:
    """A valid output as a Python value; or None, and why a Pydantic model's own validators refuse it."""
    if not request.language.constraint.is_json:
        return output, None
    try:
        return request.language.recover(output).value, None
    except RecoveryError as error:
        return None, str(error)

"""What a student is to write for each record: the record's own label, or else what search finds.

The search runs on the base model. On the student it would feed on its own results, which then grow ever longer.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any, NamedTuple

from grammarc import GrammarcError, InputError
from grammarc.per_record import Constraints
from grammarc_runtime.capabilities import GivesGradients
from grammarc_runtime.enforcing import enforce
from grammarc_runtime.losses import Policy
from grammarc_runtime.methods import REGISTRY
from grammarc_runtime.options import Record
from grammarc_runtime.outcomes import Outcome
from grammarc_runtime.request import Request
from grammarc_runtime.result import Result
from grammarc_runtime.teaching.labels import labels_of

KNOWN_WEIGHT = 0.1
"""An output that was valid already is there only so as not to be forgotten. At full weight, it drowns the others."""


class Lesson(NamedTuple):
    record: Record
    answer: str
    mistake: str | None = None
    """The invalid output that the base model wrote instead."""
    weight: float = 1.0


class Teacher:
    """`options` are those of `enforce` that say what the model reads. Records go by their index among the inputs."""

    def __init__(
        self,
        base: GivesGradients,
        student: GivesGradients,
        constraint: Constraints,
        records: Sequence[Record],
        method: str,
        whitespace: int | None,
        options: Mapping[str, Any],
    ) -> None:
        self.policy = Policy(student, constraint, **options)
        self.base, self.records, self._constraint, self._method = base, records, constraint, method
        self._options = {"whitespace": whitespace, "errors": "return", "progress": False, **options}
        enforce(base, constraint, [], method, **self._options)  # bad options fail now
        self.left_out: dict[int, str] = {}
        self.labels: dict[int, list[str]] = {}
        self.fingerprints: list[str] = []
        """Of the specs, for the records that have one."""
        self.questions: dict[int, str] = {}
        """The text that the model reads. A sound or an image is not compared, so each counts as a new question."""
        self._found: dict[int, Lesson] = {}
        for index, record in enumerate(records):
            try:
                self.policy.can_write(record, "")  # it raises where the spec or the model cannot read the record
                request = self.policy.request(record)
                self.labels[index] = self._usable_labels(record, request)
                self.fingerprints.append(request.language.constraint.fingerprint)
                self.questions[index] = request.prompt if student.input_field == "input" else str(index)
            except GrammarcError as error:
                self.left_out[index] = str(error)

    def lessons(self, indices: Sequence[int], epoch: int) -> dict[int, Lesson]:
        """For those records that have one. Several labels take turns, by epoch."""
        self._search([it for it in indices if not (self.labels[it] or it in self._found or it in self.left_out)])
        labelled = {it: Lesson(self.records[it], own[epoch % len(own)]) for it in indices if (own := self.labels[it])}
        return labelled | {it: self._found[it] for it in indices if it in self._found}

    def state(self) -> dict[str, Any]:
        """What the searches so far have found, as JSON."""
        return {"found": {index: lesson[1:] for index, lesson in self._found.items()}, "left_out": self.left_out}

    def restore(self, state: Mapping[str, Any]) -> None:
        self._found = {int(index): Lesson(self.records[int(index)], *rest) for index, rest in state["found"].items()}
        self.left_out |= {int(index): cause for index, cause in state["left_out"].items()}

    def share_valid(self, model: GivesGradients, indices: Sequence[int]) -> float | None:
        """Under plain decoding."""
        outcomes = self._decode(model, indices, "none")
        return fmean(isinstance(it, Result) and it.valid for it in outcomes) if outcomes else None

    def _search(self, indices: Sequence[int]) -> None:
        outcomes = self._decode(self.base, indices, self._method)
        # `mask` keeps only the start of a mistake, and a lesson lowers all of it.
        plain = self._decode(self.base, indices, "none") if self._method == "mask" else outcomes
        for index, outcome, first in zip(indices, outcomes, plain, strict=True):
            try:
                self._found[index] = self._lesson(self.records[index], outcome, first)
            except GrammarcError as error:
                self.left_out[index] = str(error)

    def _decode(self, model: GivesGradients, indices: Sequence[int], method: str) -> list[Outcome]:
        records = [self.records[index] for index in indices]
        return list(enforce(model, self._constraint, records, method, **self._options))

    def _lesson(self, record: Record, outcome: Outcome, first: Outcome) -> Lesson:
        if isinstance(outcome, GrammarcError):
            raise outcome
        if isinstance(first, GrammarcError):
            raise first
        if not outcome.valid and self._method != "none":
            raise InputError(f"the method {self._method!r} gave the status {outcome.status!r}, so there is no answer")
        if outcome.over_length:
            raise InputError("the model has no room for a valid output; raise max_length")
        if not self.policy.can_write(record, outcome.output):
            raise InputError(f"the model lacks the symbols for a valid output, such as {outcome.output!r:.60}")
        own = first.initial_output
        if own == outcome.output:
            return Lesson(record, own, weight=1.0 if self._was_shown_schema(record) else KNOWN_WEIGHT)
        return Lesson(record, outcome.output, own if self.policy.can_write(record, own) else None)

    def _was_shown_schema(self, record: Record) -> bool:
        """The student is not, so it has yet to learn an answer that was valid with that help."""
        shows_schema = REGISTRY[self._method].shows_schema and self.base.is_chat
        return shows_schema and self.policy.request(record).with_schema().without_schema is not None

    def _usable_labels(self, record: Record, request: Request) -> list[str]:
        """A label that breaks the spec would teach the model to."""
        for labels in labels_of(record):
            if usable := [it for it in labels if request.accepts(it) and self.policy.can_write(record, it)]:
                return usable
        return []

"""One loaded model, enforcing a constraint chunk after chunk."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from grammarc import GrammarcError
from grammarc.user_code import is_reference
from grammarc_runtime.capabilities import Backend
from grammarc_runtime.enforcing import enforce
from grammarc_runtime.jobs.functions import resolve
from grammarc_runtime.jobs.job import Chunk, Emit, Fields, Job, ResultFields, T
from grammarc_runtime.outcomes import Outcome
from grammarc_runtime.replies import ServerError
from grammarc_runtime.servers.opening import from_server


class Worker:
    """Loads the model of `job`, and runs chunks on it. It raises `InputError` for a bad model or option."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.options = dict(job.options)
        if g := self.options.get("g"):
            self.options["g"] = resolve(g)
        if soft := self.options.get("soft"):
            self.options["soft"] = resolve(soft) if is_reference(soft) else _local_model(soft, job.device)
        self.model: Backend
        if job.server is None:
            self.model = _local_model(job.model, job.device, job.dtype)
        else:
            self.model = server = from_server(job.model, **job.server)
            self.job = replace(job, server={**job.server, "model": server.model, "dialect": server.dialect})
        self.enforce([])  # a bad option fails the job now, not each record later

    def enforce(self, examples: Sequence[Fields], **more: Any) -> list[Any]:
        """Call `enforce` with the job's options. If the model reads a sound or an image, `input` may hold its path."""
        job, field = self.job, self.model.input_field
        examples = [example if field == "input" else {field: example.get("input"), **example} for example in examples]
        return enforce(self.model, job.constraint, examples, batch_size=job.batch_size, **self.options, **more)

    def run(self, chunks: Iterable[Chunk[T]], emit: Emit[T]) -> None:
        """Emits every outcome in order, as soon as those before it are known."""
        for chunk in chunks:
            self._run_chunk(chunk, emit)

    def _run_chunk(self, chunk: Chunk[T], emit: Emit[T]) -> None:
        examples = {position: example for position, (_, example) in enumerate(chunk) if example is not None}
        positions = list(examples)
        known: dict[int, ResultFields | None] = {
            position: None for position in range(len(chunk)) if position not in examples
        }
        emitted = 0

        def flush() -> None:
            nonlocal emitted
            while emitted in known:
                emit(chunk[emitted][0], known.pop(emitted))
                emitted += 1

        def finished(index: int, result: Any) -> None:
            known[positions[index]] = _as_fields(result)
            flush()

        flush()
        self.enforce(list(examples.values()), errors="return", on_result=finished)


def _local_model(name: str, device: str | None, dtype: str | None = None) -> Backend:
    from grammarc_runtime.loading import from_pretrained  # a job on a server needs no torch

    return from_pretrained(name, device=device, dtype=dtype)


def _as_fields(outcome: Outcome) -> ResultFields:
    if isinstance(outcome, ServerError) and outcome.may_pass:
        return {"error": str(outcome), "unanswered": True}
    try:
        return {"error": str(outcome)} if isinstance(outcome, GrammarcError) else outcome.to_dict()
    except GrammarcError as error:  # counting g may reach a limit, which fails only this record
        return {"error": str(error)}

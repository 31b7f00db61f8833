"""One loaded model, enforcing a constraint chunk after chunk."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import grammarc_runtime as rt
from grammarc import GrammarcError
from grammarc_runtime.jobs.functions import resolve
from grammarc_runtime.jobs.job import Chunk, Emit, Example, Job, Outcome, T


class Worker:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.options = dict(job.options)
        for name in ("g", "soft"):
            if self.options.get(name):
                self.options[name] = resolve(self.options[name])
        self.model = rt.from_pretrained(job.model, device=job.device, dtype=job.dtype)
        self.enforce([])  # a bad option fails the job now, not each record later

    def enforce(self, examples: Sequence[Example], **more: Any) -> list[Any]:
        job = self.job
        return rt.enforce(self.model, job.constraint, examples, batch_size=job.batch_size, **self.options, **more)

    def run(self, chunks: Iterable[Chunk[T]], emit: Emit[T]) -> None:
        """Emits every outcome in order, as soon as those before it are known."""
        for chunk in chunks:
            self._run_chunk(chunk, emit)

    def _run_chunk(self, chunk: Chunk[T], emit: Emit[T]) -> None:
        examples = {place: example for place, (_, example) in enumerate(chunk) if example is not None}
        known: dict[int, Outcome | None] = {place: None for place in range(len(chunk)) if place not in examples}
        emitted = 0
        emitting = False

        def flush() -> None:
            nonlocal emitted, emitting
            emitting = True
            while emitted in known:
                emit(chunk[emitted][0], known[emitted])
                emitted += 1
            emitting = False

        def attempt(places: list[int]) -> None:
            def finished(position: int, result: Any) -> None:
                failed = isinstance(result, GrammarcError)
                known[places[position]] = {"error": str(result)} if failed else result.to_dict()
                flush()

            try:
                self.enforce([examples[place] for place in places], errors="return", on_result=finished)
                return
            except Exception as error:
                if emitting:  # a full disk is not the record's fault
                    raise
                cause = f"{type(error).__name__}: {error}".partition("\n")[0]
            # The model itself failed, say for want of memory. Halve the batch until the record at fault stands alone.
            left = [place for place in places if place not in known]
            if len(places) == 1 and left:
                known[left[0]] = {"error": cause}
                flush()
            else:
                for half in filter(None, (left[: len(left) // 2], left[len(left) // 2 :])):
                    attempt(half)

        flush()
        if examples:
            attempt(list(examples))

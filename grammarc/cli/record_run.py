"""`grammarc run` over a data file: going on from an earlier run, progress, and the summary."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain
from typing import TYPE_CHECKING, Any

from grammarc.cli.console import counted, progress, say
from grammarc.cli.job_output import Output
from grammarc.cli.records import Record
from grammarc.cli.records.results import FAILURES
from grammarc.cli.records.tally import DOUBTFUL, NOT_VALID, OUTCOMES, Tally
from grammarc.errors import GrammarcError
from grammarc.per_record import constraint_for

if TYPE_CHECKING:
    from grammarc_runtime.jobs import Cluster, Worker

_FAILURES_SHOWN = 20  # a screenful; the result file has the rest
_ALWAYS_COUNTED = ("first", "nudged", "repaired", "masked", "recovered")  # a summary lists these even at 0
_MOST_UNANSWERED = 16  # after this many unanswered records in a row, the server is taken to be down

_Write = Callable[[Record, Mapping[str, Any] | None], dict[str, Any]]


def run_records(runner: Worker | Cluster, records: Iterator[Record], total: int | None, output: Output) -> bool:
    """Runs `records`, of which there are `total`, on `runner` into `output`. Returns whether every result is valid.

    Raises `GrammarcError` if the job cannot be resumed, its results cannot be written, or the server is down."""
    started, run = time.monotonic(), _Run(runner, output)
    unanswered, unfinished = run.take_finished(records)
    if kept := run.tally.total + len(unanswered):
        again = f", and asking again for the {len(unanswered):,} that the server did not answer" if unanswered else ""
        say(f"resuming after {counted(kept, 'result')}{again}")
    with progress("running", total, run.tally.total) as advance, output.reserved():
        if unanswered:
            with output.amending() as write:
                run.enforce(unanswered, write, advance, first=0)
        if following := next(records, None):
            run.enforce(chain(unfinished, [following], records), output.write, advance, first=kept)
    _summarise(run.tally, time.monotonic() - started)
    if run.unanswered:
        say(f"the server did not answer for {counted(run.unanswered, 'record')}; with -o, --resume asks again")
    if run.hint:
        say(run.hint, "hint: ", "bold cyan")
    _count_statuses(run.tally)
    return run.tally.valid == run.tally.total


class _Run:
    def __init__(self, runner: Worker | Cluster, output: Output) -> None:
        self._runner, self._job, self._output = runner, runner.job, output
        self.tally = Tally()
        self.hint: str | None = None
        self.unanswered = 0

    def take_finished(self, records: Iterator[Record]) -> tuple[list[Record], list[Record]]:
        """Takes from `records` those that an earlier run wrote, and returns two lists of them to run again.

        The first has those that a server did not answer. The second has those of a chunk that was cut short: a local
        model runs that whole chunk again, so that its results are those of an unbroken run."""
        unanswered, unfinished = [], list[Record]()
        for line, record in self._output.finished(records):
            if line.get("unanswered") is True:
                unanswered.append(record)
            else:
                self.tally.add(line, record.fields.get("target"))
            if self._job.server is None:
                unfinished = [*unfinished, record] if (record.index + 1) % self._job.chunk_size else []
        return unanswered, unfinished

    def enforce(self, records: Iterable[Record], write: _Write, advance: Callable[..., None], first: int) -> None:
        """Runs `records`, and passes to `write` the results of those whose index is at least `first`."""
        from grammarc_runtime.jobs import chunked

        job, tally = self._job, self.tally
        last_for_hints, in_a_row = tally.total + job.chunk_size, 0

        def emit(record: Record, result: dict[str, Any] | None) -> None:
            nonlocal in_a_row
            if record.index < first:
                return
            line = write(record, result)
            tally.add(line, record.fields.get("target"))
            if "error" in line and tally.outcomes["failed"] <= _FAILURES_SHOWN:
                say(f"{record.where}: {line['error']}", "failed: ", "bold red")
            elif line.get("initial_g") and self.hint is None and tally.total <= last_for_hints:
                self.hint = constraint_for(job.constraint, record.fields).hint(line["initial_output"])
            advance(note=f"{tally.valid:,} valid")
            self.unanswered += "unanswered" in line
            in_a_row = in_a_row + 1 if "unanswered" in line else 0
            if in_a_row == _MOST_UNANSWERED and write == self._output.write:
                raise GrammarcError(f"stopped, as the server failed on {in_a_row} records in a row: {line['error']}")

        def fields(record: Record) -> Mapping[str, Any]:
            """A record's samples are seeded by its fields. Adding its index makes equal records sample apart."""
            return {**record.fields, "#": record.index} if "seed" in job.options else record.fields

        tagged = ((record, None if record.error else fields(record)) for record in records)
        self._runner.run(chunked(tagged, job.chunk_size), emit)


def _summarise(tally: Tally, seconds: float) -> None:
    say(f"{tally.valid:,} of {counted(tally.total, 'record')} valid, in {seconds:.1f} s")
    width = len(f"{tally.total:,}")
    for outcome, label in OUTCOMES.items():
        if tally.outcomes[outcome] or outcome in _ALWAYS_COUNTED:
            reason = f"; the first: {tally.first_refusals[outcome]}" if outcome in tally.first_refusals else ""
            say(f"  {tally.outcomes[outcome]:>{width},} {label}{reason}")
    if tally.doubtful:
        say(f"{counted(tally.doubtful, 'valid result')} had a `confidence` under {DOUBTFUL} in some value")
    if tally.outcomes["failed"] > _FAILURES_SHOWN:
        say("each failed record's cause is in the `error` of its result")
    if tally.over_length:
        say(f"{counted(tally.over_length, 'output')} went past --max-length to be valid")
    if tally.with_target:
        before, after = tally.right_at_first / tally.with_target, tally.right / tally.with_target
        say(f"exact match with {counted(tally.with_target, 'target')}: {before:.1%} at first, {after:.1%} now")


def _count_statuses(tally: Tally) -> None:
    listed = NOT_VALID if tally.outcomes["failed"] else FAILURES
    counts = [f"{tally.valid:,} ok", *(f"{tally.outcomes[name]:,} {name}" for name in listed)]
    say(", ".join(counts), "status: ", "bold")

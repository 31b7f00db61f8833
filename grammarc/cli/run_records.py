"""`grammarc run SPEC DATA`: every record through the model, and a summary."""

from __future__ import annotations

import time
from collections.abc import Iterator
from itertools import chain
from typing import TYPE_CHECKING, Any

from grammarc.cli.console import counted, progress, say
from grammarc.cli.records import Record
from grammarc.cli.records.tally import FATES, Tally
from grammarc.cli.run_output import Output

if TYPE_CHECKING:
    from grammarc_runtime.jobs import Cluster, Worker

_FAILURES_SHOWN = 20


def run_records(runner: Worker | Cluster, records: Iterator[Record], total: int | None, output: Output) -> bool:
    """Whether every record has a valid output."""
    from grammarc_runtime.jobs import chunked

    started = time.monotonic()
    constraint, size = runner.job.constraint, runner.job.chunk_size
    tally = Tally()
    hint = None
    unfinished: list[Record] = []  # a chunk cut short is run again whole, to give what an unbroken run gives
    for line, record in output.finished(records):
        tally.add(line, record.fields.get("target"))
        unfinished = [*unfinished, record] if tally.total % size else []
    if kept := tally.total:
        say(f"resuming after {counted(kept, 'result')}")
    following = next(records, None)
    remaining = chain(unfinished, [following], records) if following else ()

    with progress("running", total, kept) as advance, output.reserved():

        def emit(record: Record, outcome: dict[str, Any] | None) -> None:
            nonlocal hint
            if record.index < kept:
                return
            line = output.write(record, outcome)
            tally.add(line, record.fields.get("target"))
            if "error" in line and tally.fates["failed"] <= _FAILURES_SHOWN:
                say(f"{record.where}: {line['error']}", "failed: ", "bold red")
            elif line.get("initial_g") and hint is None and tally.total <= kept + size:
                hint = constraint.hint(line["initial_output"])
            advance(note=f"{tally.valid:,} valid")

        runner.run(chunked(((record, None if record.error else record.fields) for record in remaining), size), emit)
    _summarise(tally, time.monotonic() - started)
    if hint:
        say(hint, "hint: ", "bold cyan")
    return tally.valid == tally.total


def _summarise(tally: Tally, seconds: float) -> None:
    say(f"{tally.valid:,} of {counted(tally.total, 'record')} valid, in {seconds:.1f} s")
    width = len(f"{tally.total:,}")
    for fate, label in FATES.items():
        if tally.fates[fate] or fate not in ("invalid", "failed"):
            say(f"  {tally.fates[fate]:>{width},} {label}")
    if tally.fates["failed"] > _FAILURES_SHOWN:
        say("each failed record's cause is in the `error` of its result")
    if tally.over_length:
        say(f"{counted(tally.over_length, 'output')} went past --max-length to be valid")
    if tally.with_target:
        before, after = tally.right_at_first / tally.with_target, tally.right / tally.with_target
        say(f"exact match with {counted(tally.with_target, 'target')}: {before:.1%} at first, {after:.1%} now")

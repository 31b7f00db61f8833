"""`grammarc report`: a run, as a page."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from grammarc.cli.console import counted, say, track, warn
from grammarc.cli.files import check_suffix, write_whole
from grammarc.cli.records import Record, read_results
from grammarc.errors import InputError


def report(
    results: Annotated[
        str,
        typer.Argument(metavar="OUT.jsonl", help="Results as JSON Lines; - is standard input."),
    ],
    out: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="PAGE.html", help="Write here, not to standard output.")
    ] = None,
) -> None:
    """Turn the results of run, extract, check or recover into one self-contained HTML page."""
    from grammarc.cli.page import page

    if out:
        check_suffix(out, ".html", ".htm")
    html = page(_whole(results))
    if out:
        write_whole(out, html)
        say(f"wrote {out}")
    else:
        print(html)


def _whole(results: str) -> Iterator[Record]:
    good = bad = 0
    first_bad = None
    for record in track(read_results(results), "reading"):
        if record.error:
            bad += 1
            first_bad = first_bad or record
        else:
            good += 1
            yield record
    if not good:
        why = f"{first_bad.where} is {first_bad.error}; " if first_bad else ""
        raise InputError(f"{results} holds no results; {why}`grammarc run -o OUT.jsonl` or `check --json` writes them")
    if first_bad:
        warn(f"left out {counted(bad, 'line')}, from {first_bad.where} on: {first_bad.error}")

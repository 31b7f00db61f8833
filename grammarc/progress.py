"""The one kind of progress bar, which both the commands and the runtime draw."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console

Advance = Callable[..., None]
"""`advance(amount=1, note="")` counts some work as done, and shows the note beside the bar."""


@contextmanager
def progress_bar(
    console: Console, description: str, total: int | None, done: int = 0, *, delay: float = 0, above: bool = False
) -> Iterator[Advance]:
    """Draw a bar on `console` from `delay` seconds on, and remove it when the work ends.

    Pass `above` if standard output goes to the same terminal, so that what is printed there appears above the bar.
    """
    from rich import progress as bars  # it is slow to import, and most commands draw no bar

    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn() if total else bars.TimeElapsedColumn(),
        bars.TextColumn("{task.fields[note]}", markup=False),
    )
    bar = bars.Progress(*columns, console=console, transient=True, redirect_stdout=above)
    task = bar.add_task(description, total=total, completed=done, note="")
    timer = threading.Timer(delay, bar.start)
    (timer if delay else bar).start()
    try:
        yield lambda amount=1, note="": bar.update(task, advance=amount, note=note)
    finally:
        if delay:
            timer.cancel()
            timer.join()
        bar.stop()

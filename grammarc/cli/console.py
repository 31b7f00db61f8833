"""Messages and progress bars, all on standard error. Text is never read as rich markup."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import ExitStack, contextmanager
from typing import TypeVar

from rich.console import Console
from rich.text import Text

from grammarc.cli.escaping import visible, visible_lines
from grammarc.progress import progress_bar

T = TypeVar("T")

_LOG_SECONDS = 30  # shows that a job is alive, and keeps a day's log readable


class _Console(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError  # rich would exit with 1, which here means an invalid output


out = _Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
err = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)


def say(message: str, label: str = "", style: str = "") -> None:
    """Prints `message` on standard error, with its control characters escaped, after a `label` in the rich `style`."""
    err.print(Text.assemble((label, style), visible_lines(message)))


def warn(message: str) -> None:
    """Prints `message` as a warning."""
    say(message, "warning: ", "bold yellow")


def complain(message: str) -> None:
    """Prints `message` as an error."""
    say(message, "error: ", "bold red")


def counted(number: int, noun: str) -> str:
    """Returns `number` with the regular `noun` in the right form, as in "1 record" or "2,000 records"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


@contextmanager
def progress(description: str, total: int | None = None, done: int = 0) -> Iterator[Callable[..., None]]:
    """Shows the work named `description` going from `done` to `total`, and yields `advance(amount=1, note="")`.

    A terminal gets a bar, and a log gets a line every half minute."""
    if not err.is_terminal:
        logged = time.monotonic()

        def log(amount: int = 1, note: str = "") -> None:
            nonlocal done, logged
            done += amount
            if time.monotonic() - logged >= _LOG_SECONDS:
                logged = time.monotonic()
                say(f"{description}: {done:,}{f' of {total:,}' if total else ''}{f' ({note})' if note else ''}")

        yield log
        return

    # Results for the same terminal are printed above the bar; those for a file or a pipe must not be diverted.
    with progress_bar(err, visible(description), total, done, above=out.file.isatty()) as advance:
        yield advance


@contextmanager
def step_progress(description: str) -> Iterator[Callable[[int, int, float], None]]:
    """As `progress`, for training, whose length is known only once it has begun. Yields `follow(done, total, loss)`."""
    with ExitStack() as bar:
        advances: list[Callable[..., None]] = []

        def follow(done: int, total: int, loss: float) -> None:
            if not advances:
                advances.append(bar.enter_context(progress(description, total, done - 1)))
            advances[0](note=f"loss {loss:.4f}")

        yield follow


def track(items: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    """Yields `items` under a `progress` named `description`. `total` is their number, if they have no length."""
    with progress(description, len(items) if isinstance(items, Sized) else total) as advance:
        for item in items:
            yield item
            advance()

"""When the runtime shows its progress."""

from __future__ import annotations

from contextlib import AbstractContextManager, nullcontext

from rich.console import Console

from grammarc.progress import Advance, progress_bar

QUIET_SECONDS = 2
"""Work that ends sooner than this shows no bar."""


def showing_progress(
    description: str, total: int, done: int = 0, *, wanted: bool | None = None
) -> AbstractContextManager[Advance]:
    """A bar on standard error. If `wanted` is None, it is drawn only on a terminal or in a notebook."""
    console = Console(stderr=True, force_terminal=wanted or None)
    if wanted is False or not (console.is_terminal or console.is_jupyter):
        return nullcontext(lambda amount=1, note="": None)
    return progress_bar(console, description, total, done, delay=QUIET_SECONDS)

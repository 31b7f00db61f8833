"""The one place where an error becomes a message and an exit status."""

from __future__ import annotations

import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import typer

from grammarc.cli.console import complain, say, warn
from grammarc.errors import GrammarcError

SOME_INVALID = 1
COULD_NOT_RUN = 2
INTERRUPTED = 130
PIPE_CLOSED = 141

_EXTRAS = {"transformers": "hf", "ray": "ray", "pyarrow": "ray", "pandas": "ray"}


def cause(error: Exception) -> str:
    """Returns the message that tells a user about `error`."""
    if isinstance(error, GrammarcError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    if isinstance(error, ModuleNotFoundError) and error.name in _EXTRAS:
        return f"this needs {error.name}: pip install 'grammarc[{_EXTRAS[error.name]}]'"
    if isinstance(error, MemoryError):
        return "out of memory"
    first_line = str(error).strip().partition("\n")[0]
    return f"unexpected {type(error).__name__}: {first_line} (GRAMMARC_DEBUG=1 shows the traceback)"


@contextmanager
def plain_failures() -> Iterator[None]:
    """Prints the warnings and errors of a command as plain messages, and turns each error into `SystemExit`."""
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: warn(str(message))
            yield
            sys.stdout.flush()
    except typer.Exit:
        raise
    except KeyboardInterrupt as interrupt:
        say("; ".join(["interrupted", *getattr(interrupt, "__notes__", ())]))
        raise SystemExit(INTERRUPTED) from None
    except BrokenPipeError:  # as under `| head`
        raise SystemExit(PIPE_CLOSED) from None
    except Exception as error:
        if os.environ.get("GRAMMARC_DEBUG"):
            raise
        complain(cause(error))
        raise SystemExit(COULD_NOT_RUN) from None
    finally:
        try:
            sys.stdout.flush()
        except OSError:  # Python would fail on the same bytes again as it exits
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())

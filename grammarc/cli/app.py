"""The list of commands, and the entry point."""

from __future__ import annotations

import gc
import io
import sys
from collections.abc import Callable, Sequence
from typing import Annotated

import typer

from grammarc.cli.commands.check import check
from grammarc.cli.commands.compare import compare
from grammarc.cli.commands.compile import compile_spec
from grammarc.cli.commands.export import export
from grammarc.cli.commands.extract import extract
from grammarc.cli.commands.lsp import lsp
from grammarc.cli.commands.recover import recover
from grammarc.cli.commands.report import report
from grammarc.cli.commands.run import run
from grammarc.cli.commands.sample import sample
from grammarc.cli.commands.teach import teach
from grammarc.cli.commands.test import test
from grammarc.cli.commands.train_seq2seq import train_seq2seq
from grammarc.cli.commands.train_tagger import train_tagger
from grammarc.cli.failure import plain_failures

# Python collects after every 700 new objects. Importing and compiling make many thousands, few of them garbage.
_OBJECTS_BETWEEN_COLLECTIONS = 200_000

app = typer.Typer(add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)


def _register(group: typer.Typer, name: str, command: Callable[..., None]) -> None:
    group.command(name)(plain_failures()(command))


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"grammarc {version('grammarc')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Print the version.")] = False,
) -> None:
    """Write an output rule once, as a grammar; count, repair and enforce it on any seq2seq model.

    Exit status: 0 when all is valid, 1 when some output is invalid or failed, 2 when the command could not run."""


_register(app, "run", run)
_register(app, "extract", extract)
_register(app, "check", check)
_register(app, "recover", recover)
_register(app, "test", test)
_register(app, "compile", compile_spec)
_register(app, "sample", sample)
_register(app, "export", export)
_register(app, "compare", compare)
_register(app, "report", report)
_register(app, "teach", teach)
_register(app, "lsp", lsp)

_train = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Train a reference model.")
_register(_train, "seq2seq", train_seq2seq)
_register(_train, "tagger", train_tagger)
app.add_typer(_train, name="train")


def main(arguments: Sequence[str] | None = None) -> None:
    """Runs the command in `arguments`, or else in `sys.argv`. It always raises `SystemExit`, with the exit status."""
    if arguments is None:  # the process is ours alone
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    if isinstance(sys.stdout, io.TextIOWrapper):  # results are UTF-8 wherever they are sent to a file or a pipe
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")
    app(args=arguments, prog_name="grammarc", help_option_names=["-h", "--help"], max_content_width=110)

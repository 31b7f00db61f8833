"""Writes each command's own help into the reference, as MkDocs builds it."""

import contextlib
import io
from typing import Any

from grammarc.cli.app import app, main

PLACE = "<!-- commands -->"


def help_of(words: list[str]) -> str:
    with contextlib.redirect_stdout(shown := io.StringIO()), contextlib.suppress(SystemExit):
        main([*words, "--help"])
    return f"## {' '.join(words)}\n\n```text\n{shown.getvalue()}```\n"


def on_page_markdown(markdown: str, **_: Any) -> str:
    if PLACE not in markdown:
        return markdown
    names = [[command.name] for command in app.registered_commands]
    names += [
        [group.name, it.name] for group in app.registered_groups for it in group.typer_instance.registered_commands
    ]
    return markdown.replace(PLACE, "\n".join(map(help_of, names)))

"""`grammarc lsp`: a language server for specs."""

from __future__ import annotations

import importlib.util
import os
import sys
from typing import Annotated

from typer import Option

from grammarc.errors import InputError


def lsp(stdio: Annotated[bool, Option("--stdio", hidden=True)] = True) -> None:  # some editors always pass that flag
    """Serve an editor, by the Language Server Protocol on standard input and output."""
    if importlib.util.find_spec("pygls") is None:
        raise InputError("the language server needs a further library: pip install 'grammarc[lsp]'")
    from grammarc.editor.server import server

    server.start_io(stdout=os.fdopen(os.dup(sys.stdout.fileno()), "wb"))  # it closes the stream that it is given

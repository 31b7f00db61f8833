"""The user's own scoring functions, named on the command line."""

from __future__ import annotations

import importlib
import runpy
from collections.abc import Callable
from typing import Any

from grammarc import InputError


def is_reference(text: str) -> bool:
    source, _, name = text.rpartition(":")
    return bool(source) and name.isidentifier()


def resolve(reference: str) -> Callable[..., Any]:
    """The function that `file.py:name` or `module:name` stands for."""
    source, _, name = reference.rpartition(":")
    if not is_reference(reference):
        raise InputError(f"name a function as file.py:name or module:name, not as {reference!r}")
    try:
        names = runpy.run_path(source) if source.endswith(".py") else vars(importlib.import_module(source))
    except Exception as error:
        raise InputError(f"cannot load {source}: {type(error).__name__}: {error}") from None
    function: Callable[..., Any] | None = names.get(name)
    if not callable(function):
        raise InputError(f"{source} has no function named {name!r}")

    def named(input: str, output: str) -> Any:
        try:
            return function(input, output)
        except Exception as error:
            raise InputError(f"{reference} raised {type(error).__name__}: {error}") from error

    return named

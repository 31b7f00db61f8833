"""The user's own scoring functions, named on the command line."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from grammarc import InputError
from grammarc.user_code import is_reference, named_object


def resolve(reference: str) -> Callable[..., Any]:
    """The function that `file.py:name` or `module:name` stands for."""
    if not is_reference(reference):
        raise InputError(f"name a function as file.py:name or module:name, not as {reference!r}")
    function = named_object(reference)
    if not callable(function):
        raise InputError(f"{reference} is no function, but a {type(function).__name__}")

    def named(input: str, output: str) -> Any:
        try:
            return function(input, output)
        except Exception as error:
            raise InputError(f"{reference} raised {type(error).__name__}: {error}") from error

    return named

"""A valid output as a Python value."""

from __future__ import annotations

from typing import Any

from grammarc.errors import RecoveryError
from grammarc.recovery.json_text import is_json, parsed
from grammarc.recovery.spans import pointer
from grammarc.spec import tree


def value_of(spec: tree.Spec, output: str, model: Any) -> Any:
    """An instance of the Pydantic model, if there is one; else parsed JSON; else the text."""
    validate = getattr(model, "model_validate_json", None) or getattr(model, "validate_json", None)
    if validate is None:
        return parsed(output) if is_json(spec) else output
    try:
        return validate(output)
    except ValueError as error:  # its own validators can ask for more than its schema says
        raise RecoveryError(f"a validator refuses the answer: {_messages(error)}") from None


def _messages(error: Any) -> str:
    """Those of a Pydantic `ValidationError`, each after the place that it is about."""
    found = ((pointer(it["loc"]), it["msg"].removeprefix("Value error, ")) for it in error.errors())
    return "; ".join(f"{place}: {message}" if place else message for place, message in found)

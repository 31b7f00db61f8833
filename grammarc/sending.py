"""What is sent to another process: a language as JSON, and a schema in the keywords that servers take."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from grammarc import readers
from grammarc.constraint import from_spec, reusing_constraints
from grammarc.errors import InputError
from grammarc.json.schemas.portable import portable
from grammarc.language import Language
from grammarc.limits import Limits
from grammarc.spec.tree import Origin

__all__ = ["packed", "portable", "unpacked"]


def packed(language: Language) -> dict[str, Any]:
    """Returns the spec of `language` with all that it imports, and the example's values. Checks are left out."""
    return {"spec": asdict(language.constraint.origin), "example": language.example}


def unpacked(sent: Any, limits: Limits) -> Language:
    """Returns the language that `packed` gave as `sent`. It reads no file that `sent` names, and runs no check.

    Raises `InputError` if `sent` has another form, and otherwise as `compile` and `bind` do."""
    if not isinstance(sent, Mapping) or not isinstance(sent.get("example", {}), Mapping):
        raise InputError("a spec is sent as an object with `spec` and `example`")
    with readers.guarded(limits, "the spec"), reusing_constraints():
        constraint = from_spec(readers.read_origin(_origin(sent.get("spec")), limits), limits)
    return constraint.bind(**sent.get("example", {})).unchecked


def _origin(sent: Any) -> Origin:
    match sent:
        case {"name": str(name), "syntax": str(syntax), "text": str(text), "imports": dict(imports)}:
            return Origin(name, syntax, text, {target: _origin(it) for target, it in imports.items()})
    raise InputError("a spec that is sent has the texts `name`, `syntax` and `text`, and the object `imports`")

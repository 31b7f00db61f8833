"""A valid output as a Python value, in which no number has become another and no member is lost."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from typing import Any

from grammarc.errors import RecoveryError
from grammarc.json.recovering import parsed
from grammarc.json.spans import pointer, spans
from grammarc.recovery.result import Fix, fixed, quoted

_MAY_NOT_FIT = re.compile(r"\d[eE]|[\d.]{17}")  # a float keeps any 15 digits


def value_of(output: str, model: Any) -> Any:
    """An instance of the Pydantic model, if there is one; and else parsed JSON."""
    validate = getattr(model, "model_validate_json", None) or getattr(model, "validate_json", None)
    if validate is None:
        return parsed(output, parse_float=_as_float, object_pairs_hook=_as_object)
    parsed(output, parse_int=str, parse_float=str, object_pairs_hook=_as_object)
    try:
        value = validate(output)
    except ValueError as error:  # its own validators can ask for more than its schema says
        raise RecoveryError(f"a validator refuses the answer: {_messages(error)}") from None
    # Pydantic reads a number as a float, even for a Decimal. It keeps the digits of a string.
    kept: list[Fix] = []
    for fix in _long_numbers(output) if _MAY_NOT_FIT.search(output) else ():
        with suppress(ValueError, ArithmeticError):
            exact = validate(fixed(output, [*kept, fix]))
            if Decimal(fix.old) in _decimals(exact):
                value, kept = exact, [*kept, fix]
                continue
        _as_float(fix.old)
    return value


def _as_object(members: list[tuple[str, Any]]) -> dict[str, Any]:
    """JSON allows a key to come twice, and a parser then keeps only its last value."""
    kept = dict(members)
    for key, value in members if len(kept) < len(members) else ():
        if value != kept[key]:
            raise RecoveryError(f"the key {quoted(key)} has two values")
    return kept


def _as_float(number: str) -> float:
    value = float(number)
    if math.isinf(value) or (value == 0 and re.match(r"[-0.]*[1-9]", number)):
        raise RecoveryError(f"the number {quoted(number)} is beyond the range of a float")
    return value


def _long_numbers(output: str) -> Iterator[Fix]:
    """For each number that a float may not keep, the fix that puts it in quotes."""
    for span in spans(output):
        number = output[span.start : span.end] if output[span.start] in "-0123456789" else ""
        if _MAY_NOT_FIT.search(number) and not number.lstrip("-").isdigit() and repr(float(number)) != number:
            yield Fix("respell", span.start, number, f'"{number}"')


def _decimals(value: Any) -> Iterator[Decimal]:
    """Those inside an instance, at any depth."""
    if isinstance(value, Decimal):
        yield value
    inner = vars(value) if hasattr(value, "__pydantic_fields__") or hasattr(value, "__dataclass_fields__") else value
    for member in inner.values() if isinstance(inner, dict) else inner if isinstance(inner, list | tuple | set) else ():
        yield from _decimals(member)


def _messages(error: Any) -> str:
    """Those of a Pydantic `ValidationError`, each after the place that it is about."""
    found = ((pointer(it["loc"]), it["msg"].removeprefix("Value error, ")) for it in error.errors())
    return "; ".join(f"{place}: {message}" if place else message for place, message in found)

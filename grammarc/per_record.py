"""A constraint for each record: a function from a record to one, taken wherever a constraint is."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

from grammarc.chat import parsed_cell
from grammarc.constraint import Constraint, Example, Value, from_json_schema, from_tools, reusing_constraints
from grammarc.errors import GrammarcError, InputError
from grammarc.limits import Limits

Constraints: TypeAlias = Constraint[Value] | Callable[[Mapping[str, Any]], Constraint[Value]]
"""One for all records, or a function that gives each its own."""
FIELD_PREFIX = "field:"


@dataclass(frozen=True)
class FromField:
    """Gives each record the constraint of the JSON Schema, or the list of tools, in one of its fields. It pickles."""

    field: str
    many: bool
    limits: Limits
    thinking: tuple[str, str] | None = None

    @classmethod
    def named(cls, name: str, limits: Limits) -> FromField:
        """From `field:NAME` or `field:NAME:many`."""
        field = name.removeprefix(FIELD_PREFIX).removesuffix(":many")
        if not field:
            raise InputError("name the field that holds each record's schema or tools, as in field:tools")
        return cls(field, field != name.removeprefix(FIELD_PREFIX), limits)

    @property
    def name(self) -> str:
        return f"{FIELD_PREFIX}{self.field}{':many' * self.many}"

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(self.name.encode(errors="surrogatepass")).hexdigest()

    def with_thinking(self, opening: str, closing: str) -> FromField:
        return replace(self, thinking=(opening, closing))

    def __call__(self, record: Mapping[str, Any]) -> Constraint:
        constraint = self._constraint(record)
        return constraint.with_thinking(*self.thinking) if self.thinking else constraint

    def _constraint(self, record: Mapping[str, Any]) -> Constraint:
        given = record.get(self.field)
        value = parsed_cell(given)
        if isinstance(value, list) or self.many:
            return from_tools(value, self.many, limits=self.limits)
        if not isinstance(given, str | bool | Mapping):
            raise InputError(f"the field {self.field!r} must hold a JSON Schema or a list of tools, not {given!r:.60}")
        return from_json_schema(given, limits=self.limits)


def check_constraints(constraints: object) -> None:
    if not (isinstance(constraints, Constraint) or callable(constraints)):
        raise InputError(
            "constraint must come from grammarc.load or grammarc.compile, or be a function from a record to one; "
            f"it is a {type(constraints).__name__}"
        )
    if isinstance(constraints, type):
        raise InputError(f"constraint is a class; for a Pydantic model, pass from_json_schema({constraints.__name__})")


def name_of(constraints: Constraints) -> str:
    return str(getattr(constraints, "name", None) or getattr(constraints, "__name__", type(constraints).__name__))


def constraint_for(constraints: Constraints, record: Example) -> Constraint:
    """Whatever goes wrong in the function is a `GrammarcError`, so that it can fail this record alone."""
    if isinstance(constraints, Constraint):
        return constraints
    if not isinstance(record, str | Mapping):
        raise InputError(f"an example is a text or a dict, not {type(record).__name__}")
    try:
        with reusing_constraints():
            found = constraints({"input": record} if isinstance(record, str) else record)
    except GrammarcError:
        raise
    except Exception as error:
        raise InputError(f"the function that gives the constraint raised {type(error).__name__}: {error}") from error
    if not isinstance(found, Constraint):
        raise InputError(f"the function that gives the constraint must return one, not {found!r:.60}")
    return found


def distances(
    constraints: Constraints, records: Sequence[Example], outputs: Sequence[str | Sequence[str]]
) -> list[int]:
    """g for each pair."""
    if isinstance(constraints, Constraint):
        return constraints.distances(records, outputs)
    pairs = zip(records, outputs, strict=True)
    return [constraint_for(constraints, record).bind_example(record).distance(output) for record, output in pairs]

"""Every limit, with its default and what it guards."""

from __future__ import annotations

from dataclasses import dataclass, fields

from grammarc.errors import InputError, LimitError


@dataclass(frozen=True, kw_only=True)
class Limits:
    """The limits to pass to `load` or `compile`. Raises `InputError` unless each is a positive integer.

    A repair that reaches `work` is valid but may not be the nearest. Going past any other limit raises `LimitError`."""

    spec_size: int = 5_000_000
    """Characters in a spec, imports included. Parsing takes a few seconds per million."""

    nesting: int = 100
    """Depth of brackets, operators, schemas and imports inside one another. Outputs may nest to any depth."""

    states: int = 1_000_000
    """States in one automaton. Each takes some tens of bytes."""

    output_length: int = 2_000_000
    """Symbols in one output."""

    work: int = 60_000_000
    """Search steps for one exact repair. The default is a few seconds and some hundreds of MB."""

    productions: int = 100_000
    """Alternatives in an exported grammar, before it is tidied. The default is a second or two, and about 2 MB."""

    def __post_init__(self) -> None:
        for limit in fields(self):
            value = getattr(self, limit.name)
            if isinstance(value, bool) or not isinstance(value, int) or value < 1:
                raise InputError(f"the limit {limit.name!r} must be a positive integer, not {value!r}")

    def exceeded(self, name: str, what: str) -> LimitError:
        """Returns the error which says that `what`, such as "the output", has gone past the limit `name`."""
        return LimitError(
            f"{what} exceeds the limit {name}={getattr(self, name):,}; "
            f"raise it with grammarc.Limits({name}=...) or --max {name}=N"
        )

    def check(self, name: str, amount: int, what: str) -> None:
        """Raises `LimitError` if `amount`, which is the size of `what`, is more than the limit `name`."""
        if amount > getattr(self, name):
            raise self.exceeded(name, what)

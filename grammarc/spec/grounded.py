"""A kind of tree node for the inside of a JSON string whose value depends on the example."""

from __future__ import annotations

from dataclasses import dataclass

from grammarc.spec.tree import Escaped


@dataclass(frozen=True, eq=False)
class Grounded(Escaped):
    """The value has at most `longest` characters. Written out, that bound would multiply a passage's index, so the
    counting form counts instead, and a repair may start from a form in which it is not `enforced`."""

    longest: int | None = None
    enforced: bool = True

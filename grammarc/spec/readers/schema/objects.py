"""An object's members in any order.

To know which keys have come, a repair needs a rule for each subset of them. So the grammar tracks as many as that can
afford: all the listed keys, or else the required ones, or else the required ones in a fixed order. A key that is not
tracked may stand anywhere, any number of times.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

from grammarc.spec.syntax.build import alt, repeat, seq
from grammarc.spec.tree import Expr, Members

MOST_KEYS = 6
"""Up to this many listed keys, none of them can come twice."""
MOST_REQUIRED = 8
"""Up to this many required keys may come in any order."""


@dataclass(frozen=True)
class Properties:
    """Each language here is a key, a colon and a value."""

    listed: Mapping[str, Expr]
    others: Expr
    required: Collection[str]

    def in_any_order(self, comma: Expr, low: int, define: Callable[[Expr], Expr]) -> Expr:
        """At least `low` members. `define` gives a language a rule, and returns the reference to it."""
        tracked = [name for name in self.listed if name in self.required or len(self.listed) <= MOST_KEYS]
        free = alt(self.others, *(member for name, member in self.listed.items() if name not in tracked))
        if len(tracked) <= MOST_REQUIRED:
            required = tuple(name in self.required for name in tracked)
            return Members(free, comma, low, None, tuple(self.listed[name] for name in tracked), required)
        free = define(free)
        first, *later = (seq(repeat(seq(free, comma)), self.listed[name]) for name in tracked)
        return seq(first, *(seq(comma, member) for member in later), repeat(seq(comma, free)))

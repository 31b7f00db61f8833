"""An object's members in any order.

To know which keys have come, a grammar needs a rule for each subset of them. So it tracks as many as it can afford:
all the listed keys, or else the required ones, or else the required ones in a fixed order. A key that is not tracked
may stand anywhere, any number of times.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

from grammarc.spec.syntax.build import NOTHING, alt, optional, repeat, seq
from grammarc.spec.tree import Expr

MOST_KEYS = 6
"""Up to this many listed keys, none of them can come twice."""
MOST_REQUIRED = 8
"""Up to this many required keys may come in any order."""


@dataclass(frozen=True)
class Members:
    """Each language here is a key, a colon and a value."""

    listed: Mapping[str, Expr]
    others: Expr
    required: Collection[str]

    def in_any_order(self, comma: Expr, define: Callable[[Expr], Expr]) -> Expr:
        """One or more members. `define` gives a language a rule, and returns the reference to it."""
        tracked = [name for name in self.listed if name in self.required or len(self.listed) <= MOST_KEYS]
        free = alt(self.others, *(member for name, member in self.listed.items() if name not in tracked))
        free = define(free)
        leading = repeat(seq(free, comma))
        if len(tracked) > MOST_REQUIRED:
            first, *later = (seq(leading, self.listed[name]) for name in tracked)
            return seq(first, *(seq(comma, member) for member in later), repeat(seq(comma, free)))

        needed = sum(1 << index for index, name in enumerate(tracked) if name in self.required)
        more: dict[int, Expr] = {}  # one or more further members, by the set of tracked keys that have come
        for seen in reversed(range(1 << len(tracked))):
            ways = [free if seen & needed == needed else NOTHING]
            for index, name in enumerate(tracked):
                if (after := seen | 1 << index) != seen:
                    rest = seq(comma, more[after])
                    ways.append(seq(self.listed[name], optional(rest) if after & needed == needed else rest))
            more[seen] = define(seq(leading, alt(*ways)))
        return more[0]

"""One example's language, as the searches take it."""

from __future__ import annotations

from dataclasses import dataclass

from grammarc.engine import Ints, parse
from grammarc.limits import Limits
from grammarc.machine.tables import Costs, Machine, new_chart


@dataclass(frozen=True, eq=False)
class Intersection:
    """The strings of both machines. Where every example shares the grammar, `coarser` maps this example's classes to
    those of the grammar's own costs."""

    grammar: Machine
    automaton: Machine
    costs: Costs
    limits: Limits
    coarser: Ints | None = None

    @property
    def is_one_sided(self) -> bool:
        """Whether one machine allows anything, so that the other's tables tell the whole truth."""
        return self.grammar.accepts_everything or self.automaton.accepts_everything

    def parses(self, output: Ints) -> bool:
        """Whether the output is valid, by the closure. That can read a grammar that counts, as the sweep cannot."""
        return parse(new_chart(self.grammar, self.automaton, self.costs), output) is not None

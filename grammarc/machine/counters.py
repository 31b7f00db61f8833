"""A machine whose rules may count their members. `engine/counters.py` says how."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from grammarc.automata.nfa import Nfa
from grammarc.engine import NO_BOUND, REQUIRED, Ints, add_counters
from grammarc.machine.tables import Costs, Machine


class Member(NamedTuple):
    """`states` are marked with it, and the first of them starts its cycle."""

    kind: int
    states: Sequence[int]


class Loop(NamedTuple):
    """`rule` and `separator` are numbers of rules. It takes from `low` to `high` members."""

    rule: int
    members: Sequence[Member]
    low: int
    high: int
    separator: int


class CountingMachine(Machine):
    """Only the closure can read it: to the sweep, it would be a machine whose loops have no terms."""

    def __init__(self, rules: Sequence[Nfa], costs: Costs, loops: Sequence[Loop]) -> None:
        self.loops = loops
        super().__init__(rules, costs)

    def _price(self, costs: Costs) -> None:
        super()._price(costs)
        add_counters(self.tables, *self._counters, costs.prices)

    @cached_property
    def _counters(self) -> tuple[Ints, Ints, Ints]:
        """Rows of the engine's `LoopTerms` and `LoopMember`; and for each state, its loop and its member."""
        roles = np.zeros((self.flat.states, 2), np.int32)
        loop_rows, member_rows, marks = [(0,) * 8], [(0, 0)], dict[int, int]()
        for loop in self.loops:
            start, first = self.entries[loop.rule], len(member_rows)
            roles[start : start + self.rules[loop.rule].states, 0] = len(loop_rows)
            for kind, states in loop.members:
                marks |= {start + state: len(member_rows) for state in states}
                member_rows.append((kind, start + states[0]))
            needed = sum(member.kind == REQUIRED for member in loop.members)
            bounds = min(loop.low, NO_BOUND), min(loop.high, NO_BOUND)
            loop_rows.append((*bounds, start, self.entries[loop.separator], first, len(member_rows), needed, 0))
        roles[list(marks), 1] = list(marks.values())
        return np.array(loop_rows), np.array(member_rows), roles

"""A machine whose rules may count their members. `engine/counters.py` says how."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from grammarc.automata.nfa import Nfa
from grammarc.engine import NO_BOUND, REQUIRED, add_counters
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
        super().__init__(rules, costs)
        self.loops = loops
        roles = np.zeros((self.flat.states, 2), np.int32)
        loop_of, mark_of = roles.T
        loop_rows, member_rows = [(0,) * 8], [(0, 0)]  # as the engine's `LoopTerms` and `LoopMember`
        for loop in loops:
            start, first = self.entries[loop.rule], len(member_rows)
            loop_of[start : start + rules[loop.rule].states] = len(loop_rows)
            for kind, states in loop.members:
                mark_of[start:][list(states)] = len(member_rows)
                member_rows.append((kind, start + states[0]))
            needed = sum(member.kind == REQUIRED for member in loop.members)
            bounds = min(loop.low, NO_BOUND), min(loop.high, NO_BOUND)
            loop_rows.append((*bounds, start, self.entries[loop.separator], first, len(member_rows), needed, 0))
        add_counters(self.tables, np.array(loop_rows), np.array(member_rows), roles, costs.prices)

    def repriced(self, costs: Costs) -> Machine:
        return CountingMachine(self.rules, costs, self.loops)

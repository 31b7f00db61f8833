"""The cheapest edits from one string to another, as a search whose language is that one string.

A beam's path can cost more than the distance to the string that it ends with, so inexact repairs are aligned again.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from grammarc.automata import nfa
from grammarc.jit import Ints
from grammarc.limits import Limits
from grammarc.machine.tables import Costs, Machine
from grammarc.repair.guides import Ladder
from grammarc.repair.problem import Problem
from grammarc.repair.search import solve


def align(before: Sequence[str], after: Sequence[str], symbols: Sequence[str], table: Ints) -> tuple[int, Ints] | None:
    """(cost, edits), with labels that index `symbols`; `table` is their costs. None if that too runs out of work."""
    numbers = {symbol: number for number, symbol in enumerate(symbols)}
    costs = Costs(np.ascontiguousarray(table), np.ones((1, len(symbols)), np.bool_), int(table.max()))
    target = Machine([nfa.chain([numbers[symbol] for symbol in after])], costs)
    problem = Problem(Ladder(Machine([nfa.EVERYTHING], costs), costs), target, costs, Limits())
    solution = solve(problem, np.array([numbers[symbol] for symbol in before], np.int32))
    return (solution.cost, solution.edits) if solution and solution.cost == solution.lower_bound else None

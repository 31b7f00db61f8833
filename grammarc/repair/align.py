"""The cheapest edits from one string to another, as a search whose language is that one string.

A beam's path can cost more than the distance to the string that it ends with, so inexact repairs are aligned again.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from grammarc.automata import nfa
from grammarc.automata.alphabet import Alphabet
from grammarc.engine import DELETE
from grammarc.limits import Limits
from grammarc.machine.intersection import Intersection
from grammarc.machine.tables import Costs, Machine
from grammarc.repair.result import Change
from grammarc.repair.search import LEAST_WORK, solve

_SYMBOL_WORK = 100  # setting a symbol up, in Python, in the sweep's steps


def align(
    before: Sequence[str], after: Sequence[str], alphabet: Alphabet, language: Intersection
) -> tuple[int, list[Change]] | None:
    """The cost and the changes, at the language's prices. None if that too runs out of work."""
    work = max(language.limits.work, LEAST_WORK)
    if _SYMBOL_WORK * (len(before) + len(after)) > work:
        return None
    symbols = sorted({*before, *after})
    numbers = {symbol: number for number, symbol in enumerate(symbols)}
    table = np.ascontiguousarray(language.costs.table[:, alphabet.classify(symbols)])
    costs = Costs(table, np.ones((1, len(symbols)), np.bool_), int(table.max()))
    target = Machine([nfa.chain([numbers[symbol] for symbol in after])], costs)
    one_string = Intersection(Machine([nfa.EVERYTHING], costs), target, costs, Limits(work=work))
    solution = solve(one_string, np.array([numbers[symbol] for symbol in before], np.int32))
    if solution is None or solution.cost > solution.lower_bound:
        return None
    edits = solution.edits.tolist()
    return solution.cost, [(edit, at, None if edit == DELETE else symbols[label]) for edit, at, _, label in edits]

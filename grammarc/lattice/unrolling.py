"""A machine as a deterministic automaton, as far as strings of some length reach.

These are the states of its recogniser, so strings with the same stack share one. One kind of bracket then needs O(T)
states, and two kinds need 2^T.
"""

from __future__ import annotations

import numpy as np

from grammarc.automata import nfa
from grammarc.engine import NOWHERE, Ints
from grammarc.limits import Limits
from grammarc.machine.intersection import Intersection
from grammarc.machine.tables import Costs, Machine
from grammarc.matching.recogniser import Recogniser


def unroll(machine: Machine, costs: Costs, classes: Ints, length: int, allowance: int) -> Machine | None:
    """Over just `classes`. None if that takes more than `allowance` steps."""
    recogniser = Recogniser(Intersection(machine, Machine([nfa.EVERYTHING], costs), costs, Limits()))
    if recogniser.start == NOWHERE:
        return Machine([nfa.NOTHING], costs)
    # States are numbered as they are made, so those at each depth are a range.
    dfa, start = recogniser.dfa, recogniser.start
    done, made = start, start + 1
    for _ in range(length):
        recogniser.run(dfa.explore, done, made, classes, allowance)
        if dfa.work() > allowance:
            return None
        done, made = made, dfa.size()
    steps = dfa.known_steps(start, done).take(classes, axis=1)
    sources, symbols = (steps != NOWHERE).nonzero()
    edges = nfa.links(sources, classes[symbols], steps[sources, symbols] - start)
    return Machine([nfa.Nfa(edges, np.array(list(map(dfa.is_valid, range(start, made))), np.bool_))], costs)

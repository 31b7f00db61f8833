"""A machine as a deterministic automaton, as far as strings of some length reach.

These are the states of its recogniser, so strings with the same stack share one. One kind of bracket then needs O(T)
states, and two kinds need 2^T. If no item is ever reached in two ways, no string has two derivations, and the
automaton's paths can stand for them.
"""

from __future__ import annotations

import numpy as np

from grammarc.automata import nfa
from grammarc.jit import Ints
from grammarc.limits import Limits
from grammarc.machine.closure import MET_TWICE, WORK
from grammarc.machine.interning import rows_in
from grammarc.machine.intersection import Intersection
from grammarc.machine.tables import Costs, Machine
from grammarc.matching.recogniser import Recogniser
from grammarc.matching.states import NOWHERE, VALID, explore


def unroll(
    machine: Machine, costs: Costs, classes: Ints, length: int, allowance: int, *, unambiguous: bool = False
) -> Machine | None:
    """Over just `classes`. None if that takes more than `allowance` steps or, under `unambiguous`, if some string has
    two derivations."""
    recogniser = Recogniser(Intersection(machine, Machine([nfa.EVERYTHING], costs), costs, Limits()))
    if recogniser.start == NOWHERE:
        return Machine([nfa.NOTHING], costs)
    # States are numbered as they are made, so those at each depth are a range.
    done, made = recogniser.start, recogniser.start + 1
    for _ in range(length):
        recogniser.run(explore, done, made, classes.astype(np.int32), allowance)
        counts = recogniser.dfa.chart.counts
        if counts[WORK] > allowance or (unambiguous and counts[MET_TWICE]):
            return None
        done, made = made, rows_in(recogniser.dfa.states)
    if unambiguous and recogniser.dfa.chart.counts[MET_TWICE]:
        return None
    steps = recogniser.dfa.steps[recogniser.start : done].take(classes, axis=1)
    sources, symbols = (steps != NOWHERE).nonzero()
    edges = nfa.links(sources, classes[symbols], steps[sources, symbols] - recogniser.start)
    return Machine([nfa.Nfa(edges, recogniser.dfa.states[recogniser.start : made, VALID].astype(np.bool_))], costs)

"""The subset construction and minimisation, against sets of short strings."""

import itertools
import random

import numpy as np
import pytest

from grammarc.automata.dfa import complement, determinise, deterministic, reduce
from grammarc.automata.labels import Labels
from grammarc.automata.nfa import from_edges, tidy
from grammarc.engine import EPSILON
from grammarc.limits import Limits

CLASSES = 3
STRINGS = [text for length in range(6) for text in itertools.product(range(CLASSES), repeat=length)]


def random_automaton(seed):
    rng, labels = random.Random(seed), Labels(np.ones((1, CLASSES), bool))
    states = rng.randint(1, 5)
    read = [EPSILON, *(labels.label(mask) for mask in range(1, 1 << CLASSES))]
    edges = [(rng.randrange(states), rng.choice(read), rng.randrange(states)) for _ in range(rng.randint(2, 10))]
    return from_edges(edges, states, rng.sample(range(states), rng.randint(1, states))), labels


def strings_of(nfa, labels, start=0):
    edges = nfa.edges.tolist()

    def closed(states):
        more = states | {target for source, label, target in edges if label == EPSILON and source in states}
        return states if more == states else closed(more)

    reached = {(): closed({start})}
    for text in STRINGS[1:]:
        reading = [edge for edge in edges if edge[1] != EPSILON and labels.mask(edge[1]) >> text[-1] & 1]
        reached[text] = closed({target for source, _, target in reading if source in reached[text[:-1]]})
    return frozenset(text for text, states in reached.items() if nfa.final[list(states)].any())


@pytest.mark.parametrize("seed", range(60))
def test_the_language_stays_and_the_complement_is_the_rest(seed):
    nfa, labels = random_automaton(seed)
    strings, dfa = strings_of(nfa, labels), deterministic(nfa, labels, Limits())
    assert strings_of(dfa, labels) == strings_of(reduce(nfa, labels), labels) == strings
    assert strings_of(complement(nfa, labels, Limits()), labels) == set(STRINGS) - strings
    for one, other in itertools.combinations(dfa.edges.tolist(), 2):
        assert one[0] != other[0] or not labels.mask(one[1]) & labels.mask(other[1])


@pytest.mark.parametrize("seed", range(60))
def test_no_two_states_of_a_minimal_automaton_accept_the_same(seed):
    nfa, labels = random_automaton(seed)
    dfa = determinise(tidy(nfa), labels, 10_000, minimal=True).dfa
    assert len({strings_of(dfa, labels, state) for state in range(dfa.states)}) == dfa.states


def test_it_gives_up_past_its_allowance():
    labels = Labels(np.ones((1, 2), bool))
    either = labels.label(3)
    twentieth_last = from_edges([(0, either, 0), (0, 1, 1), *((n, either, n + 1) for n in range(1, 20))], 21, [20])
    assert determinise(twentieth_last, labels, 10_000) is None

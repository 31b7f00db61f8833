"""Deterministic automata, minimal ones, and the complement.

They work on *atoms*: the coarsest pieces into which one automaton's labels cut the alphabet. A call is an atom of its
own, so a rule's body can be made deterministic too.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from grammarc import engine
from grammarc.automata.labels import Labels
from grammarc.automata.nfa import Nfa, from_edges, tidy, trim
from grammarc.engine import ANY, CALL, Ints
from grammarc.limits import Limits

_REDUCIBLE_STATES = 2_000
"""Larger automata are not minimised. They come from long lists and large counts, and would gain little."""


class Subsets(NamedTuple):
    """`members` is [M, 2]: a state of `dfa`, and one of the states that it stands for."""

    dfa: Nfa
    members: Ints


def _atoms(used: set[int], labels: Labels) -> dict[int, list[int]]:
    """The atoms of each label. An atom is a plain label, or the negated mask of a piece of the alphabet."""
    atoms = {label: [label] for label in used if label >= 0}
    sets = sorted(label for label in used if label <= ANY)
    if sets:
        plain = [label for label in atoms if label < CALL]
        pieces = [labels.mask(ANY) & ~sum(1 << label for label in plain)]
        for mask in map(labels.mask, sets):
            pieces = [part for piece in pieces for part in (piece & mask, piece & ~mask) if part]
        for label in sets:
            mask = labels.mask(label)
            atoms[label] = [-piece for piece in pieces if piece & mask] + [one for one in plain if mask >> one & 1]
    return atoms


def determinise(nfa: Nfa, labels: Labels, allowance: int, *, minimal: bool = False) -> Subsets | None:
    """The subset construction, or None if it would take more than `allowance` steps. Only a trimmed automaton can be
    made `minimal`."""
    atoms_of = _atoms(set(nfa.edges[:, 1].tolist()), labels)
    atoms = sorted({atom for own in atoms_of.values() for atom in own}, key=lambda atom: (atom < CALL, atom))
    numbers, calls = {atom: number for number, atom in enumerate(atoms)}, sum(atom >= CALL for atom in atoms)
    pairs = np.array([(label, numbers[atom]) for label, own in atoms_of.items() for atom in own], np.int32)
    found = engine.determinise(nfa.edges, nfa.final, pairs.reshape(-1, 2), calls, allowance, minimal)
    if found is None:
        return None
    edges, final, trie, members = found
    sets, masks = trie.tolist(), [0]
    for parent, number in sets[1:]:
        atom = atoms[number]
        masks.append(0 if atom >= CALL else masks[parent] | (-atom if atom < 0 else 1 << atom))
    label_of = np.zeros(len(sets), np.int32)
    for node in dict.fromkeys(edges[:, 1].tolist()):
        label_of[node] = labels.label(masks[node]) if masks[node] else atoms[sets[node][1]]
    edges[:, 1] = label_of[edges[:, 1]]
    return Subsets(Nfa(edges, final), members)


def deterministic(nfa: Nfa, labels: Labels, limits: Limits, what: str = "the deterministic automaton of a rule") -> Nfa:
    """The same language with at most one path for each string. Raises `LimitError` if that is too large."""
    found = determinise(nfa, labels, allowance=limits.states)
    if found is None:
        raise limits.exceeded("states", what)
    return found.dfa


def reduce(nfa: Nfa, labels: Labels) -> Nfa:
    """The minimal deterministic automaton where that is small and quick to find; otherwise just a tidy one."""
    nfa = tidy(nfa)
    if len(nfa.edges) > 1 and nfa.states <= _REDUCIBLE_STATES:
        found = determinise(nfa, labels, allowance=20_000 + 50 * len(nfa.edges), minimal=True)
        if found is not None and found.dfa.states <= 4 * nfa.states + 16:
            return trim(found.dfa)
    return nfa


def complement(nfa: Nfa, labels: Labels, limits: Limits) -> Nfa:
    """The strings that `nfa` rejects. A symbol for which a state has no move leads to a new state that accepts all."""
    dfa = deterministic(tidy(nfa), labels, limits, "the deterministic automaton that `~` needs")
    edges, sink = dfa.edges.tolist(), dfa.states
    unread = [labels.mask(ANY)] * (sink + 1)
    for source, label, _ in edges:
        unread[source] &= ~labels.mask(label)
    edges += [(source, labels.label(mask), sink) for source, mask in enumerate(unread) if mask]
    return reduce(from_edges(edges, sink + 1, [sink, *np.flatnonzero(~dfa.final)]), labels)

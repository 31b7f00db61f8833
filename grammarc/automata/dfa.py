"""The subset construction, Hopcroft's (1971) minimisation, and the complement.

They work on *atoms*: the coarsest pieces into which one automaton's labels cut the alphabet. A call is an atom of its
own, so a rule's body can be made deterministic too.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from grammarc.automata.labels import Labels
from grammarc.automata.nfa import Nfa, from_edges, reachable, tidy, trim
from grammarc.engine import ANY, CALL, EPSILON
from grammarc.limits import Limits

_REDUCIBLE_STATES = 2_000
"""Larger automata are not minimised. They come from long lists and large counts, and would gain little."""


class Subsets(NamedTuple):
    """A deterministic automaton: state i stands for `members[i]`, and `moves[i]` maps an atom's label to a state."""

    members: list[frozenset[int]]
    moves: list[dict[int, int]]
    final: list[bool]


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


def atom_mask(atom: int) -> int:
    """The classes of symbols in an atom that is not a call, as a bit mask."""
    return -atom if atom < 0 else 1 << atom


def determinise(nfa: Nfa, labels: Labels, allowance: int) -> Subsets | None:
    """The subset construction. Returns None if it would take more than `allowance` steps."""
    edges = nfa.edges.tolist()
    atoms = _atoms({label for _, label, _ in edges}, labels)
    silent: dict[int, list[int]] = defaultdict(list)
    reading: list[list[tuple[list[int], int]]] = [[] for _ in range(nfa.states)]
    for source, label, target in edges:
        if label == EPSILON:
            silent[source].append(target)
        else:
            reading[source].append((atoms[label], target))

    members = [frozenset(reachable(silent, [0]))]
    numbers = {members[0]: 0}
    moves = []
    for subset in members:
        targets = defaultdict(list)
        for state in subset:
            for read, target in reading[state]:
                for atom in read:
                    targets[atom].append(target)
        move = {}
        for atom, states in targets.items():
            reached = frozenset(reachable(silent, states) if silent else states)
            allowance -= len(reached)
            move[atom] = numbers.setdefault(reached, len(members))
            if move[atom] == len(members):
                members.append(reached)
        if allowance < 0:
            return None
        moves.append(move)
    finals = set(nfa.finals.tolist())
    return Subsets(members, moves, [not finals.isdisjoint(subset) for subset in members])


def _equivalent_states(dfa: Subsets) -> list[int]:
    """For each state, the number of its block of equivalent states. A missing move counts as different from any move,
    so `dfa` must have no state from which nothing is accepted."""
    entering: list[list[tuple[int, int]]] = [[] for _ in dfa.moves]
    for source, move in enumerate(dfa.moves):
        for atom, target in move.items():
            entering[target].append((atom, source))
    block_of = [int(final) for final in dfa.final]
    blocks = [{state for state, block in enumerate(block_of) if block == side} for side in (0, 1)]
    waiting = [0, 1]
    while waiting:
        sources = defaultdict(list)
        for target in blocks[waiting.pop()]:
            for atom, source in entering[target]:
                sources[atom].append(source)
        for group in sources.values():
            touched = defaultdict(set)
            for source in group:
                touched[block_of[source]].add(source)
            for block, inside in touched.items():
                if len(inside) < len(blocks[block]):
                    smaller = inside if 2 * len(inside) <= len(blocks[block]) else blocks[block] - inside
                    blocks[block] -= smaller
                    for state in smaller:
                        block_of[state] = len(blocks)
                    waiting.append(len(blocks))
                    blocks.append(smaller)
    return block_of


def joined_edges(source: int, moves: Iterable[tuple[int, int]], labels: Labels) -> list[tuple[int, int, int]]:
    """The edges for one state's (atom, target) moves. The symbols that lead to the same target share one edge."""
    calls = []
    masks: dict[int, int] = {}
    for atom, target in moves:
        if atom >= CALL:
            calls.append((source, atom, target))
        else:
            masks[target] = masks.get(target, 0) | atom_mask(atom)
    return calls + [(source, labels.label(mask), target) for target, mask in masks.items()]


def deterministic(nfa: Nfa, labels: Labels, limits: Limits) -> Nfa:
    """A rule's body with at most one path for each string. Raises `LimitError` if that is too large."""
    dfa = determinise(nfa, labels, allowance=limits.states)
    if dfa is None:
        raise limits.exceeded("states", "the deterministic automaton of a rule")
    edges = [edge for source, moves in enumerate(dfa.moves) for edge in joined_edges(source, moves.items(), labels)]
    return from_edges(edges, len(dfa.moves), np.flatnonzero(dfa.final))


def _minimal(dfa: Subsets, labels: Labels) -> Nfa:
    block_of = _equivalent_states(dfa)
    leader_of = {block: state for state, block in enumerate(block_of)}  # the start's block comes first
    numbers = {block: number for number, block in enumerate(leader_of)}
    leaders = list(leader_of.values())
    edges = []
    for source, leader in enumerate(leaders):
        moves = [(atom, numbers[block_of[state]]) for atom, state in sorted(dfa.moves[leader].items())]
        edges += joined_edges(source, moves, labels)
    return trim(from_edges(edges, len(leaders), (new for new, old in enumerate(leaders) if dfa.final[old])))


def reduce(nfa: Nfa, labels: Labels) -> Nfa:
    """The minimal deterministic automaton where that is small and quick to find; otherwise just a tidy one."""
    nfa = tidy(nfa)
    if len(nfa.edges) > 1 and nfa.states <= _REDUCIBLE_STATES:
        dfa = determinise(nfa, labels, allowance=20_000 + 50 * len(nfa.edges))
        if dfa is not None and (minimal := _minimal(dfa, labels)).states <= 4 * nfa.states + 16:
            return minimal
    return nfa


def complement(nfa: Nfa, labels: Labels, limits: Limits) -> Nfa:
    """The strings that `nfa` rejects. A symbol for which a state has no move leads to a new state that accepts all."""
    dfa = determinise(tidy(nfa), labels, allowance=limits.states)
    if dfa is None:
        raise limits.exceeded("states", "the deterministic automaton that `~` needs")
    sink = len(dfa.moves)
    edges = [(sink, ANY, sink)]
    for source, move in enumerate(dfa.moves):
        masks = defaultdict(int, {sink: labels.mask(ANY)})
        for atom, target in move.items():
            masks[target] |= atom_mask(atom)
            masks[sink] &= ~atom_mask(atom)
        edges += [(source, labels.label(mask), target) for target, mask in masks.items() if mask]
    return reduce(from_edges(edges, sink + 1, [sink, *(s for s in range(sink) if not dfa.final[s])]), labels)

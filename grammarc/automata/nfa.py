"""Automata with ε-edges, and the regular operations on them. Each is a few array operations, whatever the size."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from grammarc import engine
from grammarc.automata.labels import Labels
from grammarc.engine import ANY, CALL, EPSILON, Flags, Ints
from grammarc.limits import Limits

Node = TypeVar("Node")


class Nfa(NamedTuple):
    """`edges` is [E, 3]: source, label, target. `final` is [states]. The start state is 0. Never changed once built."""

    edges: Ints
    final: Flags

    @property
    def states(self) -> int:
        return len(self.final)

    @property
    def finals(self) -> Ints:
        return self.final.nonzero()[0]

    def calls(self) -> list[int]:
        """The rule of each call edge."""
        labels = self.edges[:, 1]
        return list((labels[labels >= CALL] - CALL).tolist())


def from_edges(edges: Sequence[tuple[int, int, int]], states: int, finals: Iterable[int]) -> Nfa:
    final = np.zeros(states, np.bool_)
    final.put(list(finals), True)
    return Nfa(np.fromiter(itertools.chain.from_iterable(edges), np.int32, 3 * len(edges)).reshape(-1, 3), final)


NOTHING = from_edges([], 1, [])
EMPTY_STRING = from_edges([], 1, [0])
EVERYTHING = from_edges([(0, ANY, 0)], 1, [0])


def links(sources: Ints | int, labels: Ints | int, targets: Ints | int) -> Ints:
    """Edges from three columns that broadcast together."""
    edges = np.empty((*np.broadcast(sources, labels, targets).shape, 3), np.int32)
    edges[..., 0], edges[..., 1], edges[..., 2] = sources, labels, targets
    return edges.reshape(-1, 3)


def shifted(edges: Ints, by: Ints | int) -> Ints:
    """`edges` with their states moved up; once for each offset, if `by` is a column [copies, 1]."""
    return links(edges[:, 0] + by, edges[:, 1], edges[:, 2] + by)


def reachable(successors: Mapping[Node, Iterable[Node]], roots: Iterable[Node]) -> set[Node]:
    """`roots`, and every state or rule that they lead to."""
    reached = set(roots)
    waiting = list(reached)
    while waiting:
        for successor in successors.get(waiting.pop(), ()):
            if successor not in reached:
                reached.add(successor)
                waiting.append(successor)
    return reached


def trim(nfa: Nfa) -> Nfa:
    """The same language without the states that no accepted string passes through."""
    return Nfa(*engine.trim(*nfa)[:2])


def tidy(nfa: Nfa) -> Nfa:
    """The same language, trimmed, with its states in the order that the search needs, and few or no ε-edges."""
    return trim(Nfa(*engine.remove_epsilon(*nfa)))


def searchable(nfa: Nfa) -> Nfa:
    """As `tidy`, but skipped if the edges are in order already, since useless states do the search no harm."""
    return nfa if engine.runs_forward(nfa.edges) else tidy(nfa)


def chain(labels: Ints | Sequence[int]) -> Nfa:
    """The one string of `labels`."""
    states = np.arange(len(labels) + 1)
    return Nfa(links(states[:-1], np.asarray(labels), states[1:]), states == len(labels))


def side_by_side(parts: Sequence[Nfa], first: int = 0) -> tuple[list[Ints], list[int]]:
    """The parts' edges in one numbering that begins at `first`, and where each part starts."""
    edges, starts = [], []
    for part in parts:
        edges.append(part.edges + np.array((first, 0, first), np.int32))
        starts.append(first)
        first += part.states
    return edges, starts


def in_one_numbering(parts: Sequence[Nfa]) -> tuple[Nfa, list[int]]:
    """The parts as one automaton with no edge between them, and where each starts."""
    starts = [0, *itertools.accumulate(len(part.final) for part in parts[:-1])]
    edges = np.concatenate([part.edges for part in parts])
    edges[:, ::2] += np.repeat(np.array(starts, np.int32), [len(part.edges) for part in parts])[:, None]
    return Nfa(edges, np.concatenate([part.final for part in parts])), starts


def concatenate(parts: Sequence[Nfa]) -> Nfa:
    if len(parts) < 2:
        return parts[0] if parts else EMPTY_STRING
    edges, starts = side_by_side(parts)
    edges += [links(part.finals + at, EPSILON, at + part.states) for part, at in zip(parts[:-1], starts, strict=False)]
    return Nfa(np.concatenate(edges), np.concatenate([np.zeros(starts[-1], np.bool_), parts[-1].final]))


def union(parts: Sequence[Nfa]) -> Nfa:
    if len(parts) < 2:
        return parts[0] if parts else NOTHING
    edges, starts = side_by_side(parts, first=1)
    edges.append(links(0, EPSILON, np.array(starts)))
    return Nfa(np.concatenate(edges), np.concatenate([NOTHING.final, *(part.final for part in parts)]))


def with_fresh_start(nfa: Nfa, final: bool) -> Nfa:
    """A start state that no edge enters, with copies of the old one's edges."""
    leaving = nfa.edges[nfa.edges[:, 0] == 0]
    edges = np.concatenate([links(0, leaving[:, 1], leaving[:, 2] + 1), shifted(nfa.edges, 1)])
    return Nfa(edges, np.concatenate([[final], nfa.final]))


def repeat(body: Nfa, low: int, high: int | None, limits: Limits) -> Nfa:
    low = max(low, 0)
    if high is not None and high < low:
        return NOTHING
    if high == 0:
        return EMPTY_STRING
    if body.final[0] and not (body.edges[:, 1] == EPSILON).any():
        body, low = with_fresh_start(body, final=False), 0  # or every copy could be skipped, from every other
    copies = max(low, 1) if high is None else high
    size = copies * max(body.states, len(body.edges) // 16)
    limits.check("states", size, f"a count of {copies:,}, which takes {size:,} states,")
    starts = 1 + body.states * np.arange(copies)[:, None]
    edges = [links(0, EPSILON, 1), shifted(body.edges, starts), links(body.finals + starts[:-1], EPSILON, starts[1:])]
    if high is None:
        edges.append(links(body.finals + starts[-1], EPSILON, starts[-1]))
    final = np.zeros(1 + copies * body.states, np.bool_)
    final[0] = low == 0
    final[1:].reshape(copies, -1)[max(low - 1, 0) :] = body.final
    return Nfa(np.concatenate(edges), final)


def splice(nfa: Nfa, replacements: Mapping[int, Nfa], limits: Limits) -> Nfa:
    """Replaces each edge whose label is a key by a copy of that automaton."""
    kept = np.ones(len(nfa.edges), np.bool_)
    edges, states = [], nfa.states
    for label, part in replacements.items():
        chosen = nfa.edges[:, 1] == label
        kept &= ~chosen
        replaced = nfa.edges[chosen]
        starts = states + part.states * np.arange(len(replaced))[:, None]
        states += part.states * len(replaced)
        limits.check("states", states, "an automaton")
        edges += [
            links(replaced[:, :1], EPSILON, starts),
            shifted(part.edges, starts),
            links(part.finals + starts, EPSILON, replaced[:, 2:]),
        ]
    final = np.concatenate([nfa.final, np.zeros(states - nfa.states, np.bool_)])
    return Nfa(np.concatenate([nfa.edges[kept], *edges]), final)


def interleave(filler: Nfa, body: Nfa, limits: Limits) -> Nfa:
    """`body`'s strings with any strings of `filler` inserted. Neither may hold calls."""
    states = np.arange(body.states)
    looped = Nfa(np.concatenate([body.edges, links(states, CALL, states)]), body.final)
    return splice(looped, {CALL: filler}, limits)


def product(left: Nfa, right: Nfa, labels: Labels, limits: Limits) -> tuple[Nfa, Ints]:
    """The intersection, and the two states that each of its own pairs. Neither may hold calls."""
    what = "the intersection of the regular constraints"
    member = labels.matrix
    sets = [np.unique(column[column <= ANY]) for column in (left.edges[:, 1], right.edges[:, 1])]
    limits.check("states", len(sets[0]) * len(sets[1]), what)
    place = np.zeros((2, len(member)), np.int32)
    for side, used in enumerate(sets):
        place[side, ANY - used] = np.arange(len(used))

    def shared(a: int, b: int) -> int:
        if ANY in (a, b):
            return min(a, b)
        mask = labels.mask(a) & labels.mask(b)
        return labels.label(mask) if mask else EPSILON

    meet = np.array([shared(a, b) for a in sets[0].tolist() for b in sets[1].tolist()], np.int32)
    meet = meet.reshape(len(sets[0]), len(sets[1]))
    most = min(limits.states, 1 << 26)
    found = engine.product(left.edges, left.states, right.edges, right.states, member, meet, place, most)
    if found is None:
        raise limits.exceeded("states", what)
    edges, pairs = found
    return Nfa(edges, left.final[pairs[:, 0]] & right.final[pairs[:, 1]]), pairs


def intersect(left: Nfa, right: Nfa, labels: Labels, limits: Limits) -> Nfa:
    return tidy(product(left, right, labels, limits)[0])

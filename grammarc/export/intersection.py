"""A grammar intersected with an automaton, after Bar-Hillel, Perles and Shamir (1961).

The rule (A, q, R) derives the strings of A that lead the automaton from q to a state in R. Only useful ones are made:
`ends[A, q]`, the states that A's strings lead to from q, is found first, as a least fixed point. With n states, a
grammar of size |G| can grow to |G| n³. Sets of states are bit masks.
"""

from __future__ import annotations

import heapq
from collections.abc import Iterator
from functools import cache

from grammarc.automata.labels import Labels, mask_of
from grammarc.automata.nfa import reachable
from grammarc.engine import EPSILON
from grammarc.export.machines import Classes, classes_read_by, edges_by_state
from grammarc.export.productions import ROOT, Body, Naming, Productions, check_size, generated, tidied
from grammarc.limits import Limits
from grammarc.machine.tables import Machine

_Rest = tuple[int, int]
"""A body's number, and a place in it. The place -1 stands for all the bodies of the rule with that number."""
_Part = tuple[_Rest, int, int]
_WHOLE = -1
_STEPS_PER_PRODUCTION = 4  # the steps allowed for each of `Limits.productions`, as each is visited several times


def intersected(
    rules: Productions[Classes], automaton: Machine, labels: Labels, limits: Limits
) -> Productions[Classes]:
    product = _Product(rules, automaton, labels, limits)
    return tidied(generated(((ROOT, _WHOLE), 0, product.finals), product.bodies, limits), limits)


def _states(mask: int) -> Iterator[int]:
    while mask:
        state = mask.bit_length() - 1
        mask ^= 1 << state
        yield state


class _Product:
    def __init__(self, rules: Productions[Classes], automaton: Machine, labels: Labels, limits: Limits) -> None:
        self._bodies = [body for bodies in rules.values() for body in bodies]
        numbers = iter(range(len(self._bodies)))
        self._starts = {head: [(next(numbers), 0) for _ in bodies] for head, bodies in rules.items()}
        self._edges, self._classes = edges_by_state(automaton), cache(lambda label: classes_read_by(labels, label))
        self._silent = {state: [to for label, to in it if label == EPSILON] for state, it in enumerate(self._edges)}
        self.finals = mask_of(automaton.tables.finishes() == 0)  # those from which the empty string is accepted
        self._moves = cache(self._find_moves)
        self._ends = self._fixed_point(limits)

    def _find_moves(self, state: int, read: Classes) -> dict[int, Classes]:
        """The classes among `read` that lead to each state."""
        moves: dict[int, Classes] = {}
        for source in sorted(reachable(self._silent, [state])):
            for label, target in self._edges[source]:
                if label != EPSILON and (shared := read & self._classes(label)):
                    moves[target] = moves.get(target, shared) | shared
        return moves

    def _fixed_point(self, limits: Limits) -> dict[tuple[_Rest, int], int]:
        """For each rest of a body and each state, the states that its strings lead to. The newest such pair is looked
        at first, so that most are settled before the pairs that depend on them."""
        pairs = [((ROOT, _WHOLE), 0)]
        numbers, ends, readers = {pairs[0]: 0}, [0], [set[int]()]
        queue, queued, steps = [0], {0}, 0

        def schedule(number: int) -> None:
            if number not in queued:
                queued.add(number)
                heapq.heappush(queue, -number)

        def ends_of(rest: _Rest, state: int) -> int:
            nonlocal steps
            steps += 1
            if (number := numbers.setdefault((rest, state), len(pairs))) == len(pairs):
                pairs.append((rest, state))
                ends.append(0)
                readers.append(set())
                schedule(number)
            readers[number].add(current)
            return ends[number]

        while queue:
            current = -heapq.heappop(queue)
            queued.remove(current)
            (number, place), state = pairs[current]
            found = ends[current]
            if place == _WHOLE:
                for start in self._starts[number]:
                    found |= ends_of(start, state)
            elif place == len(self._bodies[number]):
                found = 1 << state
            elif isinstance(symbol := self._bodies[number][place], int):
                for middle in _states(ends_of((symbol, _WHOLE), state)):
                    found |= ends_of((number, place + 1), middle)
            else:
                for middle in self._moves(state, symbol):
                    found |= ends_of((number, place + 1), middle)
            if found != ends[current]:
                ends[current] = found
                for reader in readers[current]:
                    schedule(reader)
            check_size(steps // _STEPS_PER_PRODUCTION, limits)
        return dict(zip(pairs, ends, strict=True))

    def bodies(self, part: _Part, name: Naming[_Part]) -> Iterator[Body[Classes]]:
        (number, place), state, targets = part
        for rest in self._starts[number] if place == _WHOLE else [(number, place)]:
            if self._ends[rest, state] & targets:
                yield from self._first_steps(rest, state, targets, name)

    def _first_steps(self, rest: _Rest, state: int, targets: int, name: Naming[_Part]) -> Iterator[Body[Classes]]:
        number, place = rest
        body, after = self._bodies[number], (number, place + 1)
        if place == len(body):
            yield ()
            return
        symbol = body[place]
        if not isinstance(symbol, int):
            for middle, read in self._moves(state, symbol).items():
                if onward := self._ends[after, middle] & targets:
                    yield read, name((after, middle, onward))
        elif place + 1 == len(body):  # a call in last place need not guess where it ends
            yield (name(((symbol, _WHOLE), state, self._ends[rest, state] & targets)),)
        else:
            for middle in _states(self._ends[(symbol, _WHOLE), state]):
                if onward := self._ends[after, middle] & targets:
                    yield name(((symbol, _WHOLE), state, 1 << middle)), name((after, middle, onward))

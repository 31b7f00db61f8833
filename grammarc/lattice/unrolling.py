"""A machine as a deterministic automaton, as far as strings of some length reach.

This is the subset construction over Earley items (rule state, context). A context is (frame, entry): a call of the rule
at `entry`, and the *frame* of all the calls that were made at the same place. Equal frames get one number, so strings
with the same stack share a state. One kind of bracket then needs O(T) states, and two kinds need 2^T.

If no item is ever reached in two ways, no string has two derivations, and the automaton's paths can stand for them.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from grammarc.automata.labels import CALL, EPSILON
from grammarc.lattice.tables import Table, from_edges

Context = tuple[int, int]
Item = tuple[int, Context]
Callers = dict[int, list[Item]]  # by entry: the items that go on when that rule ends

_HERE = -1  # the frame that is being made
_ROOT: Context = (-2, 0)
_DONE = -1  # the rule state of an item that stands for a finished call


def unroll(machine: Table, length: int, allowance: int, *, unambiguous: bool = False) -> Table | None:
    """None if that takes more than `allowance` steps or, under `unambiguous`, if some string has two derivations."""
    closures = _Closures(machine)
    states = [closures.close([(0, _ROOT)])]
    numbers, depths, edges = {states[0]: 0}, [0], []
    known: dict[tuple[Item, ...], int] = {}
    for source, (items, depth) in enumerate(zip(states, depths, strict=True)):
        seeds: dict[int, list[Item]] = defaultdict(list)
        for state, context in items if depth < length else ():
            reads = closures.moves(state)[2]
            allowance -= len(reads)
            for group, target in reads:
                seeds[group].append((target, context))
        for group, found in seeds.items():
            if (key := tuple(found)) not in known:
                after = closures.close(key)
                known[key] = numbers.setdefault(after, len(states))
                if known[key] == len(states):
                    states.append(after)
                    depths.append(depth + 1)
            edges.append((source, group, known[key]))
        if closures.steps > allowance or (unambiguous and closures.met_twice):
            return None
    final = np.array([(_DONE, _ROOT) in items for items in states])
    return from_edges(np.array(edges, np.int32).reshape(-1, 3), final)


class _Closures:
    def __init__(self, machine: Table) -> None:
        self.steps, self.met_twice = 0, False
        self._machine = machine
        self._moves: dict[int, tuple[list[int], list[tuple[int, int]], list[tuple[int, int]]]] = {_DONE: ([], [], [])}
        self._frames: list[Callers] = []
        self._numbers: dict[frozenset[tuple[int, Item]], int] = {}

    def moves(self, state: int) -> tuple[list[int], list[tuple[int, int]], list[tuple[int, int]]]:
        """The states that follow with no symbol and no new context; the (entry, return state)s; the (group, state)s."""
        if state not in self._moves:
            first, labels, targets, final = self._machine
            span = slice(first[state], first[state + 1])
            jumps, calls, reads = self._moves[state] = [_DONE] if final[state] else [], [], []
            for label, target in zip(labels[span].tolist(), targets[span].tolist(), strict=True):
                if label == EPSILON:
                    jumps.append(target)
                elif label < CALL:
                    reads.append((label, target))
                elif final[target] and first[target] == first[target + 1]:
                    jumps.append(label - CALL)  # a tail call, which must not deepen the stack
                else:
                    calls.append((label - CALL, target))
        return self._moves[state]

    def close(self, seeds: Iterable[Item]) -> frozenset[Item]:
        """The items that can read a symbol, and the root's end if it is reached."""
        waiting, seen = list(seeds), set[Item]()
        callers: Callers = {}
        while waiting:
            state, context = item = waiting.pop()
            self.steps += 1
            if item in seen:
                self.met_twice = True
                continue
            seen.add(item)
            if state == _DONE and context != _ROOT:
                waiting += (callers if context[0] == _HERE else self._frames[context[0]])[context[1]]
            jumps, calls, _ = self.moves(state)
            waiting += [(target, context) for target in jumps]
            for entry, resume in calls:
                if entry not in callers:
                    waiting.append((entry, (_HERE, entry)))
                callers.setdefault(entry, []).append((resume, context))
                if (_DONE, (_HERE, entry)) in seen:
                    waiting.append((resume, context))

        made = [(entry, item) for entry, items in callers.items() for item in items]
        frame = self._numbers.setdefault(frozenset(made), len(self._frames))
        self.met_twice |= len(set(made)) < len(made)

        def placed(items: Iterable[Item]) -> list[Item]:
            return [(state, (frame, context[1]) if context[0] == _HERE else context) for state, context in items]

        if frame == len(self._frames):
            self._frames.append({entry: placed(items) for entry, items in callers.items()})
        kept = placed(item for item in seen if self.moves(item[0])[2] or item == (_DONE, _ROOT))
        self.met_twice |= len(set(kept)) < len(kept)  # a new call can be the twin of one that is under way
        return frozenset(kept)

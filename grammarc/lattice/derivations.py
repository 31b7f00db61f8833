"""A proof that a grammar gives each output just one derivation, so that a sum over derivations is one over outputs.

Ambiguity is undecidable, but a grammar with no LR(1) conflict has none. The rules are deterministic automata, for which
the conflicts are those of ELR(1) (Borsotti, Breveglieri, Crespi Reghizzi and Morzenti, 2018). An *item* is a state of a
rule, with the mask of the classes that may follow that rule.
"""

from __future__ import annotations

from collections import defaultdict

from grammarc.automata.labels import Labels
from grammarc.engine import CALL
from grammarc.machine.tables import Machine

_Items = dict[int, int]
_MOST_ITEMS = 200_000  # about a second's work


def is_surely_unambiguous(machine: Machine) -> bool:
    """The rules must be deterministic. False may also mean that no proof was found."""
    parser, start = _Parser(machine), {0: 1 << machine.costs.member.shape[1]}  # the end is one more class
    seen, waiting, work = {frozenset(start.items())}, [start], 0
    while waiting:
        items = parser.closure(waiting.pop())
        work += len(items)
        if work > _MOST_ITEMS or (successors := parser.successors(items)) is None:
            return False
        for kernel in successors:
            if (key := frozenset(kernel.items())) not in seen:
                seen.add(key)
                waiting.append(kernel)
    return True


class _Parser:
    def __init__(self, machine: Machine) -> None:
        labels, self._starts, self._final = Labels(machine.costs.member), machine.entries, machine.flat.final.tolist()
        self._reads, self._calls = (
            defaultdict[int, list[tuple[int, int]]](list),
            defaultdict[int, list[tuple[int, int]]](list),
        )
        for source, label, target in machine.edges.tolist():
            if label >= CALL:
                self._calls[source].append((label - CALL, target))
            else:
                self._reads[source].append((labels.mask(label), target))
        self._may_end = [fewest == 0 for fewest in machine.tables.finishes().tolist()]
        self._first = [0] * len(self._final)
        while self._widen_firsts():
            pass

    def _widen_firsts(self) -> bool:
        """One round toward the classes that each state can read first."""
        before = list(self._first)
        for state in reversed(range(len(before))):
            for mask, _ in self._reads[state]:
                self._first[state] |= mask
            for rule, target in self._calls[state]:
                start = self._starts[rule]
                self._first[state] |= self._first[start] | self._first[target] * self._may_end[start]
        return self._first != before

    def closure(self, kernel: _Items) -> list[tuple[int, int]]:
        """The kernel's items, and those of the rules that begin there. One state may thus come twice."""
        predicted, waiting = defaultdict[int, int](int), list(kernel.items())
        while waiting:
            state, ahead = waiting.pop()
            for rule, target in self._calls[state]:
                start, follows = self._starts[rule], self._first[target] | ahead * self._may_end[target]
                if follows & ~predicted[start]:
                    predicted[start] |= follows
                    waiting.append((start, predicted[start]))
        return [*kernel.items(), *predicted.items()]

    def successors(self, items: list[tuple[int, int]]) -> list[_Items] | None:
        """The kernel after each class and each rule; or None if the items have a conflict."""
        ending, moves = 0, defaultdict[tuple[bool, int], _Items](dict)
        for state, ahead in items:
            if self._final[state] and ahead & ending:
                return None
            ending |= ahead * self._final[state]
            reads = [
                ((False, it), target)
                for mask, target in self._reads[state]
                for it in range(mask.bit_length())
                if mask >> it & 1
            ]
            for move, target in (*reads, *(((True, rule), target) for rule, target in self._calls[state])):
                if moves[move].get(target, 0) & ahead:  # two items meet in one, and what follows cannot part them
                    return None
                moves[move][target] = moves[move].get(target, 0) | ahead
        return None if any(ending >> read & 1 for is_call, read in moves if not is_call) else list(moves.values())

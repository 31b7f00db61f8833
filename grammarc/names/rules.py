"""One operand's rules as `reader.py` needs them: as they were written, each with its role."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from functools import cache, reduce
from operator import or_
from typing import NamedTuple

import numpy as np

from grammarc.automata.labels import Labels
from grammarc.compiler.binding import Binding
from grammarc.compiler.written import written_grammar
from grammarc.engine import CALL, EPSILON
from grammarc.machine.tables import Costs
from grammarc.spec import tree
from grammarc.spec.tree import Role

RECALLS = ("copy", "one_of", "catalogue")
"""A rule with one of these roles reads a name that is known already, and not its own body."""
TESTS = ("declare", "check")
"""A rule with one of these roles may fail where it ends."""


class Moves(NamedTuple):
    """What can be done from one state."""

    reads: list[tuple[int, int]]
    """The mask of the classes that an edge reads, and its target."""
    calls: list[tuple[int, int]]
    """A rule, and the state to go on from after it."""
    skips: list[int]
    is_final: bool


class Rules:
    """The states of all the rules have one numbering, and rule 0 is the root. A set of classes is a bit mask."""

    def __init__(self, binding: Binding, operand: tree.Expr, roles: Mapping[str, Role], *, keeps_all: bool) -> None:
        """Unless it `keeps_all`, the rules that need no call are written into their callers."""
        graph, self.alphabet, self.limits = binding.program.rules, binding.alphabet, binding.program.limits
        written = written_grammar(binding.program, operand, frozenset() if keeps_all else graph.plain_rules(roles))
        machine = written.machine(binding)
        self._labels = Labels(machine.costs.member)
        self.names, self.starts = written.names, machine.entries
        self.roles = [roles.get(name) for name in written.names]
        self.rule_of: list[int] = np.repeat(np.arange(len(machine.rules)), [it.states for it in machine.rules]).tolist()
        in_symbols = machine.repriced(Costs(np.ones_like(machine.costs.table), machine.costs.member, 1))
        self.fewest: list[int] = in_symbols.tables.finishes().tolist()
        """For each state, the fewest symbols that finish its rule."""
        self.end = 1 << self._labels.classes
        """Stands for the end of the text, as if it were one more class."""

        self._edges, self._final = machine.edges[machine.edges[:, 0].argsort(kind="stable")], machine.flat.final
        self._firsts = self._edges[:, 0].searchsorted(np.arange(len(self._final) + 1))
        self._returns = defaultdict[int, list[int]](list)
        for _, label, target in self._edges[self._edges[:, 1] >= CALL].tolist():
            self._returns[label - CALL].append(target)
        self.moves, self.ahead, self.after_rule = cache(self._moves), cache(self._ahead), cache(self._after_rule)

    def function_of(self, rule: int) -> str | None:
        role = self.roles[rule]
        return role and role.function

    def _moves(self, state: int) -> Moves:
        edges = self._edges[self._firsts[state] : self._firsts[state + 1], 1:].tolist()
        return Moves(
            [(self._labels.mask(label), target) for label, target in edges if EPSILON != label < CALL],
            [(label - CALL, target) for label, target in edges if label >= CALL],
            [target for label, target in edges if label == EPSILON],
            bool(self._final[state]),
        )

    def _after_rule(self, rule: int) -> int:
        """The classes that may be read next once this rule has ended."""
        return reduce(or_, map(self.ahead, self._returns[rule]), 0)

    def _ahead(self, state: int) -> int:
        """The classes that may be read next from this state, if a rule may return to any of its callers."""
        mask, seen, waiting = 0, {state}, [state]
        while waiting:
            reads, calls, skips, is_final = self.moves(state := waiting.pop())
            for classes, _ in reads:
                mask |= classes
            mask |= self.end * (is_final and self.rule_of[state] == 0)
            returns = self._returns[self.rule_of[state]] if is_final else []
            onward = {*skips, *returns, *(self.starts[rule] for rule, _ in calls)} - seen
            seen |= onward
            waiting += onward
        return mask

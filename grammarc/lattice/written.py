"""The context-free operand with its rules as the user wrote them, so that a sum over its paths counts derivations.

Each rule's body is made deterministic, so each parse tree is one path, however the operators within a rule overlap.
"""

from __future__ import annotations

import copy
from collections import defaultdict

import numpy as np

from grammarc.automata.dfa import deterministic
from grammarc.automata.labels import CALL, Labels
from grammarc.automata.nfa import reachable
from grammarc.automata.recursion import find_cycle
from grammarc.compiler.binding import Binding
from grammarc.compiler.builder import Builder
from grammarc.compiler.grammar import Grammar
from grammarc.compiler.program import Program
from grammarc.errors import SpecError
from grammarc.machine.tables import DEAD, FINISH, Costs, Machine


class WrittenGrammar:
    """Built once for a spec, and shared by its examples."""

    def __init__(self, program: Program) -> None:
        assert program.main is not None
        self._program = program
        alphabet = copy.copy(program.alphabet)  # building adds labels, and other threads read the program's table
        alphabet.labels = Labels(np.ones((1, len(alphabet.sizes)), np.bool_), np.array(alphabet.sizes) == 1)
        self._builder = Builder(program.rules, program.values, alphabet, program.limits, program.builder.style)
        self._grammar = Grammar(program.operands[program.main].body, self._builder, as_written=True)

    def machine(self, binding: Binding) -> Machine:
        """The rules for one example. They read its classes of symbols, but have their own table of sets of classes.

        Raises `SpecError` if some output has endlessly many derivations.
        """
        builder = self._builder.for_example(self._builder.alphabet.refined(binding.symbols), binding.scope)
        rules = [deterministic(rule, builder.labels, builder.limits) for rule in self._grammar.rules(builder)]
        costs = binding.language.costs
        machine = Machine(rules, Costs(costs.table, builder.labels.matrix, costs.dearest))
        if cycle := _cycle(machine):
            raise self._divergence(*cycle)
        return machine

    def _divergence(self, numbers: list[int], repeated: bool) -> SpecError:
        first = self._program.rules.first
        names = [name for number in numbers if (name := self._grammar.names[number]) in first]
        if repeated:
            owner, callee = (self._grammar.names[number] for number in numbers)
            cause = f"{owner if owner in first else 'the spec'} repeats {callee if callee in first else 'a part'}"
            cause += ", which can be empty"
        else:
            cause = f"the cycle {' -> '.join([*names, names[0]])} writes nothing"
        return SpecError(
            f"{cause}, so an output has endlessly many derivations and their sum diverges; use a grammar "
            "without the cycle, as shift_reduce_exact is to shift_reduce",
            first[names[0]].at if names else None,
        )


def _cycle(machine: Machine) -> tuple[list[int], bool] | None:
    """Finds a cycle that writes nothing and that some output's derivation can use.

    It is either a rule and an empty rule that it repeats, with True; or rules that derive one another, with False.
    """
    entries, edges = machine.entries, machine.flat.edges.tolist()
    to_finish = machine.states[:, FINISH].tolist()  # 0 where a rule can end without writing, and DEAD if it never ends
    rule_of = [number for number, rule in enumerate(machine.rules) for _ in range(rule.states)]
    successors: dict[int, list[int]] = defaultdict(list)
    calls = []
    for source, label, target in edges:
        callee = [entries[label - CALL]] if label >= CALL else []
        if all(to_finish[state] < DEAD for state in (target, *callee)):
            successors[source] += target, *callee
            calls += [(source, label - CALL, target)] if callee else []
    useful = reachable(successors, [0])
    calls = [call for call in calls if call[0] in useful]

    empty_calls: dict[int, dict[int, int]] = defaultdict(dict)  # the callee, by the call's source and target
    for source, rule, target in calls:
        if to_finish[entries[rule]] == 0:
            empty_calls[source][target] = rule
    if loop := find_cycle(empty_calls):
        return [rule_of[loop[0]], empty_calls[loop[-1]][loop[0]]], True

    before_any_symbol = reachable(empty_calls, entries)
    derives_alone = defaultdict(list)
    for source, rule, target in calls:
        if source in before_any_symbol and to_finish[target] == 0:
            derives_alone[rule_of[source]].append(rule)
    cycle = find_cycle(derives_alone)
    return (cycle, False) if cycle else None

"""The context-free operand with its rules as written, so that its paths are its derivations.

Each body is made deterministic. A derivation is then a parse tree, however the operators within one rule overlap.
"""

from __future__ import annotations

import copy
from collections.abc import Collection, Sequence

import numpy as np

from grammarc import graphs
from grammarc.automata import nfa
from grammarc.automata.dfa import atom_mask, determinise
from grammarc.automata.labels import CALL, Labels
from grammarc.automata.nfa import Nfa
from grammarc.compiler.binding import Binding
from grammarc.compiler.builder import Builder
from grammarc.compiler.grammar import UnrolledGrammar
from grammarc.compiler.program import Program
from grammarc.errors import SpecError
from grammarc.machine.tables import Costs, Machine


class WrittenGrammar:
    def __init__(self, program: Program) -> None:
        assert program.main is not None
        self._program = program
        alphabet = copy.copy(program.alphabet)  # with labels of its own, as other threads read the program's
        alphabet.labels = Labels(np.ones((1, len(alphabet.sizes)), np.bool_), np.array(alphabet.sizes) == 1)
        self._builder = Builder(program.rules, program.values, alphabet, program.limits, program.builder.style)
        self._grammar = UnrolledGrammar(program.operands[program.main].body, self._builder, as_written=True)

    def machine(self, binding: Binding) -> Machine:
        """One example's rules, over its classes but with sets of their own. Refuses a cyclic grammar."""
        builder = self._builder.for_example(self._builder.alphabet.refined(binding.symbols), binding.scope)
        rules = [_deterministic(rule, builder) for rule in self._grammar.rules(builder)]
        if cycle := _cycle(rules):
            raise self._divergence(*cycle)
        costs = binding.language.costs
        return Machine(rules, Costs(costs.table, builder.labels.matrix, costs.dearest))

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


def _deterministic(body: Nfa, builder: Builder) -> Nfa:
    subsets = determinise(body, builder.labels, builder.limits.states)
    if subsets is None:
        raise builder.limits.exceeded("states", "the deterministic automaton of a rule")
    edges = [
        (source, atom if atom >= 0 else builder.labels.label(atom_mask(atom)), target)
        for source, moves in enumerate(subsets.moves)
        for atom, target in moves.items()
    ]
    return nfa.Nfa(np.array(edges, np.int32).reshape(-1, 3), np.array(subsets.final))


def _calling(body: Nfa, callees: Collection[int], *, reading: bool) -> Nfa:
    """`body` with only its calls of `callees` and, if `reading`, its symbols."""
    labels = body.edges[:, 1]
    return Nfa(body.edges[np.where(labels >= CALL, np.isin(labels - CALL, list(callees)), reading)], body.final)


def _finishing(rules: Sequence[Nfa], *, reading: bool) -> set[int]:
    """The rules that derive some string or, if not `reading`, the empty one."""
    callers: list[set[int]] = [set() for _ in rules]
    for number, body in enumerate(rules):
        for callee in body.calls():
            callers[callee].add(number)
    found, waiting = set[int](), set(range(len(rules)))
    while waiting:
        body = rules[number := waiting.pop()]
        if nfa.trim(_calling(body, found.intersection(body.calls()), reading=reading)).final.any():
            found.add(number)
            waiting |= callers[number] - found
    return found


def _cycle(rules: Sequence[Nfa]) -> tuple[list[int], bool] | None:
    """Useful rules that derive one another and nothing else; or, with True, a rule and the nullable one it repeats."""
    productive, nullable = _finishing(rules, reading=True), _finishing(rules, reading=False)
    units: dict[int, list[int]] = {}
    useful, seen = [0], {0}
    for number in useful:
        body = nfa.trim(_calling(rules[number], productive.intersection(rules[number].calls()), reading=True))
        calls = [(at, label - CALL, to) for at, label, to in body.edges.tolist() if label >= CALL]
        if not calls:
            continue
        useful += sorted(set(body.calls()) - seen)
        seen.update(body.calls())
        silent: dict[int, dict[int, int]] = {}  # by source and target, a callee that can be empty
        for at, callee, to in calls:
            if callee in nullable:
                silent.setdefault(at, {})[to] = callee
        if loop := graphs.find_cycle(silent):
            return [number, silent[loop[-1]][loop[0]]], True
        opening = graphs.reachable(silent, [0])
        closing = graphs.reachable(graphs.reverse(silent), body.finals.tolist())
        units[number] = [callee for at, callee, to in calls if at in opening and to in closing]
    cycle = graphs.find_cycle(units)
    return (cycle, False) if cycle else None

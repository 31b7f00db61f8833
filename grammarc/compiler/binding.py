"""The part of compiling that needs an example."""

from __future__ import annotations

import copy
import dataclasses
from collections.abc import Collection

from grammarc.automata import nfa
from grammarc.automata.alphabet import Alphabet
from grammarc.automata.labels import Labels
from grammarc.automata.nfa import Nfa
from grammarc.compiler.program import Program
from grammarc.compiler.values import Scope
from grammarc.machine.intersection import Intersection
from grammarc.machine.tables import Costs, Machine

_LARGE_PRODUCT = 50_000  # pairs of states that are better met in the search than built


@dataclasses.dataclass(frozen=True, eq=False)
class Binding:
    """The machines of one example. `parts` has the automaton of each operand, and None for the grammar."""

    program: Program
    scope: Scope
    symbols: Collection[str]
    alphabet: Alphabet
    parts: list[Nfa | None]
    language: Intersection

    def only(self, operands: Collection[int]) -> Intersection:
        """The language of just these operands."""
        program, language = self.program, self.language
        chosen = [part for number, part in enumerate(self.parts) if number in operands and part is not None]
        grammar = language.grammar if program.main in operands else None
        if len(chosen) < 2:
            return _intersection(program, self.alphabet, grammar, chosen, language.costs)
        alphabet = copy.copy(self.alphabet)  # a product adds labels, and threads may share this binding
        alphabet.labels = Labels(self.alphabet.labels.matrix)
        return _intersection(program, alphabet, grammar, chosen)


def bind(program: Program, scope: Scope) -> Binding:
    symbols = program.symbols(scope)
    alphabet = program.alphabet.refined(symbols)
    builder = program.builder.for_example(alphabet, scope)
    parts = [
        None if number == program.main else nfa.searchable(builder.whole(operand.body))
        for number, operand in enumerate(program.operands)
    ]
    grammar = program.machine or (program.grammar.rules(builder) if program.grammar else None)
    language = _intersection(program, alphabet, grammar, [part for part in parts if part is not None])
    return Binding(program, scope, symbols, alphabet, parts, language)


def _intersection(
    program: Program,
    alphabet: Alphabet,
    grammar: Machine | list[Nfa] | None,
    parts: list[Nfa],
    costs: Costs | None = None,
) -> Intersection:
    """Rules become a machine only here, as costs must wait for the labels that the parts' product adds."""
    if grammar is None and len(parts) > 1:
        parts = sorted(parts, key=lambda part: part.states)
        if parts[-1].states * parts[-2].states > _LARGE_PRODUCT:
            grammar = [parts.pop()]
    automaton = parts[0] if parts else nfa.EVERYTHING
    for part in parts[1:]:
        automaton = nfa.intersect(automaton, part, alphabet.labels, program.limits)
    shared = program.costs
    if costs is None:
        member = alphabet.labels.matrix
        same = member is shared.member
        costs = shared if same else Costs(shared.table.take(alphabet.parents, axis=1), member, shared.dearest)
    if isinstance(grammar, list):
        grammar = program.grammar.machine(grammar, costs) if program.grammar else Machine(grammar, costs)
    grammar = grammar or program.anything
    coarser = alphabet.parents if grammar.costs is shared and alphabet.own else None
    return Intersection(grammar, Machine([automaton], costs), costs, program.limits, coarser)

"""The part of compiling that needs an example."""

from __future__ import annotations

import copy
import dataclasses
from collections.abc import Collection

import numpy as np

from grammarc.automata import nfa
from grammarc.automata.alphabet import Alphabet
from grammarc.automata.labels import Labels
from grammarc.automata.nfa import Nfa
from grammarc.compiler.program import Program
from grammarc.compiler.values import Scope
from grammarc.errors import EmptyLanguageError
from grammarc.machine.tables import Costs, Machine
from grammarc.repair import search
from grammarc.repair.guides import Ladder
from grammarc.repair.problem import Problem
from grammarc.spec import tree

_LARGE_PRODUCT = 50_000  # pairs of states that are better met in the search than built


@dataclasses.dataclass(frozen=True)
class Binding:
    """The machines of one example. `parts` has the automaton of each operand, and None for the grammar."""

    program: Program
    scope: Scope
    symbols: Collection[str]
    alphabet: Alphabet
    parts: list[Nfa | None]
    problem: Problem

    def only(self, operands: Collection[int]) -> Problem:
        """The problem with just these operands."""
        program, problem = self.program, self.problem
        chosen = [part for number, part in enumerate(self.parts) if number in operands and part is not None]
        ladder = problem.ladder if program.main in operands else None
        if len(chosen) < 2:
            return _problem(program, self.alphabet, ladder, chosen, problem.costs)
        alphabet = copy.copy(self.alphabet)  # a product adds labels, and threads may share this binding
        alphabet.labels = Labels(self.alphabet.labels.matrix)
        return _problem(program, alphabet, ladder, chosen)

    def emptiness(self) -> EmptyLanguageError:
        """The error that names the first `require` that leaves nothing, and those it conflicts with."""
        operands = self.program.operands

        def is_empty(requires: list[tree.Require]) -> bool:
            chosen = [number for number, it in enumerate(operands) if any(line in requires for line in it.requires)]
            return search.complete(self.only(chosen), np.empty(0, np.int32)) is None

        requires = list(self.program.spec.requires)
        requires = next((requires[:end] for end in range(1, len(requires)) if is_empty(requires[:end])), requires)
        for line in requires[:-1]:
            if is_empty(fewer := [other for other in requires if other is not line]):
                requires = fewer
        *others, last = (f"`{line.text}`" + (f" (line {line.at.line})" if line.at else "") for line in requires)
        together = f" together with {' and '.join(others)}" if others else ""
        example = " for this example" if self.program.reads_input or self.program.spec.params else ""
        return EmptyLanguageError(f"no output satisfies {last}{together}{example}")


def _problem(
    program: Program,
    alphabet: Alphabet,
    ladder: Ladder | list[Nfa] | None,
    parts: list[Nfa],
    costs: Costs | None = None,
) -> Problem:
    if ladder is None and len(parts) > 1:
        parts = sorted(parts, key=lambda part: part.states)
        if parts[-1].states * parts[-2].states > _LARGE_PRODUCT:
            ladder = [parts.pop()]
    automaton = parts[0] if parts else nfa.EVERYTHING
    for part in parts[1:]:
        automaton = nfa.intersect(automaton, part, alphabet.labels, program.limits)
    shared = program.costs
    if costs is None:
        member = alphabet.labels.matrix
        same = member is shared.member
        costs = shared if same else Costs(shared.table.take(alphabet.parents, axis=1), member, shared.dearest)
    if isinstance(ladder, list):
        left_recursive = program.grammar is not None and program.grammar.left_recursive
        ladder = Ladder(Machine(ladder, costs, left_recursive=left_recursive), costs)
    ladder = ladder or program.anything
    coarser = alphabet.parents if ladder.costs is shared and alphabet.own else None
    return Problem(ladder, Machine([automaton], costs), costs, program.limits, coarser)


def bind(program: Program, scope: Scope) -> Binding:
    symbols = program.symbols(scope)
    alphabet = program.alphabet.refined(symbols)
    builder = program.builder.for_example(alphabet, scope)
    parts = [
        None if number == program.main else nfa.searchable(builder.whole(operand.body))
        for number, operand in enumerate(program.operands)
    ]
    ladder = program.ladder or (program.grammar.rules(builder) if program.grammar else None)
    problem = _problem(program, alphabet, ladder, [part for part in parts if part is not None])
    return Binding(program, scope, symbols, alphabet, parts, problem)

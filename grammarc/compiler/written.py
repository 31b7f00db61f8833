"""An operand with its rules as the user wrote them, for what needs its derivations: parse trees, names and lattices."""

from __future__ import annotations

import copy
from functools import partial

import numpy as np

from grammarc import memory
from grammarc.automata.dfa import deterministic
from grammarc.automata.labels import Labels
from grammarc.compiler.binding import Binding
from grammarc.compiler.builder import Builder
from grammarc.compiler.grammar import UnrolledGrammar
from grammarc.compiler.program import Program
from grammarc.machine.tables import Costs, Machine
from grammarc.spec import tree

_GRAMMAR_BYTES = 50_000  # a guess


class WrittenGrammar:
    """Built once for a spec, and shared by its examples. Rule i is the one that the spec calls `names[i]`."""

    def __init__(self, program: Program, operand: tree.Expr, built_in: frozenset[str]) -> None:
        alphabet = copy.copy(program.alphabet)  # building adds labels, and other threads read the program's table
        alphabet.labels = Labels(np.ones((1, len(alphabet.sizes)), np.bool_), np.array(alphabet.sizes) == 1)
        self._builder = Builder(program.rules, program.values, alphabet, program.limits, program.builder.style)
        self._grammar = UnrolledGrammar(operand, self._builder, as_written=True, built_in=built_in)
        self.names = self._grammar.names

    def machine(self, binding: Binding, *, is_deterministic: bool = False) -> Machine:
        """The rules for one example. They read its classes of symbols, but have their own sets. If each rule
        `is_deterministic`, a parse tree is just one path, however the operators within a rule overlap."""
        builder = self._builder.for_example(self._builder.alphabet.refined(binding.symbols), binding.scope)
        rules, costs = self._grammar.rules(builder), binding.language.costs
        if is_deterministic:
            rules = [deterministic(rule, builder.labels, builder.limits) for rule in rules]
        return Machine(rules, Costs(costs.table, builder.labels.matrix, costs.dearest))


def written_grammar(program: Program, operand: tree.Expr, built_in: frozenset[str] = frozenset()) -> WrittenGrammar:
    """`built_in` is `UnrolledGrammar`'s."""
    make = partial(WrittenGrammar, program, operand, built_in)
    return memory.kept(program, (operand, built_in), make, lambda _: _GRAMMAR_BYTES)

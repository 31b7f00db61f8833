"""The valid outputs of one length, as something to sum and maximise over."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from grammarc import memory
from grammarc.compiler.binding import Binding
from grammarc.compiler.written import written_grammar
from grammarc.engine import Floats, Forest, Ints, inside_outside, viterbi
from grammarc.errors import EmptyLanguageError, InputError, LimitError
from grammarc.lattice.derivations import is_surely_unambiguous
from grammarc.lattice.unrolling import unroll
from grammarc.machine.tables import Costs, Machine, new_chart
from grammarc.matching.prefix import empty_prefix
from grammarc.spec import tree
from grammarc.units import split

# Guesses at what a lattice keeps alive besides its forests: its binding, its vocabulary, and its automaton's tables.
_LATTICE_BYTES, _ENTRY_BYTES, _AUTOMATON_COPIES = 50_000, 12, 4
_FLATTENING_STEPS = 300  # allowed for each symbol of the length, when trying to turn a grammar into an automaton
_SET_UP_SYMBOLS = 10  # added to that length, for the work that does not depend on it
_STEP_WORK = 50  # what a step of the subset construction, with its memory, counts for against `Limits.work`
_EDGE_WORK = 10  # what one stored edge of a forest counts for against the same
_MOST_EDGES = 1 << 29  # two children each must be numbered in 32 bits
_SPECIAL = re.compile(r"|<.+>|\[.+\]")


class Lattice:
    """All the valid outputs of one length, to sum or maximise a model's scores over. `Language.lattice` makes one.

    Its methods take `scores`, an array [length, len(vocab)]. An output's score is the sum of `scores[t, v]` over its
    positions t, where v is the index in `vocab` of its symbol there. They raise `InputError` if `scores` has another
    shape, `EmptyLanguageError` if no valid output has this length, and `LimitError` past `Limits.work`.

    >>> grammarc.from_regex("ab|ba").bind().lattice(["a", "b"], 2).best([[0, 1], [0, 0]])
    [1, 0]
    """

    def __init__(self, binding: Binding, vocab: tuple[str, ...], length: int) -> None:
        self._binding, self._vocab, self._length = binding, vocab, length
        entries = _writable(vocab, binding)
        classes = binding.alphabet.classify([vocab[entry] for entry in entries])
        self._classes, groups = np.unique(classes, return_inverse=True)
        self._group_of: Ints = np.full(len(vocab), -1, np.int32)
        self._group_of[entries] = groups

    def total(self, scores: ArrayLike) -> tuple[float, Floats]:
        """Returns log Σ exp(score) over the valid outputs, and its gradient [length, len(vocab)].

        The gradient is the probability of each entry at each position. Both are NaN if `scores` holds NaN or +inf.
        Each output counts once. Where a grammar may be ambiguous, that takes a deterministic automaton of the outputs
        of this length, and so may raise `LimitError`.
        """
        scores, forest = self._checked(scores), self._derivations
        if not scores.max(initial=0) < math.inf:
            return math.nan, np.full_like(scores, math.nan)
        return inside_outside(forest, scores, self._group_of, len(self._classes))

    def best(self, scores: ArrayLike) -> list[int]:
        """Returns the valid output with the highest score, as indices into `vocab`. This is exact for every spec.

        Raises `InputError` if `scores` holds NaN or +inf.
        """
        scores = self._checked(scores)
        if not scores.max(initial=0) < math.inf:
            raise InputError("the scores hold NaN or +inf, so no output is the best")
        return list(viterbi(self._strings, scores, self._group_of, len(self._classes)).tolist())

    def _checked(self, scores: ArrayLike) -> Floats:
        array = np.require(scores, np.float64, ("C", "W"))
        if array.shape != (self._length, len(self._vocab)):
            raise InputError(f"scores must be [{self._length}, {len(self._vocab)}], not {list(array.shape)}")
        return array

    @cached_property
    def _strings(self) -> Forest:
        """At least one derivation for each valid output, from the machines that the engine searches."""
        language = self._binding.language
        grammar = self._flattened(language.grammar, language.costs)
        return self._forest(grammar, language.automaton, language.costs)

    @cached_property
    def _derivations(self) -> Forest:
        """Exactly one path for each valid output, as a sum needs."""
        program, language = self._binding.program, self._binding.language
        grammar, costs = self._flattened(language.grammar, language.costs), language.costs
        if grammar.sites and program.main is not None:
            rules = self._unambiguous_rules(program.operands[program.main].body)
            grammar, costs = (rules, rules.costs) if rules else (self._deterministic(grammar), costs)
        elif grammar is language.grammar:
            grammar = self._deterministic(grammar)
        found = self._forest(grammar, self._deterministic(language.automaton), costs)
        assert not found.cyclic
        return found

    def _unambiguous_rules(self, operand: tree.Expr) -> Machine | None:
        """The operand's rules as they were written, if they can be proven to give each output one derivation."""
        program = self._binding.program
        with suppress(LimitError):
            written = written_grammar(program, operand, program.rules.plain_rules(()))
            rules = written.machine(self._binding, is_deterministic=True)
            return rules if is_surely_unambiguous(rules) else None
        return None

    def _flattened(self, grammar: Machine, costs: Costs) -> Machine:
        """A deterministic automaton in place of `grammar` where a small one will do. A cubic cost is then linear."""
        if not grammar.sites:
            return grammar
        allowance = _FLATTENING_STEPS * (self._length + _SET_UP_SYMBOLS)
        return unroll(grammar, costs, self._classes, self._length, allowance) or grammar

    def _deterministic(self, machine: Machine) -> Machine:
        language = self._binding.language
        if machine.accepts_everything:
            return machine
        found = unroll(machine, language.costs, self._classes, self._length, language.limits.work // _STEP_WORK)
        if found is None:
            doubt = f"a sum over {self._length:,} symbols under a grammar that may be ambiguous"
            raise language.limits.exceeded(
                "work", doubt if machine.sites else "making the regular constraints deterministic"
            )
        return found

    def _forest(self, grammar: Machine, automaton: Machine, costs: Costs) -> Forest:
        """Both machines' labels are read in `costs`. So if the grammar has its own table of sets of classes, the
        automaton must use no set but ANY."""
        limits = self._binding.program.limits
        chart = new_chart(grammar, automaton, costs, max(min(limits.work // _EDGE_WORK, _MOST_EDGES), 1))
        try:
            found = Forest(chart, self._length, self._classes)
        except InterruptedError:
            raise limits.exceeded("work", f"the lattice of the valid outputs of {self._length:,} symbols") from None
        if found.is_empty():
            raise self._emptiness()
        memory.charge(id(self), found.nbytes())
        return found

    def _emptiness(self) -> EmptyLanguageError:
        unit = self._binding.alphabet.unit
        symbols = frozenset(symbol for symbol, group in zip(self._vocab, self._group_of, strict=True) if group >= 0)
        shortest = len(split(empty_prefix(self._binding, symbols).completion(), unit))  # raises if symbols are lacking
        return EmptyLanguageError(
            f"no valid output of length {self._length:,} can be written with this vocabulary; "
            f"the shortest has length {shortest:,}"
        )


def _writable(vocab: Sequence[str], binding: Binding) -> list[int]:
    """The entries that are one symbol each. Any other must be a special token, such as `<pad>`."""
    unit, entries = binding.alphabet.unit, []
    for entry, symbol in enumerate(vocab):
        if split(symbol, unit) == [symbol]:
            entries.append(entry)
        elif not _SPECIAL.fullmatch(symbol):
            wanted = "character" if unit == "chars" else "word"
            raise InputError(
                f"the spec has %output {unit}, so each entry of vocab is one {wanted}, not {symbol!r:.60}; "
                "for a model that writes subwords, use RepairLoss or RiskLoss"
            )
    return entries


def lattice_of(binding: Binding, vocab: Sequence[str], length: int) -> Lattice:
    if not isinstance(vocab, Sequence) or not all(isinstance(symbol, str) for symbol in vocab):
        raise InputError("vocab must be a list of strings, in the order of their ids")
    key = tuple(vocab), length
    size = _LATTICE_BYTES + _ENTRY_BYTES * len(vocab) + _AUTOMATON_COPIES * binding.language.automaton.edges.nbytes
    return memory.kept(binding, key, lambda: Lattice(binding, *key), lambda _: size)

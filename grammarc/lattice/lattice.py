"""The valid outputs of one length, as something to sum and maximise over."""

from __future__ import annotations

import math
import re
import threading
from collections.abc import Hashable, Sequence
from functools import cached_property
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from grammarc.compiler.binding import Binding
from grammarc.compiler.program import Program
from grammarc.errors import EmptyLanguageError, InputError
from grammarc.jit import Ints
from grammarc.lattice import forest, sums
from grammarc.lattice.forest import Forest
from grammarc.lattice.sums import Floats
from grammarc.lattice.tables import Table, tabulate
from grammarc.lattice.unrolling import unroll
from grammarc.lattice.written import WrittenGrammar
from grammarc.machine.tables import Machine
from grammarc.matching.prefix import empty_prefix
from grammarc.units import split

_KEPT_BYTES = 256 << 20
_LATTICE_BYTES = 50_000  # a guess at what a lattice keeps alive besides its arrays
_FLATTENING_STEPS = 300  # for each symbol, before a grammar is parsed as a grammar after all
_STEP_WORK = 100  # what a step of the subset construction, in plain Python, counts for against `Limits.work`
_SPECIAL = re.compile(r"|<.+>|\[.+\]")


class Lattice:
    """Made by `Language.lattice`. `scores` is [length, len(vocab)], and an output scores the sum of its entries."""

    def __init__(self, binding: Binding, vocab: tuple[str, ...], length: int, store: LatticeStore) -> None:
        self._binding, self._vocab, self._length, self._store = binding, vocab, length, store
        entries = _writable(vocab, binding)
        classes = binding.alphabet.classify([vocab[entry] for entry in entries])
        self._classes, groups = np.unique(classes, return_inverse=True)
        self._group_of: Ints = np.full(len(vocab), -1, np.int32)
        self._group_of[entries] = groups

    def total(self, scores: ArrayLike) -> tuple[float, Floats]:
        """log Σ exp(score) over the valid outputs, and its gradient: the probability of each entry at each position.

        Under an ambiguous context-free grammar an output counts once for each derivation. A cyclic one is refused.
        """
        scores = self._checked(scores)
        first, children, _ = self._derivations
        if not scores.max(initial=0) < math.inf:
            return math.nan, np.full_like(scores, math.nan)
        return sums.inside_outside(first, children, scores, self._group_of, len(self._classes))

    def best(self, scores: ArrayLike) -> list[int]:
        """The valid output with the highest score, as indices into the vocabulary. Exact for every spec."""
        scores = self._checked(scores)
        if not scores.max(initial=0) < math.inf:
            raise InputError("the scores hold NaN or +inf, so no output is the best")
        return list(sums.viterbi(*self._strings, scores, self._group_of, len(self._classes)).tolist())

    def _checked(self, scores: ArrayLike) -> Floats:
        array = np.require(scores, np.float64, ("C", "W"))
        if array.shape != (self._length, len(self._vocab)):
            raise InputError(f"scores must be [{self._length}, {len(self._vocab)}], not {list(array.shape)}")
        return array

    @cached_property
    def _strings(self) -> Forest:
        """At least one derivation for each valid output, from the machines that the engine searches."""
        problem = self._binding.language
        grammar = self._flattened(self._table(problem.grammar), unambiguous=False)
        return self._forest(grammar, self._table(problem.automaton))

    @cached_property
    def _derivations(self) -> Forest:
        binding, program = self._binding, self._binding.program
        if program.main is not None and program.rules.irregularity(program.operands[program.main].body):
            written = tabulate(*self._store.written.rules(binding), self._classes, program.limits)
            grammar = self._flattened(written, unambiguous=True)
        else:
            grammar = self._deterministic(self._table(binding.language.grammar))
        found = self._forest(grammar, self._deterministic(self._table(binding.language.automaton)))
        assert not found.cyclic
        return found

    def _table(self, machine: Machine) -> Table:
        problem = self._binding.language
        return tabulate(machine.rules, problem.costs.member, self._classes, problem.limits)

    def _flattened(self, grammar: Table, *, unambiguous: bool) -> Table:
        """An automaton in place of `grammar` where a small one will do, which turns a cubic cost into a linear one."""
        allowance = _FLATTENING_STEPS * (self._length + 10)
        return (grammar.has_calls and unroll(grammar, self._length, allowance, unambiguous=unambiguous)) or grammar

    def _deterministic(self, machine: Table) -> Table:
        limits = self._binding.program.limits
        found = machine if machine.is_deterministic else unroll(machine, self._length, limits.work // _STEP_WORK)
        if found is None:
            raise limits.exceeded("work", "making the regular constraints deterministic")
        return found

    def _forest(self, grammar: Table, automaton: Table) -> Forest:
        found = forest.build(grammar, automaton, self._length, len(self._classes), self._binding.program.limits)
        if found is None:
            raise self._emptiness()
        self._store.charge(self, found.first.nbytes + found.children.nbytes)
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
            raise InputError(f"the spec has %output {unit}, so each entry of vocab is one {wanted}, not {symbol!r:.60}")
    return entries


class LatticeStore:
    """One constraint's lattices. Those used longest ago go first. Threads may share it."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._kept: dict[Hashable, Lattice] = {}
        self._sizes: dict[Lattice, int] = {}
        self._size = 0
        self._lock = threading.Lock()

    @cached_property
    def written(self) -> WrittenGrammar:
        return WrittenGrammar(self._program)

    def get(self, binding: Binding, vocab: Sequence[str], length: int) -> Lattice:
        if not isinstance(vocab, Sequence) or not all(isinstance(symbol, str) for symbol in vocab):
            raise InputError("vocab must be a list of strings, in the order of their ids")
        if isinstance(length, bool) or not isinstance(length, Integral) or length < 0:
            raise InputError(f"a length must be a whole number, at least 0, not {length!r}")
        key = id(binding), tuple(vocab), int(length)  # the lattice keeps its binding, and so that id, alive
        with self._lock:
            if known := self._kept.pop(key, None):
                self._kept[key] = known
                return known
            lattice = self._kept[key] = Lattice(binding, key[1], key[2], self)
            self._sizes[lattice] = 0
        self.charge(lattice, _LATTICE_BYTES + 12 * len(vocab) + 4 * binding.language.automaton.edges.nbytes)
        return lattice

    def charge(self, lattice: Lattice, size: int) -> None:
        """Counts `size` more bytes for `lattice`, and makes room."""
        with self._lock:
            if lattice in self._sizes:
                self._sizes[lattice] += size
                self._size += size
            while self._size > _KEPT_BYTES and len(self._kept) > 1:
                self._size -= self._sizes.pop(self._kept.pop(next(iter(self._kept))))

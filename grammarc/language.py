"""The valid outputs of one example."""

from __future__ import annotations

import itertools
import warnings
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, cast, overload

from grammarc.compiler.binding import Binding
from grammarc.errors import InexactWarning, InputError
from grammarc.jit import Ints
from grammarc.lattice.lattice import Lattice
from grammarc.machine.tables import DELETE, INSERT
from grammarc.matching.prefix import Prefix, empty_prefix
from grammarc.matching.sampling import sample
from grammarc.repair import search
from grammarc.repair.align import align
from grammarc.repair.result import Edit, EditKind, Repair, edited
from grammarc.repair.ties import Change, Choices, tied_repairs
from grammarc.units import join, split, symbols_of

if TYPE_CHECKING:
    from grammarc.constraint import Constraint

_KINDS: tuple[EditKind, ...] = ("insert", "delete", "substitute")
_PREFERRED = 3  # symbols tried for each edit, out of those that a caller prefers


class Language:
    """Made by `Constraint.bind`. An output is a string or a list of symbols."""

    def __init__(self, constraint: Constraint, binding: Binding, example: Mapping[str, object]) -> None:
        self.constraint = constraint
        self._binding = binding
        self._example = example
        self._unit = binding.alphabet.unit

    def __reduce__(self) -> tuple[Any, ...]:
        return self.constraint.bind_example, (self._example,)

    def __repr__(self) -> str:
        return f"<Language of {self.constraint.name} for {self._example['input']!r:.60}>"

    def accepts(self, output: str | Sequence[str]) -> bool:
        return search.recognise(self._binding.problem, self._read(output)[1]) == 0

    def distance(self, output: str | Sequence[str]) -> int:
        """g: the least cost of edits that make `output` valid. Past the work budget, an upper bound, with a warning."""
        symbols, classes = self._read(output)
        solution = self._solve(classes)
        if solution.cost == solution.lower_bound:
            return solution.cost
        repair = self._repair(output, symbols, solution, self._choices())
        if not repair.exact:
            message = f"the work budget ended with g between {repair.lower_bound} and {repair.cost}; see Limits.work"
            warnings.warn(message, InexactWarning, stacklevel=2)
        return repair.cost

    @overload
    def repair(self, output: str) -> Repair[str]: ...  # type: ignore[overload-overlap]
    @overload
    def repair(self, output: Sequence[str]) -> Repair[list[str]]: ...
    def repair(self, output: str | Sequence[str]) -> Repair[Any]:
        """A nearest valid output; among those, one that deletes or replaces the fewest symbols."""
        symbols, classes = self._read(output)
        return self._repair(output, symbols, self._solve(classes), self._choices())

    def repairs(
        self, output: str | Sequence[str], limit: int = 16, prefer: Callable[[int], Iterable[str]] | None = None
    ) -> list[Repair[Any]]:
        """Up to `limit` distinct nearest outputs, spread over the ties, for a model to choose from.

        Where the spec leaves open which symbol to write before or at a position, `prefer(position)` lists symbols, best
        first. The list has just the one repair where ties are too many to search, or the budget ends.
        """
        if limit < 1:
            raise InputError(f"limit must be at least 1, not {limit}")
        symbols, classes = self._read(output)
        solution = self._solve(classes, keep_ties=limit > 1)
        choices = self._choices(limit, prefer)
        found = [self._repair(output, symbols, solution, choices)]
        if solution.ties is not None:
            for changes in tied_repairs(solution.ties, symbols, choices, limit):
                found.append(self._applied(output, symbols, changes, solution.cost, solution.cost))
        distinct = {tuple(repair.output): repair for repair in reversed(found)}
        return [repair for repair in found if distinct[tuple(repair.output)] is repair][:limit]

    def broken(self, output: str | Sequence[str]) -> tuple[str, ...]:
        """The `require` lines, as written, that `output` breaks."""
        classes, program = self._read(output)[1], self._binding.program
        failed = [
            require
            for number, operand in enumerate(program.operands)
            if search.recognise(self._binding.only([number]), classes)
            for require in operand.requires
        ]
        return tuple(require.text for require in program.spec.requires if require in failed)

    def prefix(self, symbols: Collection[str] | None = None) -> Prefix:
        """The empty start of an output, for decoding left to right; with only `symbols`, if they are given."""
        return empty_prefix(self._binding, None if symbols is None else frozenset(filter(self._is_symbol, symbols)))

    def lattice(self, vocab: Sequence[str], length: int) -> Lattice:
        """The valid outputs that are `length` entries of `vocab`, to sum or maximise a model's scores over."""
        return self.constraint._lattices.get(self._binding, vocab, length)

    def sample(self, count: int = 1, *, seed: int = 0) -> list[str]:
        """`count` valid outputs, varied but not uniform; distinct as far as a few tries allow."""
        if not isinstance(count, int) or count < 0:
            raise InputError(f"count must be a whole number, not {count!r}")
        return sample(self._binding, count, seed)

    def _is_symbol(self, text: object) -> bool:
        return self._are_symbols([text])

    def _are_symbols(self, items: list[Any]) -> bool:
        try:
            return split(join(items, self._unit), self._unit) == items
        except TypeError:
            return False

    def _read(self, output: str | Sequence[str]) -> tuple[Sequence[str], Ints]:
        """The symbols of `output`, and their classes."""
        if isinstance(output, str):
            symbols = symbols_of(output, self._unit)
        elif isinstance(output, list | tuple):
            symbols = list(output)
            if not self._are_symbols(symbols):
                wanted = "character" if self._unit == "chars" else "word"
                wrong = next(itertools.filterfalse(self._is_symbol, symbols))
                raise InputError(f"each symbol of a list must be one {wanted} under this spec, not {wrong!r:.60}")
        else:
            raise InputError(f"an output is a string or a list of symbols, not {type(output).__name__}")
        self._binding.program.limits.check("output_length", len(symbols), f"an output of {len(symbols):,} symbols")
        return symbols, self._binding.alphabet.classify(symbols)

    def _solve(self, classes: Ints, *, keep_ties: bool = False) -> search.Solution:
        solution = search.solve(self._binding.problem, classes, keep_ties=keep_ties)
        if solution is None:
            raise self._binding.emptiness()
        return solution

    def _choices(self, limit: int = 1, prefer: Callable[[int], Iterable[str]] | None = None) -> Choices:
        alphabet, costs = self._binding.alphabet, self._binding.problem.costs
        known: dict[tuple[int, ...], list[str]] = {}

        def choices(edit: int, position: int, rule_label: int, label: int) -> list[str]:
            key = edit, position if prefer else 0, rule_label, label
            if key not in known:
                classes = costs.writable(rule_label, label, inserted=edit == INSERT)
                open_choice = len(classes) > 1 or alphabet.sizes[alphabet.parents[classes[0]]] > 1
                offered = filter(self._is_symbol, prefer(position)) if prefer and open_choice else ()
                liked = list(itertools.islice((it for it in offered if alphabet.class_of(it) in classes), _PREFERRED))
                known[key] = liked or [alphabet.plainest(of_class) for of_class in classes[:limit]]
            return known[key]

        return choices

    def _repair(
        self, output: str | Sequence[str], symbols: Sequence[str], solution: search.Solution, choices: Choices
    ) -> Repair[Any]:
        binding = self._binding
        changes: list[Change] = [
            (edit, at, None if edit == DELETE else choices(edit, at, a, b)[0])
            for edit, at, a, b in solution.edits.tolist()
        ]
        repair = self._applied(output, symbols, changes, solution.cost, solution.lower_bound)
        if repair.exact:
            return repair
        after = self._read(repair.output)[0]
        used = sorted({*symbols, *after})
        table = binding.problem.costs.table[:, binding.alphabet.classify(used)]
        if aligned := align(symbols, after, used, table):
            cost = aligned[0]
            changes = [(edit, at, None if edit == DELETE else used[b]) for edit, at, _, b in aligned[1].tolist()]
        else:
            numbers = {symbol: number for number, symbol in enumerate(used)}
            cost = sum(
                int(table[edit, numbers[new if new and edit == INSERT else symbols[at]]]) for edit, at, new in changes
            )
        return self._applied(output, symbols, changes, cost, solution.lower_bound)

    def _applied(
        self, output: str | Sequence[str], symbols: Sequence[str], changes: Iterable[Change], cost: int, lower: int
    ) -> Repair[Any]:
        edits = tuple(Edit(_KINDS[edit], at, None if edit == INSERT else symbols[at], new) for edit, at, new in changes)
        pieces = edited(symbols, edits)
        result: Any
        if not isinstance(output, str):
            result, output = [symbol for piece in pieces for symbol in piece], list(output)
        elif self._unit == "chars":
            result = "".join(cast(list[str], pieces))
        else:
            result = join(itertools.chain.from_iterable(pieces), "words") if edits else output
        return Repair(result, cost, edits, cost == lower, lower, cast(Any, output), self._unit)

"""The valid outputs of one example."""

from __future__ import annotations

import itertools
import warnings
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, cast, overload

from grammarc.compiler.binding import Binding
from grammarc.errors import InexactWarning, InputError
from grammarc.jit import Ints
from grammarc.lattice.lattice import Lattice, lattice_of
from grammarc.matching.emptiness import emptiness
from grammarc.matching.prefix import Prefix, empty_prefix
from grammarc.matching.sampling import sample
from grammarc.repair import search
from grammarc.repair.repairing import Found, Prefer, scripts
from grammarc.repair.result import Repair
from grammarc.units import join, split, symbols_of

if TYPE_CHECKING:
    from grammarc.constraint import Constraint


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
        return search.accepts(self._binding.language, self._read(output)[1])

    def distance(self, output: str | Sequence[str]) -> int:
        """g: the least cost of edits that make `output` valid. Past the work budget, an upper bound, with a warning."""
        symbols, classes = self._read(output)
        solution = self._solve(classes)
        if solution.cost == solution.lower_bound:
            return solution.cost
        [(_, cost, lower_bound)] = scripts(self._binding, symbols, classes, solution, 1, None)
        if cost > lower_bound:
            message = f"the work budget ended with g between {lower_bound} and {cost}; see Limits.work"
            warnings.warn(message, InexactWarning, stacklevel=2)
        return cost

    @overload
    def repair(self, output: str) -> Repair[str]: ...  # type: ignore[overload-overlap]
    @overload
    def repair(self, output: Sequence[str]) -> Repair[list[str]]: ...
    def repair(self, output: str | Sequence[str]) -> Repair[Any]:
        """A nearest valid output; among those, one that deletes or replaces the fewest symbols."""
        return self._repairs(output)[0]

    def repairs(
        self, output: str | Sequence[str], limit: int = 16, prefer: Callable[[int], Iterable[str]] | None = None
    ) -> list[Repair[Any]]:
        """Up to `limit` distinct nearest outputs, spread over the ties, for a model to choose from.

        Where the spec leaves open which symbol to write before or at a position, `prefer(position)` lists symbols, best
        first. The list has just the one repair where ties are too many to search, or the budget ends.
        """
        if limit < 1:
            raise InputError(f"limit must be at least 1, not {limit}")
        symbols_preferred = prefer and (lambda position: filter(self._is_symbol, prefer(position)))
        found = self._repairs(output, limit, symbols_preferred)
        distinct = {tuple(repair.output): repair for repair in reversed(found)}
        return [repair for repair in found if distinct[tuple(repair.output)] is repair][:limit]

    def broken(self, output: str | Sequence[str]) -> tuple[str, ...]:
        """The `require` lines, as written, that `output` breaks."""
        classes, program = self._read(output)[1], self._binding.program
        failed = [
            require
            for number, operand in enumerate(program.operands)
            if not search.accepts(self._binding.only([number]), classes)
            for require in operand.requires
        ]
        return tuple(require.text for require in program.spec.requires if require in failed)

    def prefix(self, symbols: Collection[str] | None = None) -> Prefix:
        """The empty start of an output, for decoding left to right; with only `symbols`, if they are given."""
        return empty_prefix(self._binding, None if symbols is None else frozenset(filter(self._is_symbol, symbols)))

    def lattice(self, vocab: Sequence[str], length: int) -> Lattice:
        """The valid outputs that are `length` entries of `vocab`, to sum or maximise a model's scores over."""
        return lattice_of(self._binding, vocab, length)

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

    def _repairs(self, output: str | Sequence[str], limit: int = 1, prefer: Prefer | None = None) -> list[Repair[Any]]:
        symbols, classes = self._read(output)
        found = scripts(self._binding, symbols, classes, self._solve(classes, keep_ties=limit > 1), limit, prefer)
        return [self._as_repair(output, each) for each in found]

    def _solve(self, classes: Ints, *, keep_ties: bool = False) -> search.Solution:
        solution = search.solve(self._binding.language, classes, keep_ties=keep_ties)
        if solution is None:
            raise emptiness(self._binding)
        return solution

    def _as_repair(self, output: str | Sequence[str], found: Found) -> Repair[Any]:
        script, cost, lower_bound = found
        result: Any = script.result()
        if not isinstance(output, str):
            output = list(output)
        elif self._unit == "words":
            result = join(result, "words") if cost else output
        return Repair(result, cost, script, cost == lower_bound, lower_bound, cast(Any, output), self._unit)

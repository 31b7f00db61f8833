"""The reader's kernels as the states of a deterministic automaton, which is built as far as texts lead it."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from functools import cached_property

from grammarc import memory
from grammarc.names.reader import ANY_SYMBOL, Closure, Item, Reader
from grammarc.names.sets import Symbols

_KERNEL_BYTES = 2_000  # with its share of callers, recordings and sets
_CHARGED_TOGETHER = 64  # kernels; charging `memory` for each would take as long as making it


class Kernel:
    """The ways to read one text. It never changes."""

    def __init__(self, automaton: Automaton, items: Iterable[Item]) -> None:
        self.items, self._automaton, self._reader = tuple(items), automaton, automaton.reader
        self._after: dict[str, Kernel | None] = {}
        self.outlooks: list[Hashable] | None = None
        """Once `outlooks.py` or `words.py` has worked them out."""

    def after(self, symbol: str) -> Kernel | None:
        try:
            return self._after[symbol]
        except KeyError:
            after = self.scanned(symbol)
            return self._after.setdefault(symbol, None if after and after.is_at_a_test and after.fails else after)

    def scanned(self, symbol: str) -> Kernel | None:
        """As `after`, even if a rule that cannot go on has failed its test there."""
        of_class = self._reader.rules.alphabet.class_of(symbol)
        return self._automaton.kernel(self._reader.scanned(self.closure(1 << of_class), symbol, of_class))

    def closure(self, ahead: int = ANY_SYMBOL) -> Closure:
        return self._reader.closure(self.items, ahead)

    @cached_property
    def before_tests(self) -> Closure:
        """Its closure, as far as no test has to be tried."""
        return self._reader.closure(self.items, ANY_SYMBOL, tries_tests=False)

    @cached_property
    def accepting(self) -> list[Item]:
        return self.closure(self._reader.rules.end).accepting

    @cached_property
    def fewest(self) -> int:
        """A lower bound on the symbols that finish the text."""
        return min(map(sum, self.to_go))

    @cached_property
    def to_go(self) -> list[tuple[int, int]]:
        """For each item, the fewest symbols after any known name that it is reading, and those left of that name."""
        fewest = self._reader.rules.fewest
        rests = (fewest[it.state] + (it.callers.fewest[it.call] if it.callers else 0) for it in self.items)
        return [(rest, it.reading.shortest if it.reading else 0) for rest, it in zip(rests, self.items, strict=True)]

    @cached_property
    def is_at_a_test(self) -> bool:
        """Whether nothing can be read or accepted until a rule that has ended here passes its test."""
        if any(item.reading or self._reader.rules.moves(item.state).reads for item in self.items):
            return False
        return self.before_tests.has_untried_test and not self.goes_on(self.before_tests)

    @property
    def fails(self) -> bool:
        return not self.goes_on(self.closure())

    def goes_on(self, closure: Closure) -> bool:
        moves = self._reader.rules.moves
        return bool(closure.accepting) or any(item.reading or moves(item.state).reads for item in closure.items)


class Automaton:
    """Threads may share it."""

    def __init__(self, reader: Reader, *, with_trail: bool = False) -> None:
        self.reader, self._kernels = reader, dict[frozenset[Item], Kernel]()
        self.start = Kernel(self, [reader.first_item(with_trail=with_trail)])

    def kernel(self, items: list[Item]) -> Kernel | None:
        if not items:
            return None
        if (key := frozenset(items)) not in self._kernels:
            if len(self._kernels) % _CHARGED_TOGETHER == 0:
                memory.charge(id(self), _CHARGED_TOGETHER * _KERNEL_BYTES)
            self._kernels.setdefault(key, Kernel(self, dict.fromkeys(items)))
        return self._kernels[key]

    def path(self, symbols: Symbols) -> Iterator[Kernel]:
        """The kernel before each symbol and after the last, as far as the text can be read."""
        kernel: Kernel | None = self.start
        for symbol in symbols:
            if kernel is None:
                return
            yield kernel
            kernel = kernel.after(symbol)
        yield from filter(None, [kernel])

"""The backward pass that gives the sweep its lower bounds.

For an automaton and an output y, column i holds, for each state s, the least cost of editing y[i:] into a string that
leads from s to a final state:

    h[i, s] = min(delete(y[i]) + h[i + 1, s], read or substitute on s → t + h[i + 1, t], insert on s → t + h[i, t])

A column is stored less its minimum and capped, which keeps it a consistent bound. Such columns recur, so they are the
states of a lazily built deterministic automaton that reads y backward: a step that is known costs one lookup.
A low cap makes far more of them recur. The last columns get a higher one, as the cost of closing a deep stack shows
there as a wide spread between states.
"""

import numpy as np

from grammarc.engine.arrays import Flags, Ints, as_int32
from grammarc.engine.automata import ANY, EPSILON, Arc
from grammarc.engine.dialect import Grid, Rows, View, byte, compiled, grid, int16, int32, nogil, record, step, view
from grammarc.engine.machines import DEAD, DELETE, SUBSTITUTE, PriceList, Prices
from grammarc.engine.sweep_chart import GuideStep

NO_CAP = 30_000

_FOLLOWED, _TOO_MANY_STEPS, _FULL = 0, 1, 2
_MOST_CELLS = 1 << 27
_ROOMY_CELLS, _ROOMY_ROWS = 1 << 23, 1 << 15  # for columns that every example shares; untouched pages cost nothing
_FIRST_COLUMNS, _COLUMN_GROWTH = 1024, 8  # a full table is forgotten, so it should seldom need to grow
_TAIL = 128  # the last columns, which get the higher cap
_FAR = DEAD >> 1  # a sum of two still fits, unless both are far


@record
class _KnownStep:
    """It leads to the column in row `next` - 1, whose minimum is `gain` higher. `used_by` numbers the last output."""

    next: int32
    gain: int32
    used_by: int32


@compiled
class Columns:
    """The columns met so far for one automaton and one set of costs. One thread at a time may use it."""

    _arcs: View[Arc]
    _closing: View[int32]
    _final: View[byte]
    _prices: Prices
    _cap: int
    _tail_cap: int
    _kinds: int  # of step: each class, and each again in the tail if that has another cap
    _most_rows: int
    _least_rows: int
    _columns: Grid[int16]
    _used: int  # rows of `_columns`
    _steps: Rows[_KnownStep]  # [row, kind]
    _slots: Rows[int32]  # a hash table of rows, plus one
    _outputs: int
    _taken: int  # distinct steps, for this output
    _old: Rows[int32]
    _new: Rows[int32]
    _reading: Rows[int32]  # the cost of reading the symbol under each label
    _owners: object
    _array: object

    def __init__(
        self, edges: Ints, closing: Ints, final: Flags, costs: PriceList, caps: tuple[int, int], roomy: bool
    ) -> None:
        """`edges` come sources first, as far as cycles allow; `closing` lists the edges that break that order."""
        edges, closing = as_int32(edges), as_int32(closing)
        self._owners = edges, closing, final, costs
        self._arcs, self._closing, self._final = view[Arc](edges), view[int32](closing), view[byte](final)
        self._prices, self._cap, self._tail_cap = costs.prices, min(caps[0], NO_CAP), min(caps[1], NO_CAP)
        self._kinds = self._prices.table.columns * (1 + (self._cap != self._tail_cap))
        self._most_rows = max(_MOST_CELLS // (self._final.size + 6 * self._kinds), 2)
        self._least_rows = min(_ROOMY_CELLS // self._final.size + 2, _ROOMY_ROWS, self._most_rows) if roomy else 0
        self._array = np.empty((0, 0), np.int16)

    def rows(self) -> Ints:
        """[rows, states]. Those that a path names stay as they are until the next `follow`."""
        return self._array  # type: ignore[return-value]

    def follow(self, output: Ints, most_steps: int) -> tuple[Ints | None, int]:
        """The (row, offset) of each position, or None past `most_steps`; and the steps taken.

        Steps count the same whether or not earlier outputs left them known, so results never depend on history.
        """
        output, path = as_int32(output), np.empty((len(output) + 1, 2), np.int32)
        symbols, places, most_steps = view[int32](output), view[GuideStep](path), min(most_steps, self._most_rows - 2)
        rows: int = max(min(symbols.size, most_steps, _FIRST_COLUMNS) + 2, self._least_rows, self._columns.rows)
        while True:
            if self._columns.rows:
                with nogil:
                    status = _follow(self, symbols, places, most_steps)
                if status != _FULL:
                    return (path if status == _FOLLOWED else None), self._taken
            self._array = np.empty((min(rows, self._most_rows), self._final.size), np.int16)
            self._columns = grid[int16](self._array)
            _forget_columns(self)
            rows *= _COLUMN_GROWTH


@step
def _forget_columns(known: Columns) -> None:
    slots: int = 2
    while slots < 2 * known._columns.rows:
        slots *= 2
    known._used, known._slots = 0, Rows[int32](slots)
    known._steps.resize(0)
    known._old.resize(known._final.size)
    known._new.resize(known._final.size)
    known._reading.resize(known._prices.of_labels.size)


@step
def _follow(known: Columns, output: View[int32], path: View[GuideStep], most_steps: int) -> int:
    known._outputs, known._taken = known._outputs + 1, 0
    if not known._used:
        _add_last_column(known)
    here = GuideStep(0, 0)
    path[output.size] = here
    for position in range(output.size - 1, -1, -1):
        cap = known._tail_cap if position + _TAIL >= output.size else known._cap
        number = here.row * known._kinds + output[position] + known._prices.table.columns * (cap != known._cap)
        if known._steps[number].used_by != known._outputs:
            known._steps[number].used_by, known._taken = known._outputs, known._taken + 1
            if known._taken > most_steps:
                return _TOO_MANY_STEPS
        if not known._steps[number].next:
            if known._used == known._columns.rows:
                return _FULL
            known._steps[number] = _column_before(known, here.row, output[position], cap)
        here = GuideStep(known._steps[number].next - 1, min(here.offset + known._steps[number].gain, DEAD >> 2))
        path[position] = here
    return _FOLLOWED


@step
def _add_last_column(known: Columns) -> None:
    for state in range(known._final.size):
        known._new[state] = 0 if known._final[state] else _FAR
    known._old.fill(_FAR)
    known._reading.fill(0)
    _relax(known)
    _stored(known, known._tail_cap)


@step
def _column_before(known: Columns, row: int, symbol: int, cap: int) -> _KnownStep:
    prices, later = known._prices, known._columns[row]
    old, new, deleting = known._old.whole(), known._new.whole(), prices.table[DELETE][symbol]
    for state in range(later.size):
        old[state], new[state] = later[state], later[state] + deleting
    known._reading.fill(prices.table[SUBSTITUTE][symbol])
    for number in range(prices.member.rows):
        if prices.member[number][symbol]:
            known._reading[ANY - number + prices.shift] = 0
    known._reading[EPSILON + prices.shift], known._reading[symbol + prices.shift] = _FAR, 0
    _relax(known)
    return _stored(known, cap)


@step
def _relax(known: Columns) -> None:
    """Lowers the new column along each edge, last first, until the edges that close cycles lower it no more."""
    arcs, prices, shift = known._arcs, known._prices.of_labels, known._prices.shift
    old, new = known._old.whole(), known._new.whole()
    reading, unsettled = known._reading.whole(), True
    while unsettled:
        for index in range(arcs.size - 1, -1, -1):
            arc = arcs[index]
            by_reading, by_inserting = (
                old[arc.target] + reading[arc.label + shift],
                new[arc.target] + prices[arc.label + shift],
            )
            new[arc.source] = min(new[arc.source], by_reading, by_inserting)
        unsettled = False
        for index in known._closing:
            arc = arcs[index]
            unsettled |= new[arc.target] + prices[arc.label + shift] < new[arc.source]


@step
def _stored(known: Columns, cap: int32) -> _KnownStep:
    """Finds the new column among the known ones, or adds it."""
    new, column = known._new.whole(), known._columns[known._used]
    gain: int32 = _FAR
    for cost in new:
        gain = min(gain, cost)
    code: int = 0
    for state in range(new.size):
        column[state] = min(new[state] - gain, cap)
        code += column[state] * ((state + 1) * 0x4F1BBCDD >> 11 & 0xFFFFF)  # any scattered weights would do
    slot = (code ^ code >> 11) & (known._slots.size - 1)
    while known._slots[slot] and _differ(known._columns[known._slots[slot] - 1], column):
        slot = (slot + 1) & (known._slots.size - 1)
    if not known._slots[slot]:
        known._steps.resize((known._used + 1) * known._kinds)
        known._used += 1
        known._slots[slot] = known._used
    return _KnownStep(known._slots[slot], gain, known._outputs)


@step
def _differ(one: View[int16], other: View[int16]) -> bool:
    differences: int16 = 0
    for state in range(one.size):
        differences |= one[state] ^ other[state]
    return differences != 0

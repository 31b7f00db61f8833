"""The inner loop of `repair/one_length.py`, which explains the table."""

from grammarc.engine.arrays import Ints, as_int32
from grammarc.engine.automata import Arc
from grammarc.engine.dialect import Grid, View, grid, int32, nogil, step, view
from grammarc.engine.machines import DEAD

OUT_OF_BAND = DEAD >> 2
"""The cost of a cell that cannot be reached. The sum of a few still fits."""


def fill_band(rows: Ints, first: int, edges: Ints, prices: Ints, reading: Ints, deleting: Ints) -> None:
    """Fills `rows[1:]` from `rows[0]`. `rows[j, s, k]` is for the position `first + j + k` in the padded output.
    `edges` are source, label's number, target; `reading` is [label's number, position]."""
    edges = as_int32(edges)
    arcs, inserting, read, deleted = view[Arc](edges), view[int32](prices), grid[int32](reading), view[int32](deleting)
    for row in range(1, len(rows)):
        old, new = grid[int32](rows[row - 1]), grid[int32](rows[row])
        start: int = first + row
        with nogil:
            _fill_row(old, new, start, arcs, inserting, read, deleted)


@step
def _fill_row(
    old: Grid[int32],
    new: Grid[int32],
    start: int,
    arcs: View[Arc],
    prices: View[int32],
    reading: Grid[int32],
    deleting: View[int32],
) -> None:
    width = new.columns
    new.cells.fill(OUT_OF_BAND)
    for arc in arcs:
        before, after, price = old[arc.source], new[arc.target], prices[arc.label]
        read = reading[arc.label].part(start, start + width)
        for cell in range(width):
            after[cell] = min(after[cell], before[cell] + read[cell])
        for cell in range(width - 1):
            after[cell] = min(after[cell], before[cell + 1] + price)
    for state in range(new.rows):
        after = new[state]
        for cell in range(1, width):
            after[cell] = min(after[cell], after[cell - 1] + deleting[start + cell])

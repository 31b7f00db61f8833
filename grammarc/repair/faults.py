"""Improves an inexact repair of a long output, fault by fault.

A fault whose cost cannot be proven leaves the search slack everywhere, and so hides what could be saved at the others.
Each is therefore searched again in a short text: the other faults are mended, and on either side of it the longest
stretch is cut out after which the parse is where it was before. Of a list, that leaves the one item.
"""

from __future__ import annotations

import numpy as np

from grammarc.jit import Ints
from grammarc.machine.intersection import Intersection
from grammarc.repair.chart import COLUMN, CONTEXT, P, Q
from grammarc.repair.edits import POSITION, RULE_LABEL, Alignment, moved
from grammarc.repair.search import Solution, accepts, read_on, solve

_MOST_FAULTS = 12  # that get a search of their own, with a budget of its own; the dearest do
_MARGIN = 2  # edits this close are one fault


def fault_by_fault(language: Intersection, output: Ints, best: Solution) -> Solution:
    windows = best.windows(_MARGIN, len(output) + 1)
    sizes = [sum(position in window for position in best.edits[:, POSITION].tolist()) for window in windows]
    for number in np.argsort(sizes)[::-1][:_MOST_FAULTS].tolist():
        edits = _searched_alone(language, output, best, windows[number])
        repaired = Alignment(output, edits, language.costs)
        if repaired.cost < best.cost and accepts(language, repaired.text):
            edits[:, RULE_LABEL] = repaired.written  # only this text is known to be valid
            best = best._replace(cost=repaired.cost, edits=edits)
    return best


def _searched_alone(language: Intersection, output: Ints, best: Solution, window: range) -> Ints:
    """The edits of `best`, with those around `window` replaced by any cheaper ones. The result may be invalid."""
    costs, edits = language.costs, best.edits
    whole = Alignment(output, edits, costs)
    start, end = whole.image(window.start), whole.image(min(window.stop, len(output)))
    (head, kept_start), (kept_end, tail) = _cuts(language, whole.text, start, end)
    if (head, kept_end) == (kept_start, tail):
        return edits  # it is as short as it gets, and has had its search
    symbols, own = whole.origin(kept_start, kept_end)
    text, shift = np.concatenate([whole.text[:head], output[symbols], whole.text[tail:]]), head - symbols.start
    faults = tuple(at + shift for at in best.faults if symbols.start <= at < symbols.stop)
    known = moved(edits[own], shift)
    found = solve(language, text, known=Solution(Alignment(text, known, costs).cost, 0, known, faults=faults))
    better = moved(found.edits if found else known, -shift)
    if not all(symbols.start <= position < symbols.stop for position in better[:, POSITION].tolist()):
        return edits
    return np.concatenate([edits[: own.start], better, edits[own.stop :]])


def _cuts(language: Intersection, text: Ints, start: int, end: int) -> tuple[tuple[int, int], tuple[int, int]]:
    """A stretch before `start` and one after `end` that the valid `text` can do without."""
    path = read_on(language, text, 0, keep_ties=False).path()
    arrivals = path[np.unique(path[:, COLUMN], return_index=True)[1]]
    parses = list(map(tuple, arrivals[:, [P, Q, CONTEXT]].tolist()))
    back, forth = _first_long_cycle(parses[end:][::-1])
    return _first_long_cycle(parses[: start + 1]), (len(text) - forth, len(text) - back)


def _first_long_cycle(parses: list[tuple[int, ...]]) -> tuple[int, int]:
    """The first two equal ones that are a good part of the list apart; or an empty stretch at its start."""
    last = {parse: place for place, parse in enumerate(parses)}
    cycles = ((place, last[parse]) for place, parse in enumerate(parses))
    return next(((first, again) for first, again in cycles if 3 * (again - first) > len(parses)), (0, 0))

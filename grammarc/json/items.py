"""Improves an inexact repair of a long list, item by item.

A fault whose cost cannot be proven leaves the search slack everywhere, and so hides what could be saved at the others.
Each is therefore repaired again in a short text: the other faults are mended, and on either side of it a long stretch
is cut out after which the parse is where it was before. Of a list, that leaves the one item. Every edit costs 1 here.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from grammarc.compiler.binding import Binding
from grammarc.repair.edits import Steps
from grammarc.repair.nearest import Found
from grammarc.repair.result import Script
from grammarc.repair.search import read_on

MOST_ITEMS = 12
"""That are repaired again, each with a budget of its own."""
_LONG_CYCLE = 3  # at least one part in so many of its side: a whole item is, even where only half of the next follows


def item_by_item(
    best: Found, loose: Binding, repair: Callable[[str], Found], accepts: Callable[[Sequence[str]], bool]
) -> Found:
    """`loose` has a language that holds every valid text, and `accepts` is exact."""
    output, done = "".join(best.script.symbols), 0
    for _ in range(0 if best.script.cut else MOST_ITEMS):
        changes, text = list(best.script.changes), "".join(best.script.result())
        fault = next((at for _, at, _ in changes if at >= done), None)
        if fault is None:
            break
        steps = Steps(len(output), np.array([change[:2] for change in changes]))
        head, start, end, tail = _cuts(loose, text, steps.image(fault), accepts)
        (symbols, own), before, after = steps.origin(start, end), text[:head], text[tail:]
        if (head, end) == (start, tail):
            break  # it is as short as it gets
        short = repair(before + output[symbols] + after).script
        moved = [(edit, at - head + symbols.start, new) for edit, at, new in short.changes]
        script = Script(best.script.symbols, [*changes[: own.start], *moved, *changes[own.stop :]])
        is_inside = not short.cut and all(symbols.start <= at < symbols.stop for _, at, _ in moved)
        if is_inside and len(script.changes) < best.cost and accepts(script.result()):
            best = best._replace(script=script, cost=len(script.changes))
        done = max(symbols.stop, fault + 1)
    return best


def _cuts(loose: Binding, text: str, place: int, accepts: Callable[[str], bool]) -> tuple[int, int, int, int]:
    """The ends of a stretch before `place` and of one after it that the valid `text` can do without."""
    path = read_on(loose.language, loose.alphabet.classify(text), 0, keep_ties=False).path()
    positions, places = path[:, 0], path[:, 1:]
    parses = list(map(tuple, places[np.unique(positions, return_index=True)[1]].tolist()))  # on arriving at each
    head, start = _first_long_cycle(parses[: place + 1])
    tail, end = (len(text) - back for back in _first_long_cycle(parses[place + 1 :][::-1]))
    if not accepts(text[:head] + text[start:]):
        head = start = 0
    if not accepts(text[:head] + text[start:end] + text[tail:]):
        end = tail = len(text)
    return head, start, end, tail


def _first_long_cycle(parses: list[tuple[int, ...]]) -> tuple[int, int]:
    """The first two equal ones that are far apart; or an empty stretch at the start."""
    last = {parse: place for place, parse in enumerate(parses)}
    cycles = ((place, last[parse]) for place, parse in enumerate(parses))
    return next(((first, again) for first, again in cycles if _LONG_CYCLE * (again - first) > len(parses)), (0, 0))

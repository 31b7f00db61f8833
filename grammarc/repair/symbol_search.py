"""A least-cost repair under any requirements: A* over (position in the output, the state of each requirement).

The states of a requirement are opaque, so every edit has to be tried, and the time grows with the output's length to
the power of g. It therefore serves short outputs, and small g.
"""

from __future__ import annotations

import heapq
import itertools
from collections.abc import Hashable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from grammarc.compiler.binding import Binding
from grammarc.engine import DELETE, INSERT, SUBSTITUTE
from grammarc.repair.result import Change
from grammarc.units import Ranges

if TYPE_CHECKING:
    from grammarc.requirements.protocol import Requirement

_STEP_WORK = 600  # what one step of all the requirements counts for against `Limits.work`

_States = tuple[Hashable, ...]


class Cheaper(NamedTuple):
    """No repair costs less than `lower_bound`. `changes`, if there are any, are those of one that costs that."""

    lower_bound: int
    changes: list[Change] | None = None


def cheaper_repair(
    requirements: Sequence[Requirement[Any]],
    binding: Binding,
    kinds: Sequence[Ranges],
    symbols: Sequence[str],
    known_cost: int,
) -> Cheaper:
    """Looks for one below `known_cost`. No requirement tells apart the characters of one of the `kinds`."""
    alphabet, table = binding.alphabet, binding.language.costs.table.tolist()
    gap, least_insertion = " " * (alphabet.unit == "words"), min(table[INSERT])
    writable = list(dict.fromkeys(_writable(binding, kinds, symbols, known_cost)))
    steps_left = binding.program.limits.work // _STEP_WORK
    if len(symbols) * len(writable) * (known_cost - 1) ** 2 > steps_left:  # it would not get far enough to be of use
        return Cheaper(0)

    def after(states: _States, symbol: str) -> _States | None:
        for char in symbol + gap:
            steps = (requirement.step(state, char) for requirement, state in zip(requirements, states, strict=True))
            states = tuple(itertools.takewhile(lambda state: state is not None, steps))
            if len(states) < len(requirements):
                return None
        return states

    queue: list[tuple[int, int, int, int, _States, tuple[Change, ...], bool]] = []
    costs, order = dict[tuple[int, _States], int](), itertools.count()

    def reach(position: int, states: _States | None, cost: int, changes: tuple[Change, ...]) -> None:
        if states is not None and cost < costs.get((position, states), known_cost):
            costs[position, states] = cost
            needed = max(requirement.distance(state) for requirement, state in zip(requirements, states, strict=True))
            estimate = cost + least_insertion * max(needed - (len(symbols) - position), 0)
            heapq.heappush(queue, (estimate, -position, next(order), cost, states, changes, False))

    reach(0, tuple(requirement.start() for requirement in requirements), 0, ())
    while queue and queue[0][0] < known_cost:
        estimate, back, _, cost, states, changes, is_to_edit = heapq.heappop(queue)
        position, steps_left = -back, steps_left - (len(writable) if is_to_edit else 1)
        if steps_left < 0:
            return Cheaper(estimate)
        old = symbols[position] if position < len(symbols) else None
        if not is_to_edit:  # its edits wait until nothing that costs less is left
            if old is None and all(it.valid(state) for it, state in zip(requirements, states, strict=True)):
                return Cheaper(cost, list(changes))
            reach(position + 1, None if old is None else after(states, old), cost, changes)
            heapq.heappush(queue, (max(estimate, cost + 1), back, next(order), cost, states, changes, True))
            continue
        if old is not None:
            reach(
                position + 1, states, cost + table[DELETE][alphabet.class_of(old)], (*changes, (DELETE, position, None))
            )
        for new in writable:
            edited = after(states, new)
            reach(position, edited, cost + table[INSERT][alphabet.class_of(new)], (*changes, (INSERT, position, new)))
            if old is not None and new != old:
                price = table[SUBSTITUTE][alphabet.class_of(old)]
                reach(position + 1, edited, cost + price, (*changes, (SUBSTITUTE, position, new)))
    return Cheaper(known_cost)


def _writable(binding: Binding, kinds: Sequence[Ranges], symbols: Sequence[str], known_cost: int) -> Iterator[str]:
    """The output's own symbols, and of each class and kind as many others as a cheaper repair has edits."""
    alphabet, own = binding.alphabet, dict.fromkeys(symbols)
    yield from own
    groups: list[Iterator[str]] = [alphabet.members(of_class) for of_class in range(alphabet.labels.classes)]
    if alphabet.unit == "chars":
        groups += ((chr(code) for low, high in ranges for code in range(low, high + 1)) for ranges in kinds)
    for members in groups:
        yield from itertools.islice((it for it in members if it not in own), known_cost - 1)

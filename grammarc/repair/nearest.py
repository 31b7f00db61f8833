"""The nearest outputs in one machine: runs the search, and turns its labels and classes into symbols."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from grammarc.compiler.binding import Binding
from grammarc.engine import DELETE, INSERT, Ints
from grammarc.repair.align import align
from grammarc.repair.quoting import solve_quoting
from grammarc.repair.result import Script
from grammarc.repair.search import Solution
from grammarc.repair.ties import Choices, tied_repairs

Prefer = Callable[[int], Iterable[str]]
_PREFERRED = 3  # symbols tried for each edit, out of those that a caller prefers


class Found(NamedTuple):
    script: Script
    cost: int
    lower_bound: int


class Wish(NamedTuple):
    """What a caller wants of the nearest outputs."""

    limit: int = 1
    """The most ties."""
    prefer: Prefer | None = None
    keeps_quotes: bool = False
    """Whether to pass over a nearer output that has another number of quotes."""


def nearest(binding: Binding, symbols: Sequence[str], wish: Wish) -> list[Found] | None:
    """A nearest output, and then its ties, which may repeat it. None if the language is empty."""
    classes = binding.alphabet.classify(symbols)
    solution = solve_quoting(binding, classes, keep_ties=wish.limit > 1, keeps_quotes=wish.keeps_quotes)
    if solution is None:
        return None
    found = found_in(binding, symbols, solution, wish)
    if found.cost > found.lower_bound and not solution.faults:  # values that were mended are aligned already
        return [_at_its_least_cost(binding, classes, found)]
    ties = tied_repairs(solution.ties, symbols, _choices(binding, wish), wish.limit) if solution.ties else []
    return [found, *(found._replace(script=Script(symbols, changes)) for changes in ties)]


def found_in(binding: Binding, symbols: Sequence[str], solution: Solution, wish: Wish) -> Found:
    """The solution with a symbol chosen for each of its edits."""
    choices, edits = _choices(binding, wish), solution.edits.tolist()
    changes = [(edit, at, None if edit == DELETE else choices(edit, at, a, b)[0]) for edit, at, a, b in edits]
    return Found(Script(symbols, changes, solution.cut), solution.cost, solution.lower_bound)


def _choices(binding: Binding, wish: Wish) -> Choices:
    alphabet, costs, (limit, prefer, _) = binding.alphabet, binding.language.costs, wish
    known: dict[tuple[int, ...], list[str]] = {}

    def choices(edit: int, position: int, rule_label: int, label: int) -> list[str]:
        key = edit, position if prefer else 0, rule_label, label
        if key not in known:
            classes = costs.writable(rule_label, label, inserted=edit == INSERT)
            open_choice = len(classes) > 1 or alphabet.sizes[alphabet.parents[classes[0]]] > 1
            offered = prefer(position) if prefer and open_choice else ()
            liked = list(itertools.islice((it for it in offered if alphabet.class_of(it) in classes), _PREFERRED))
            known[key] = liked or [alphabet.plainest(of_class) for of_class in classes[:limit]]
        return known[key]

    return choices


def _at_its_least_cost(binding: Binding, classes: Ints, found: Found) -> Found:
    """An inexact repair, with the cheapest edits that give the same text."""
    script, alphabet, table = found.script, binding.alphabet, binding.language.costs.table
    if aligned := align(script.symbols, script.result(), alphabet, binding.language):
        return found._replace(script=Script(script.symbols, aligned[1]), cost=aligned[0])
    cost = int(table[DELETE].take(classes[len(classes) - script.cut :]).sum())
    for edit, at, new in script.changes:
        cost += int(table[edit, alphabet.class_of(new) if new and edit == INSERT else classes[at]])
    return found._replace(cost=cost)

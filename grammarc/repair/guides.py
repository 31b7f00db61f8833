"""Regular over-approximations of a grammar, whose backward passes guide the sweep.

An approximation forgets part of the stack. What it keeps is an *abstract context*: always the rule being read, and by
its `Detail` the return state on top, the depth, the frames at the bottom, and the `outer` frames: those of rules that
are not recursive, such as the object of a JSON Schema that still owes keys. Its automaton has a copy of the rule for
each abstract context, and returns to every context that could have made the call.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Hashable
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from grammarc import engine
from grammarc.automata.labels import Labels
from grammarc.automata.nfa import Nfa, links, product, shifted
from grammarc.engine import CALL, EPSILON, HUGE, NO_CAP, Columns, Ints
from grammarc.errors import LimitError
from grammarc.machine.intersection import Intersection
from grammarc.machine.tables import Costs, Machine

_KEPT_CELLS = 1 << 17  # of the columns of an approximation that only one example uses
_JOINT_DEPTHS = (128, 64, 32, 16, 8, 4, 0)
_TINY = 24  # edges of a grammar whose columns cost too little to cap


class Detail(NamedTuple):
    top: bool
    depth: int = 0
    bottom: int = 0
    outer: bool = False
    cap: int = NO_CAP  # of a column, in edits


class Guide(NamedTuple):
    """h at position i, in state p and abstract context a, is `columns[path[i, 0], base[a, 0] + p] + path[i, 1]`.

    A call leads to the context `push[base[a, 1] + site]`. A guide that also tracks the automaton has a `stride` of its
    number of states, and is read at `(base[a, 0] + p) * stride + q`.
    """

    columns: Ints
    path: Ints
    push: Ints
    base: Ints
    stride: int = 1

    @property
    def at_start(self) -> int:
        return int(self.columns[self.path[0, 0], 0] + self.path[0, 1]) if len(self.path) else 0


NO_GUIDE = Guide(
    np.zeros((0, 0), np.int16), np.zeros((0, 2), np.int32), np.zeros(1, np.int32), np.zeros((1, 2), np.int32)
)


class Approximation:
    """An automaton, in the order that the backward pass needs, with the columns that past outputs left."""

    def __init__(
        self, nfa: Nfa, closing: Ints, costs: Costs, caps: tuple[int, int] = (NO_CAP, NO_CAP), index: Guide = NO_GUIDE
    ) -> None:
        """`index` says how the sweep finds its states."""
        self.nfa, self.index = nfa, index
        self.shared = False  # whether every example uses it, so that its columns are worth their memory
        self.size = len(nfa.edges) + nfa.states
        self._arguments = nfa.edges, closing, nfa.final, costs.prices, caps
        self._idle: deque[Columns] = deque(maxlen=16)

    def borrow(self) -> Columns:
        try:
            return self._idle.pop()
        except IndexError:
            return Columns(*self._arguments, roomy=self.shared)

    def fresh_columns(self, *, ends_anywhere: bool) -> Columns:
        edges, closing, final, costs, caps = self._arguments
        return Columns(edges, closing, final | ends_anywhere, costs, caps, roomy=False)

    def keep(self, columns: Columns) -> None:
        if self.shared or columns.rows().size <= _KEPT_CELLS:
            self._idle.append(columns)


def _closing(edges: Ints) -> Ints:
    return (edges[:, 2] < edges[:, 0]).nonzero()[0]


def exactly(machine: Machine) -> Approximation:
    """A machine without calls is its own approximation."""
    return Approximation(machine.flat, _closing(machine.flat.edges), machine.costs)


def approximate(machine: Machine, detail: Detail, most_size: int) -> Approximation | None:
    """None when it would have more than `most_size` states and edges."""
    if not machine.sites:
        return exactly(machine)
    site_of = {site: number for number, site in enumerate(machine.sites)}
    calls = [body.edges[body.edges[:, 1] >= CALL].tolist() for body in machine.rules]
    contexts: list[tuple[int, tuple[int, ...], int]] = [(0, (), 0)]  # rule, frames kept, depth
    numbers: dict[Hashable, int] = {}
    pushes, push, push_base = [], list[int](), []
    size = 0
    for context, (rule, kept, depth) in enumerate(contexts):
        size += len(machine.rules[rule].edges) + machine.rules[rule].states + 8 * len(calls[rule])
        if size > most_size:
            return None
        nests = not detail.outer or rule in machine.recursive
        entered_by = {}  # a rule's sites are numbered in a row
        for source, label, target in calls[rule]:
            site = site_of[label - CALL, target + machine.entries[rule]]
            frames = (*kept, site) if len(kept) < detail.bottom or not nests else kept
            callee = label - CALL, frames, min(depth + nests, detail.depth)
            entered_by[site] = numbers.setdefault((callee, site if detail.top else None), len(contexts))
            if entered_by[site] == len(contexts):
                contexts.append(callee)
            pushes.append((context, entered_by[site], source, target))
        push_base.append(len(push) - min(entered_by, default=0))
        push += [entered_by[site] for site in sorted(entered_by)]

    # Each copy of a rule ends with one more state, through which it returns.
    bodies = [machine.rules[rule] for rule, _, _ in contexts]
    starts = np.cumsum([0] + [body.states + 1 for body in bodies])
    exits = starts[1:] - 1
    caller, entered, source, target = np.array(pushes, np.int64).reshape(-1, 4).T
    edges = [
        links(starts[caller] + source, EPSILON, starts[entered]),
        links(exits[entered], EPSILON, starts[caller] + target),
    ]
    for body, start in zip(bodies, starts.tolist(), strict=False):
        edges += [
            shifted(body.edges[body.edges[:, 1] < CALL], start),
            links(body.finals + start, EPSILON, start + body.states),
        ]
    final = np.arange(starts[-1]) == exits[0]
    ordered, _, old = engine.trim(np.concatenate(edges), final)

    entries = [machine.entries[rule] for rule, _, _ in contexts]
    base = np.column_stack([starts[:-1] - entries, push_base]).astype(np.int32)
    nfa = Nfa(links(old[ordered[:, 0]], ordered[:, 1], old[ordered[:, 2]]), final)
    costs = machine.costs
    caps = detail.cap * costs.dearest, (detail.cap + detail.depth + 2) * costs.dearest
    return Approximation(
        nfa, _closing(ordered), costs, caps, NO_GUIDE._replace(push=np.array(push, np.int32), base=base)
    )


def joint(language: Intersection, most_size: int) -> Approximation | None:
    """The product of the automaton with the deepest approximation that fits, which sees how the two conflict."""
    grammar, automaton, costs, limits = language.grammar, language.automaton, language.costs, language.limits
    room = min(most_size, limits.states) // max(automaton.flat.states, len(automaton.edges) // 4)
    found = (approximate(grammar, Detail(True, depth, outer=True), room) for depth in _JOINT_DEPTHS)
    coarse = next(filter(None, found), None)
    if coarse is None or coarse.size > room:
        return None
    labels, stride = Labels(costs.member), automaton.flat.states
    try:
        both, pairs = product(coarse.nfa, automaton.flat, labels, limits)
    except LimitError:
        return None
    ordered, _, old = engine.trim(*both)
    numbers = pairs[old, 0] * stride + pairs[old, 1]
    final = np.outer(coarse.nfa.final, automaton.flat.final).ravel()
    nfa = Nfa(links(numbers[ordered[:, 0]], ordered[:, 1], numbers[ordered[:, 2]]), final)
    costs = Costs(costs.table, labels.matrix, costs.dearest)
    return Approximation(nfa, _closing(ordered), costs, index=coarse.index._replace(stride=stride))


class Level(NamedTuple):
    """The first of `details` that fits `most_size`, and the sweeps' allowance under it, per symbol."""

    details: list[Detail]
    most_size: int
    steps: int


# Depth comes first, as it sees unclosed brackets; then higher caps, for many errors; then the frames at the bottom,
# for closers of the wrong kind. The last level is for grammars too large for any other.
LEVELS = (
    Level([Detail(True, outer=True, cap=1), Detail(True, cap=1)], 3_000, 30),
    Level([Detail(True, depth, outer=True, cap=1) for depth in (8, 4, 0)], 20_000, 200),
    Level([Detail(True, depth, outer=outer, cap=8) for outer in (True, False) for depth in (16, 6, 0)], 40_000, 500),
    Level([Detail(True, 12, bottom, outer=True, cap=8) for bottom in (8, 6, 4, 3)], 60_000, 1_000),
    Level([Detail(True, outer=True)], 3_000_000, 2_000),
)


_built: WeakKeyDictionary[Machine, dict[int, Approximation | None]] = WeakKeyDictionary()


def approximation_at(machine: Machine, level: int) -> Approximation | None:
    """The machine's approximation for `LEVELS[level]`, built when first asked for. None where it adds nothing."""
    if machine.accepts_everything or (level and (machine.left_recursive or not machine.sites)):
        return None
    built = _built.setdefault(machine, {})
    if level not in built:
        if approximation := _first_that_fits(machine, level):
            approximation.shared = machine.shared
        built[level] = approximation
    return built[level]


def _first_that_fits(machine: Machine, level: int) -> Approximation | None:
    if not machine.sites:
        return exactly(machine)
    # A cap pays where the grammar is plain nesting. Text that an outer rule owes is a spread that lasts.
    nested = machine.recursive and all(rule in machine.recursive for rule in range(1, len(machine.rules)))
    capped = nested and not machine.left_recursive and len(machine.edges) > _TINY
    for detail in LEVELS[level].details:
        detail = detail if capped else detail._replace(cap=NO_CAP)
        if approximation := approximate(machine, detail, LEVELS[level].most_size):
            return approximation
    return None if level else approximate(machine, Detail(top=False), HUGE)

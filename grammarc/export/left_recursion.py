"""Removes left recursion, which llama.cpp refuses, by the left-corner transform (Rosenkrantz and Lewis, 1970).

As in Moore (2000), it is applied only within each group of rules that start with one another. For A, B and C in a
group, A/B derives what is left of an A that has begun with a B:

    A   → β A/B     for B → β, where β starts outside the group
    A/B → γ A/C     for C → B γ
    A/A → ε

Empty strings would hide some recursion and bring some back. So every body is first made to start with a symbol that is
never empty, and a γ that is empty is passed over rather than written.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Generic

from grammarc.automata.nfa import reachable
from grammarc.automata.recursion import recursive_groups
from grammarc.export.productions import ROOT, Body, Naming, Productions, Terminal, calls, generated, nullable, tidied
from grammarc.limits import Limits

_Key = tuple[str, int, int]
_AS_IT_IS, _NOT_EMPTY, _REST = "as it is", "not empty", "rest"


def nonempty_tails(body: Body[Terminal], empty: set[int]) -> Iterator[Body[Terminal]]:
    """The body from each symbol on that can be the first to derive something."""
    for place, symbol in enumerate(body):
        yield body[place:]
        if symbol not in empty:
            return


def without_left_recursion(rules: Productions[Terminal], limits: Limits) -> Productions[Terminal]:
    empty = nullable(rules)
    tails = {head: [it for body in bodies for it in nonempty_tails(body, empty)] for head, bodies in rules.items()}
    corners = {head: [callee for tail in tails[head] for callee in calls(tail[:1])] for head in rules}
    groups = recursive_groups(corners)
    if not groups:
        return rules
    return tidied(generated((_AS_IT_IS, ROOT, 0), _Transform(tails, empty, groups).bodies, limits), limits)


class _Transform(Generic[Terminal]):
    def __init__(self, tails: Productions[Terminal], empty: set[int], groups: list[list[int]]) -> None:
        self._tails, self._empty = tails, empty
        self._group_of = {head: group for group in groups for head in group}
        self._started_by: dict[int, list[tuple[int, Body[Terminal]]]] = {head: [] for head in self._group_of}
        for head, group in self._group_of.items():
            for first, *rest in tails[head]:
                if isinstance(first, int) and self._group_of.get(first) is group:
                    self._started_by[first].append((head, tuple(rest)))
        self._completes = {
            corner: [head for head, rest in uses if empty.issuperset(rest)] for corner, uses in self._started_by.items()
        }

    def bodies(self, key: _Key, name: Naming[_Key]) -> Iterator[Body[Terminal]]:
        kind, head, corner = key
        if kind == _AS_IT_IS:
            yield (name((_NOT_EMPTY, head, 0)),)
            yield from [()] * (head in self._empty)
        elif kind == _REST:
            yield from self._rests(head, corner, name)
        elif (group := self._group_of.get(head)) is None:
            yield from (self._named(tail, name) for tail in self._tails[head])
        else:
            for member in group:
                for tail in self._tails[member]:
                    if not (isinstance(tail[0], int) and self._group_of.get(tail[0]) is group):
                        yield *self._named(tail, name), name((_REST, head, member))

    def _rests(self, head: int, corner: int, name: Naming[_Key]) -> Iterator[Body[Terminal]]:
        for complete in sorted(reachable(self._completes, [corner])):
            if complete == head:
                yield ()
            for parent, rest in self._started_by[complete]:
                for tail in nonempty_tails(rest, self._empty):
                    yield *self._named(tail, name), name((_REST, head, parent))

    def _named(self, tail: Body[Terminal], name: Naming[_Key]) -> Body[Terminal]:
        return tuple(
            name((_AS_IT_IS if place else _NOT_EMPTY, symbol, 0)) if isinstance(symbol, int) else symbol
            for place, symbol in enumerate(tail)
        )

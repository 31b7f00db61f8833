"""Which rules call one another. `calls` maps each rule to those that it calls directly.

No result depends on the hash seed, provided that each rule's callees come in a fixed order.
"""

from __future__ import annotations

from collections.abc import Collection, Hashable, Mapping
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
from typing import TypeVar

from grammarc.forking import new_lock

Name = TypeVar("Name", bound=Hashable)

# networkx is imported on first use, and compiles each of its functions on the first call. Neither is safe to interrupt
# by a fork or by another thread's call.
_networkx_lock = new_lock()


def components(calls: Mapping[Name, Collection[Name]]) -> list[list[Name]]:
    """The groups of rules that reach one another. A group comes after all that it calls, and lists its rules in the
    order of `calls`.

    Importing networkx takes as long as compiling dozens of schemas. In most specs no two rules call each other, so
    those are only sorted.
    """
    others = {rule: [callee for callee in callees if callee != rule] for rule, callees in calls.items()}
    with suppress(CycleError):
        return [[rule] for rule in TopologicalSorter(others).static_order()]
    with _networkx_lock:
        import networkx as nx

        graph = nx.from_dict_of_lists(others, create_using=nx.DiGraph)
        groups = nx.condensation(graph)
        callers_first = [groups.nodes[group]["members"] for group in nx.topological_sort(groups)]
    place = {rule: number for number, rule in enumerate(graph)}
    return [sorted(members, key=place.__getitem__) for members in reversed(callers_first)]


def recursive_groups(calls: Mapping[Name, Collection[Name]]) -> list[list[Name]]:
    """Those of the `components` whose rules can call themselves, directly or through one another."""
    return [group for group in components(calls) if len(group) > 1 or group[0] in calls[group[0]]]


def find_cycle(calls: Mapping[Name, Collection[Name]]) -> list[Name] | None:
    """Rules of which each calls the next, and the last calls the first. None if no rule recurses."""
    try:
        TopologicalSorter(calls).prepare()
    except CycleError as error:
        return list(reversed(error.args[1][1:]))
    return None

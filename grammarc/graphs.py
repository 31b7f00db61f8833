"""Directed graphs, as mappings from each node to its successors. Importing a graph library takes longer than compiling
most specs does."""

from __future__ import annotations

import graphlib
from collections.abc import Hashable, Iterable, Mapping
from typing import TypeVar

Node = TypeVar("Node", bound=Hashable)


def reachable(graph: Mapping[Node, Iterable[Node]], roots: Iterable[Node]) -> set[Node]:
    """`roots`, and all that they lead to."""
    found = set(roots)
    waiting = list(found)
    while waiting:
        new = set(graph.get(waiting.pop(), ())) - found
        found |= new
        waiting += new
    return found


def reverse(graph: Mapping[Node, Iterable[Node]]) -> dict[Node, list[Node]]:
    predecessors: dict[Node, list[Node]] = {node: [] for node in graph}
    for node, successors in graph.items():
        for successor in successors:
            predecessors.setdefault(successor, []).append(node)
    return predecessors


def find_cycle(graph: Mapping[Node, Iterable[Node]]) -> list[Node] | None:
    """The nodes of a cycle, in order."""
    try:
        graphlib.TopologicalSorter(reverse(graph)).prepare()
    except graphlib.CycleError as error:
        return list(error.args[1][:-1])
    return None


def components(graph: Mapping[Node, Iterable[Node]]) -> list[list[Node]]:
    """The strongly connected components, by Kosaraju's algorithm: successors first, each in the graph's order."""
    order = {node: number for number, node in enumerate(graph)}
    placed: set[Node] = set()
    roots = reversed(_postorder(reverse(graph), graph, set()))
    return [sorted(_postorder(graph, [root], placed), key=order.__getitem__) for root in roots if root not in placed]


def _postorder(graph: Mapping[Node, Iterable[Node]], roots: Iterable[Node], seen: set[Node]) -> list[Node]:
    """The nodes not yet `seen`, as a depth-first search leaves them."""
    left, path, choices = [], [], [iter(roots)]
    while choices:
        for node in choices[-1]:
            if node not in seen:
                seen.add(node)
                path.append(node)
                choices.append(iter(graph[node]))
                break
        else:
            choices.pop()
            if path:
                left.append(path.pop())
    return left

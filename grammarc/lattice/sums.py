"""Inside-outside and Viterbi on a forest, in time linear in its edges and in float64 logarithms.

`scores` is [T, V]. `group_of` is [V], with −1 for an entry that no output holds, and there are `groups` groups.
"""

from __future__ import annotations

import math
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from grammarc.jit import Ints, kernel

Floats: TypeAlias = NDArray[np.float64]


@kernel
def _leaf_maxima(scores: Floats, group_of: Ints, groups: int, inner: int) -> tuple[Floats, Ints]:
    """For every node: its value, known so far only for leaves; and the entry that gives it, or −1."""
    values = np.full(1 + len(scores) * groups + inner, -np.inf)
    choices = np.full(len(values), -1, np.int32)
    values[0] = choices[0] = 0
    for position in range(len(scores)):
        for entry, group in enumerate(group_of):
            leaf = 1 + position * groups + group
            if group >= 0 and (choices[leaf] < 0 or scores[position, entry] > values[leaf]):
                values[leaf], choices[leaf] = scores[position, entry], entry
    return values, choices


@kernel
def inside_outside(first: Ints, children: Ints, scores: Floats, group_of: Ints, groups: int) -> tuple[float, Floats]:
    """The log of the sum over derivations of exp(score), and its gradient [T, V]. The forest must have no cycle."""
    leaves, inner = 1 + len(scores) * groups, len(first) - 1
    values = _leaf_maxima(scores, group_of, groups, inner)[0]
    # A node's parts are kept as exp(part − the largest part), and `masses` has their sum.
    masses, gradient, shares = np.zeros(len(values)), np.zeros_like(scores), np.zeros(len(children))
    for position in range(len(scores)):
        for entry, group in enumerate(group_of):
            if group >= 0 and scores[position, entry] > -np.inf:
                leaf = 1 + position * groups + group
                gradient[position, entry] = math.exp(scores[position, entry] - values[leaf])
                masses[leaf] += gradient[position, entry]
    for leaf in range(1, leaves):
        if masses[leaf] > 1:
            values[leaf] += math.log(masses[leaf])
    for rank in range(inner):
        largest = -np.inf
        for edge in range(first[rank], first[rank + 1]):
            largest = max(largest, values[children[edge, 0]] + values[children[edge, 1]])
        if largest > -np.inf:
            for edge in range(first[rank], first[rank + 1]):
                shares[edge] = math.exp(values[children[edge, 0]] + values[children[edge, 1]] - largest)
                masses[leaves + rank] += shares[edge]
            values[leaves + rank] = largest + math.log(masses[leaves + rank])

    flows = np.zeros(len(values))  # the expected number of uses of each node
    flows[-1] = 1 if masses[-1] else 0
    for rank in range(inner - 1, -1, -1):
        if flows[leaves + rank]:
            scale = flows[leaves + rank] / masses[leaves + rank]
            for edge in range(first[rank], first[rank + 1]):
                flows[children[edge, 0]] += scale * shares[edge]
                flows[children[edge, 1]] += scale * shares[edge]
    for position in range(len(scores)):
        for entry, group in enumerate(group_of):
            if gradient[position, entry]:
                leaf = 1 + position * groups + group
                gradient[position, entry] *= flows[leaf] / masses[leaf]
    return values[-1], gradient


@kernel
def viterbi(first: Ints, children: Ints, cyclic: bool, scores: Floats, group_of: Ints, groups: int) -> Ints:
    """The entries [T] of the best derivation. A cycle reads nothing, so it never improves one, and the passes end."""
    leaves, inner = 1 + len(scores) * groups, len(first) - 1
    values, choices = _leaf_maxima(scores, group_of, groups, inner)
    again = True
    while again:
        again = False
        for node in range(leaves, leaves + inner):
            for edge in range(first[node - leaves], first[node - leaves + 1]):
                left, right = children[edge, 0], children[edge, 1]
                value = values[left] + values[right]
                if choices[left] >= 0 and choices[right] >= 0 and (choices[node] < 0 or value > values[node]):
                    values[node], choices[node], again = value, edge, cyclic
    entries, stack = np.empty(len(scores), np.int64), [len(values) - 1]
    while stack:
        node = stack.pop()
        if node >= leaves:
            stack.append(children[choices[node], 0])
            stack.append(children[choices[node], 1])
        elif node:
            entries[(node - 1) // groups] = choices[node]
    return entries

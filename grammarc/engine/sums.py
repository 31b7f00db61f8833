"""Inside-outside and Viterbi on a forest, in time linear in its edges and in float64 logarithms.

`scores` is [T, V]. `group_of` is [V], with −1 for an entry that no output holds, and there are `groups` groups.
"""

import numpy as np

from grammarc.engine.arrays import Floats, Ints, as_int32
from grammarc.engine.dialect import INFINITY, Grid, Rows, View, exp, grid, int32, log, nogil, record, step, view
from grammarc.engine.forests import Forest


@record
class _Leaves:
    scores: Grid[float]
    group_of: View[int32]
    groups: int


def inside_outside(forest: Forest, scores: Floats, group_of: Ints, groups: int) -> tuple[float, Floats]:
    """The log of the sum over derivations of exp(score), and its gradient [T, V]. The forest must have no cycle."""
    scores, group_of, gradient = np.ascontiguousarray(scores, np.float64), as_int32(group_of), np.zeros(scores.shape)
    leaves, slopes = _Leaves(grid[float](scores), view[int32](group_of), groups), grid[float](gradient)
    with nogil:
        total = _inside_outside(forest, leaves, slopes)
    return total, gradient


def viterbi(forest: Forest, scores: Floats, group_of: Ints, groups: int) -> Ints:
    """The entries [T] of the best derivation."""
    scores, group_of, best = (
        np.ascontiguousarray(scores, np.float64),
        as_int32(group_of),
        np.empty(len(scores), np.int32),
    )
    leaves, entries = _Leaves(grid[float](scores), view[int32](group_of), groups), view[int32](best)
    with nogil:
        _viterbi(forest, leaves, entries)
    return best


@step
def _leaf(leaves: _Leaves, position: int, entry: int) -> int:
    return 1 + position * leaves.groups + leaves.group_of[entry]


@step
def _leaf_maxima(leaves: _Leaves, values: View[float], choices: View[int32]) -> None:
    """Gives each leaf its best score and the entry that has it. Any other node gets −∞ and −1."""
    values.fill(-INFINITY)
    choices.fill(-1)
    values[0], choices[0] = 0, 0
    for position in range(leaves.scores.rows):
        for entry in range(leaves.group_of.size):
            leaf, score = _leaf(leaves, position, entry), leaves.scores[position][entry]
            if leaves.group_of[entry] >= 0 and (choices[leaf] < 0 or score > values[leaf]):
                values[leaf], choices[leaf] = score, entry


@step
def _inside_outside(forest: Forest, leaves: _Leaves, gradient: Grid[float]) -> float:
    """A node's parts are kept as exp(part − the largest), in `gradient` or `shares`, and `masses` has their sum."""
    nodes = forest.leaves + forest.first.size - 1
    values, masses, shares = Rows[float](nodes), Rows[float](nodes), Rows[float](forest.children.size)
    _leaf_maxima(leaves, values, Rows[int32](nodes))
    for position in range(leaves.scores.rows):
        for entry in range(leaves.group_of.size):
            if leaves.group_of[entry] >= 0 and leaves.scores[position][entry] > -INFINITY:
                leaf = _leaf(leaves, position, entry)
                gradient[position][entry] = exp(leaves.scores[position][entry] - values[leaf])
                masses[leaf] += gradient[position][entry]
    for leaf in range(1, forest.leaves):
        if masses[leaf] > 1:
            values[leaf] += log(masses[leaf])
    _inside(forest, values, masses, shares)
    flows = _outside(forest, masses, shares)
    for position in range(leaves.scores.rows):
        for entry in range(leaves.group_of.size):
            if gradient[position][entry]:
                leaf = _leaf(leaves, position, entry)
                gradient[position][entry] *= flows[leaf] / masses[leaf]
    return values[nodes - 1]


@step
def _inside(forest: Forest, values: View[float], masses: View[float], shares: View[float]) -> None:
    for rank in range(forest.first.size - 1):
        node, largest = forest.leaves + rank, -INFINITY
        for edge in range(forest.first[rank], forest.first[rank + 1]):
            shares[edge] = values[forest.children[edge].left] + values[forest.children[edge].right]
            largest = max(largest, shares[edge])
        for edge in range(forest.first[rank], forest.first[rank + 1]):
            shares[edge] = exp(shares[edge] - largest) if largest > -INFINITY else 0
            masses[node] += shares[edge]
        if largest > -INFINITY:
            values[node] = largest + log(masses[node])


@step
def _outside(forest: Forest, masses: View[float], shares: View[float]) -> Rows[float]:
    """The expected number of uses of each node."""
    flows = Rows[float](masses.size)
    flows[masses.size - 1] = 1 if masses[masses.size - 1] else 0
    for rank in range(forest.first.size - 2, -1, -1):
        node = forest.leaves + rank
        if flows[node]:
            scale = flows[node] / masses[node]
            for edge in range(forest.first[rank], forest.first[rank + 1]):
                flows[forest.children[edge].left] += scale * shares[edge]
                flows[forest.children[edge].right] += scale * shares[edge]
    return flows


@step
def _viterbi(forest: Forest, leaves: _Leaves, entries: View[int32]) -> None:
    """A cycle reads nothing, so it never improves a derivation, and the passes end."""
    nodes = forest.leaves + forest.first.size - 1
    values, choices, waiting = Rows[float](nodes), Rows[int32](nodes), Rows[int32](0)
    _leaf_maxima(leaves, values, choices)
    again = True
    while again:
        again = False
        for node in range(forest.leaves, nodes):
            for edge in range(forest.first[node - forest.leaves], forest.first[node - forest.leaves + 1]):
                parts = forest.children[edge]
                value = values[parts.left] + values[parts.right]
                if (
                    choices[parts.left] >= 0
                    and choices[parts.right] >= 0
                    and (choices[node] < 0 or value > values[node])
                ):
                    values[node], choices[node], again = value, edge, forest.cyclic
    waiting.add(nodes - 1)
    while waiting.size:
        node = waiting.pop()
        if node >= forest.leaves:
            waiting.add(forest.children[choices[node]].left)
            waiting.add(forest.children[choices[node]].right)
        elif node:
            entries[(node - 1) // leaves.groups] = choices[node]

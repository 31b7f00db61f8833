"""The loops over edges that run for every example: trimming, ε-removal and the product.

`edges` is [E, 3]: source, label, target. `final` is [states]. The start state is 0.
"""

from __future__ import annotations

import numpy as np

from grammarc.automata.labels import ANY, EPSILON
from grammarc.jit import Flags, Ints, kernel


@kernel
def _group(edges: Ints, column: int, states: int) -> tuple[Ints, Ints]:
    """`order[first[s]:first[s + 1]]` are the edges with state s in `column`."""
    first = np.zeros(states + 2, np.int32)
    for edge in range(len(edges)):
        first[edges[edge, column] + 2] += 1
    for state in range(states):
        first[state + 2] += first[state + 1]
    order = np.empty(len(edges), np.int32)
    for edge in range(len(edges)):
        slot = edges[edge, column] + 1
        order[first[slot]] = edge
        first[slot] += 1
    return first, order


@kernel
def _with_edge(edges: Ints, count: int, source: int, label: int, target: int) -> Ints:
    """`edges`, or a larger copy, with row `count` filled."""
    if count == len(edges):
        larger = np.empty((2 * count, 3), np.int32)
        for edge in range(count):
            for column in range(3):
                larger[edge, column] = edges[edge, column]
        edges = larger
    edges[count, 0], edges[count, 1], edges[count, 2] = source, label, target
    return edges


@kernel
def trim(edges: Ints, final: Flags) -> tuple[Ints, Flags, Ints]:
    """Drops useless states, and returns the edges sorted by source, the final flags, and each state's old number.

    States are numbered in reverse postorder: only an edge that closes a cycle goes backward.
    """
    states = len(final)
    stack = np.empty(states, np.int32)
    useful = np.zeros(states, np.bool_)
    height = 0
    for state in range(states):
        if final[state]:
            useful[state], stack[height] = True, state
            height += 1
    first, order = _group(edges, np.int64(2), states)  # type: ignore[arg-type]
    while height:
        height -= 1
        state = stack[height]
        for slot in range(first[state], first[state + 1]):
            source = edges[order[slot], 0]
            if not useful[source]:
                useful[source], stack[height] = True, source
                height += 1

    first, order = _group(edges, np.int64(0), states)  # type: ignore[arg-type]
    followed = np.zeros(states, np.int32)
    seen = np.zeros(states, np.bool_)
    old = np.empty(states, np.int32)
    seen[0], stack[0], height, unused = True, 0, 1, states
    while height:
        state = stack[height - 1]
        slot = first[state] + followed[state]
        if slot == first[state + 1]:
            height -= 1
            unused -= 1
            old[unused] = state
            continue
        followed[state] += 1
        target = edges[order[slot], 2]
        if useful[target] and not seen[target]:
            seen[target], stack[height] = True, target
            height += 1

    old = old[unused:]
    new = followed
    kept_final = np.empty(len(old), np.bool_)
    for state in range(len(old)):
        new[old[state]], kept_final[state] = state, final[old[state]]
    kept = np.empty((len(edges), 3), np.int32)
    count = 0
    for state in range(len(old)):
        for slot in range(first[old[state]], first[old[state] + 1]):
            edge = order[slot]
            if useful[edges[edge, 2]]:
                kept[count, 0], kept[count, 1], kept[count, 2] = state, edges[edge, 1], new[edges[edge, 2]]
                count += 1
    return kept[:count], kept_final, old


@kernel
def runs_forward(edges: Ints) -> bool:
    """Whether the edges are sorted by source, all read a symbol, and none goes backward."""
    previous = 0
    for edge in range(len(edges)):
        if not previous <= edges[edge, 0] <= edges[edge, 2] or edges[edge, 1] == EPSILON:
            return False
        previous = edges[edge, 0]
    return True


@kernel
def remove_epsilon(edges: Ints, final: Flags) -> tuple[Ints, Flags]:
    """The same language without ε-edges, or the automaton unchanged where that would multiply its edges."""
    states = len(final)
    first, order = _group(edges, np.int64(0), states)  # type: ignore[arg-type]
    entered = np.zeros(states, np.bool_)
    entered[0] = True
    for edge in range(len(edges)):
        if edges[edge, 1] != EPSILON:
            entered[edges[edge, 2]] = True
    allowance = 4 * len(edges) + 2000
    direct = np.empty((allowance, 3), np.int32)
    reaches_final = np.zeros(states, np.bool_)
    seen_from = np.zeros(states, np.int32)
    stack = np.empty(states, np.int32)
    count = 0
    for source in range(states):
        if not entered[source]:
            continue
        seen_from[source], stack[0], height = source + 1, source, 1
        while height:
            height -= 1
            state = stack[height]
            reaches_final[source] |= final[state]
            allowance -= first[state + 1] - first[state]
            if allowance < 0:
                return edges, final
            for slot in range(first[state], first[state + 1]):
                label, target = edges[order[slot], 1], edges[order[slot], 2]
                if label != EPSILON:
                    direct[count, 0], direct[count, 1], direct[count, 2] = source, label, target
                    count += 1
                elif seen_from[target] != source + 1:
                    seen_from[target], stack[height] = source + 1, target
                    height += 1
    return direct[:count], reaches_final


@kernel
def product(
    left: Ints, left_states: int, right: Ints, right_states: int, member: Flags, meet: Ints, place: Ints, most: int
) -> tuple[Ints, Ints]:
    """The edges of the reachable product and each state's pair (left * right_states + right); no pairs past `most`.

    `meet[place[0, i], place[1, j]]` labels the intersection of sets i and j, and is EPSILON where they share nothing.
    """
    left_first, left_order = _group(left, np.int64(0), left_states)  # type: ignore[arg-type]
    right_first, right_order = _group(right, np.int64(0), right_states)  # type: ignore[arg-type]
    pairs = [0]
    numbers = {0: 0}
    edges = np.empty((64, 3), np.int32)
    count = source = 0
    while source < len(pairs):
        p, q = divmod(pairs[source], right_states)
        # The extra slot on each side stands still, beside an ε-edge of the other.
        for i in range(left_first[p], left_first[p + 1] + 1):
            stays = i == left_first[p + 1]
            a, p_next = (EPSILON, p) if stays else (left[left_order[i], 1], left[left_order[i], 2])
            for j in range(right_first[q], right_first[q + 1] + 1):
                waits = j == right_first[q + 1]
                b, q_next = (EPSILON, q) if waits else (right[right_order[j], 1], right[right_order[j], 2])
                if a == EPSILON or b == EPSILON:
                    label, joined = EPSILON, a == b and stays != waits
                elif a >= 0:
                    label, joined = a, a == b if b >= 0 else member[ANY - b, a]
                elif b >= 0:
                    label, joined = b, member[ANY - a, b]
                else:
                    label = meet[place[0, ANY - a], place[1, ANY - b]]
                    joined = label != EPSILON
                if joined:
                    pair = p_next * right_states + q_next
                    if pair not in numbers:
                        numbers[pair] = len(pairs)
                        pairs.append(pair)
                    edges = _with_edge(edges, count, source, label, numbers[pair])
                    count += 1
        if len(pairs) > most or count > 8 * most:
            return edges[:0], np.empty(0, np.int64)
        source += 1
    return edges[:count], np.array(pairs)

"""Cubic CYK over (edits of the output) × (a deterministic automaton), after Aho and Peterson (1972).

cost[i, j, A, q, r] is the fewest edits that turn output[i:j] into a string of A that takes the automaton from q to r.
It shares nothing with the engine. Time O(|G| n³ Q³).
"""

import numpy as np

FAR = 10**6


def _combined(left, right, pairs, names):
    """The cheapest way to each head from its two parts, over all the splits that the first axis lists."""
    into = np.full((names, *left.shape[2:]), FAR)
    for head, first, second in pairs:
        into[head] = np.minimum(into[head], (left[:, first, :, :, None] + right[:, second, None]).min(axis=(0, 2)))
    return into


def _chart(names, pairs, leaves, moves, output):
    n, states = len(output), len(moves)
    cost = np.full((n + 1, n + 1, names, states, states), FAR, np.int32)
    for width in range(n + 1):
        for i in range(n - width + 1):
            j = i + width
            cell = cost[i, j]
            for head, symbol in leaves:
                price = width if symbol < 0 else max(width, 1) - (symbol in output[i:j])
                for q in range(states):
                    r = q if symbol < 0 else moves[q, symbol]
                    if r >= 0:
                        cell[head, q, r] = min(cell[head, q, r], price)
            splits = list(range(i, j + 1))
            while ((better := _combined(cost[i, splits], cost[splits, j], pairs, names)) < cell).any():
                np.minimum(cell, better, out=cell)
                splits = [i, j]  # only an empty part can make use of the cell itself
    return cost[0, n, 0, 0]


def least_errors(rules, moves, finals, alphabet, output):
    """g under unit costs, or None if the language is empty.

    `rules` are (head, body) pairs, the first head being the start; a body is a sequence of heads and letters of
    `alphabet`. `moves[q][letter's index]` is the next state, or -1; state 0 starts.
    """
    numbers = {rules[0][0]: 0}

    def number(name):
        return numbers.setdefault(name, len(numbers))

    leaves = [(number(letter), index) for index, letter in enumerate(alphabet)] + [(number(()), -1)]
    pairs = set()
    for head, body in rules:
        body = tuple(body)
        while len(body) > 2:
            pairs.add((number(head), number(body[0]), number(body[1:])))
            head = body = body[1:]
        pairs.add((number(head), *map(number, (*body, (), ())[:2])))
    symbols = np.array([alphabet.find(letter) if letter in alphabet else -2 for letter in output], np.int64)
    top = _chart(len(numbers), np.array(sorted(pairs)), np.array(leaves), np.array(moves), symbols)
    best = min((int(top[state]) for state in finals), default=FAR)
    return None if best >= FAR else best

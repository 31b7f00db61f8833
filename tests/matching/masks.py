"""Ways to look at a matcher."""

import itertools

import numpy as np


def allowed(matcher, size):
    bitmask = np.full(-(-size // 32), -1, np.int32)
    matcher.fill(bitmask)
    return set(np.unpackbits(bitmask.view(np.uint8), bitorder="little").nonzero()[0].tolist())


def token_sequences(tokens, longest):
    return [row for length in range(longest + 1) for row in itertools.product(tokens, repeat=length)]


def finished(start, size):
    """Every sequence that the masks let through to the stop, token 0. They must have no dead end."""
    found, waiting = set(), [((), start)]
    while waiting:
        tokens, matcher = waiting.pop()
        mask, forks = allowed(matcher, size), [matcher.fork() for _ in range(size)]
        assert mask
        assert mask == {token for token, fork in enumerate(forks) if fork.advance(token)}
        found |= {tokens} if 0 in mask else set()
        waiting += [((*tokens, token), forks[token]) for token in mask - {0}]
    return found

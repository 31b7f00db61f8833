"""Valid outputs at random, to show what a spec means.

A walk takes random steps that keep the output finishable, until it has stopped by chance or passed a random length, and
then ends the shortest way. It draws first among the states that it can reach and then among the symbols that lead
there, so that a bracket is as likely as a whole alphabet; and a step that earlier walks took becomes less likely.
"""

from __future__ import annotations

import itertools
import random
from collections import Counter
from functools import cache

from grammarc.compiler.binding import Binding
from grammarc.matching.emptiness import emptiness
from grammarc.matching.recogniser import Recogniser
from grammarc.units import join

_TRIES = 8  # per output, to find one that is new
_WIDEST = 24  # classes looked at in one step
_MEMBERS = 52  # symbols of a class to draw from


def sample(binding: Binding, count: int, seed: int) -> list[str]:
    """`count` valid outputs, which are distinct as far as a few tries allow."""
    alphabet, rng = binding.alphabet, random.Random(seed)
    recogniser = Recogniser(binding.language)
    start = recogniser.start
    if not start:
        raise emptiness(binding)
    shortest = recogniser.distance(start)
    taken = Counter[tuple[int, int]]()

    @cache
    def symbols_in(of_class: int) -> list[str]:
        first = list(itertools.islice(alphabet.members(of_class), _MEMBERS))
        return [it for it in first if it.isascii() and it.isalnum()] or first

    def weight(classes: list[int]) -> float:
        """Whitespace, escapes and control characters are rare in what people write."""
        symbols = [symbols_in(of_class)[0] for of_class in classes]
        if any(symbol.isprintable() and symbol not in " \\" for symbol in symbols):
            return 1.0 + any(map(str.isalnum, symbols))
        return 0.1

    def walk() -> str:
        state, read = start, list[int]()
        length = min(shortest, 200) + rng.randint(1, 60 if alphabet.unit == "chars" else 16)
        while len(read) < length and not (recogniser.is_valid(state) and rng.random() < 2 / length):
            classes = recogniser.expected(state).nonzero()[0].tolist()
            ways: dict[int, list[int]] = {}
            for of_class in rng.sample(classes, min(len(classes), _WIDEST)):
                if after := recogniser.step(state, of_class):
                    ways.setdefault(after, []).append(of_class)
            weights = [weight(classes) for classes in ways.values()]
            if not ways or (recogniser.is_valid(state) and rng.random() > sum(weights)):
                break
            fresh = [it / (1 + taken[state, after] * (after != state)) for it, after in zip(weights, ways, strict=True)]
            [(after, classes)] = rng.choices(list(ways.items()), fresh)
            taken[state, after] += 1
            state = after
            read += rng.choices(classes, [weight([of_class]) for of_class in classes])
        return join((rng.choice(symbols_in(of_class)) for of_class in read + recogniser.ending(state)), alphabet.unit)

    outputs: list[str] = []
    seen: set[str] = set()
    for _ in range(count):
        tries = (walk() for _ in range(_TRIES))
        outputs.append(next((text for text in tries if text not in seen), None) or walk())
        seen.add(outputs[-1])
    return outputs

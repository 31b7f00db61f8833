"""Three small transductions with so much data that a model which is mostly right still fails hundreds of times."""

from __future__ import annotations

import random
from collections.abc import Callable
from typing import NamedTuple

import grammarc
from examples.azbz.run import REWRITES

Pair = tuple[str, str]


class Transduction(NamedTuple):
    """An input has a *size*. Models are trained on the sizes `trained`, and tested on those `near` and `far`."""

    spec: grammarc.Constraint
    draw: Callable[[int, random.Random], Pair]
    trained: range
    near: range
    far: range

    def pairs(self, sizes: range, count: int, seed: int) -> list[Pair]:
        """Up to `count` that differ."""
        rng = random.Random(seed)
        return list(dict.fromkeys(self.draw(rng.choice(sizes), rng) for _ in range(3 * count)))[:count]


def _azbz(size: int, rng: random.Random) -> Pair:
    pairs = rng.choices(list(REWRITES), k=size)
    return "".join(pairs), "".join(map(REWRITES.__getitem__, pairs))


def _reversed(size: int, rng: random.Random) -> Pair:
    text = "".join(rng.choices("abc", k=size))
    return text, text[::-1]


def _prefix_formula(size: int, rng: random.Random) -> Pair:
    """A formula in Polish notation of so many words, and the shift-reduce program of its tree."""
    if size == 1:
        return rng.choice("xy"), "s"
    cuts = sorted(rng.sample(range(1, size - 1), rng.randint(0, min(size - 2, 2))))
    sizes = [end - start for start, end in zip([0, *cuts], [*cuts, size - 1], strict=True)]
    words, programs = zip(*(_prefix_formula(own, rng) for own in sizes), strict=True)
    return " ".join(["fgh"[len(sizes) - 1], *words]), f"s{''.join(programs)}{'r' * (1 + len(sizes))}!"


_SAME_LETTERS = "\n".join(f'require count("{it}", output) == count("{it}", input)' for it in "abc")
TASKS = {
    "azbz": Transduction(grammarc.load("azbz"), _azbz, range(1, 11), range(11, 13), range(16, 18)),
    "reversal": Transduction(
        grammarc.compile(f"%input chars\n%output chars\nrequire [abc]*\n{_SAME_LETTERS}"),
        _reversed,
        range(1, 11),
        range(11, 13),
        range(16, 18),
    ),
    "parsing": Transduction(
        grammarc.load("shift_reduce_exact"), _prefix_formula, range(1, 11), range(11, 13), range(16, 18)
    ),
}

"""Seeded inputs for the engine's benchmarks."""

from __future__ import annotations

import json
import random
import string
from collections.abc import Sequence
from typing import Any

STRUCTURAL = '{}[],:"'
ENTITY_TYPES = ("PER", "ORG", "LOC", "MISC")
TAGS = ("O", *(f"{part}-{kind}" for kind in ENTITY_TYPES for part in "BI"))


def word(rng: random.Random) -> str:
    return "".join(rng.choices(string.ascii_lowercase, weights=range(30, 4, -1), k=rng.randint(2, 9)))


def words(rng: random.Random, count: int) -> str:
    return " ".join(word(rng) for _ in range(count))


def damaged(rng: random.Random, symbols: Sequence[str], alphabet: Sequence[str], edits: int) -> list[str]:
    """`edits` random insertions of, deletions of, and substitutions among the symbols of `alphabet`."""
    result = list(symbols)
    for _ in range(edits):
        place = rng.choice([at for at, symbol in enumerate(result) if symbol in alphabet])
        other = rng.choice([symbol for symbol in alphabet if symbol != result[place]])
        result[place : place + 1] = rng.choice([[], [other], [other, result[place]]])
    return result


def program(rng: random.Random, count: int) -> str:
    """The shift-reduce program of a random tree over `count` words."""
    if count == 1:
        return rng.choice(["s", "s", "sr!"])
    cuts = sorted(rng.sample(range(1, count), min(rng.choice([1, 1, 2, 3]), count - 1)))
    sizes = [end - start for start, end in zip([0, *cuts], [*cuts, count], strict=True)]
    return "".join(program(rng, size) for size in sizes) + "r" * len(sizes) + "!"


def _value(rng: random.Random, depth: int) -> Any:
    kind = rng.random() * (1 if depth < 5 else 0.65)
    if kind < 0.35:
        return words(rng, rng.randint(1, 4))
    if kind < 0.55:
        return rng.choice([rng.randint(-99, 9999), round(rng.uniform(0, 100), 2)])
    if kind < 0.65:
        return rng.choice([True, False, None])
    if kind < 0.8:
        return [_value(rng, depth + 1) for _ in range(rng.randint(0, 4))]
    return {word(rng): _value(rng, depth + 1) for _ in range(rng.randint(1, 4))}


def document(rng: random.Random, length: int) -> str:
    """A JSON object of about `length` characters, nested up to five deep."""
    fields: dict[str, Any] = {}
    size = 2
    while size < 0.99 * length:
        key, value = word(rng), _value(rng, 1)
        more = len(json.dumps({key: value}))
        if key not in fields and size + more <= 1.01 * length:
            fields[key], size = value, size + more
    return json.dumps(fields)


def tags(rng: random.Random, count: int) -> list[str]:
    found: list[str] = []
    while len(found) < count:
        kind = rng.choice(ENTITY_TYPES)
        found += ["O"] if rng.random() < 0.7 else [f"B-{kind}"] + [f"I-{kind}"] * rng.randint(0, 2)
    return found[:count]


def passage_and_quote(rng: random.Random, length: int) -> tuple[str, str]:
    """A passage, and two to six of its words in a row with three letters edited."""
    passage = words(rng, length // 3)[:length].strip()
    start = rng.randrange(len(passage.split()) - 6)
    quote = " ".join(passage.split()[start : start + rng.randint(2, 6)])
    return passage, "".join(damaged(rng, quote, string.ascii_lowercase, 3))

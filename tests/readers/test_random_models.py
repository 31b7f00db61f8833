"""Seeded random Pydantic models, judged by Pydantic."""

import json
import random
from typing import Annotated, Literal

import pydantic
import pytest
from pydantic import Field

import grammarc
from tests.readers.test_pydantic import CASES, is_valid

LEAVES = [
    *((kind, valid[0]) for kind, valid, _ in CASES),
    (int, 3),
    (str, "a"),
    (bool, True),
    (float, 0.5),
    (Literal["a", 1], 1),
    (Annotated[float, Field(gt=0)], 2.5e-3),
    (Annotated[float, Field(gt=-1, lt=1)], 0),
    (Annotated[int, Field(ge=-3, lt=40, multiple_of=2)], 4),
    (Annotated[str, Field(min_length=1, max_length=3)], "é"),
]


def random_type(rng, depth):
    """A type, and a valid value of it."""
    if depth == 0 or rng.random() < 0.3:
        return rng.choice(LEAVES)
    (kind, value), (other, other_value) = random_type(rng, depth - 1), random_type(rng, depth - 1)
    return rng.choice(
        [
            lambda: (list[kind], [value, value]),
            lambda: (Annotated[list[kind], Field(min_length=1, max_length=2)], [value]),
            lambda: (tuple[kind, other], [value, other_value]),
            lambda: (dict[str, kind], {"k": value}),
            lambda: (kind | None, rng.choice([value, None])),
            lambda: (kind | other, rng.choice([value, other_value])),
            lambda: random_model(rng, depth - 1),
        ]
    )()


def random_model(rng, depth):
    fields, instance = {}, {}
    for name in rng.sample("abcd", rng.randint(1, 3)):
        kind, value = random_type(rng, depth)
        alias, default = rng.choice([None, name.upper()]), rng.choice([..., None])
        fields[name] = kind, Field(default, alias=alias)
        if default is ... or rng.random() < 0.5:
            instance[alias or name] = value
    config = pydantic.ConfigDict(extra=rng.choice(["ignore", "forbid", "allow"]))
    return pydantic.create_model(f"Model{rng.getrandbits(32)}", __config__=config, **fields), instance


@pytest.mark.parametrize("seed", range(20))
def test_a_random_model_agrees_with_pydantic(seed):
    model, instance = random_model(random.Random(seed), depth=2)
    adapter, language, text = pydantic.TypeAdapter(model), grammarc.from_json_schema(model).bind(), json.dumps(instance)
    assert is_valid(adapter, text) and language.accepts(text), text
    assert [sample for sample in language.sample(10, seed=seed) if not is_valid(adapter, sample)] == []

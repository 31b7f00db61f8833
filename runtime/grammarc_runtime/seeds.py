"""From the sampling arguments of one call to each record's own `Sampling`."""

from __future__ import annotations

import hashlib
import json
import math
import secrets
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import PurePath

from grammarc_runtime.options import Record, real_number, whole_number
from grammarc_runtime.request import Sampling

SEEDS = 2**31  # servers take no more


def sampling_of(temperature: float | None, top_p: float | None, seed: int | None) -> Sampling | None:
    """None where decoding is greedy. `top_p` alone samples at temperature 1."""
    if top_p is not None:
        real_number("top_p", top_p, "a number above 0 and at most 1", lambda it: 0 < it <= 1)
    if temperature is not None:
        real_number("temperature", temperature, "a number, at least 0", lambda it: 0 <= it < math.inf)
    seed = secrets.randbelow(SEEDS) if seed is None else whole_number("seed", seed, least=0)
    if temperature == 0 or (temperature is None and top_p is None):
        return None
    return Sampling(float(temperature or 1), float(top_p or 1), seed)


def for_each(sampling: Sampling | None, records: Sequence[Record]) -> list[Sampling | None]:
    """Give each record a seed that depends only on its fields and on how many equal records come before it."""
    if sampling is None:
        return [None] * len(records)
    seen: Counter[str] = Counter()
    samplings: list[Sampling | None] = []
    for record in records:
        text = record_as_text(record)
        seen[text] += 1
        digest = hashlib.sha256(f"{sampling.seed} {seen[text]} {text}".encode()).digest()
        samplings.append(sampling._replace(seed=int.from_bytes(digest) % SEEDS))
    return samplings


def record_as_text(record: Record) -> str:
    """The record as JSON, which is the same in every run."""
    return json.dumps(
        dict(record) if isinstance(record, Mapping) else {"input": record}, skipkeys=True, default=_as_text
    )


def _as_text(value: object) -> str:
    """Other objects are left out, as their text may hold an address, which no two runs share."""
    return str(value) if isinstance(value, PurePath) else ""

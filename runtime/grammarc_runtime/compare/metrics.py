"""How close an output is to a target, from 0 to 1."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterable

from grammarc import InputError, split

Metric = Callable[[str, str], float]  # of (output, target)

METRICS = ("exact", "token-accuracy", "token-f1")
"""The names that `compare` takes as its `metric`."""


def overlap_f1(found: Iterable[Hashable], wanted: Iterable[Hashable]) -> float:
    """F1 between two bags of items. Two empty bags agree."""
    first, second = Counter(found), Counter(wanted)
    size = first.total() + second.total()
    return 2 * (first & second).total() / size if size else 1.0


def named_metric(name: str, unit: str) -> Metric:
    """`exact` and `token-accuracy` compare the spec's symbols; `token-f1` always compares words."""

    def exact(output: str, target: str) -> float:
        return float(split(output, unit) == split(target, unit))

    def token_accuracy(output: str, target: str) -> float:
        first, second = split(output, unit), split(target, unit)
        longer = max(len(first), len(second))
        return sum(a == b for a, b in zip(first, second, strict=False)) / longer if longer else 1.0

    def token_f1(output: str, target: str) -> float:
        return overlap_f1(output.split(), target.split())

    if name not in METRICS:
        raise InputError(f"no metric named {name!r}; there are: {', '.join(METRICS)}")
    return {"exact": exact, "token-accuracy": token_accuracy, "token-f1": token_f1}[name]

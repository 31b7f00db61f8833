"""Grammars as lists of productions, and the passes that tidy them."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import cache
from typing import TypeAlias, TypeVar

from grammarc.limits import Limits

Terminal = TypeVar("Terminal")
Other = TypeVar("Other")
Key = TypeVar("Key", bound=Hashable)

Body: TypeAlias = tuple[int | Terminal, ...]
"""An integer is a rule's number, and anything else a terminal."""
Productions: TypeAlias = dict[int, list[Body[Terminal]]]
"""The bodies of each rule."""
Naming: TypeAlias = Callable[[Key], int]
"""Gives the number of the rule for a key."""

ROOT = 0


def generated(
    root: Key, expand: Callable[[Key, Naming[Key]], Iterable[Body[Terminal]]], limits: Limits
) -> Productions[Terminal]:
    """A rule for `root`, and for each key that `expand` names as it lists the bodies of another."""
    keys, numbers = [root], {root: ROOT}

    def name(key: Key) -> int:
        if numbers.setdefault(key, len(keys)) == len(keys):
            keys.append(key)
        return numbers[key]

    rules: Productions[Terminal] = {}
    size = 0
    for head, key in enumerate(keys):
        rules[head] = list(dict.fromkeys(expand(key, name)))
        size += len(rules[head])
        check_size(size, limits)
    return rules


def check_size(productions: int, limits: Limits) -> None:
    limits.check("productions", productions, "the exported grammar")


def calls(body: Body[Terminal]) -> list[int]:
    return [symbol for symbol in body if isinstance(symbol, int)]


def with_terminals(rules: Productions[Terminal], change: Callable[[Terminal], int | Other]) -> Productions[Other]:
    changed = cache(change)
    return {
        head: [tuple(symbol if isinstance(symbol, int) else changed(symbol) for symbol in body) for body in bodies]
        for head, bodies in rules.items()
    }


def _ending(rules: Productions[Terminal], is_usable: Callable[[Body[Terminal]], bool]) -> set[int]:
    """The rules that have a finite derivation by usable bodies."""
    listed = [(head, calls(body)) for head, bodies in rules.items() for body in bodies if is_usable(body)]
    open_calls = [len(callees) for _, callees in listed]
    users = defaultdict(list)
    for number, (_, callees) in enumerate(listed):
        for callee in callees:
            users[callee].append(number)
    found, waiting = set[int](), [head for head, callees in listed if not callees]
    while waiting:
        if (rule := waiting.pop()) not in found:
            found.add(rule)
            for number in users[rule]:
                open_calls[number] -= 1
                if not open_calls[number]:
                    waiting.append(listed[number][0])
    return found


def nullable(rules: Productions[Terminal]) -> set[int]:
    """The rules that derive the empty string."""
    return _ending(rules, lambda body: len(calls(body)) == len(body))


def tidied(rules: Productions[Terminal], limits: Limits) -> Productions[Terminal]:
    """Without useless rules. One with a single body is written into its callers, where that makes nothing longer."""
    useful = _ending(rules, lambda _: True)
    live = {head: [body for body in bodies if useful.issuperset(calls(body))] for head, bodies in rules.items()}
    uses = Counter(callee for bodies in live.values() for body in bodies for callee in calls(body))
    inlined = {
        head: bodies[0]
        for head, bodies in live.items()
        if len(bodies) == 1 and (uses[head] == 1 or len(bodies[0]) <= 1)
    }

    def written(body: Body[Terminal], name: Naming[int]) -> Iterator[int | Terminal]:
        waiting = list(reversed(body))
        while waiting:
            symbol = waiting.pop()
            if not isinstance(symbol, int):
                yield symbol
            elif symbol in inlined:
                waiting += reversed(inlined[symbol])
            else:
                yield name(symbol)

    return generated(ROOT, lambda head, name: (tuple(written(body, name)) for body in live[head]), limits)

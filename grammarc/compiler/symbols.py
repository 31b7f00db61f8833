"""Patterns that match one symbol, as `count` and `%cost` take them. They are tested symbol by symbol."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from grammarc.automata import nfa
from grammarc.compiler.rules import RuleGraph
from grammarc.compiler.words import WordPatterns
from grammarc.errors import SpecError
from grammarc.limits import Limits
from grammarc.spec import tree
from grammarc.spec.builtins import items_of, meaning
from grammarc.units import split

_DEEPEST = 100  # rules inside one such pattern


def check_one_symbol(pattern: tree.Expr, unit: tree.Unit | None, rules: RuleGraph, limits: Limits) -> None:
    """`unit` is None where the symbols are the items of a list."""
    checked: set[tree.Expr] = set()

    def check(node: tree.Expr, depth: int) -> None:
        if node in checked:
            return
        below: Sequence[tree.Expr] = ()
        match node:
            case tree.Alt(items) | tree.And(items) | tree.Seq([_] as items):
                below = items
            case tree.Not(body) | tree.Token(body) | tree.Each(_, body) | tree.Repeat(body, 1, 1):
                below = [body]
            case tree.Pattern() if unit != "chars" or _is_one_character(node, limits):
                pass
            case tree.Ref(name) if not rules.groups[rules.rank[name]].recursive and depth < _DEEPEST:
                below = [rules.bodies[name]]
            case tree.Literal(text) if unit is None or len(split(text, unit)) == 1:
                pass
            case tree.FromText() if meaning(node).automaton is None:
                pass
            case tree.Chars() | tree.AnySymbol():
                pass
            case _:
                symbol = {"chars": "one character", "words": "one word", None: "one item"}[unit]
                raise SpecError(f"this pattern must match exactly {symbol}", node.at or pattern.at)
        for child in below:
            check(child, depth + 1)
        checked.add(node)

    check(pattern, 0)


def _is_one_character(pattern: tree.Pattern, limits: Limits) -> bool:
    matcher = WordPatterns([pattern], limits)
    firsts = set(matcher.moves[0])
    later = nfa.reachable(dict(enumerate(matcher.moves)), (it for first in firsts for it in matcher.moves[first]))
    return not any(matcher.signatures[state] for state in (0, *later))


class Values(Protocol):
    def value(self, node: tree.Value, scope: Mapping[str, tree.Data]) -> Any: ...

    def texts(self, node: tree.FromText, scope: Mapping[str, tree.Data]) -> Sequence[str]: ...


class SymbolTests:
    def __init__(self, rules: RuleGraph, values: Values, limits: Limits) -> None:
        self._rules, self._values, self._limits = rules, values, limits
        self._patterns: dict[tree.Expr, WordPatterns] = {}

    def matches(self, pattern: tree.Expr, symbol: str, unit: tree.Unit | None, scope: Mapping[str, tree.Data]) -> bool:
        named: dict[str, bool] = {}

        def spells(text: str) -> bool:
            return (text.strip() if unit == "words" else text) == symbol

        def test(node: tree.Expr, inner: Mapping[str, tree.Data]) -> bool:
            match node:
                case tree.Literal(text):
                    return spells(text)
                case tree.Pattern() | tree.Chars():
                    if node not in self._patterns:
                        self._patterns[node] = WordPatterns([node], self._limits)
                    return bool(self._patterns[node].signature(symbol))
                case tree.Alt(items):
                    return any(test(item, inner) for item in items)
                case tree.And(items) | tree.Seq(items):
                    return all(test(item, inner) for item in items)
                case tree.Not(body):
                    return not test(body, inner)
                case tree.Token(body) | tree.Repeat(body):
                    return test(body, inner)
                case tree.Ref(name):
                    if name not in named:
                        named[name] = test(self._rules.bodies[name], scope)
                    return named[name]
                case tree.FromText():
                    return any(map(spells, self._values.texts(node, inner)))
                case tree.Each(function, body, variable, items):
                    results = (test(body, {**inner, variable: it}) for it in items_of(self._values.value(items, inner)))
                    return any(results) if function == "any" else all(results)
            return True

        return test(pattern, scope)

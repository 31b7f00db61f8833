"""Integers, texts and lists: their types at compile time, and their values for one example."""

from __future__ import annotations

import functools
import json
import numbers
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from grammarc.compiler.rules import RuleGraph
from grammarc.compiler.symbols import SymbolTests, check_one_symbol
from grammarc.errors import InputError, SpecError, did_you_mean
from grammarc.limits import Limits
from grammarc.spec import tree
from grammarc.spec.builtins import meaning
from grammarc.units import symbols_of

Scope = Mapping[str, tree.Data]

_NOUNS = {"int": "an integer", "text": "a text", "list": "a list"}
_OPERATIONS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "//": operator.floordiv,
    "min": min,
    "max": max,
}


def check_types(rules: RuleGraph, limits: Limits) -> None:
    spec = rules.spec

    def expect(value: tree.Value, kinds: Mapping[str, tree.Kind], user: str, *allowed: tree.Kind) -> tree.Kind:
        kind = kind_of(value, kinds)
        if kind not in allowed:
            wanted = " or ".join(_NOUNS[it] for it in allowed)
            raise SpecError(f"{user} needs {wanted}, but this is {_NOUNS[kind]}", value.at)
        return kind

    def kind_of(value: tree.Value, kinds: Mapping[str, tree.Kind]) -> tree.Kind:
        match value:
            case tree.Constant(data):
                return "text" if isinstance(data, str) else "int" if isinstance(data, int) else "list"
            case tree.Variable("output"):
                raise SpecError("`output` can only be measured at the left of a `require` comparison", value.at)
            case tree.Variable(name) if name not in kinds:
                later = any(let.name == name for let in spec.lets)
                advice = "; define it before this `let`" if later else did_you_mean(name, kinds)
                raise SpecError(f"no value named {name!r}{advice or f'; declare it with `param {name}`'}", value.at)
            case tree.Variable(name):
                return kinds[name]
            case tree.Operation(symbol, operands):
                allowed: tuple[tree.Kind, ...] = ("int", "text") if symbol == "+" else ("int",)
                for operand in operands:
                    allowed = (expect(operand, kinds, f"`{symbol}`", *allowed),)
                return allowed[0]
        assert isinstance(value, tree.Measure)
        kind = expect(value.subject, kinds, "len" if value.pattern is None else "count", "text", "list")
        if value.pattern is not None:
            check_one_symbol(value.pattern, spec.input_unit if kind == "text" else None, rules, limits)
            used = [rules.bodies[name] for name in rules.reachable([value.pattern])]
            if any(isinstance(it, tree.Measure) for body in used for it in tree.walk(body)):
                raise SpecError("the pattern of a count cannot use a rule that counts", value.pattern.at)
            visit(value.pattern, kinds)
            for body in used:
                visit(body, kinds)
        return "int"

    def visit(node: tree.Node, kinds: Mapping[str, tree.Kind]) -> None:
        if not rules.is_dynamic(node) and not isinstance(node, tree.Repeat):
            return
        match node:
            case tree.Repeat(_, low, high):
                for count in (low, high):
                    if isinstance(count, tree.Value):
                        expect(count, kinds, "a count", "int")
            case tree.Tally(bound=bound):
                expect(bound, kinds, "a comparison", "int")
            case tree.FromText(function, value):
                expect(value, kinds, function, *meaning(node).kinds)
            case tree.Each(function, _, variable, items):
                expect(items, kinds, function, "list", "text")
                kinds = {**kinds, variable: "text"}
        for child in tree.children(node):
            if isinstance(child, tree.Expr):
                visit(child, kinds)

    known: dict[str, tree.Kind] = {"input": "text", **{param.name: param.kind for param in spec.params}}
    for let in spec.lets:
        known[let.name] = kind_of(let.value, known)
    for node in rules.nodes:
        if isinstance(node, tree.Repeat):
            for count in (node.low, node.high):
                if isinstance(count, tree.Constant):
                    expect(count, known, "a count", "int")
    for root in (*rules.bodies.values(), *spec.requires):
        visit(root, known)


def given(param: tree.Param, value: object) -> tree.Data:
    """What a caller or a record gave for `param`, as its declared kind."""
    wanted = "a list of texts" if param.kind == "list" else _NOUNS[param.kind]
    read = value
    if isinstance(value, str) and param.kind != "text":
        try:
            read = json.loads(value)
        except (ValueError, RecursionError):
            wanted += ', written as JSON, such as ["a", "b"]' if param.kind == "list" else ""
    if isinstance(read, np.ndarray):
        read = read.tolist()
    if param.kind == "text" and isinstance(read, str):
        return read
    if param.kind == "int" and isinstance(read, numbers.Real) and not isinstance(read, bool) and read % 1 == 0:
        return int(read)  # type: ignore[call-overload,no-any-return]
    if (
        param.kind == "list"
        and isinstance(read, list | tuple | set | frozenset)
        and all(isinstance(it, str) for it in read)
    ):
        return tuple(sorted(read) if isinstance(read, set | frozenset) else read)
    shown = repr(value)
    raise InputError(f"{param.name!r} must be {wanted}, not {shown if len(shown) < 60 else shown[:59] + '…'}")


class Evaluator:
    def __init__(self, rules: RuleGraph, limits: Limits) -> None:
        self._spec, self._limits = rules.spec, limits
        self.tests = SymbolTests(rules, self.value, limits)
        self._params = {param.name: param for param in self._spec.params}

    def scope(self, text: str, params: Mapping[str, object]) -> Scope:
        """`input`, the params and the lets of one example."""
        scope: dict[str, Any] = {"input": text if isinstance(text, str) else given(tree.Param("input", "text"), text)}
        for name in params:
            if name not in self._params:
                known = f"; it has {', '.join(self._params) or 'none'}"
                raise InputError(f"the spec has no param {name!r}{did_you_mean(name, self._params) or known}")
        for name, param in self._params.items():
            value = params.get(name)
            if value is not None and not (param.kind != "text" and isinstance(value, str) and not value):
                scope[name] = given(param, value)
            elif param.default is not None:
                scope[name] = param.default
            else:
                raise InputError(f"the spec needs the param {name!r} ({_NOUNS[param.kind]}), which this example lacks")
        for let in self._spec.lets:
            scope[let.name] = self.value(let.value, scope)
        return scope

    def value(self, node: tree.Value, scope: Scope) -> Any:
        match node:
            case tree.Variable(name):
                return scope[name]
            case tree.Constant(data):
                return data
            case tree.Measure(subject, pattern):
                data = self.value(subject, scope)
                unit = self._spec.input_unit if isinstance(data, str) else None
                symbols: Sequence[str] = symbols_of(data, unit) if unit else data
                if pattern is None:
                    return len(symbols)
                matching = {it for it in set(symbols) if self.tests.matches(pattern, it, unit, scope)}
                return sum(map(matching.__contains__, symbols))
        assert isinstance(node, tree.Operation)
        try:
            result = functools.reduce(_OPERATIONS[node.operator], (self.value(it, scope) for it in node.operands))
        except ZeroDivisionError:
            raise InputError(f"{node.at}: division by zero for this example") from None
        if isinstance(result, str):
            self._limits.check("output_length", len(result), "a joined text")
        elif result.bit_length() > 63:
            raise InputError(f"{node.at}: the result does not fit in 64 bits for this example")
        return result

    def count(self, node: int | tree.Value, scope: Scope) -> int:
        return node if isinstance(node, int) else int(self.value(node, scope))

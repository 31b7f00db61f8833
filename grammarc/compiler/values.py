"""Integers, texts, lists and maps: their kinds at compile time, and their values for one example."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from grammarc.compiler.params import given
from grammarc.compiler.rules import RuleGraph
from grammarc.compiler.symbols import SymbolTests, check_one_symbol
from grammarc.errors import InputError, SpecError, did_you_mean
from grammarc.limits import Limits
from grammarc.spec import tree
from grammarc.spec.builtins import meaning, texts_of
from grammarc.spec.functions import FUNCTIONS, ITEM, Kinds, kind_of
from grammarc.spec.lists import LongList, as_list, derived
from grammarc.spec.syntax.build import reachable
from grammarc.units import symbols_of

Scope = Mapping[str, tree.Data]

_NOUNS = {"int": "an integer", "text": "a text", "list": "a list", "map": "a map"}
_COLLECTIONS: Kinds = ("list", "map", "text")
_OPERATIONS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "//": operator.floordiv,
    "min": min,
    "max": max,
}


def _mismatch(user: str, allowed: Kinds, found: Kinds) -> str:
    wanted, actual = (" or ".join(_NOUNS[kind] for kind in kinds) for kinds in (allowed, found))
    return f"{user} needs {wanted}, but this is {actual}"


def _if_local(name: str, rules: RuleGraph) -> str:
    """Advice on a name that is used where it cannot be seen."""
    if any(isinstance(node, tree.Each) and node.variable == name for node in rules.nodes):
        return (
            "; the variable of any(...) or all(...) is visible only between those brackets, since a rule means the "
            "same wherever it is used. Write this part out inside them, outside any capture, declare or scope"
        )
    if any(rule.role and rule.role[:2] == ("capture", name) for rule in rules.spec.rules):
        return f"; copy({name}) must come after its capture, in the same rule"
    return ""


def _check_input_unit(rules: RuleGraph) -> None:
    """Refuses a comparison of a count of the output's characters with a count of the same among the input's words."""
    spec = rules.spec
    for tally in (node for node in rules.nodes if isinstance(node, tree.Tally)):
        for node in reachable([tally.bound], (), spec.lets):
            if isinstance(node, tree.Measure) and node.pattern and _is_character_of_input(node, rules):
                message = "this counts the input's words; add `%input chars` for its characters, or else `%input words`"
                raise SpecError(message, node.at)


def _is_character_of_input(measure: tree.Measure, rules: RuleGraph) -> bool:
    assert measure.pattern is not None
    texts = {"input", *(param.name for param in rules.spec.params if param.kind == "text")}
    try:
        check_one_symbol(measure.pattern, "chars", rules, Limits())
    except SpecError:
        return False
    return any(isinstance(it, tree.Variable) and it.name in texts for it in tree.walk(measure.subject))


def check_types(rules: RuleGraph, limits: Limits) -> None:
    """Refuses what no example could make right. An item of a list may be a text or an integer, so it passes as both."""
    spec = rules.spec

    def expect(value: tree.Value, kinds: Mapping[str, Kinds], user: str, *allowed: tree.Kind) -> Kinds:
        found = kinds_of(value, kinds)
        if set(found).isdisjoint(allowed):
            raise SpecError(_mismatch(user, allowed, found), value.at)
        return tuple(kind for kind in found if kind in allowed)

    def kinds_of(value: tree.Value, kinds: Mapping[str, Kinds]) -> Kinds:
        match value:
            case tree.Constant(data):
                return (kind_of(data),)
            case tree.Variable("output"):
                raise SpecError("`output` can only be measured at the left of a `require` comparison", value.at)
            case tree.Variable(name) if name not in kinds:
                later = any(let.name == name for let in spec.lets)
                advice = "; define it before this `let`" if later else did_you_mean(name, kinds)
                declaring = f"; declare it with `param {name}: list`, or as a text, int or map"
                advice = _if_local(name, rules) or advice or declaring
                raise SpecError(f"no value named {name!r}{advice}", value.at)
            case tree.Variable(name):
                return kinds[name]
            case tree.Operation():
                return operation_kinds(value, kinds)
            case tree.Call(name, arguments):
                wanted = zip(arguments, FUNCTIONS[name].arguments, strict=False)
                first, *_ = [expect(argument, kinds, name, *allowed) for argument, allowed in wanted]
                return FUNCTIONS[name].result or first
            case tree.Stretches(subject, pattern):
                expect(subject, kinds, "findall", "text")
                if rules.is_dynamic(pattern) or rules.irregularity(pattern):
                    raise SpecError("the pattern of findall must be regular, and the same for every example", value.at)
                return ("list",)
        assert isinstance(value, tree.Measure)
        found = expect(value.subject, kinds, "len" if value.pattern is None else "count", *_COLLECTIONS)
        if value.pattern is not None:
            check_one_symbol(value.pattern, spec.input_unit if found == ("text",) else None, rules, limits)
            used = [rules.bodies[name] for name in rules.reachable([value.pattern])]
            if any(isinstance(it, tree.Measure) for body in used for it in tree.walk(body)):
                raise SpecError("the pattern of a count cannot use a rule that counts", value.pattern.at)
            visit(value.pattern, kinds)
            for body in used:
                visit(body, kinds)
        return ("int",)

    def operation_kinds(value: tree.Operation, kinds: Mapping[str, Kinds]) -> Kinds:
        """A number that is computed from an item can stand for its digits, as the item can."""
        allowed: Kinds = ("int", "text", "list") if value.operator == "+" else ("int",)
        has_item = False
        for operand in value.operands:
            found = kinds_of(operand, kinds)
            if set(found).isdisjoint(allowed):
                raise SpecError(_mismatch(f"`{value.operator}`", allowed, found), operand.at)
            allowed, has_item = tuple(kind for kind in allowed if kind in found), has_item or len(found) > 1
        return ITEM if has_item and allowed == ("int",) else allowed

    def visit(node: tree.Node, kinds: Mapping[str, Kinds]) -> None:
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
                is_list = "list" in expect(items, kinds, function, *_COLLECTIONS)
                kinds = {**kinds, variable: ITEM if is_list else ("text",)}
        for child in tree.children(node):
            if isinstance(child, tree.Expr):
                visit(child, kinds)

    known: dict[str, Kinds] = {"input": ("text",), **{param.name: (param.kind,) for param in spec.params}}
    for let in spec.lets:
        known[let.name] = kinds_of(let.value, known)
    for node in rules.nodes:
        if isinstance(node, tree.Repeat):
            for count in (node.low, node.high):
                if isinstance(count, tree.Constant):
                    expect(count, known, "a count", "int")
    for root in (*rules.bodies.values(), *spec.requires):
        visit(root, known)
    if spec.output_unit == "chars" and not spec.names_input_unit:
        _check_input_unit(rules)


class Evaluator:
    def __init__(self, rules: RuleGraph, limits: Limits) -> None:
        self._spec, self._limits = rules.spec, limits
        self.tests = SymbolTests(rules, self, limits)
        self._params = {param.name: param for param in self._spec.params}
        self.finders: dict[tree.Value, Callable[[str], tuple[str, ...]]] = {}
        """For each `findall`, the function that finds its stretches. The program that has the automata sets them."""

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
            case tree.Call():
                return self._call(node, scope)
            case tree.Stretches(subject):
                return self.finders[node](self.expect(subject, scope, "findall", ("text",)))
            case tree.Measure(subject, pattern):
                data = self.expect(subject, scope, "len" if pattern is None else "count", _COLLECTIONS)
                unit = self._spec.input_unit if isinstance(data, str) else None
                symbols = symbols_of(data, unit) if unit else texts_of(data)
                if pattern is None:
                    return len(symbols)
                matching = {it for it in set(symbols) if self.tests.matches(pattern, it, unit, scope)}
                return sum(map(matching.__contains__, symbols))
        assert isinstance(node, tree.Operation)
        return self._operation(node, scope)

    def expect(self, node: tree.Value, scope: Scope, user: str, allowed: Kinds) -> Any:
        """The value, whose kind may depend on the example. An integer may stand where a text is wanted."""
        data = self.value(node, scope)
        if isinstance(data, int) and "int" not in allowed and "text" in allowed:
            return str(data)
        if kind_of(data) not in allowed:
            raise InputError(f"{node.at}: {_mismatch(user, allowed, (kind_of(data),))} for this example: {data!r:.60}")
        return data

    def texts(self, node: tree.FromText, scope: Scope) -> Sequence[str]:
        """What the built-in's language is made from."""
        return meaning(node).texts(self.expect(node.value, scope, node.function, meaning(node).kinds))

    def count(self, node: int | tree.Value, scope: Scope) -> int:
        return node if isinstance(node, int) else int(self.expect(node, scope, "a count", ("int",)))

    def _call(self, node: tree.Call, scope: Scope) -> tree.Data:
        function = FUNCTIONS[node.function]
        wanted = zip(node.arguments, function.arguments, strict=False)
        arguments = [self.expect(argument, scope, node.function, allowed) for argument, allowed in wanted]
        if len(arguments) == 1 and isinstance(arguments[0], LongList | tree.Map):
            return derived(arguments[0], function, lambda: as_list(function.apply(*arguments)))  # type: ignore[arg-type]
        try:
            result = function.apply(*arguments)
        except InputError as error:
            raise InputError(f"{node.at}: for this example {error}") from None
        if isinstance(result, range):
            self._limits.check("states", result.stop - result.start, "the length of a range")
            return as_list(result)
        return result

    def _operation(self, node: tree.Operation, scope: Scope) -> tree.Data:
        user, joins = f"`{node.operator}`", node.operator == "+"
        first = self.expect(node.operands[0], scope, user, ("text", "int", "list") if joins else ("int",))
        allowed: Kinds = ("list",) if isinstance(first, tuple) else ITEM if joins else ("int",)
        operands = [first, *(self.expect(operand, scope, user, allowed) for operand in node.operands[1:])]
        if any(isinstance(operand, str) for operand in operands):
            operands = [str(operand) for operand in operands]
        if isinstance(first, tuple):
            return self._joined([operand for operand in operands if operand])
        try:
            result: tree.Data = functools.reduce(_OPERATIONS[node.operator], operands)
        except ZeroDivisionError:
            raise InputError(f"{node.at}: division by zero for this example") from None
        if not isinstance(result, int):
            self._limits.check("output_length", len(result), "a joined text")
        elif result.bit_length() > 63:
            raise InputError(f"{node.at}: the result does not fit in 64 bits for this example")
        return result

    def _joined(self, lists: list[tuple[tree.Item, ...]]) -> tree.Data:
        self._limits.check("output_length", sum(map(len, lists)), "a joined list")
        source = lists[0] if lists and all(isinstance(it, LongList) for it in lists) else None
        return lists[0] if len(lists) == 1 else derived(source, tuple(lists[1:]), lambda: as_list(sum(lists, ())))

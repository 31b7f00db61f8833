"""The keyword `x-grammarc`: an expression of the spec language that a string's value must be in.

Every name in one, but for `input`, is a param. Its kind is the first that all its uses in the schema allow.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache

from lark import Token

from grammarc.automata.passages import BOUNDARIES
from grammarc.errors import Position, SpecError
from grammarc.json.schemas import strings
from grammarc.json.schemas.document import MATCHING, Document, Schema
from grammarc.json.schemas.shape import Shape
from grammarc.spec import tree
from grammarc.spec.builtins import meaning
from grammarc.spec.functions import FUNCTIONS, Kinds
from grammarc.spec.grounded import Grounded
from grammarc.spec.syntax.build import NOTHING, alt, both, repeat
from grammarc.spec.syntax.source import Source
from grammarc.spec.syntax.statements import read_statements

_KEYWORD = "require "
_RESERVED = ("output", "target")


class _ExpressionSource(Source):
    """An expression is parsed as a `require` line, but positions are in the text that the user wrote."""

    def at(self, token: Token) -> Position:
        return self.at_offset(token.start_pos or 0)

    def at_offset(self, offset: int) -> Position:
        written = Source(self.name, self.text.removeprefix(_KEYWORD), self.limits)
        return written.at_offset(max(offset - len(_KEYWORD), 0))


class Groundings:
    """Each distinct expression is read once, so all the fields that have it share its automaton."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self._read: dict[str, tree.Expr] = {}
        self._outside: dict[tree.Expr, tree.Expr] = {}
        self._alike: dict[str, tree.Expr] = {}
        self._value, self._grounded = cache(_value), cache(_grounded)
        self._kinds: dict[str, Kinds] = {}

    def of(self, shape: Shape) -> tuple[tree.Expr, ...]:
        """The languages that a string of this shape must be in."""
        broken = (self._outside.setdefault(it, tree.Not(it)) for it in map(self._expression, shape.broken(MATCHING)))
        return tuple(dict.fromkeys([*map(self._expression, shape.having(MATCHING)), *broken]))

    def escaped(self, shape: Shape) -> tree.Expr:
        """What may stand between the quotes. Each alternative is a node of its own, which other fields may share."""
        first, *others = self.of(shape)
        low, high = shape.bounds("Length")
        if shape.scalars() is not None:
            return Grounded(both(first, *others, strings.unescaped(shape, self.document)), plain=True)
        if high is not None and high < low:
            return NOTHING
        conditions = (*others, *strings.conditions(shape, self.document))
        ways = first.items if isinstance(first, tree.Alt) else (first,)
        return alt(*(self._grounded(self._value(self._shared(way), conditions, low), high) for way in ways))

    def spelled(self, text: tree.Expr) -> tree.Expr:
        """Any language of values, as the inside of a string."""
        has_expression = bool(self._read) and not set(self._read.values()).isdisjoint(tree.walk(text))
        return (Grounded if has_expression else tree.Escaped)(text, plain=True)

    def _shared(self, node: tree.Expr) -> tree.Expr:
        return self._alike.setdefault(repr(node), node)

    def params(self) -> tuple[tree.Param, ...]:
        return tuple(tree.Param(name, kinds[0]) for name, kinds in self._kinds.items())

    def _expression(self, schema: Schema) -> tree.Expr:
        text, source = schema.keywords[MATCHING], self.document.source
        if text not in self._read:
            name = f"{source.name}, at {schema.pointer}/{MATCHING}"
            own = _ExpressionSource(name, _KEYWORD + text.strip(), source.limits)
            self._read[text] = _parse(own)
            source.warnings.extend(own.warnings)
            for variable, kinds in _uses(self._read[text], (), frozenset({"input"})):
                self._declare(variable, kinds)
        return self._read[text]

    def _declare(self, variable: tree.Variable, kinds: Kinds) -> None:
        name = variable.name
        if name in _RESERVED:
            raise SpecError(f"the name {name!r} is reserved; choose another", variable.at)
        before = self._kinds.get(name, kinds)
        self._kinds[name] = tuple(kind for kind in before if kind in kinds)
        if not self._kinds[name]:
            raise SpecError(f"{name!r} must be of the kind {kinds[0]} here, but {before[0]} elsewhere", variable.at)


def _value(expression: tree.Expr, conditions: tuple[tree.Expr, ...], shortest: int) -> tree.Expr:
    is_implied = shortest <= (isinstance(expression, tree.FromText) and expression.function in BOUNDARIES)
    return both(expression, *conditions, *([] if is_implied else [repeat(strings.CHARACTER, shortest)]))


def _grounded(value: tree.Expr, longest: int | None) -> tree.Expr:
    return Grounded(value, plain=True, longest=longest)


def _parse(source: Source) -> tree.Expr:
    wanted = f"{MATCHING!r} must be one expression, such as span(input)"
    if source.text == _KEYWORD:
        raise SpecError(wanted, source.at_offset(0))
    first, *others = read_statements(source)
    if others or not isinstance(first, tree.Require) or isinstance(first.body, tree.Tally):
        raise SpecError(wanted, (others or [first])[0].at)
    for node in tree.walk(first.body):
        if isinstance(node, tree.Beside | tree.Permutation):
            function = node.function if isinstance(node, tree.Beside) else "permutation"
            raise SpecError(f"{MATCHING!r} must be regular, which {function} is not", node.at)
        if isinstance(node, tree.Ref):
            name = node.name
            advice = f'for a value write copy({name}), span({name}) or one_of({name}), and for a text "{name}"'
            raise SpecError(f"{name!r} is no built-in, and a schema has no rules; {advice}", node.at)
    return first.body


def _uses(node: tree.Node, kinds: Kinds, known: frozenset[str]) -> Iterator[tuple[tree.Variable, Kinds]]:
    """Each variable below `node` that is not `known`, and what it may be there. `kinds` is what `node` may be."""
    if isinstance(node, tree.Variable) and node.name not in known:
        yield node, kinds
    for place, child in enumerate(tree.children(node)):
        inner = known | {node.variable} if isinstance(node, tree.Each) and child is node.body else known
        yield from _uses(child, _operand_kinds(node, kinds, place), inner)


def _operand_kinds(node: tree.Node, kinds: Kinds, place: int) -> Kinds:
    match node:
        case tree.FromText():
            return meaning(node).kinds
        case tree.Each():
            return "list", "map", "text"
        case tree.Measure():
            return "text", "list", "map"
        case tree.Call(function):
            return FUNCTIONS[function].arguments[place]
        case tree.Operation("+"):
            return tuple(kind for kind in kinds if kind != "map") or kinds
    return ("int",)

"""Reads the regex behind each terminal, with its lookarounds and lazy quantifiers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from lark import Token

from grammarc.errors import Position, SpecError
from grammarc.spec.readers.lark.definitions import Body, Definitions
from grammarc.spec.readers.lark.matching import Marks, Matcher
from grammarc.spec.readers.lark.patterns import Patterns
from grammarc.spec.syntax import charsets
from grammarc.spec.syntax.build import EMPTY, alt, both, seq
from grammarc.spec.syntax.regex import Item, LookaheadReader
from grammarc.spec.syntax.source import Source, check_nesting
from grammarc.spec.tree import Alt, And, Chars, Expr, Literal, Ranges, Ref, Repeat, Rule, Seq, walk


class Terminals:
    """Makes a rule for each terminal, and remembers the regex behind it."""

    def __init__(self, definitions: Definitions, source: Source) -> None:
        self.definitions = definitions
        self.source = source
        self.patterns = Patterns(definitions, source.limits)
        self.rules: list[Rule] = []
        self.marks = Marks()
        self.regexes: dict[Expr, Expr] = {}  # by the reference to the terminal's rule
        self.by_name: dict[str, Expr] = {}

    def named(self, name: str) -> Expr:
        definition = self.definitions.by_name[name]
        return self._read(definition.bodies, name, definition.at)

    def unnamed(self, body: Body) -> Expr:
        """A literal in a rule, or what follows `%ignore`."""
        tokens: list[Token] = list(body.tree.scan_values(lambda child: isinstance(child, Token)))
        if not tokens:
            raise SpecError(f"{body.source.name}: %ignore needs a terminal")
        at = body.source.at(tokens[0])
        name = "..".join(tokens) if body.tree.data != "expansions" else f"ignored on line {at.line}"
        return self._read([body], name, at)

    def define(self, head: str, body: Expr, hidden: bool = True) -> Expr:
        self.rules.append(Rule(head, body, hidden, at=body.at))
        return Ref(head, at=body.at)

    def _read(self, bodies: Sequence[Body], name: str, at: Position) -> Expr:
        if name not in self.by_name:
            pattern = self.patterns.join(bodies, name, at)
            regex = _TerminalReader(self, name, at).read(pattern.to_regexp())
            check_nesting([regex], self.source.limits, name)
            plain = pattern.type == "str" and not pattern.flags
            body = Literal(pattern.value, at=at) if plain else self._as_matched(regex)
            self.by_name[name] = self.define(name, body, hidden=not name.isidentifier())
            self.regexes[self.by_name[name]] = regex
        return self.by_name[name]

    def _is_marked(self, expr: Expr) -> bool:
        return any(node in self.marks.lazy or node in self.marks.behind for node in walk(expr))

    def _as_matched(self, expr: Expr) -> Expr:
        """`expr`, which runs to the terminal's end, with the effect of its lazy quantifiers and lookbehinds."""
        if not self._is_marked(expr):
            return expr
        if any(isinstance(node, And) for node in walk(expr)):  # a lookahead; the matcher gets what follows it
            if isinstance(expr, And):
                return both(self._as_matched(expr.items[0]), *expr.items[1:])
            if isinstance(expr, Alt):
                return alt(*map(self._as_matched, expr.items))
            if isinstance(expr, Seq) and not any(map(self._is_marked, expr.items[:-1])):
                return seq(*expr.items[:-1], self._as_matched(expr.items[-1]))
        states = Matcher(expr, self.marks, self.source.limits).states
        heads = [f"state {len(self.rules) + number}" for number in range(len(states))]
        for head, state in zip(heads, states, strict=True):
            moves = [seq(Chars(ranges, at=expr.at), Ref(heads[target])) for target, ranges in state.moves.items()]
            self.define(head, alt(*moves, *[EMPTY][: state.accepts]))
        return Ref(heads[0], at=expr.at)


class _TerminalReader(LookaheadReader):
    def __init__(self, terminals: Terminals, name: str, at: Position) -> None:
        super().__init__(terminals.source.limits, at)
        self.marks, self.warnings, self.name = terminals.marks, terminals.source.warnings, name

    def error(self, message: str) -> SpecError:
        return super().error(f"in the terminal {self.name}, {message}")

    def is_anchor(self, item: Item, names: Sequence[str], beside: Expr | None) -> bool:
        return False  # in Lark an anchor means an end of the whole text, not of the terminal

    def looks_ahead(self, item: Item) -> bool:
        return super().looks_ahead(item) or _is_boundary(item)

    def lookahead(self, item: Item, flags: int, rest: Expr) -> Expr:
        if _is_boundary(item) and rest is not EMPTY:
            return self.atom("AT", item[1], flags)
        if _is_boundary(item) or item[1][1].getwidth()[1] > shortest(rest):
            if item[0].name == "ASSERT" and rest is not EMPTY:
                raise self.error("a lookahead that may reach past the end from the middle is not supported")
            self.warnings.append(
                f"{self.at}: the terminal {self.name} has a lookahead past its end, which is dropped, "
                "so some texts that Lark rejects may be accepted"
            )
            if rest is EMPTY:
                return rest
        checked = super().lookahead(item, flags, rest)
        if isinstance(checked, And) and any(node in self.marks.behind for node in walk(checked.items[1])):
            raise self.error("a lookbehind inside a lookahead is not supported")
        return checked

    def atom(self, name: str, argument: Any, flags: int) -> Expr:
        if name == "AT" and "BOUNDARY" not in argument.name:
            raise self.error("an anchor (^ or $) is not supported")
        if name in ("ASSERT", "ASSERT_NOT") and argument[0] < 0:
            before = self.sequence(list(argument[1]), flags, None, None)
            if not isinstance(before, Chars):
                raise self.error("a lookbehind of more than one character is not supported")
            mark = Seq((), at=self.at)
            self.marks.behind[mark] = before.ranges if name == "ASSERT" else charsets.complement(before.ranges)
            return mark
        expr = super().atom(name, argument, flags)
        if name == "MIN_REPEAT":
            self.marks.lazy.add(expr)
        return expr


def _is_boundary(item: Item) -> bool:
    return item[0].name == "AT" and "BOUNDARY" in item[1].name


def shortest(regex: Expr) -> int:
    """A lower bound on the length of a match."""
    return _outline(regex, {})[0]


def first_characters(regex: Expr) -> Ranges:
    """All that a match can start with, and perhaps more."""
    return _outline(regex, {})[1]


def _outline(regex: Expr, known: dict[Expr, tuple[int, Ranges]]) -> tuple[int, Ranges]:
    if isinstance(regex, Chars):
        return 1, regex.ranges
    if isinstance(regex, And):
        return _outline(regex.items[0], known)
    if isinstance(regex, Repeat):
        length, first = _outline(regex.body, known)
        return (length * regex.low if isinstance(regex.low, int) else 0), first
    assert isinstance(regex, Seq | Alt)
    if regex not in known:
        parts = [_outline(item, known) for item in regex.items]
        lengths = [length for length, _ in parts]
        if isinstance(regex, Seq):
            parts = parts[: next((index + 1 for index, length in enumerate(lengths) if length), None)]
        length = sum(lengths) if isinstance(regex, Seq) else min(lengths, default=0)
        known[regex] = length, charsets.merged(pair for _, first in parts for pair in first)
    return known[regex]

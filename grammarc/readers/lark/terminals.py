"""Reads the regex behind each terminal, with its lookarounds and lazy quantifiers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from lark import Token

from grammarc.errors import Position, SpecError
from grammarc.readers.lark.backtracking import Backtracker
from grammarc.readers.lark.definitions import Definitions, ParsedBody
from grammarc.readers.lark.patterns import Patterns
from grammarc.spec.syntax import charsets
from grammarc.spec.syntax.assertions import Assertion, has_assertions
from grammarc.spec.syntax.regex import RegexReader
from grammarc.spec.syntax.source import Source, check_nesting
from grammarc.spec.tree import Alt, Chars, Expr, Literal, Ranges, Ref, Repeat, Rule, Seq, walk


class Terminals:
    """Makes a rule for each terminal, and remembers the regex behind it."""

    def __init__(self, definitions: Definitions, source: Source) -> None:
        self.definitions = definitions
        self.source = source
        self.patterns = Patterns(definitions, source.limits)
        self.rules: list[Rule] = []
        self.lazy: set[Expr] = set()
        self.regexes: dict[Expr, Expr] = {}  # by the reference to the terminal's rule
        self.by_name: dict[str, Expr] = {}

    def named(self, name: str) -> Expr:
        definition = self.definitions.by_name[name]
        return self._read(definition.bodies, name, definition.at)

    def unnamed(self, body: ParsedBody) -> Expr:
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

    def _read(self, bodies: Sequence[ParsedBody], name: str, at: Position) -> Expr:
        if name not in self.by_name:
            pattern = self.patterns.join(bodies, name, at)
            reader = _TerminalReader(self, name, at)
            regex = reader.sequence(*reader.parse(pattern.to_regexp(), ""), None, None)
            check_nesting([regex], self.source.limits, name)
            plain = pattern.type == "str" and not pattern.flags
            body = Literal(pattern.value, at=at) if plain else self._as_matched(regex, name, at)
            self.by_name[name] = self.define(name, body, hidden=not name.isidentifier())
            self.regexes[self.by_name[name]] = regex
        return self.by_name[name]

    def _as_matched(self, regex: Expr, name: str, at: Position) -> Expr:
        """`regex`, with the effect of its lazy quantifiers and assertions."""
        if not has_assertions(regex) and self.lazy.isdisjoint(walk(regex)):
            return regex
        backtracker = Backtracker(regex, self.source.limits, self.lazy)
        automaton = backtracker.automaton()
        if backtracker.looks_outside:
            self.source.warnings.append(
                f"{at}: the terminal {name} has a lookahead past its end or a lookbehind past its start; "
                "the text there is not checked, so some texts that Lark rejects may be accepted"
            )
        return automaton


class _TerminalReader(RegexReader):
    def __init__(self, terminals: Terminals, name: str, at: Position) -> None:
        super().__init__(terminals.source.limits, at)
        self.lazy, self.name = terminals.lazy, name

    def error(self, message: str) -> SpecError:
        return super().error(f"in the terminal {self.name}, {message}")

    def atom(self, name: str, argument: Any, flags: int) -> Expr:
        expr = super().atom(name, argument, flags)
        if name == "MIN_REPEAT":
            self.lazy.add(expr)
        return expr


def first_characters(regex: Expr) -> Ranges:
    """All the characters that a match can start with, and perhaps more."""
    return _start_of(regex, {})[1]


def _start_of(regex: Expr, known: dict[Expr, tuple[bool, Ranges]]) -> tuple[bool, Ranges]:
    """Whether a match may be empty, and the characters that it can start with."""
    if isinstance(regex, Chars):
        return False, regex.ranges
    if isinstance(regex, Assertion):
        return True, ()
    if isinstance(regex, Repeat):
        may_be_empty, first = _start_of(regex.body, known)
        return may_be_empty or regex.low == 0, first
    assert isinstance(regex, Seq | Alt)
    if regex not in known:
        parts = [_start_of(item, known) for item in regex.items]
        empties = [may_be_empty for may_be_empty, _ in parts]
        if isinstance(regex, Seq) and not all(empties):
            parts = parts[: empties.index(False) + 1]
        may_be_empty = all(empties) if isinstance(regex, Seq) else any(empties)
        known[regex] = may_be_empty, charsets.merged(pair for _, first in parts for pair in first)
    return known[regex]

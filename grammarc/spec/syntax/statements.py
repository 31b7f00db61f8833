"""Turns the parse tree of a `.cfg` spec into statements: syntax-tree nodes, and the directives that get folded in."""

from __future__ import annotations

import codecs
import re
from dataclasses import dataclass
from typing import Any, get_args

from lark import Token, v_args

from grammarc.errors import Position, SpecError, did_you_mean
from grammarc.spec import tree
from grammarc.spec.builtins import BUILT_INS, FromLanguages, FromValueAlone, FromValueAndLanguage
from grammarc.spec.functions import ENTRY, FUNCTIONS, INDEX, ITEM, Kinds, kind_of
from grammarc.spec.syntax.build import both
from grammarc.spec.syntax.operators import Operators
from grammarc.spec.syntax.parser import MISTAKES, parse
from grammarc.spec.syntax.regex import read_regex
from grammarc.spec.syntax.source import Source, check_nesting
from grammarc.spec.tree import Constant, Expr, Node, Value

_ESCAPE = re.compile(r"\\(?:N\{[ -z]*\}|[0-3][0-7]{2}|[0-7]{1,2}|x[0-9a-fA-F]{0,2}|[uU][0-9a-fA-F]*|[\n\\'\"abfnrtvN])")
_FEATURES = re.compile(r"""^[^#"'\n]*\w(?=\[)""", re.M)
_FEATURES_IN_A_HEAD = re.compile(r"^[^\S\n]*[\w/-]+(?=\[.*->)", re.M)
FUNCTION_NAMES = ("len", "count", "findall", "min", "max", *filter(str.isidentifier, FUNCTIONS))
_DEAREST_MISTAKE = 100  # a million of them still fit in the search's sums


@dataclass(frozen=True, eq=False)
class UnitLine(Node):
    side: str  # "input" or "output"
    unit: tree.Unit
    is_json: bool = False


@dataclass(frozen=True, eq=False)
class StartLine(Node):
    rule: tree.Ref


@dataclass(frozen=True, eq=False)
class IgnoreLine(Node):
    filler: Expr


@dataclass(frozen=True, eq=False)
class RecoverLine(Node):
    rule: tree.Rule


@dataclass(frozen=True, eq=False)
class DataLine(Node):
    tokens: Expr


@dataclass(frozen=True, eq=False)
class UndefinedLine(Node):
    """`%undefined empty`"""


@dataclass(frozen=True, eq=False)
class ImportedName(Node):
    name: str
    alias: str


@dataclass(frozen=True, eq=False)
class ImportLine(Node):
    target: str
    names: tuple[ImportedName, ...]


def read_statements(source: Source) -> list[Node]:
    try:
        parsed, require_lines = parse(source)
    except SpecError:
        _refuse_features(source, _FEATURES_IN_A_HEAD)
        raise
    if source.name.lower().endswith(".fcfg"):
        _refuse_features(source, _FEATURES)
    statements = _Statements(source, require_lines).build(parsed)
    check_nesting(statements, source.limits, source.name)
    return statements


def _refuse_features(source: Source, sign: re.Pattern[str]) -> None:
    if found := sign.search(source.text):
        message = "a feature grammar (NLTK's .fcfg) is not supported; write a rule for each value of a feature"
        raise SpecError(f"{message}, as in NP_sg and NP_pl", source.at_offset(found.end())) from None


def unescape(body: str, at: Position) -> str:
    """Applies Python's backslash escapes. As in Python, an unknown one keeps its backslash."""

    def decode(escape: re.Match[str]) -> str:
        try:
            return codecs.decode(escape[0], "unicode_escape")
        except UnicodeDecodeError:
            raise SpecError(f"bad escape {escape[0]}; a backslash itself is written \\\\", at) from None

    return _ESCAPE.sub(decode, body)


@v_args(inline=True)
class _Statements(Operators[list[Node]]):
    """One method for each rule of `cfg.lark`."""

    def __init__(self, source: Source, require_lines: dict[int | None, str]) -> None:
        super().__init__(source)
        self.require_lines = require_lines

    def _string(self, token: Token) -> str:
        return unescape(token[1:-1], self.at(token))

    def _one_of(self, token: Token, what: str, *known: str) -> Any:
        if token not in known:
            hint = did_you_mean(token, known) or f"; use {', '.join(known[:-1])} or {known[-1]}"
            raise SpecError(f"unknown {what} {token.value!r}{hint}", self.at(token))
        return token.value

    def _expect_output(self, subject: Value) -> None:
        if not (isinstance(subject, tree.Variable) and subject.name == "output"):
            raise SpecError("the left side of a comparison must measure output", subject.at)

    # Statements

    def start(self, *statements: Node) -> list[Node]:
        return list(statements)

    def require(self, keyword: Token, body: Expr) -> Node:
        line = self.require_lines[keyword.start_pos]
        if line == "require":
            raise SpecError('require needs a language; for the empty output, write require ""', self.at(keyword))
        return tree.Require(body, line, at=self.at(keyword))

    def tally(self, function: Token, *parts: Any) -> Expr:
        *pattern, subject, operator, bound = parts
        self._expect_output(subject)
        at = self.at(function)
        return tree.Tally(pattern[0] if pattern else tree.AnySymbol(at=at), operator.value, bound, at=at)

    def let(self, name: Token, value: Value) -> Node:
        return tree.Let(name.value, value, at=self.at(name))

    def param(self, name: Token, declared: Token | None, default: Value | None) -> Node:
        kind = self._one_of(declared, "kind of param", *get_args(tree.Kind)) if declared else None
        if default is None:
            return tree.Param(name.value, kind or "text", at=self.at(name))
        if not isinstance(default, Constant):
            raise SpecError("a param's default is an integer, a quoted text, a list or a map, written out", default.at)
        actual = kind_of(default.value)
        if kind not in (None, actual):
            raise SpecError(f"the param {name.value!r} is declared {kind}, but its default is {actual}", default.at)
        return tree.Param(name.value, actual, default.value, at=self.at(name))

    def unit(self, directive: Token, unit: Token) -> Node:
        side, at = directive.lstrip("% "), self.at(directive)
        if side == "output" and unit == "json":
            return UnitLine(side, "chars", is_json=True, at=at)
        return UnitLine(side, self._one_of(unit, "unit", "chars", "words"), at=at)

    def start_rule(self, name: Token) -> Node:
        return StartLine(tree.Ref(name.value, at=self.at(name)), at=self.at(name))

    def ignore(self, directive: Token, filler: Expr) -> Node:
        if _is_blank(filler):
            raise SpecError('%ignore needs a filler, as in %ignore " "', self.at(directive))
        return IgnoreLine(filler, at=self.at(directive))

    def cost(self, edit: Token, pattern: Expr, price: Token) -> Node:
        kind = self._one_of(edit, "edit", "insert", "delete", "substitute")
        if (amount := self.source.integer(price)) < 1:
            raise SpecError("a cost must be a positive integer", self.at(price))
        return tree.Cost(kind, amount, None if _is_blank(pattern) else pattern, at=self.at(edit))

    def recover(self, rule: tree.Rule) -> Node:
        return RecoverLine(rule, at=rule.at)

    def data(self, directive: Token, tokens: Expr) -> Node:
        if _is_blank(tokens):
            raise SpecError("%data needs the tokens that are data, as in %data [0-9]", self.at(directive))
        return DataLine(tokens, at=self.at(directive))

    def undefined(self, meaning: Token) -> Node:
        if meaning != "empty":
            raise SpecError("write %undefined empty", self.at(meaning))
        return UndefinedLine(at=self.at(meaning))

    def import_(self, target: Token, *names: ImportedName) -> Node:
        return ImportLine(self._string(target) if target.type == "STRING" else target.value, names, at=self.at(target))

    def imported(self, name: Token, alias: Token | None) -> Node:
        return ImportedName(name.value, (alias or name).value, at=self.at(name))

    # Languages

    def intersection(self, *items: Expr) -> Expr:
        if any(map(_is_blank, items)):
            at = next((item.at for item in items if item.at), None)
            raise SpecError("& needs a language on each side; to continue a line, start the next with &", at)
        return both(*items)

    def complement(self, tilde: Token, body: Expr) -> Expr:
        return tree.Not(body, at=self.at(tilde))

    def exactly(self, body: Expr, brace: Token, count: Value) -> Expr:
        return self.between(body, brace, count, count)

    def between(self, body: Expr, brace: Token, *counts: Value | None) -> Expr:
        low, high = (c.value if isinstance(c, Constant) and isinstance(c.value, int) else c for c in counts)
        return self._repeated(body, low, high, self.at(brace))

    def literal(self, token: Token) -> Expr:
        return tree.Literal(self._string(token) if token.type == "STRING" else "", at=self.at(token))

    def character_class(self, token: Token) -> Expr:
        if re.fullmatch(r"\[[01]?\.[0-9]+\]", token) and not self.source.warnings:
            self.source.warnings.append(f"{self.at(token)}: {token} is a class of characters, not a probability")
        return read_regex(token.value, "", self.source.limits, self.at(token))

    def regex(self, token: Token) -> Expr:
        pattern, _, flags = token[1:].rpartition("/")
        return read_regex(pattern, flags, self.source.limits, self.at(token))

    def from_text(self, function: Token, value: Value) -> Expr:
        if isinstance(built_in := BUILT_INS[function], FromValueAlone):
            return built_in.node(value, at=self.at(function))
        return tree.FromText(function.value, value, at=self.at(function))

    def each(self, function: Token, body: Expr, variable: Token, items: Value) -> Expr:
        return tree.Each(function.value, body, variable.value, items, at=self.at(function))

    def from_languages(self, function: Token, *operands: Expr) -> Expr:
        built_in, at = BUILT_INS[function], self.at(function)
        assert isinstance(built_in, FromLanguages)
        if not built_in.arity and len(operands) == 1 and _is_blank(operands[0]):
            operands = ()
        if len(operands) != built_in.arity:
            several = f"{built_in.arity} languages, with commas between them"
            wanted = {0: "no argument", 1: "one language"}.get(built_in.arity, several)
            raise SpecError(f"{function} takes {wanted}", at)
        return built_in.node(*operands, at=at)

    def from_both(self, function: Token, value: Value, language: Expr) -> Expr:
        built_in, at = BUILT_INS[function], self.at(function)
        if isinstance(built_in, FromValueAndLanguage):
            return built_in.node(value, language, at=at)
        if not isinstance(value, tree.Variable):
            raise SpecError(f"{function} takes a plain name and a language, as in {function}(tag, Name)", value.at)
        return tree.Naming(function.value, value.name, language, at=at)

    def mistake(self, kind: Token, *parts: Any) -> Expr:
        *operands, price = parts
        at, reads, writes = self.at(kind), kind != "insert", kind in ("respell", "insert")
        if len(operands) != reads + writes or (writes and not isinstance(operands[-1], tree.Literal)):
            raise SpecError(f"write {MISTAKES[kind]}", at)
        if any(isinstance(node, tree.Mistake) for node in tree.walk(*operands)):
            raise SpecError(f"{kind} cannot hold another mistake; write them one after the other", at)
        cost = 1 if price is None else self.source.integer(price)
        if not 1 <= cost <= _DEAREST_MISTAKE:
            raise SpecError(f"the cost of a mistake is from 1 to {_DEAREST_MISTAKE}, not {cost}", at)
        body = operands[0] if reads else tree.Literal("", at=at)
        return tree.Mistake(kind.value, body, operands[-1].text if writes else "", cost, at=at)

    # Values

    def operations(self, first: Value, *rest: Any) -> Value:
        operands = [first]
        for index in range(0, len(rest), 2):  # a run of one operator makes one node
            operands.append(rest[index + 1])
            if index + 2 == len(rest) or rest[index + 2] != rest[index]:
                operands = [tree.Operation(rest[index].value, tuple(operands), at=self.at(rest[index]))]
        return operands[0]

    def signed(self, sign: Token, value: Value) -> Value:
        at = self.at(sign)
        if isinstance(value, Constant) and isinstance(value.value, int):
            return Constant(-value.value if sign == "-" else value.value, at=at)
        return tree.Operation(sign.value, (Constant(0, at=at), value), at=at)

    def integer(self, token: Token) -> Value:
        return Constant(self.source.integer(token), at=self.at(token))

    def text(self, token: Token) -> Value:
        return Constant(self._string(token), at=self.at(token))

    def listed(self, bracket: Token, *items: Value) -> Value:
        message = "the items of a list are quoted texts or integers, written out"
        return Constant(tuple(_written_out(item, ITEM, message) for item in items), at=self.at(bracket))

    def mapped(self, brace: Token, *parts: Any) -> Value:
        entries, message = tree.Map(), "the entries of a map are quoted texts, integers, lists or maps, written out"
        for key, entry in zip(parts[::2], parts[1::2], strict=True):
            if self._string(key) in entries:
                raise SpecError(f"the map has the key {key} already", self.at(key))
            entries[self._string(key)] = _written_out(entry, ENTRY, message)
        return Constant(entries, at=self.at(brace))

    def index(self, subject: Value, bracket: Token, key: Value) -> Value:
        return tree.Call(INDEX, (subject, key), at=self.at(bracket))

    def variable(self, name: Token) -> Value:
        return tree.Variable(name.value, at=self.at(name))

    def function(self, name: Token, *arguments: Value) -> Value:
        function, at = self._one_of(name, "function", *FUNCTION_NAMES), self.at(name)
        if function in FUNCTIONS:
            most = len(FUNCTIONS[function].arguments)
            counts = range(most - FUNCTIONS[function].optional, most + 1)
            if len(arguments) not in counts:
                raise SpecError(f"{name} takes {' or '.join(map(str, counts))} value{'s' * (most > 1)}", at)
            return tree.Call(function, arguments, at=at)
        if (function == "len") != (len(arguments) == 1):
            raise SpecError(f"{name} takes {'one value' if function == 'len' else 'two or more values'}", at)
        return tree.Measure(arguments[0], at=at) if function == "len" else tree.Operation(function, arguments, at=at)

    def count(self, name: Token, pattern: Expr, subject: Value) -> Value:
        return tree.Measure(subject, pattern, at=self.at(name))

    def findall(self, name: Token, pattern: Expr, subject: Value) -> Value:
        return tree.Stretches(subject, pattern, at=self.at(name))


def _written_out(value: Value, kinds: Kinds, message: str) -> Any:
    if not (isinstance(value, Constant) and kind_of(value.value) in kinds):
        raise SpecError(message, value.at)
    return value.value


def _is_blank(expr: Expr) -> bool:
    return isinstance(expr, tree.Seq) and not expr.items

"""Reads GBNF, the grammar format of llama.cpp, which XGrammar and transformers-CFG call EBNF."""

from __future__ import annotations

import re
from pathlib import Path

from lark import Token, v_args

from grammarc.errors import SpecError, did_you_mean
from grammarc.spec import tree
from grammarc.spec.syntax import charsets
from grammarc.spec.syntax.module import Module
from grammarc.spec.syntax.operators import Operators
from grammarc.spec.syntax.source import Source, check_nesting, lalr_parser
from grammarc.spec.tree import Expr, Origin, Ref, Require, Rule, Spec

_CHARACTER = r"\\x[0-9a-fA-F]{2}|\\u[0-9a-fA-F]{4}|\\U[0-9a-fA-F]{8}|\\.|."
_CHARACTERS = re.compile(_CHARACTER, re.S)
_MEMBERS = re.compile(f"({_CHARACTER})(?:-({_CHARACTER}))?", re.S)
_CONTROLS = dict(zip("abefnrtv0", "\a\b\x1b\f\n\r\t\v\0", strict=True))


def read(source: Source) -> Module:
    rules = _GbnfRules(source).build(source.parse(lalr_parser(Path(__file__).with_suffix(".lark")), _explain))
    check_nesting(rules, source.limits, source.name)
    heads: dict[str, Rule] = {}
    for rule in rules:
        if heads.setdefault(rule.head, rule) is not rule:
            raise SpecError(f"the rule {rule.head!r} is already defined", rule.at)
    if "root" not in heads:
        hint = did_you_mean("root", heads)
        raise SpecError(f"a GBNF grammar starts from a rule named 'root', and has none{hint}", source.at_offset(0))
    require = Require(Ref("root", at=heads["root"].at), "require root", at=heads["root"].at)
    return Module(Spec(Origin(source.name, "gbnf", source.text), tuple(rules), (require,), output_unit="chars"))


def _explain(text: str, offset: int) -> str:
    rest = text[offset : offset + 80].partition("\n")[0]
    if token := re.match(r"!?<[^\s>]+>", rest):
        return f"the token reference {token[0]} is not supported, as a spec describes text; put the text in quotes"
    if rest.startswith("=") and text.endswith("(", 0, offset):
        return "a lookahead (=...) is not supported"
    if re.match(r"[\w-]+\s*(=|:(?!:=)|->)", rest):
        return "a GBNF rule is written name ::= body"
    if not rest:
        return "unexpected end of the grammar; is a bracket left open?"
    if re.match(r"([\w-]+\s*)?::=", rest):
        return "a new rule cannot start here; is a bracket left open?"
    if rest[0] in "\"'[":
        return f"this {'class' if rest[0] == '[' else 'literal'} is not closed, or stands outside a rule"
    return f"unexpected {rest[0]!r}"


@v_args(inline=True)
class _GbnfRules(Operators[list[Rule]]):
    def _character(self, written: str, token: Token) -> str:
        if len(written) == 1:
            return written
        if len(written) > 2 and int(written[2:], 16) <= tree.MAX_CODE_POINT:
            return chr(int(written[2:], 16))
        if written[1] in _CONTROLS or not written[1].isalnum():
            return _CONTROLS.get(written[1], written[1])
        raise SpecError(f"the escape {written} is not supported", self.at(token))

    def start(self, *rules: Rule) -> list[Rule]:
        return list(rules)

    def exactly(self, body: Expr, count: Token) -> Expr:
        return self.between(body, count, count)

    def between(self, body: Expr, *counts: Token | None) -> Expr:
        low, high = (self.source.integer(count) if count else None for count in counts)
        return self._repeated(body, low, high, self.at(counts[0]) if counts[0] else body.at)

    def literal(self, token: Token) -> Expr:
        text = "".join(self._character(written, token) for written in _CHARACTERS.findall(token[1:-1]))
        return tree.Literal(text, at=self.at(token))

    def character_class(self, token: Token) -> Expr:
        ranges = []
        for first, last in _MEMBERS.findall(token[1:-1].removeprefix("^")):
            ranges.append((ord(self._character(first, token)), ord(self._character(last or first, token))))
            if ranges[-1][0] > ranges[-1][1]:
                raise SpecError(f"the range {first}-{last} runs backwards", self.at(token))
        members = charsets.merged(ranges)
        return tree.Chars(charsets.complement(members) if token.startswith("[^") else members, at=self.at(token))

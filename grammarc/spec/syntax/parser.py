"""Parses `.cfg` text with Lark's LALR parser, in time linear in its length.

The grammar is `cfg.lark`. Between Lark's lexer and its parser, `_TokenAdjuster` settles the two things that a grammar
cannot: whether a line goes on, and whether a name is a keyword or a built-in.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from lark import Token, Tree
from lark.exceptions import UnexpectedInput, UnexpectedToken
from lark.lark import PostLex

from grammarc.errors import SpecError
from grammarc.spec.builtins import (
    BUILT_INS,
    Comprehension,
    FromLanguages,
    FromNameAndLanguage,
    FromValue,
    FromValueAlone,
    FromValueAndLanguage,
)
from grammarc.spec.syntax.diagnosis import explain
from grammarc.spec.syntax.source import Source, lalr_parser

# The terminal of each kind of built-in.
_CALLS = {
    FromValue: "FROM_VALUE",
    FromValueAlone: "FROM_VALUE",
    FromLanguages: "FROM_LANGUAGES",
    FromValueAndLanguage: "FROM_BOTH",
    FromNameAndLanguage: "FROM_BOTH",
    Comprehension: "EACH",
}
_TALLIES = {"count": "TALLY_COUNT", "len": "TALLY_LEN"}
MISTAKES = {"respell": 'respell(A, "text")', "insert": 'insert("text")', "drop": "drop(A)", "escape": "escape(A)"}
"""The calls that only an error production may make, and how each is written."""
NAME = r"\w(?:[\w/^<>]|-(?!>))*"
_HEADS = re.compile(rf"^[^\S\n]*({NAME})(?:[^\S\n]|\\\n)*(?:->|→|::=)", re.M)
_IMPORTS = re.compile(r"""^[^\S\n]*% *import\b *(?:"[^"\n]*"|'[^'\n]*'|[^(\n"' ]+) *\(([^()]*)\)""", re.M)
_LOOP = re.compile(r"\s+[^\W\d]\w*\s+in\b")
_COMPARED = re.compile(r"\(.*\boutput\s*\)\s*[<>=!]")
_LINE_END = re.compile(r"[^\S\n]*(?:#|\n|\Z)")


class _KeepNewlines(PostLex):
    """Makes the lexer report a line's end in every state, since inside brackets one may come anywhere."""

    always_accept = ("_NL",)

    def process(self, stream: Iterator[Token]) -> Iterator[Token]:
        return stream


class _TokenAdjuster:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.rule_names = set(_HEADS.findall(source.text))
        for listed in _IMPORTS.findall(source.text):
            self.rule_names.update(words[-1] for item in listed.split(",") if (words := item.split()))
        self.statement: list[Token] = []
        self.open: list[int] = []  # where in the statement each open bracket is
        self.require_lines: dict[int | None, str] = {}  # by offset

    def adjust(self, tokens: Iterable[Token]) -> Iterator[Token]:
        for token in tokens:
            if token.type == "_NL":
                if self.open or self.source.text.startswith(("|", "&"), token.end_pos):
                    continue
            else:
                if token.type == "NAME":
                    token.type = self.kind_of_name(token)
                elif token.type in ("LPAR", "BRACE", "BRACKET"):
                    self.open.append(len(self.statement))
                    self.source.limits.check("nesting", len(self.open), f"the nesting in {self.source.name}")
                self.statement.append(token)
            yield token
            if token.type in ("RPAR", "RBRACE", "RSQB"):  # only now that the parser has taken it
                self.open.pop()
            elif token.type == "_NL":
                self.end_statement()

    def end_statement(self) -> None:
        if self.statement and self.statement[0].type == "REQUIRE":
            words, end = [], self.statement[0].start_pos
            for token in self.statement:
                words.append(token if token.start_pos == end else f" {token}")
                end = token.end_pos
            self.require_lines[self.statement[0].start_pos] = "".join(words)
        self.statement = []

    def kind_of_name(self, name: Token) -> str:
        text, end = self.source.text, name.end_pos or 0
        first = self.statement[0].type if self.statement else None
        if first in ("_IMPORT", "_START", None):
            return "NAME"
        if first == "_COST" and not self.open and name.isascii() and name.isdigit() and _LINE_END.match(text, end):
            return "PRICE"
        if name == "for" and self.open and self.statement[self.open[-1] - 1].type == "EACH" and _LOOP.match(text, end):
            return "_FOR"
        called, shadowed = text.startswith("(", end), name in self.rule_names
        if called and name in _TALLIES and self.statement[-1].type == "REQUIRE":
            return _TALLIES[name] if not shadowed or _COMPARED.match(text, end) else "NAME"
        if called and first == "_RECOVER" and name in MISTAKES:
            return "MISTAKE"
        if shadowed:
            return "NAME"
        if name == "ε":
            return "EPSILON"
        return _CALLS[type(BUILT_INS[name])] if called and name in BUILT_INS else "NAME"


def parse(source: Source) -> tuple[Tree[Any], dict[int | None, str]]:
    """The parse tree, and each `require` on one line without its comments, by its offset in the text."""
    tokens = _TokenAdjuster(source)
    parser: Any = lalr_parser(Path(__file__).with_name("cfg.lark"), _KeepNewlines).parse_interactive(source.text)
    offset = len(source.text)
    try:
        for token in tokens.adjust(parser.lexer_thread.lex(parser.parser_state)):
            parser.feed_token(token)
        tree: Tree[Any] = parser.feed_eof()
    except UnexpectedInput as error:
        if not (isinstance(error, UnexpectedToken) and error.token.type == "$END"):
            offset = error.pos_in_stream or 0
        read = [token for token in tokens.statement if (token.start_pos or 0) < offset]
        unclosed = [read[index] for index in tokens.open if index < len(read)]
        message, offset = explain(source.text, offset, read, unclosed, parser.accepts(), BUILT_INS)
        raise SpecError(message, source.at_offset(offset)) from None
    tokens.end_statement()
    return tree, tokens.require_lines

"""How GBNF and Lark write productions. Rules have numbers for names, so users' text stands only inside terminals."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import NamedTuple

from grammarc.engine import FIRST_SURROGATE, LAST_SURROGATE
from grammarc.export.productions import ROOT, Body, Productions
from grammarc.spec.syntax import charsets
from grammarc.units import Ranges

SURROGATES: Ranges = ((FIRST_SURROGATE, LAST_SURROGATE),)
_NAMED_ESCAPES = {"\n": r"\n", "\r": r"\r", "\t": r"\t"}
_LAST_OF_FOUR_DIGITS = 0xFFFF


class Notation(NamedTuple):
    """The start rule's name, the sign after a head, the empty body, and a function that writes adjacent terminals."""

    root: str
    defines: str
    empty: str
    terminals: Callable[[Iterable[Ranges]], Iterator[str]]


def _character(code: int, special: str, escape: Callable[[str], str]) -> str:
    """One character, escaped if need be. The escape is never \\x, after which XGrammar reads any number of digits."""
    char = chr(code)
    if char in special:
        return escape(char)
    if char.isprintable():
        return char
    return _NAMED_ESCAPES.get(char) or (rf"\u{code:04x}" if code <= _LAST_OF_FOUR_DIGITS else rf"\U{code:08x}")


def _quoted(codes: Iterable[int]) -> str:
    return '"' + "".join(_character(code, '"\\', "\\".__add__) for code in codes) + '"'


def _bracketed(ranges: Ranges, special: str, escape: Callable[[str], str]) -> str:
    others = charsets.without(charsets.complement(ranges), SURROGATES)
    is_negated = 0 < len(others) < len(ranges)
    spans = (
        "-".join(_character(code, special, escape) for code in dict.fromkeys(span))
        for span in (others if is_negated else ranges)
    )
    return f"[{'^' * is_negated}{''.join(spans)}]"


def _is_one_character(ranges: Ranges) -> bool:
    return ranges[0][0] == ranges[-1][1]


def _gbnf_terminals(run: Iterable[Ranges]) -> Iterator[str]:
    """llama.cpp has no escape for ^ or -, so the marks of a class are written by their codes."""
    for is_literal, sets in itertools.groupby(run, _is_one_character):
        if is_literal:
            yield _quoted(ranges[0][0] for ranges in sets)
        else:
            yield from (_bracketed(ranges, "[]^-\\", lambda char: rf"\u{ord(char):04x}") for ranges in sets)


def _lark_terminals(run: Iterable[Ranges]) -> Iterator[str]:
    """Each terminal is one character. llguidance's lexer takes the longest terminal and never goes back, so a terminal
    "ab" would keep it from reading "a" and then "bc"."""
    for ranges in run:
        is_literal = _is_one_character(ranges) and ranges[0][0] <= _LAST_OF_FOUR_DIGITS
        yield _quoted([ranges[0][0]]) if is_literal else "/" + _bracketed(ranges, "[]^-\\/", "\\".__add__) + "/"


NOTATIONS = {
    "gbnf": Notation("root", " ::=", '""', _gbnf_terminals),
    "lark": Notation("start", ":", "", _lark_terminals),
}


def written(rules: Productions[Ranges], notation: Notation) -> str:
    """One rule a line. X → α X | β is written as α* β, which every engine reads faster."""

    def name(rule: int) -> str:
        return notation.root if rule == ROOT else f"r{rule}"

    @cache
    def items(body: Body[Ranges]) -> list[str]:
        runs = itertools.groupby(body, lambda symbol: isinstance(symbol, int))
        return [it for are_rules, run in runs for it in (map(name, run) if are_rules else notation.terminals(run))]  # type: ignore[arg-type]

    def choice(bodies: list[Body[Ranges]]) -> str:
        return " | ".join(" ".join(items(body)) for body in bodies)

    def group(bodies: list[Body[Ranges]]) -> str:
        return choice(bodies) if len(bodies) == len(items(bodies[0])) == 1 else f"({choice(bodies)})"

    def right_side(head: int, bodies: list[Body[Ranges]]) -> str:
        loops = [body[:-1] for body in bodies if body[-1:] == (head,)]
        exits = [body for body in bodies if body and body[-1] != head]
        parts = [group(loops) + "*"] if loops else []
        if exits and () in bodies:
            parts.append(group(exits) + "?")
        elif exits:
            parts.append(group(exits) if loops and len(exits) > 1 else choice(exits))
        return " ".join(parts) or notation.empty

    return "".join(
        f"{name(head)}{notation.defines} {right_side(head, it)}".rstrip() + "\n" for head, it in rules.items()
    )

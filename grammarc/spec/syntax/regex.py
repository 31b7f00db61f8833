"""Regexes as syntax trees. Python's own parser reads them, so the syntax and the classes are exactly those of `re`."""

from __future__ import annotations

import importlib
import re
import warnings
from collections.abc import Sequence
from functools import cache
from typing import Any, TypeAlias

from grammarc.errors import Position, SpecError
from grammarc.limits import Limits
from grammarc.spec.syntax import charsets
from grammarc.spec.syntax.assertions import Assertion, Threader, has_assertions
from grammarc.spec.syntax.build import ANYTHING, EMPTY, NOTHING, alt, optional, seq
from grammarc.spec.tree import And, Chars, Expr, Not, Pattern, Ranges, Repeat

Item: TypeAlias = tuple[Any, Any]
"""An operation and its argument, as `re`'s parser gives them."""

_parser: Any = importlib.import_module("re._parser")  # it has no type stubs

_FLAGS = {"i": re.I, "s": re.S, "m": re.M, "x": re.X, "a": re.A, "u": re.U}
_STARTS, _ENDS = ("AT_BEGINNING", "AT_BEGINNING_STRING"), ("AT_END", "AT_END_STRING")
_START = Assertion(Chars(charsets.EVERY), ahead=False, positive=False)
_END = Assertion(Chars(charsets.EVERY), ahead=True, positive=False)
_REFUSED = {
    "GROUPREF": "a backreference is not regular",
    "GROUPREF_EXISTS": "a conditional group (?(...)...) is not regular",
    "ATOMIC_GROUP": "an atomic group (?>...) is not supported; use a plain group",
    "POSSESSIVE_REPEAT": "a possessive quantifier is not supported; drop its final +",
}


def read_regex(pattern: str, flags: str, limits: Limits, at: Position | None) -> Expr:
    """The texts that `pattern` matches in full."""
    return Pattern(RegexReader(limits, at).read(pattern, flags), at=at)


class RegexReader:
    """Other formats subclass this where their regexes mean something else.

    `around` may stand on either side of a match, unless an anchor forbids it. `before` and `after` hand it down to the
    parts at the pattern's edges; they are None for a part in the middle. That settles the anchors at the edges, and
    reads `(?=A)B`, where B is all the rest, as `B & A.*`. A regex with any other assertion becomes an automaton.
    """

    dollar_allows_newline = True
    """Whether `$` also matches before a line feed that ends the text."""

    def __init__(self, limits: Limits, at: Position | None, around: Expr = EMPTY) -> None:
        self.limits = limits
        self.at = at
        self.depth = 0
        self.around = around

    def error(self, message: str) -> SpecError:
        return SpecError(message, self.at)

    def read(self, pattern: str, flags: str = "") -> Expr:
        parsed = self.parse(pattern, flags)
        regex = self.sequence(*parsed, self.around, self.around)
        if has_assertions(regex):
            whole = seq(self.around, self.sequence(*parsed, None, None), self.around, at=self.at)
            return Threader(whole, self.limits).automaton()
        return regex

    def parse(self, pattern: str, flags: str) -> tuple[list[Item], int]:
        """The items, and the flags that hold for all of them."""
        if unknown := set(flags) - set(_FLAGS):
            raise self.error(f"unknown regex flag {min(unknown)!r}; the flags are {', '.join(_FLAGS)}")
        if posix := re.search(r"\[\^?(\[:[a-z]+:\])", pattern):
            raise self.error(f"the POSIX class {posix[1]} is not supported; list its characters, as in [a-z]")
        try:
            with warnings.catch_warnings(action="ignore"):  # about what `[[` may mean in a future Python
                parsed = _parser.parse(pattern, sum({_FLAGS[flag] for flag in flags}))
        except (re.error, OverflowError, ValueError) as error:
            raise self.error(f"bad regex: {getattr(error, 'msg', error)}") from None
        except RecursionError:
            raise self.limits.exceeded("nesting", "the nesting of a regex") from None
        return list(parsed), parsed.state.flags

    def sequence(self, items: Sequence[Item], flags: int, before: Expr | None, after: Expr | None) -> Expr:
        index = next((index for index, item in enumerate(items) if _looks_ahead(item)), None)
        if index is None or after is None:
            return self.concatenation(items, flags, before, after)
        rest = self.sequence(items[index + 1 :], flags, None, after)
        operation, argument = items[index]
        if operation.name in ("SUBPATTERN", "BRANCH"):
            return self.concatenation(items[: index + 1], flags, before, rest)
        ahead = self.sequence(list(argument[1]), flags, None, ANYTHING)
        checked = And((rest, ahead if operation.name == "ASSERT" else Not(ahead, at=self.at)), at=self.at)
        return seq(self.concatenation(items[:index], flags, before, None), checked)

    def concatenation(self, items: Sequence[Item], flags: int, before: Expr | None, after: Expr | None) -> Expr:
        first, last = 0, len(items)
        while first < last and self.is_edge(items[first], _STARTS, flags, before):
            before, first = EMPTY, first + 1
        while first < last and self.is_edge(items[last - 1], _ENDS, flags, after):
            after, last = EMPTY, last - 1
        if first == last:
            return seq(before or EMPTY, after or EMPTY, at=self.at)
        self.depth += 1
        self.limits.check("nesting", self.depth - 1, "the nesting of a regex")
        parts = [
            self.item(items[index], flags, before if index == first else None, after if index == last - 1 else None)
            for index in range(first, last)
        ]
        self.depth -= 1
        return seq(*parts, at=self.at)

    def item(self, item: Item, flags: int, before: Expr | None, after: Expr | None) -> Expr:
        name, argument = item[0].name, item[1]
        if name == "SUBPATTERN":
            _, added, removed, body = argument
            kept = flags & ~re.A if added & re.U else flags
            return self.sequence(list(body), (kept | added) & ~removed, before, after)
        if name == "BRANCH":
            return alt(*(self.sequence(list(branch), flags, before, after) for branch in argument[1]), at=self.at)
        return seq(before or EMPTY, self.atom(name, argument, flags), after or EMPTY, at=self.at)

    def atom(self, name: str, argument: Any, flags: int) -> Expr:
        if name in ("MAX_REPEAT", "MIN_REPEAT"):
            low, high, body = argument
            copies = self.sequence(list(body), flags, None, None)
            return Repeat(copies, int(low), None if high is _parser.MAXREPEAT else high, at=self.at)
        if name == "ANY":
            return Chars(self.dot(flags), at=self.at)
        if name in ("LITERAL", "NOT_LITERAL", "IN"):
            members = [(op.name, value) for op, value in argument] if name == "IN" else [("LITERAL", argument)]
            ranges = self.members(members, flags)
            negated = name == "NOT_LITERAL" or members[0][0] == "NEGATE"
            return Chars(charsets.complement(ranges) if negated else ranges, at=self.at)
        if name == "FAILURE":
            return NOTHING
        if name in ("ASSERT", "ASSERT_NOT"):
            body = self.sequence(list(argument[1]), flags, None, None)
            return Assertion(body, ahead=argument[0] > 0, positive=name == "ASSERT", at=self.at)
        if name == "AT":
            return self.anchor(argument.name, flags)
        raise self.error(_REFUSED.get(name, f"the regex operation {name} is not supported"))

    def anchor(self, name: str, flags: int) -> Expr:
        if "BOUNDARY" in name:
            return _boundary(self.category("w", flags), name == "AT_BOUNDARY")
        if flags & re.M and "STRING" not in name:
            return Assertion(Chars(self.dot(0)), ahead=name in _ENDS, positive=False, at=self.at)
        if name == "AT_END" and self.dollar_allows_newline:
            return Assertion(seq(optional(Chars(charsets.of("\n"))), _END), ahead=True, positive=True, at=self.at)
        return _END if name in _ENDS else _START

    def members(self, members: list[tuple[str, Any]], flags: int) -> Ranges:
        listed = charsets.merged(
            (value, value) if name == "LITERAL" else value for name, value in members if name in ("LITERAL", "RANGE")
        )
        if flags & re.I:
            listed = charsets.in_any_case(listed, bool(flags & re.A))
        for name, value in members:
            if name == "CATEGORY":  # such as CATEGORY_NOT_DIGIT, which is \D
                letter = value.name.rpartition("_")[2][0]
                ranges = self.category(letter if "NOT" in value.name else letter.lower(), flags)
                listed = charsets.merged(listed + ranges) if listed else ranges
        return listed

    def category(self, letter: str, flags: int) -> Ranges:
        return charsets.category(letter, bool(flags & re.A))

    def dot(self, flags: int) -> Ranges:
        return charsets.EVERY if flags & re.S else charsets.complement(charsets.of("\n"))

    def is_edge(self, item: Item, names: tuple[str, ...], flags: int, beside: Expr | None) -> bool:
        """Whether `item` is an anchor that says no more than that nothing stands `beside` it."""
        is_anchor = item[0].name == "AT" and item[1].name in names
        return is_anchor and (beside is EMPTY or (beside is self.around and not flags & re.M))


def _looks_ahead(item: Item) -> bool:
    name, argument = item[0].name, item[1]
    if name in ("SUBPATTERN", "BRANCH"):
        branches = argument[1] if name == "BRANCH" else [argument[3]]
        return any(_looks_ahead(inner) for branch in branches for inner in branch)
    return name in ("ASSERT", "ASSERT_NOT") and argument[0] > 0


@cache
def _boundary(word: Ranges, wanted: bool) -> Expr:
    """`\\b` if a boundary is `wanted`, and else `\\B`, which before Python 3.14 does not match in the empty text."""
    behind, ahead = ({it: Assertion(Chars(word), side, it) for it in (False, True)} for side in (False, True))
    either = alt(*(seq(behind[is_word], ahead[is_word != wanted]) for is_word in (False, True)))
    if wanted or re.match(r"\B", ""):
        return either
    return seq(either, Assertion(seq(_START, _END), ahead=True, positive=False))

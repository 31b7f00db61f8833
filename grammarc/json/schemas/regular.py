"""Questions about a pattern's tree that the reader must answer before any automaton is built."""

from __future__ import annotations

from functools import lru_cache

from grammarc.spec import tree
from grammarc.spec.automaton import Automaton
from grammarc.spec.syntax import charsets

KEPT_LEXEMES = 512
"""How many recent patterns, bounds and so on are cached. Schemas that use the same one then share its automaton."""


@lru_cache(8 * KEPT_LEXEMES)
def contains(language: tree.Expr, text: str) -> bool:
    """Whether `text` is in `language`, which must be over characters and have no names or values."""
    return len(text) in _MatchEnds(text).ends(language, frozenset({0}))


class _MatchEnds:
    def __init__(self, text: str) -> None:
        self.text = text
        self._known: dict[tuple[tree.Expr, frozenset[int]], frozenset[int]] = {}

    def ends(self, node: tree.Expr, starts: frozenset[int]) -> frozenset[int]:
        """Where a match of `node` can end, if it begins at one of `starts`."""
        if starts and (node, starts) not in self._known:
            self._known[node, starts] = frozenset(self._ends(node, starts))
        return self._known[node, starts] if starts else starts

    def _ends(self, node: tree.Expr, starts: frozenset[int]) -> frozenset[int] | set[int]:
        text = self.text
        match node:
            case tree.Literal(literal):
                return {at + len(literal) for at in starts if text.startswith(literal, at)}
            case tree.Chars(ranges):
                return {at + 1 for at in starts if at < len(text) and charsets.has(ranges, ord(text[at]))}
            case tree.AnySymbol():
                return {at + 1 for at in starts if at < len(text)}
            case tree.Seq(items):
                for item in items:
                    starts = self.ends(item, starts)
                return starts
            case tree.Alt(items):
                return {end for item in items for end in self.ends(item, starts)}
            case tree.Repeat(body, int(low), int() | None as high):
                return self._repeated(body, low, high, starts)
            case tree.Lexeme(body):
                return self.ends(body, starts)
        return {end for start in starts for end in self._from_one(node, start)}

    def _from_one(self, node: tree.Expr, start: int) -> frozenset[int]:
        if isinstance(node, Automaton):
            return node.ends(self.text, start)
        rest, starts = frozenset(range(start, len(self.text) + 1)), frozenset({start})
        if isinstance(node, tree.Not):
            return rest - self.ends(node.body, starts)
        assert isinstance(node, tree.And)
        return rest.intersection(*(self.ends(item, starts) for item in node.items))

    def _repeated(self, body: tree.Expr, low: int, high: int | None, starts: frozenset[int]) -> frozenset[int]:
        enough = len(self.text) + 1  # further copies can only be empty
        for _ in range(min(low, enough)):
            starts = self.ends(body, starts)
        found = starts
        for _ in range(enough if high is None else min(high - low, enough)):
            starts = self.ends(body, starts) - found
            found |= starts
        return found


def are_apart(one: tree.Expr, other: tree.Expr) -> bool:
    """True only if no string is in both languages: they differ at a fixed distance from the start or the end."""
    return any(
        charsets.without(mine, theirs) == mine
        for step in (1, -1)
        for mine, theirs in zip(_edge(one, step)[0], _edge(other, step)[0], strict=False)
    )


@lru_cache(8 * KEPT_LEXEMES)
def _edge(node: tree.Expr, step: int) -> tuple[tuple[tree.Ranges, ...], bool]:
    """The sets of a string's first characters, or with a `step` of -1 its last; and whether it has no others."""
    match node:
        case tree.Chars(ranges):
            return (ranges,), True
        case tree.Lexeme(body):
            return _edge(body, step)
        case tree.Repeat(body, int(low)) if low:
            return _edge(body, step)[0], False
        case tree.Alt(items) if items:
            columns = zip(*(_edge(item, step)[0] for item in items), strict=False)
            return tuple(charsets.merged(each for ranges in column for each in ranges) for column in columns), False
        case tree.Seq(items):
            sets: tuple[tree.Ranges, ...] = ()
            for item in items[::step]:
                more, is_whole = _edge(item, step)
                sets += more
                if not is_whole:
                    return sets, False
            return sets, True
    return (), False

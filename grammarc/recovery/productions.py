"""Error productions (Aho and Peterson, 1972), compiled so that the sweep finds their lightest derivation.

Each mistake becomes the text that it reads, followed by a *marker*: a symbol that no text has, so that the sweep must
insert it. Inserting a marker costs what the mistake does, and every other edit is barred. The sweep's edits then say
which mistake ends where. One whose length varies also starts with a marker.
"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from grammarc.compiler.checks import operands
from grammarc.errors import SpecError
from grammarc.spec import tree
from grammarc.spec.syntax import charsets
from grammarc.spec.syntax.build import alt, both, reachable, repeat, seq

FIRST_MARKER, LAST_MARKER = 0xD800, 0xDFFF
"""Markers are halves of surrogate pairs, which are no characters."""
_MARKERS = ((FIRST_MARKER, LAST_MARKER),)
_CHARACTER = tree.Chars(charsets.complement(_MARKERS))


class Marker(NamedTuple):
    """It ends a mistake of `length` characters; if that is None, the one that began at the last `OPENING`."""

    kind: str
    text: str
    length: int | None
    cost: int


OPENING = Marker("opening", "", 0, 1)
_COST_UNIT = 2  # an insertion cannot be free, so a mistake's two markers share its cost


class MarkedSpec:
    """`spec` asks only for the first required language that has error productions. `markers` is by character."""

    def __init__(self, lenient: tree.Spec) -> None:
        self._characters: dict[Marker, str] = {}
        self._done: dict[tree.Expr, tree.Expr] = {}
        parts = [replace(line, body=part) for line in lenient.requires for part in operands(line.body)]
        mended = [
            part for part in parts if any(isinstance(it, tree.Mistake) for it in reachable([part], lenient.rules))
        ]
        rules = tuple(tree.map_children(rule, self._marked) for rule in lenient.rules)
        requires = tuple(tree.map_children(part, self._marked) for part in mended[:1])
        self.spec = replace(lenient, rules=rules, requires=requires, costs=(), data=None)
        self.markers = {character: marker for marker, character in self._characters.items()}

    def _marked(self, node: tree.Expr) -> tree.Expr:
        if node not in self._done:
            self._done[node] = self._mark(node)
        return self._done[node]

    def _mark(self, node: tree.Expr) -> tree.Expr:
        match node:
            case tree.Mistake(body=tree.Alt(items)):
                return alt(*(self._mark(replace(node, body=item)) for item in items))
            case tree.Mistake(kind, body, text, cost):
                length = _length(body)
                opening = [self._character(OPENING)] if length is None else []
                marker = Marker(kind, text, length, _COST_UNIT * cost - len(opening) * OPENING.cost)
                return seq(*opening, self._marked(body), self._character(marker))
            case tree.Chars(ranges):
                return tree.Chars(charsets.without(ranges, _MARKERS), at=node.at)
            case tree.AnySymbol():
                return _CHARACTER
            case tree.Not():
                return both(tree.map_children(node, self._marked), repeat(_CHARACTER))
        return tree.map_children(node, self._marked)

    def _character(self, marker: Marker) -> str:
        if FIRST_MARKER + len(self._characters) > LAST_MARKER:
            raise SpecError(f"a spec can declare up to {LAST_MARKER - FIRST_MARKER:,} different mistakes")
        return self._characters.setdefault(marker, chr(FIRST_MARKER + len(self._characters)))


def _length(node: tree.Expr) -> int | None:
    """That of all its strings, where it is plain to see."""
    match node:
        case tree.Literal(text):
            return len(text)
        case tree.Chars() | tree.Pattern(tree.Chars()):
            return 1
    return None

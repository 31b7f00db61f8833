"""A kind of tree node for the regexes that no tree of the regular operators says briefly."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from grammarc.automata import nfa
from grammarc.spec.syntax import charsets
from grammarc.spec.tree import Chars, Expr


@dataclass(frozen=True, eq=False)
class Automaton(Expr):
    """Over characters, from state 0. `moves` has, for each state, pairs of an index into `sets` and a target."""

    sets: tuple[Chars, ...]
    moves: tuple[tuple[tuple[int, int], ...], ...]
    finals: frozenset[int]

    def labelled(self, spellings: Sequence[list[int] | None]) -> nfa.Nfa:
        """`spellings` has the one label of each set, or None if the alphabet has none of its characters."""
        edges = [
            (source, label, target)
            for source, moves in enumerate(self.moves)
            for index, target in moves
            for label in spellings[index] or ()
        ]
        return nfa.trim(nfa.from_edges(edges, len(self.moves), self.finals))

    def ends(self, text: str, start: int) -> frozenset[int]:
        """Where a match that begins at `start` can end."""
        states, ends = {0}, {start} if 0 in self.finals else set()
        for end, character in enumerate(text[start:], start + 1):
            moves = (move for state in states for move in self.moves[state])
            states = {target for index, target in moves if charsets.has(self.sets[index].ranges, ord(character))}
            if states & self.finals:
                ends.add(end)
        return frozenset(ends)

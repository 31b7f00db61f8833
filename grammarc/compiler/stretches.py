"""`findall(P, v)`: the stretches of a text that match P, as a lexer finds them: leftmost, longest, and never empty."""

from __future__ import annotations

import numpy as np

from grammarc.automata.dfa import deterministic
from grammarc.compiler.builder import Builder
from grammarc.spec import tree
from grammarc.units import join, symbols_of

_NO_MOVE = -1


class Finder:
    """The time is linear in the text, since no place is tried twice in one state (Reps, 1998)."""

    def __init__(self, pattern: tree.Expr, builder: Builder) -> None:
        self._alphabet, labels = builder.alphabet, builder.labels
        dfa = deterministic(builder.whole(pattern), labels, builder.limits, "the automaton of a findall")
        moves = np.full((dfa.states, labels.classes), _NO_MOVE)
        for source, label, target in dfa.edges.tolist():
            moves[source, labels.flags(label)] = target
        self._moves, self._final = moves.tolist(), dfa.final.tolist()

    def __call__(self, text: str) -> tuple[str, ...]:
        symbols = symbols_of(text, self._alphabet.unit)
        classes = self._alphabet.classify(symbols).tolist()
        found, start, hopeless = list[str](), 0, set[tuple[int, int]]()
        while start < len(classes):
            state, end, since_end = 0, start, list[tuple[int, int]]()
            for position in range(start, len(classes)):
                state = self._moves[state][classes[position]]
                if state == _NO_MOVE or (state, position) in hopeless:
                    break
                since_end.append((state, position))
                if self._final[state]:
                    end, since_end = position + 1, []
            hopeless.update(since_end)
            found += [join(symbols[start:end], self._alphabet.unit)] if end > start else []
            start = max(end, start + 1)
        return tuple(found)

"""Lark's `%ignore`, which always takes the longest match: a `//` comment cannot end before its line does.

So each ignored terminal bars some characters from coming next, namely those that would have made it longer. For each
such set, one left-linear rule holds the runs of filler that bar it.
"""

from __future__ import annotations

from collections.abc import Sequence

from grammarc.readers.lark.backtracking import Backtracker
from grammarc.readers.lark.terminals import Terminals, first_characters
from grammarc.spec.syntax import charsets
from grammarc.spec.syntax.build import ANYTHING, EMPTY, NOTHING, alt, both, seq
from grammarc.spec.tree import Chars, Expr, Ranges, Ref


class Filler:
    def __init__(self, ignored: Sequence[Expr], terminals: Terminals) -> None:
        self.terminals = terminals
        self.runs: dict[Ranges, Expr] = {}  # by what cannot follow them
        self.spaced: dict[Expr, Expr] = {}
        barring = [(terminal, self._extensions(terminal)) for terminal in ignored]
        for _, barred in barring:
            self.runs.setdefault(barred, Ref(f"ignored {len(self.runs)}"))
        for terminal, barred in barring:
            run = self.runs[barred]
            assert isinstance(run, Ref)
            terminals.define(run.name, self._after_filler(terminal))

    def before(self, terminal: Expr) -> Expr:
        """`terminal`, with any filler in front."""
        if self.runs and terminal not in self.spaced:
            self.spaced[terminal] = self.terminals.define(f"spaced {len(self.spaced)}", self._after_filler(terminal))
        return self.spaced.get(terminal, terminal)

    def at_end(self) -> Expr:
        return alt(EMPTY, *self.runs.values())

    def _after_filler(self, terminal: Expr) -> Expr:
        first = first_characters(self.terminals.regexes[terminal])
        ways = [terminal]
        for barred, run in self.runs.items():
            allowed = charsets.without(first, barred)
            start = seq(Chars(allowed), ANYTHING) if allowed else NOTHING
            ways.append(seq(run, terminal if allowed == first else both(terminal, start)))
        return alt(*ways)

    def _extensions(self, terminal: Expr) -> Ranges:
        """The characters that make every match of `terminal` into a longer one."""
        backtracker = Backtracker(self.terminals.regexes[terminal], self.terminals.source.limits, self.terminals.lazy)
        matched = backtracker.automaton()
        extensions = () if backtracker.looks_outside else charsets.EVERY
        for state in matched.finals:
            longer = (matched.sets[index] for index, target in matched.moves[state] if target in matched.finals)
            others = charsets.complement(charsets.merged(pair for it in longer for pair in it.ranges))
            extensions = charsets.without(extensions, others)
        return extensions

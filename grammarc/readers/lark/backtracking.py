"""What a backtracking regex engine really matches, as a DFA (Cox, "Regular Expression Matching in the Wild").

As a language, `/".*?"/` would run on past the first closing quote. An engine tries its choices in order and stops at
the first that succeeds. So a state here is an *ordered* list of NFA states, cut off after the first that accepts.

A terminal's assertions may look at the text around it, which is not known here. Whatever they need there is granted,
except that a negative one which starts inside the terminal is judged as if the text ended with it, as in
`(?!if\\b)\\w+`.
"""

from __future__ import annotations

from grammarc.automata.nfa import reachable
from grammarc.spec.syntax.assertions import (
    END,
    MATCHED,
    UNKNOWN,
    Assertion,
    Behind,
    Condition,
    Thread,
    Threader,
    Threads,
    hold_at_end,
    provided,
)

_DOUBT = frozenset({Condition(True, frozenset({Thread(UNKNOWN)}))})


class Backtracker(Threader):
    looks_outside = False
    """Whether some match depends on the text around it. It is known once the automaton is built."""

    def before_start(self) -> Behind:
        """The text before a terminal is unknown, so each lookbehind may already be in any of its states."""
        return tuple(frozenset(Thread(state, _DOUBT) for state in self._later_states(it)) for it in self.lookbehinds)

    def ready(self, seeds: Threads, behind: Behind) -> Threads:
        """A thread goes on only if no better one ends here. The conditions that the two share are left out of that
        one, or conditions would nest without end."""
        threads, endings = [], list[frozenset[Condition]]()
        for state, conditions in self.closure(seeds, behind):
            failures = (Condition(False, frozenset({Thread(MATCHED, it - conditions)})) for it in endings)
            if thread := provided([*conditions, *failures], state):
                threads.append(thread)
                if state == END:
                    endings.append(conditions)
        return tuple(threads)

    def accepts(self, seeds: Threads, threads: Threads, behind: Behind) -> bool:
        if ended := [thread for thread in threads if thread.state == END]:
            self.looks_outside |= bool(ended[0].conditions)
        allowed = (seed for seed in seeds if hold_at_end(it for it in seed.conditions if not it.positive))
        return bool(ended) and any(thread.state == END for thread in self.closure(allowed, behind))

    def grouped(self, seeds: Threads) -> list[Threads]:
        return [seeds]

    def _later_states(self, lookbehind: Assertion) -> set[int]:
        """The states of its body that come after at least one character."""
        graph = dict(enumerate(self.choices))
        readers = reachable(graph, [self.entries[lookbehind]]) & self.reads.keys()
        return {self.choices[state][0] for state in readers}

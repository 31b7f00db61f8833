"""What a backtracking regex matcher really matches, as a DFA (Cox, "Regular Expression Matching in the Wild").

As a language, `/".*?"/` would run on past the first closing quote. A matcher tries its choices in order and stops at
the first that succeeds. So a state here is an *ordered* list of NFA states, cut off after the first that accepts.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise

from grammarc.errors import SpecError
from grammarc.limits import Limits
from grammarc.spec.syntax import charsets
from grammarc.spec.tree import Alt, Chars, Expr, Ranges, Repeat, Seq

_ACCEPT = 0
_STEPS_PER_STATE = 5  # of `Limits.states`; a step costs about as much here as a state does in the compiler


@dataclass(frozen=True)
class Marks:
    """What a syntax tree cannot say about a regex."""

    lazy: set[Expr] = field(default_factory=set)
    behind: dict[Expr, Ranges] = field(default_factory=dict)  # an ε, with what the character before it must be


@dataclass(frozen=True)
class State:
    accepts: bool
    moves: dict[int, Ranges]  # by the state that they lead to


def _has(ranges: Ranges, code_point: int) -> bool:
    index = bisect_right(ranges, code_point, key=lambda pair: pair[0])
    return index > 0 and code_point <= ranges[index - 1][1]


class Matcher:
    """`states[0]` is the start."""

    def __init__(self, expr: Expr, marks: Marks, limits: Limits) -> None:
        self.marks, self.limits, self.at = marks, limits, expr.at
        self.steps = 0
        self.choices: list[list[int]] = [[]]  # each NFA state's successors, the preferred first
        self.reads: dict[int, Ranges] = {}
        self.needs_behind: dict[int, Ranges] = {}
        self.states = self._determinise(self._add(expr, _ACCEPT))

    def _step(self, count: int = 1) -> None:
        self.steps += count
        self.limits.check("states", self.steps // _STEPS_PER_STATE, "the automaton for a terminal")

    def _new(self, *successors: int) -> int:
        self.choices.append(list(successors))
        return len(self.choices) - 1

    def _add(self, expr: Expr, following: int) -> int:
        self._step(_STEPS_PER_STATE)
        if isinstance(expr, Chars) or expr in self.marks.behind:
            state = self._new(following)
            if isinstance(expr, Chars):
                self.reads[state] = expr.ranges
            else:
                self.needs_behind[state] = self.marks.behind[expr]
            return state
        if isinstance(expr, Seq):
            for item in reversed(expr.items):
                following = self._add(item, following)
            return following
        if isinstance(expr, Alt):
            return self._new(*(self._add(item, following) for item in expr.items))
        if not isinstance(expr, Repeat):
            raise SpecError("a lookahead after a lazy quantifier or a lookbehind is not supported", expr.at)
        assert isinstance(expr.low, int) and isinstance(expr.high, int | None)
        order = -1 if expr in self.marks.lazy else 1
        state = following
        for _ in range(1 if expr.high is None else expr.high - expr.low):
            choice = self._new()
            self.choices[choice] = [self._add(expr.body, choice if expr.high is None else state), following][::order]
            state = choice
        for _ in range(expr.low):
            state = self._add(expr.body, state)
        return state

    def _threads(self, starts: Iterable[int], previous: int | None) -> tuple[int, ...]:
        """The states that read or accept, best first, reached without reading."""
        threads: list[int] = []
        seen, stack = set(), list(starts)[::-1]
        while stack:
            self._step()
            if (state := stack.pop()) in seen:
                continue
            seen.add(state)
            if state in self.needs_behind and previous is None:
                raise SpecError("a lookbehind past the start of a terminal is not supported", self.at)
            if state == _ACCEPT:
                return (*threads, state)
            if state in self.reads:
                threads.append(state)
            elif state not in self.needs_behind or _has(self.needs_behind[state], previous or 0):
                stack += self.choices[state][::-1]
        return tuple(threads)

    def _blocks(self) -> list[Ranges]:
        """The alphabet, cut into the sets of characters that the regex cannot tell apart."""
        tests = list({*self.reads.values(), *self.needs_behind.values()})
        cuts = sorted({cut for ranges in tests for first, last in ranges for cut in (first, last + 1)})
        self._step(len(cuts) * len(tests))
        blocks: dict[tuple[bool, ...], list[tuple[int, int]]] = {}
        for first, end in pairwise(cuts):
            blocks.setdefault(tuple(_has(ranges, first) for ranges in tests), []).append((first, end - 1))
        return [tuple(block) for block in blocks.values()]

    def _determinise(self, start: int) -> list[State]:
        blocks, states = self._blocks(), []
        found = [self._threads([start], None)]
        numbers = {found[0]: 0}
        for threads in found:
            self._step(len(blocks) * len(threads))
            moves: dict[int, list[tuple[int, int]]] = {}
            for block in blocks:
                character = block[0][0]
                readers = (state for state in threads if state != _ACCEPT and _has(self.reads[state], character))
                if target := self._threads((self.choices[state][0] for state in readers), character):
                    if numbers.setdefault(target, len(found)) == len(found):
                        found.append(target)
                    moves.setdefault(numbers[target], []).extend(block)
            states.append(State(_ACCEPT in threads, {to: charsets.merged(ranges) for to, ranges in moves.items()}))
        return states

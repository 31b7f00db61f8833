"""A regex with assertions as a plain automaton, after Miyazaki and Minamide (2019), who treat lookahead alone.

A *thread* is a state of Thompson's NFA, with the conditions that it has met on its way and that the text has not yet
settled. A condition is itself a set of threads, one of which must succeed, or none. A lookahead starts such a set. A
lookbehind's body is started at every position, so that its threads can tell at any time whether it has just matched.

The states that result can be exponentially many in the size of the assertions; `Limits.states` bounds the work.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, TypeAlias

from grammarc.limits import Limits
from grammarc.spec.automaton import Automaton
from grammarc.spec.syntax import charsets
from grammarc.spec.tree import Alt, AnySymbol, Chars, Expr, Ranges, Repeat, Seq, walk

END, MATCHED, UNKNOWN = range(3)
"""The NFA states for the end of the regex or of a lookbehind; for a success that nothing can undo; and for a doubt
that nothing can settle."""

_STEPS_PER_STATE = 5  # of `Limits.states`; a step costs about as much here as a state does in the compiler


@dataclass(frozen=True, eq=False)
class Assertion(Expr):
    """ε, where `body` matches the text just `ahead` or just behind; or, unless `positive`, where it does not."""

    body: Expr
    ahead: bool
    positive: bool


class Thread(NamedTuple):
    state: int
    conditions: frozenset[Condition] = frozenset()


class Condition(NamedTuple):
    positive: bool
    threads: frozenset[Thread]

    def holds_at_end(self) -> bool:
        return self.positive == any(it.state == MATCHED and hold_at_end(it.conditions) for it in self.threads)


Threads: TypeAlias = tuple[Thread, ...]
Behind: TypeAlias = tuple[frozenset[Thread], ...]
"""The threads of each lookbehind. One that stands inside another comes first."""


def has_assertions(regex: Expr) -> bool:
    return any(isinstance(node, Assertion) for node in walk(regex))


def hold_at_end(conditions: Iterable[Condition]) -> bool:
    return all(condition.holds_at_end() for condition in conditions)


def provided(conditions: Iterable[Condition], state: int) -> Thread | None:
    """A thread without the conditions that are met already; None if one of them has failed."""
    unsettled = []
    for condition in conditions:
        if condition.threads and Thread(MATCHED) not in condition.threads:
            unsettled.append(condition)
        elif bool(condition.threads) != condition.positive:
            return None
    return Thread(state, frozenset(unsettled))


class Threader:
    """Runs a regex on all texts at once. The repetitions that are `lazy` try the fewest copies first."""

    def __init__(self, regex: Expr, limits: Limits, lazy: Collection[Expr] = ()) -> None:
        self.limits, self.lazy, self.at = limits, lazy, regex.at
        self.steps = 0
        self.choices: list[list[int]] = [[], [MATCHED], [UNKNOWN]]  # each state's successors, the preferred first
        self.reads: dict[int, Ranges] = {MATCHED: charsets.EVERY, UNKNOWN: charsets.EVERY}
        self.asserts: dict[int, Assertion] = {}
        self.entries: dict[Assertion, int] = {}
        self.lookbehinds: dict[Assertion, int] = {}  # the place of each in a `Behind`
        self.start = self._add(regex, END)
        self.blocks = self._blocks()
        self._behind: dict[tuple[Behind, int | None], Behind] = {}
        self._conditions: dict[tuple[Condition, int, Behind], Condition] = {}

    def automaton(self) -> Automaton:
        found: list[tuple[Threads, Behind]] = [((Thread(self.start),), self._behind_after(self.before_start(), None))]
        numbers, sets = {found[0]: 0}, dict[tuple[int, ...], int]()
        moves, finals = list[tuple[tuple[int, int], ...]](), set[int]()
        for seeds, behind in found:
            threads = self.ready(seeds, behind)
            if self.accepts(seeds, threads, behind):
                finals.add(len(moves))
            blocks: dict[int, list[int]] = {}  # by target
            for block, after in self._moves(threads, behind):
                if numbers.setdefault(after, len(found)) == len(found):
                    found.append(after)
                blocks.setdefault(numbers[after], []).append(block)
            moves.append(tuple((sets.setdefault(tuple(it), len(sets)), target) for target, it in blocks.items()))
        ranges = (charsets.merged(pair for block in members for pair in self.blocks[block]) for members in sets)
        return Automaton(tuple(Chars(it, at=self.at) for it in ranges), tuple(moves), frozenset(finals), at=self.at)

    def before_start(self) -> Behind:
        """The lookbehinds' threads that the text before the match leaves: none, as there is no such text."""
        return (frozenset(),) * len(self.lookbehinds)

    def ready(self, seeds: Threads, behind: Behind) -> Threads:
        """The threads of one state of the result."""
        return tuple(self.closure(seeds, behind))

    def accepts(self, seeds: Threads, threads: Threads, behind: Behind) -> bool:
        return any(thread.state == END and hold_at_end(thread.conditions) for thread in threads)

    def grouped(self, seeds: Threads) -> list[Threads]:
        """The states of the result that these threads go on in. One for each keeps the result nondeterministic."""
        return [(seed,) for seed in seeds]

    def closure(self, seeds: Iterable[Thread], behind: Behind) -> Iterator[Thread]:
        """The threads that read or end, best first, reached without reading."""
        seen, stack = set(), list(seeds)[::-1]
        while stack:
            self._step()
            if (thread := stack.pop()) in seen:
                continue
            seen.add(thread)
            state, conditions = thread
            if state == END or state in self.reads:
                yield thread
            elif state not in self.asserts:
                stack += [Thread(choice, conditions) for choice in reversed(self.choices[state])]
            elif passed := provided([*conditions, self._condition(state, behind)], self.choices[state][0]):
                stack.append(passed)

    def _condition(self, state: int, behind: Behind) -> Condition:
        assertion = self.asserts[state]
        if assertion.ahead:
            threads = self.closure([Thread(self.entries[assertion])], behind)
        else:
            threads = (Thread(MATCHED, it.conditions) for it in behind[self.lookbehinds[assertion]] if it.state == END)
        return Condition(assertion.positive, frozenset(threads))

    def _moves(self, threads: Threads, behind: Behind) -> Iterator[tuple[int, tuple[Threads, Behind]]]:
        for block, ranges in enumerate(self.blocks):
            after = self._behind_after(behind, character := ranges[0][0])
            if seeds := tuple(dict.fromkeys(self._read(threads, character, after))):
                self._step(_STEPS_PER_STATE * len(seeds))
                yield from ((block, (group, after)) for group in self.grouped(seeds))

    def _behind_after(self, behind: Behind, character: int | None) -> Behind:
        """Each lookbehind reads `character`, if there is one, and starts a new thread."""
        if (behind, character) not in self._behind:
            after: Behind = ()
            for assertion, threads in zip(self.lookbehinds, behind, strict=True):
                seeds = threads if character is None else self._read(threads, character, after)
                after += (frozenset(self.closure([*seeds, Thread(self.entries[assertion])], after)),)
            self._behind[behind, character] = after
        return self._behind[behind, character]

    def _read(self, threads: Iterable[Thread], character: int, behind: Behind) -> Iterator[Thread]:
        """The threads that survive `character`. `behind` has read it already."""
        for state, conditions in threads:
            self._step(1 + len(conditions))
            if state != END and charsets.has(self.reads[state], character):
                later = (self._condition_after(condition, character, behind) for condition in conditions)
                if thread := provided(later, self.choices[state][0]):
                    yield thread

    def _condition_after(self, condition: Condition, character: int, behind: Behind) -> Condition:
        key = condition, character, behind
        if key not in self._conditions:
            threads = self.closure(self._read(condition.threads, character, behind), behind)
            self._conditions[key] = Condition(condition.positive, frozenset(threads))
        return self._conditions[key]

    def _step(self, count: int = 1) -> None:
        self.steps += count
        if self.steps > _STEPS_PER_STATE * self.limits.states:
            raise self.limits.exceeded("states", "the automaton for a regex")

    def _new(self, *successors: int) -> int:
        self.choices.append(list(successors))
        return len(self.choices) - 1

    def _add(self, regex: Expr, following: int) -> int:
        """The first state of `regex`, whose matches go on at `following`."""
        self._step(_STEPS_PER_STATE)
        match regex:
            case Seq(items):
                for item in reversed(items):
                    following = self._add(item, following)
                return following
            case Alt(items):
                return self._new(*(self._add(item, following) for item in items))
            case Repeat(body, int(low), int() | None as high):
                state = self._add_optional(regex, None if high is None else high - low, following)
                for _ in range(low):
                    state = self._add(body, state)
                return state
            case Assertion(body, ahead):
                if regex not in self.entries:
                    self.entries[regex] = self._add(body, MATCHED if ahead else END)
                    if not ahead:
                        self.lookbehinds[regex] = len(self.lookbehinds)
                self.asserts[state := self._new(following)] = regex
                return state
        assert isinstance(regex, Chars | AnySymbol)
        self.reads[state := self._new(following)] = regex.ranges if isinstance(regex, Chars) else charsets.EVERY
        return state

    def _add_optional(self, repeat: Repeat, copies: int | None, following: int) -> int:
        state, order = following, -1 if repeat in self.lazy else 1
        for _ in range(1 if copies is None else copies):
            choice = self._new()
            self.choices[choice] = [self._add(repeat.body, choice if copies is None else state), following][::order]
            state = choice
        return state

    def _blocks(self) -> list[Ranges]:
        """The alphabet, cut into the sets of characters that the regex cannot tell apart."""
        tests = list(set(self.reads.values()))
        cuts = sorted({cut for ranges in tests for first, last in ranges for cut in (first, last + 1)})
        self._step(len(cuts) * len(tests))
        blocks: dict[tuple[bool, ...], list[tuple[int, int]]] = {}
        for first, end in pairwise(cuts):
            blocks.setdefault(tuple(charsets.has(ranges, first) for ranges in tests), []).append((first, end - 1))
        return [tuple(block) for block in blocks.values()]

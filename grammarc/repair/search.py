"""The search for a least-cost repair: sweeps under a rising bound, with more help as the work mounts.

Work follows the slack between g and the guides' estimate, so each stage runs only until it has cost about as much as
the next would. Every failed sweep proves a lower bound, which the next stage starts from. In order:

1. bound 0, which is plain recognition;
2. no guides, where they would be dear;
3. the automaton's own backward pass with ever sharper approximations of the grammar;
4. a beam, for an upper bound, which often meets the lower one;
5. stacks and Earley contexts in turn, with a growing allowance and a guide over both machines at once, until the
   budget ends.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from grammarc.jit import Ints
from grammarc.limits import Limits
from grammarc.machine.tables import DEAD, DELETE
from grammarc.repair import sweep
from grammarc.repair.backward import Columns
from grammarc.repair.guides import LEVELS, NO_GUIDE, Approximation, Guide, joint
from grammarc.repair.problem import UNBOUNDED, Mode, Outcome, Problem, run

NO_EDITS = np.empty((0, 4), np.int32)
_CELLS_PER_STEP = 8  # a backward pass handles this many states and edges in the time of one step of a sweep
_CHEAP = 20_000  # steps: about a tenth of a millisecond


class Solution(NamedTuple):
    """`edits` are as `sweep.trace` gives them. `ties` is a sweep that recorded every path of this cost."""

    cost: int
    lower_bound: int
    edits: Ints
    ties: Outcome | None = None


def _turns(problem: Problem, first: int) -> Iterator[tuple[bool, int]]:
    """Whether to use Earley contexts, and the allowance, without end."""
    grammar = problem.grammar
    kinds = (True,) if grammar.left_recursive else (False, True) if grammar.sites else (False,)
    while True:
        yield from ((earley, first) for earley in kinds)
        first *= 6


def _decide(problem: Problem, output: Ints, bound: int, most_work: int, *, frozen: bool = False) -> Outcome | None:
    """One sweep that ran to its end, with whichever contexts get there first."""
    for earley, allowance in _turns(problem, 10 * _CHEAP + 500 * len(output)):
        if most_work <= 0:
            break
        outcome = run(problem, output, Mode(earley, frozen=frozen), bound, min(allowance, most_work))
        if outcome.finished:
            return outcome
        most_work -= min(allowance, most_work)
    return None


def _needed_work(problem: Problem) -> int:
    """What a call cannot answer without is not held to a small budget."""
    return 4 * max(problem.limits.work, Limits.work)


def recognise(problem: Problem, output: Ints) -> int:
    """0 if `output` is valid; otherwise a lower bound on g."""
    outcome = _decide(problem, output, 0, _needed_work(problem))
    if outcome is None:
        raise problem.limits.exceeded("work", f"parsing {len(output):,} symbols with this grammar")
    return outcome.value


def complete(problem: Problem, prefix: Ints) -> Ints | None:
    """The cheapest insertions after `prefix` that make it valid; None if there are none."""
    outcome = _decide(problem, prefix, UNBOUNDED, _needed_work(problem), frozen=True)
    if outcome is None:
        raise problem.limits.exceeded("work", "finding any valid output")
    if not outcome.found and outcome.value >= DEAD >> 1:
        return None
    if not outcome.found:
        raise problem.limits.exceeded("output_length", "the shortest valid output")
    problem.limits.check("output_length", outcome.value // problem.costs.dearest, "the shortest valid output")
    return outcome.edits()


def is_surely_empty(problem: Problem) -> bool:
    """A quick test. Where it cannot tell, `solve` finds out."""
    if problem.grammar.is_empty or problem.automaton.is_empty:
        return True
    if problem.grammar.accepts_everything or problem.automaton.accepts_everything:
        return False
    outcome = _decide(problem, np.empty(0, np.int32), UNBOUNDED, 50 * _CHEAP, frozen=True)
    return outcome is not None and not outcome.found and outcome.value >= DEAD >> 1


class _Search:
    def __init__(self, problem: Problem, output: Ints, lower: int) -> None:
        self.problem, self.output = problem, output
        self.lower = lower
        self.best: Solution | None = None
        self.found_by = Mode(earley=True), 0  # the sweep that gave `best`, and its work
        self.budget = problem.limits.work
        self.borrowed: list[tuple[Approximation, Columns]] = []

    @property
    def settled(self) -> bool:
        return self.best is not None and self.best.cost <= self.lower

    def run(self) -> None:
        problem, scale = self.problem, len(self.output) + 32
        earley = problem.grammar.left_recursive
        sizes = len(problem.automaton.edges) * scale + len(problem.grammar.edges) * min(scale, 100)
        price = sizes // _CELLS_PER_STEP
        if price > _CHEAP and self.deepen(Mode(earley), min(price, self.budget // 8)):
            return

        guide = NO_GUIDE
        if not problem.automaton.accepts_everything:
            guide = self.guide(problem.automaton_guide, self.output) or NO_GUIDE
        coarse = self.output if problem.coarser is None else problem.coarser.take(self.output)
        guides: list[Guide] = []
        for level, (_, _, steps) in enumerate(LEVELS):
            approximation = problem.ladder.at(level)
            rule_guide = approximation and self.guide(approximation, coarse)
            if not level or (rule_guide and rule_guide.at_start >= guides[-1].at_start):
                guides.append(rule_guide or NO_GUIDE)
                allowance = max(steps * scale, 4 * price)
                if self.deepen(Mode(earley, guides[-1], guide), min(allowance, self.budget // 4)):
                    return

        # Under Earley contexts every abstract context multiplies the predictions, so those use the plainest guide.
        modes = {False: Mode(False, guides[-1], guide), True: Mode(True, guides[0], guide)}
        self.beam(modes[earley], 16)
        for earley, allowance in _turns(problem, 50 * _CHEAP + 2_000 * scale):
            last = 3 * allowance > self.budget
            if not self.settled and earley == problem.grammar.left_recursive:
                modes[earley] = self.with_joint_guide(modes[earley], min(allowance, self.budget // 6))
            if self.settled or self.deepen(modes[earley], self.budget // 2 if last else allowance):
                return
            if last and (earley or not problem.grammar.sites):
                break
        self.beam(modes[problem.grammar.left_recursive], max(min(self.budget // (200 * scale), 4096), 64))

    def guide(self, approximation: Approximation, output: Ints) -> Guide | None:
        columns = approximation.borrow()
        self.borrowed.append((approximation, columns))
        path, steps = columns.follow(output, max(self.budget // 2, _CHEAP) * _CELLS_PER_STEP // approximation.size)
        self.budget -= steps * approximation.size // _CELLS_PER_STEP
        if path is None:
            return None
        guide = approximation.index._replace(columns=columns.rows, path=path)
        self.lower = max(self.lower, guide.at_start)
        return guide

    def with_joint_guide(self, mode: Mode, allowance: int) -> Mode:
        problem = self.problem
        if mode.earley or problem.grammar.accepts_everything or problem.automaton.accepts_everything:
            return mode
        most_size = allowance * _CELLS_PER_STEP // (2 * len(self.output) + 200)
        both = joint(problem.grammar, problem.automaton, problem.costs, most_size, problem.limits)
        guide = both and self.guide(both, self.output)
        return mode._replace(rule_guide=guide) if guide and guide.at_start >= mode.rule_guide.at_start else mode

    def deepen(self, mode: Mode, allowance: int) -> bool:
        """Raises the bound until the search is over, which returns True, or `allowance` is spent."""
        leap, previous = 0, 0
        while allowance > 0 and not self.settled and self.lower <= UNBOUNDED:
            bound = self.lower + leap if self.best is None else min(self.lower + leap, self.best.cost)
            outcome = run(self.problem, self.output, mode, bound, allowance)
            allowance -= outcome.work
            self.budget -= outcome.work
            if outcome.found:
                self.lower = outcome.value
                self.best = Solution(outcome.value, outcome.value, outcome.edits())
                self.found_by = mode, outcome.work
            elif outcome.status == sweep.OVER_BOUND:
                self.lower = outcome.value
                # Keep each sweep about twice as dear as the last, so that the failed ones cost no more than it.
                leap = 2 * leap + 1 if 2 * outcome.work < 3 * previous else leap
                previous = outcome.work
            else:
                return False
        return self.settled or self.lower > UNBOUNDED

    def add_ties(self) -> None:
        if self.best is not None and self.settled:
            mode, work = self.found_by
            # Stacks may reach one repair at once, and still explode on the way to all of them.
            for way in (mode,) if mode.earley else (mode, Mode(True, automaton_guide=mode.automaton_guide)):
                outcome = run(self.problem, self.output, way, self.best.cost, 4 * work + 50 * _CHEAP, keep_ties=True)
                if outcome.found:
                    self.best = self.best._replace(ties=outcome)
                    return

    def beam(self, mode: Mode, width: int) -> None:
        bound = UNBOUNDED if self.best is None else self.best.cost - 1
        allowance = 500 * width * (len(self.output) + 256)
        outcome = run(self.problem, self.output, mode._replace(width=width), bound, min(allowance, Limits.work))
        self.budget -= outcome.work
        if outcome.found:
            self.best = Solution(outcome.value, self.lower, outcome.edits())
            self.found_by = mode, outcome.work


def _cut_and_complete(problem: Problem, output: Ints, lower: int) -> Solution | None:
    """The last resort: keep the longest prefix that can be finished, and finish it."""
    ending = complete(problem, output[:0])
    if ending is None:
        return None
    kept, too_long = 0, len(output) + 1
    while too_long - kept > 1:
        middle = (kept + too_long) // 2
        outcome = _decide(problem, output[:middle], UNBOUNDED, Limits.work // 32, frozen=True)
        if outcome is not None and outcome.found:
            kept, ending = middle, outcome.edits()
        else:
            too_long = middle
    edits = np.concatenate([ending, np.zeros((len(output) - kept, 4), np.int32)])
    edits[len(ending) :, 0], edits[len(ending) :, 1] = DELETE, np.arange(kept, len(output))
    return Solution(UNBOUNDED, lower, edits)


def solve(problem: Problem, output: Ints, *, keep_ties: bool = False) -> Solution | None:
    """None if the language is empty. Where `cost` exceeds `lower_bound` it is no more than an upper bound."""
    lower = recognise(problem, output)
    if lower == 0:
        return Solution(0, 0, NO_EDITS)
    search = _Search(problem, output, lower)
    search.run()
    if keep_ties:
        search.add_ties()
    for approximation, columns in search.borrowed:
        approximation.keep(columns)
    if search.best is None:
        return _cut_and_complete(problem, output, search.lower)
    return search.best._replace(lower_bound=min(search.lower, search.best.cost))

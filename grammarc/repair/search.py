"""The search for a least-cost repair: sweeps under a rising bound, with more help as the work mounts.

Work follows the slack between g and the guides' estimate, so each stage runs only until it has cost about as much as
the next would. Every failed sweep proves a lower bound, which the next stage starts from. In order:

1. bound 0, which is plain recognition;
2. no guides, where they would be dear;
3. the automaton's own backward pass with ever sharper approximations of the grammar;
4. a beam, for an upper bound, which often meets the lower one;
5. stacks and Earley contexts in turn, with a growing allowance and a guide over both machines at once, until the
   budget ends;
6. a wider beam, and failing that, cutting the output where it goes wrong.

Work is counted in the sweep's steps, of about 10 ns each. Only the time that a repair takes depends on the numbers
below, until the budget ends.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from grammarc.engine import DEAD, Columns, Ints
from grammarc.limits import Limits
from grammarc.machine.intersection import Intersection
from grammarc.repair.edits import POSITION
from grammarc.repair.guides import LEVELS, NO_GUIDE, Approximation, Guide, approximation_at, joint
from grammarc.repair.running import UNBOUNDED, Mode, Outcome, run
from grammarc.repair.windows import MARGINS, sharpest, windowed, windows_around

NO_EDITS = np.empty((0, 4), np.int32)
_NO_OUTPUT = np.empty(0, np.int32)

# What things cost
_CELLS_PER_STEP = 8  # a backward pass handles this many states and edges in the time of one step
_CHEAP = 20_000  # steps that take no longer than the Python around one stage
_SET_UP_SYMBOLS = 32  # added to an output's length, so that a short one still gets room to insert
_FRESH_COLUMNS = 100  # about this many of a grammar's backward columns are new to an output; the rest recur
_BEAM_STEPS = 200  # the usual steps for one item of a beam, at one symbol
_SLACK_STEPS = 600  # the steps at one symbol with an edit to spare, under a large grammar
_MOST_SLACK = 2  # a gap between the bounds that sweeps under such a grammar may close
_READING_STEPS = 40  # the same where the output is nearly valid, with room for the items that it makes
_NEEDED_WORK = 4  # budgets for a question that has no inexact answer, such as whether an output is valid
LEAST_WORK = 250 * _CHEAP  # a repair takes this much to be a good one, whatever the budget: some hundredths of a second

# The first allowance of a kind of sweep: a fixed part, and a part for each symbol. Ordinary inputs end within it.
_RECOGNITION = 10 * _CHEAP, 500
_DEEP_SEARCH = 50 * _CHEAP, 2_000
_QUICK_TEST = 50 * _CHEAP
_TURN_GROWTH = 6  # a turn starts from nothing, so fast growth wastes little on those before it

# The most that a stage may take of the budget that is left, as one part in so many. Later stages are likelier to end.
_UNGUIDED_SHARE, _JOINT_GUIDE_SHARE, _LEVEL_SHARE, _GUIDE_SHARE, _LAST_TURN_SHARE = 8, 6, 4, 2, 2
_CUT_SHARE = 32  # of the whole, for each of the twenty or so probes of a bisection
_PAYBACK = 4  # a guide, or a sweep that found g, is worth this many times its own work in further sweeps

_FIRST_BEAM = 16  # wide enough for a few errors, and about as dear as the first guided sweep
_LAST_BEAM = 64, 4096  # the least and the most; the budget that is left decides
_BEAM_RESERVE, _BEAM_ENDING = 500, 256  # a beam may take this many steps an item, and insert this many symbols


class Solution(NamedTuple):
    """`edits` are as `engine/paths.py` gives them, and the output's last `cut` symbols are deleted besides. `ties` is a
    sweep that recorded every path of this cost. `faults` are positions, besides those of the edits, whose symbols
    have to be read to see why the edits are needed."""

    cost: int
    lower_bound: int
    edits: Ints
    ties: Outcome | None = None
    cut: int = 0
    faults: tuple[int, ...] = ()

    def windows(self, margin: int, length: int) -> list[range]:
        return windows_around(sorted([*self.edits[:, POSITION].tolist(), *self.faults]), margin, length)


def solve(
    language: Intersection, output: Ints, *, keep_ties: bool = False, known: Solution | None = None
) -> Solution | None:
    """None if the language is empty. Where `cost` exceeds `lower_bound` it is no more than an upper bound. A repair
    that is `known` already shows where the faults are."""
    recognition = _recognise(language, output)
    if recognition.found:
        return Solution(0, 0, NO_EDITS)
    search, readable = _Search(language, output, recognition.value, known), recognition.last_position
    del recognition  # and with it a chart that may be large
    search.run()
    if keep_ties:
        search.add_ties()
    search.return_columns()
    if search.best is None:
        return _cut_and_complete(language, output, readable, search.lower)
    return search.best._replace(lower_bound=min(search.lower, search.best.cost))


def accepts(language: Intersection, output: Ints) -> bool:
    return _recognise(language, output).found


def complete(language: Intersection, prefix: Ints) -> Ints | None:
    """The cheapest insertions after `prefix` that make it valid; None if there are none."""
    outcome = _decide(language, prefix, UNBOUNDED, _needed_work(language), frozen=True)
    if outcome is None:
        raise language.limits.exceeded("work", "finding any valid output")
    if _is_hopeless(outcome):
        return None
    if not outcome.found:
        raise language.limits.exceeded("output_length", "the shortest valid output")
    language.limits.check("output_length", outcome.value // language.costs.dearest, "the shortest valid output")
    return outcome.edits()


def read_on(language: Intersection, output: Ints, bound: int, *, keep_ties: bool) -> Outcome:
    """A sweep that goes as far into `output` as the edits that have a price can take it."""
    outcome = _decide(language, output, bound, _needed_work(language), keep_ties=keep_ties)
    if outcome is None:
        raise language.limits.exceeded("work", f"reading {len(output):,} symbols with this grammar")
    return outcome


def is_surely_empty(language: Intersection) -> bool:
    """A quick test. Where it cannot tell, `solve` finds out."""
    if language.grammar.is_empty or language.automaton.is_empty:
        return True
    if language.is_one_sided:
        return False
    outcome = _decide(language, _NO_OUTPUT, UNBOUNDED, _QUICK_TEST, frozen=True)
    return outcome is not None and _is_hopeless(outcome)


def _is_hopeless(outcome: Outcome) -> bool:
    """Whether no bound would do. Sums with DEAD in them can fall short of it, but not by half."""
    return not outcome.found and outcome.value >= DEAD // 2


def _needed_work(language: Intersection) -> int:
    return _NEEDED_WORK * max(language.limits.work, Limits.work)


def _recognise(language: Intersection, output: Ints) -> Outcome:
    outcome = _decide(language, output, 0, _needed_work(language))
    if outcome is None:
        raise language.limits.exceeded("work", f"parsing {len(output):,} symbols with this grammar")
    return outcome


def _turns(language: Intersection, first: tuple[int, int], length: int) -> Iterator[tuple[bool, int]]:
    """Whether to use Earley contexts, and the allowance, without end."""
    grammar = language.grammar
    kinds = (True,) if grammar.left_recursive else (False, True) if grammar.sites else (False,)
    allowance = first[0] + first[1] * length
    while True:
        yield from ((earley, allowance) for earley in kinds)
        allowance *= _TURN_GROWTH


def _decide(
    language: Intersection, output: Ints, bound: int, work: int, *, frozen: bool = False, keep_ties: bool = False
) -> Outcome | None:
    """One sweep that ran to its end within `work`, with whichever contexts get there first."""
    for earley, allowance in _turns(language, _RECOGNITION, len(output)):
        if work <= 0:
            break
        outcome = run(language, output, Mode(earley, frozen=frozen), bound, min(allowance, work), keep_ties=keep_ties)
        if outcome.finished:
            return outcome
        work -= allowance
    return None


def _cut_and_complete(language: Intersection, output: Ints, readable: int, lower: int) -> Solution | None:
    """The last resort: keep the longest prefix that can be finished, and finish it. None is over `readable` long."""
    ending = complete(language, _NO_OUTPUT)
    if ending is None:
        return None
    kept, too_long, probe = 0, readable + 1, readable
    allowance = LEAST_WORK + _READING_STEPS * readable  # the first probe is most often right, so it may read it all
    while probe > kept:
        outcome = _decide(language, output[:probe], UNBOUNDED, allowance, frozen=True)
        if outcome is not None and outcome.found:
            kept, ending = probe, outcome.edits()
        else:
            too_long = probe
        probe, allowance = (kept + too_long) // 2, Limits.work // _CUT_SHARE
    return Solution(UNBOUNDED, lower, ending, cut=len(output) - kept)


class _Search:
    """`lower` is proven, and `best` is the cheapest repair so far."""

    def __init__(self, language: Intersection, output: Ints, lower: int, known: Solution | None) -> None:
        self.language, self.output = language, output
        self.length = len(output) + _SET_UP_SYMBOLS
        self.lower = max(lower, known.lower_bound) if known else lower
        self.best = known
        self.found_by = Mode(earley=True), 0  # the sweep that gave `best`, and its work
        self.budget = language.limits.work
        self.borrowed: list[tuple[Approximation, Columns]] = []
        self.automaton_guide = NO_GUIDE
        self.rule_guides: list[Guide] = []  # each sharper than the one before
        cells = len(language.automaton.edges) * self.length
        cells += len(language.grammar.edges) * min(self.length, _FRESH_COLUMNS)
        self.price_of_guides = cells // _CELLS_PER_STEP

    @property
    def settled(self) -> bool:
        return self.best is not None and self.best.cost <= self.lower

    def run(self) -> None:
        """Each stage returns whether the search is over."""
        is_too_large = len(self.language.grammar.edges) * self.length > self.budget  # for guides over the whole output
        if self.best is not None and (self.in_windows() or is_too_large):
            return
        if not (self.unguided() or self.with_sharper_guides()):
            self.to_the_end_of_the_budget()

    def in_windows(self) -> bool:
        """Wider windows leave room for only a coarser approximation, so each width is tried."""
        grammar, output = self.language.grammar, self.output
        coarse = output if self.language.coarser is None else self.language.coarser.take(output)
        for margin in MARGINS:
            if self.best is None or self.settled:
                break
            windows = self.best.windows(margin, len(output))
            columns = sum(map(len, windows)) + _FRESH_COLUMNS // 4
            approximation = sharpest(grammar, self.budget // _GUIDE_SHARE * _CELLS_PER_STEP // columns)
            guide = windowed(approximation, coarse, windows) if approximation else None
            if approximation is None or guide is None:
                break
            self.budget -= columns * approximation.size // _CELLS_PER_STEP
            if guide.at_start >= self.lower:
                self.lower = guide.at_start
                mode, is_close = Mode(grammar.left_recursive, guide), self.best.cost - self.lower <= _MOST_SLACK
                allowance = _QUICK_TEST + (_SLACK_STEPS if is_close else _READING_STEPS) * self.length
                self.found_by = mode, _READING_STEPS * self.length
                self.deepen(mode, min(allowance, self.budget // _LEVEL_SHARE))
        return self.settled

    def unguided(self) -> bool:
        allowance = min(self.price_of_guides, self.budget // _UNGUIDED_SHARE)
        return self.price_of_guides > _CHEAP and self.deepen(Mode(self.language.grammar.left_recursive), allowance)

    def with_sharper_guides(self) -> bool:
        language, guides = self.language, self.rule_guides
        self.automaton_guide = self.guide(approximation_at(language.automaton, 0), self.output) or NO_GUIDE
        coarse = self.output if language.coarser is None else language.coarser.take(self.output)
        for number, level in enumerate(LEVELS):
            guide = self.guide(approximation_at(language.grammar, number), coarse)
            if not guides or (guide and guide.at_start >= guides[-1].at_start):
                guides.append(guide or NO_GUIDE)
                mode = Mode(language.grammar.left_recursive, guides[-1], self.automaton_guide)
                allowance = max(level.steps * self.length, _PAYBACK * self.price_of_guides)
                if self.deepen(mode, min(allowance, self.budget // _LEVEL_SHARE)):
                    return True
        return False

    def to_the_end_of_the_budget(self) -> None:
        grammar = self.language.grammar
        # Under Earley contexts every abstract context multiplies the predictions, so those use the plainest guide.
        modes = {
            False: Mode(False, self.rule_guides[-1], self.automaton_guide),
            True: Mode(True, self.rule_guides[0], self.automaton_guide),
        }
        self.beam(modes[grammar.left_recursive], _FIRST_BEAM)
        for earley, allowance in _turns(self.language, _DEEP_SEARCH, self.length):
            is_last = allowance * _TURN_GROWTH // _LAST_TURN_SHARE > self.budget
            if not (self.settled or earley):
                modes[earley] = self.with_joint_guide(modes[earley], min(allowance, self.budget // _JOINT_GUIDE_SHARE))
            if self.settled or self.deepen(modes[earley], self.budget // _LAST_TURN_SHARE if is_last else allowance):
                return
            if is_last and (earley or not grammar.sites):
                break
        least, most = _LAST_BEAM
        self.beam(modes[grammar.left_recursive], max(min(self.budget // (_BEAM_STEPS * self.length), most), least))

    def guide(self, approximation: Approximation | None, output: Ints) -> Guide | None:
        """None where the backward pass would take too much of the budget."""
        if approximation is None:
            return None
        columns = approximation.borrow()
        self.borrowed.append((approximation, columns))
        allowance = max(self.budget // _GUIDE_SHARE, _CHEAP)
        path, steps = columns.follow(output, allowance * _CELLS_PER_STEP // approximation.size)
        self.budget -= steps * approximation.size // _CELLS_PER_STEP
        if path is None:
            return None
        guide = approximation.index._replace(columns=columns.rows(), path=path)
        self.lower = max(self.lower, guide.at_start)
        return guide

    def with_joint_guide(self, mode: Mode, allowance: int) -> Mode:
        if self.language.is_one_sided:
            return mode
        # Building it costs about as much as the backward pass does.
        most_size = allowance * _CELLS_PER_STEP // (2 * (len(self.output) + _FRESH_COLUMNS))
        guide = self.guide(joint(self.language, most_size), self.output)
        return mode._replace(rule_guide=guide) if guide and guide.at_start >= mode.rule_guide.at_start else mode

    def deepen(self, mode: Mode, allowance: int) -> bool:
        """Raises the bound until the search is over, which returns True, or `allowance` is spent."""
        leap, previous = 0, 0
        while allowance > 0 and not self.settled and self.lower <= UNBOUNDED:
            bound = self.lower + leap if self.best is None else min(self.lower + leap, self.best.cost)
            outcome = run(self.language, self.output, mode, bound, allowance)
            allowance -= outcome.work
            self.budget -= outcome.work
            if not outcome.finished:
                return False
            self.lower = outcome.value
            if outcome.found:
                self.keep(outcome, mode)
            # Keep each sweep about twice as dear as the last, so that the failed ones cost no more than it.
            leap = 2 * leap + 1 if 2 * outcome.work < 3 * previous else leap
            previous = outcome.work
        return self.settled or self.lower > UNBOUNDED

    def beam(self, mode: Mode, width: int) -> None:
        """It is narrowed, or left out, where a long output would take it past the limit on work."""
        most_work = max(min(self.language.limits.work, Limits.work), LEAST_WORK)
        width = min(width, most_work // (_READING_STEPS * self.length))
        if width:
            bound = UNBOUNDED if self.best is None else self.best.cost - 1
            allowance = min(_BEAM_RESERVE * width * (len(self.output) + _BEAM_ENDING), most_work)
            outcome = run(self.language, self.output, mode._replace(width=width), bound, allowance)
            self.budget -= outcome.work
            if outcome.found:
                self.keep(outcome, mode)

    def keep(self, outcome: Outcome, mode: Mode) -> None:
        self.best, self.found_by = Solution(outcome.value, self.lower, outcome.edits()), (mode, outcome.work)

    def add_ties(self) -> None:
        if self.best is not None and self.settled:
            mode, work = self.found_by
            allowance = _PAYBACK * work + _QUICK_TEST
            # Stacks may reach one repair at once, and still explode on the way to all of them.
            for way in (mode,) if mode.earley else (mode, Mode(True, automaton_guide=mode.automaton_guide)):
                outcome = run(self.language, self.output, way, self.best.cost, allowance, keep_ties=True)
                if outcome.found:
                    self.best = self.best._replace(ties=outcome.kept())
                    return

    def return_columns(self) -> None:
        for approximation, columns in self.borrowed:
            approximation.keep(columns)

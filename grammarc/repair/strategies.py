"""How a repair is found: the strategies of `repairing`, tried in order until an output is proven to be a nearest one.

Most specs need only `least_edits`. The others are for a language that no one machine holds. There a search in a larger
language bounds g from below, and its result is a nearest output if it happens to be valid.

A strategy is a function of a `Job`. It returns at once if it does not apply, and else offers the job what it finds.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from grammarc.compiler.arrangements import Arrangement
from grammarc.errors import RecoveryError
from grammarc.repair.align import align
from grammarc.repair.dropping import by_dropping
from grammarc.repair.nearest import Found, Wish, found_in
from grammarc.repair.one_length import of_one_length
from grammarc.repair.result import Script
from grammarc.repair.symbol_search import cheaper_repair
from grammarc.units import Ranges, join, symbols_of

if TYPE_CHECKING:
    from grammarc.language import Language
    from grammarc.recovery.result import Recovery
    from grammarc.requirements.grammar import CompiledGrammar
    from grammarc.requirements.plan import Requirements

MOST_JOINED = 10
"""The most items of a list that one machine holds. Each one doubles its states."""
_TIES = 32
_MOST_REWRITES = 200  # each reads the whole text again


@dataclass
class Job:
    """The repair of `symbols`, as far as it has come."""

    language: Language
    symbols: Sequence[str]
    wish: Wish
    arrangement: Arrangement
    """How the first search writes out a schema's large sets and the lengths of its quotes."""
    kinds: Callable[[], Sequence[Ranges]]
    """Gives the sets of characters that no requirement tells apart."""
    best: list[Found] = field(default_factory=list)
    """The cheapest valid output so far, and its ties."""
    lower_bound: int = 0
    results: list[Sequence[str]] = field(default_factory=list)
    """The nearest output of each larger language that has been searched."""

    def run(self, strategies: Sequence[Strategy]) -> list[Found]:
        """The best outputs that these strategies find."""
        for strategy in strategies:
            strategy(self)
            if self.best and self.best[0].cost <= self.lower_bound:
                break
        return [Found(script, cost, self.lower_bound) for script, cost, _ in self.best]

    def offer(self, valid: list[Found], lower_bound: int = 0) -> None:
        """Takes note of valid outputs that cost the same, and of a cost that no valid output is below."""
        self.lower_bound = max(self.lower_bound, lower_bound)
        if valid and (not self.best or valid[0].cost < self.best[0].cost):
            self.best = valid

    def offer_text(self, valid: str) -> None:
        """Takes note of a valid output, at the cost of the fewest edits that lead to it."""
        grammar, unit = self.language.requirements.grammar, self.language.constraint.output_unit
        binding = grammar.bound(grammar.forms.unrolled(0, self.arrangement))
        aligned = align(self.symbols, symbols_of(valid, unit), binding.alphabet, binding.language)
        if aligned is None:
            raise grammar.forms.limits.exceeded("work", "listing the edits of this repair")
        self.offer([Found(Script(self.symbols, aligned[1]), aligned[0], 0)], lower_bound=1)

    def search(self, grammar: CompiledGrammar, arrangement: Arrangement, *, is_larger: bool = True) -> None:
        """Searches one arrangement of the grammar. If that `is_larger` than the language, it gives a lower bound.

        Large counts are left out at first, and are written out only if the result breaks one.
        """
        forms, form = grammar.forms, grammar.forms.unrolled(0, arrangement)
        while True:
            found = grammar.nearest(form, self.symbols, self.wish)
            needed = forms.unrolled(len(self.symbols) + max(len(each.script.changes) for each in found), arrangement)
            has_every_count = (needed.horizon or 0) <= (form.horizon or 0)
            is_exact = has_every_count and arrangement == Arrangement() and not self.language.requirements.beside
            valid = found if is_exact else [each for each in found if self.language.accepts(each.script.result())]
            if has_every_count or len(valid) == len(found):
                break
            form = needed
        self.results += [found[0].script.result()] if is_larger and not is_exact else []
        self.offer(valid, found[0].lower_bound if is_larger else 0)

    @property
    def latest_text(self) -> str:
        return join(self.results[-1], self.language.constraint.output_unit)


Strategy = Callable[[Job], None]


def already_valid(job: Job) -> None:
    """Spares a valid output the building of a machine for the search. Any other spec's search starts with this test."""
    grammar, beside, *_ = job.language.requirements
    if (beside or grammar.forms.spec.counts) and job.language.accepts(job.symbols):
        job.offer([Found(Script(job.symbols, ()), 0, 0)])


def least_edits(job: Job) -> None:
    """The search of `search.py`, in the main grammar."""
    job.search(job.language.requirements.grammar, job.arrangement)


def banded_table(job: Job) -> None:
    """Where the search ran out of work, a regular language of one length can still be solved exactly."""
    grammar, beside, *_ = job.language.requirements
    if job.best and not beside:
        binding = grammar.bound(grammar.forms.unrolled(0, job.arrangement))
        solution = of_one_length(binding, binding.alphabet.classify(job.symbols), job.best[0].cost)
        found = solution and found_in(binding, job.symbols, solution, job.wish)
        if found and job.language.accepts(found.script.result()):
            job.offer([found], lower_bound=found.cost)


def with_missing_items(job: Job) -> None:
    """Builds into the machine the requirements that the latest result breaks, while it can hold them, and searches."""
    grammar, beside, *_ = job.language.requirements
    joined = 0
    while not job.best:
        before = joined
        for requirement in beside:
            if not requirement.accepts(job.latest_text) and (larger := requirement.joined(grammar)):
                grammar, joined = larger, joined + 1
        if not before < joined <= MOST_JOINED:
            return
        job.search(grammar, job.arrangement)


def in_each_alone(job: Job) -> None:
    """Searches a requirement that is a small grammar itself, as a permutation of a few items is."""
    for requirement in job.language.requirements.beside:
        if not job.best and (grammar := requirement.alone()):
            aside = replace(job, results=[])  # the later strategies start from a text of the main grammar
            aside.search(grammar, Arrangement())
            job.offer(aside.best, aside.lower_bound)


def among_ties(job: Job) -> None:
    """Under names, another of the main grammar's nearest outputs may be valid: a quote closed, and not removed."""
    if job.language.may_dead_end:
        ties = replace(job, wish=job.wish._replace(limit=max(job.wish.limit, _TIES)), results=[])
        ties.search(job.language.requirements.grammar, job.arrangement)
        job.offer(ties.best[: job.wish.limit])


def from_recovery(job: Job) -> None:
    """Under names, the fewest edits in the main grammar may make names of prose or of a code fence. So this starts
    from the answer that the text meant."""
    if not job.language.may_dead_end:
        return
    try:
        recovery: Recovery | None = job.language.recover(join(job.symbols, job.language.constraint.output_unit))
    except RecoveryError as error:
        recovery = error.recovery
    if recovery and (text := rewritten(job.language.requirements, recovery.output)) is not None:
        job.offer_text(text)


def rewrite_faults(job: Job) -> None:
    """Lets each requirement mend its own faults in the latest result, one by one, as by renaming what is at fault."""
    if not job.best and (text := rewritten(job.language.requirements, job.latest_text)) is not None:
        job.offer_text(text)


def rewritten(requirements: Requirements, text: str) -> str | None:
    """A valid text, from one that the main grammar accepts; or None if some fault has no rewrite."""
    seen = {text}
    while broken := next((it for it in requirements.beside if not it.accepts(text)), None):
        rewrites = (it for it in broken.rewrites(text) if it not in seen and requirements.grammar.accepts(it))
        if len(seen) > _MOST_REWRITES or (rewrite := next(rewrites, None)) is None:
            return None
        seen.add(text := rewrite)
    return text


def drop_and_finish(job: Job) -> None:
    """The last resort: drops from the latest result what cannot stay, and adds what is missing at its end."""
    if not job.best:
        job.offer_text(by_dropping(job.language.prefix(), job.latest_text))


def symbol_by_symbol(job: Job) -> None:
    """Where a requirement is no machine, `symbol_search.py` may find a nearer output, or prove that there is none.

    The proof needs to know which symbols each requirement treats alike.
    """
    grammar, beside, *_ = job.language.requirements
    unknown = [requirement for requirement in beside if requirement.symbol_classes() is None]
    is_opaque = not all(isinstance(requirement, type(grammar)) for requirement in beside)
    if is_opaque and not any(requirement.has_foresight for requirement in unknown):  # those have dearer steps
        binding, kinds = grammar.bound(grammar.forms.exact()), job.kinds()
        cost, changes = cheaper_repair([grammar, *beside], binding, kinds, job.symbols, job.best[0].cost)
        job.offer([Found(Script(job.symbols, changes), cost, cost)] if changes else [], 0 if unknown else cost)


def repairing(*own: Strategy) -> tuple[Strategy, ...]:
    """Every strategy, in order. `own` are those that one type of output adds, as JSON does."""
    return (
        already_valid,
        least_edits,
        *own,
        banded_table,
        with_missing_items,
        in_each_alone,
        rewrite_faults,
        from_recovery,
        among_ties,
        drop_and_finish,
        symbol_by_symbol,
    )

"""The valid outputs of one example: the product of its requirements."""

from __future__ import annotations

import itertools
import sys
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING, Any, cast, overload

from lark import Token, Tree

from grammarc import memory
from grammarc.compiler.expressions import Style
from grammarc.compiler.values import Scope
from grammarc.errors import EmptyLanguageError, InexactWarning, InputError, LimitError, NoRepairError, RecoveryError
from grammarc.explanation.explaining import Explainer
from grammarc.explanation.problem import Fault, Problem
from grammarc.export import exporting
from grammarc.export.notations import Notation
from grammarc.export.productions import Productions
from grammarc.lattice.lattice import Lattice, lattice_of
from grammarc.matching.masks import Masks, MaskSource
from grammarc.matching.matcher import Matcher
from grammarc.matching.prefix import Prefix
from grammarc.matching.sampling import sample
from grammarc.matching.vocabulary import vocabulary_of
from grammarc.output_type import Citation
from grammarc.parsing.trees import tree_of
from grammarc.recovery.recovering import Invalid, Subject, holds_data
from grammarc.recovery.result import Fix, Recovery, quoted
from grammarc.repair.dropping import by_dropping
from grammarc.repair.nearest import Found, Prefer, Wish
from grammarc.repair.result import Repair
from grammarc.repair.strategies import Job, rewritten
from grammarc.requirements.checks import Verdicts
from grammarc.requirements.grammar import CompiledGrammar
from grammarc.requirements.names import Names
from grammarc.requirements.plan import Plan
from grammarc.requirements.product.exporting import product_productions
from grammarc.requirements.product.guards import guards_of
from grammarc.requirements.product.masks import ProductMasks
from grammarc.requirements.product.prefix import ProductPrefix, product_start
from grammarc.requirements.protocol import Requirement
from grammarc.sources import Sources, in_own_source
from grammarc.units import Ranges, join, split, symbols_of

if TYPE_CHECKING:
    from grammarc.constraint import Constraint

Output = str | Sequence[str]

_TRIES_FOR_CHECKS = 32  # ties of a repair, or random outputs for each that is wanted
_NOT_A_GRAMMAR = "names or checks; with exact=False they are left out"


class Language:
    """The valid outputs of one example. `Constraint.bind` makes it. It pickles, and threads may share it.

    An *output* is a string, or a list of symbols: characters or words, as the spec says. A method that takes one raises
    `InputError` for anything else, and `LimitError` if it is longer than `Limits.output_length`. A method that needs
    some valid output raises `EmptyLanguageError` if there is none.
    """

    def __init__(
        self, constraint: Constraint, plan: Plan, scope: Scope, verdicts: Verdicts, sources: Sources = ()
    ) -> None:
        self.constraint, self.requirements = constraint, plan.requirements(scope)
        self._plan, self._type, self._scope, self._verdicts = plan, constraint.output_type(plan.forms), scope, verdicts
        self._grammar, self._beside, _, self._whole = self.requirements
        self._checks = plan.checks(self._grammar, verdicts) if verdicts.checks else []
        self._forms, self._unit, self._sources = plan.forms, constraint.output_unit, sources
        self._binding = self._grammar.bound(self._forms.first)  # at once, so that an empty language is refused early

    def __reduce__(self) -> tuple[Any, ...]:
        is_unchecked = self.constraint.checks and not self._checks
        return _restore, (self.constraint, {**self._verdicts.record, **self.example}, is_unchecked, self._sources)

    def __repr__(self) -> str:
        return f"<Language of {self.constraint.name} for {self._scope['input']!r:.60}>"

    @property
    def example(self) -> dict[str, Any]:
        """The `input` and the params for which it was bound."""
        return {name: self._scope[name] for name in ("input", *self.constraint.params)}

    def accepts(self, output: Output) -> bool:
        """Whether `output` is valid."""
        text = self._text(output)
        return self._grammar.accepts(text) and all(it.accepts(text) for it in (*self._beside, *self._checks))

    @property
    def unchecked(self) -> Language:
        """The language of the spec alone, without the checks of `Constraint.where`, of validators and of keywords."""
        return self._without_checks if self._checks else self

    @property
    def may_dead_end(self) -> bool:
        """Whether `prefix` and `matcher` may allow a text that no valid output starts with: under names, a catalogue,
        `sql` or a check."""
        return bool(self._checks or self._guards)

    def broken(self, output: Output) -> tuple[str, ...]:
        """The `require` lines, as they are written, that `output` breaks; or if there are none, the failed checks."""
        text = self._text(output)
        failed = {line for requirement in (self._grammar, *self._beside) for line in requirement.broken_lines(text)}
        lines = tuple(line.text for line in self._forms.spec.requires if line.text in failed)
        return lines or tuple(line for check in self._failed_check(text) for line in check.broken_lines(text))

    def explain(self, output: Output) -> list[Problem]:
        """Each independent fault of `output`, in the order of their places; none if it is valid."""
        text = self._text(output)
        if not self.unchecked.accepts(text):
            return self._explainer(text).problems(self._faults)
        return [fault.in_text(text) for check in self._failed_check(text) for fault in check.problems(text)]

    def parse(self, output: Output) -> Tree[Token]:
        """The parse tree of a valid `output`, by the spec's own rule names. Raises `InputError` if it is not valid.

        The text between a node's subtrees is in `lark.Token`s, and `meta.start_pos` and `meta.end_pos` are offsets into
        the output. Under an ambiguous grammar it is one of the trees.
        """
        text = self._valid_text(output, "a parse tree")
        by_names = {it.operand: it.events for it in self._guards if isinstance(it, Names)}
        return tree_of(self._forms, self._grammar.scope, text, by_names)

    def citations(self, output: str, *, everywhere: bool = False) -> list[Citation]:
        """Where each quote of `output` stands in its passage, in order. Raises `InputError` if it is not valid.

        A quote that the passage holds several times has one citation, or with `everywhere` one for each place.
        """
        found = self._type.citations(self._grammar.scope, self._valid_text(output, "citations"), everywhere)
        return [in_own_source(citation, self._sources) for citation in found]

    def distance(self, output: Output) -> int:
        """g: the least cost of edits that make `output` valid.

        If `Limits.work` runs out first, or no search can prove it for a requirement, it is an upper bound, and comes
        with an `InexactWarning`. No count of edits is known for a check, so an output that fails nothing else has 1.
        """
        _, cost, lower_bound = self._nearest(output, Wish())[0]
        if self._checks and not cost:
            return int(not self.accepts(output))
        if cost > lower_bound:
            cause = "is known only to be" if self._beside else "was, when Limits.work ran out, known to be"
            message = f"g {cause} between {lower_bound} and {cost}"
            warnings.warn(message, InexactWarning, stacklevel=2)
        return cost

    @overload
    def repair(self, output: str) -> Repair[str]: ...  # type: ignore[overload-overlap]
    @overload
    def repair(self, output: Sequence[str]) -> Repair[list[str]]: ...
    def repair(self, output: Output) -> Repair[Any]:
        """A nearest valid output, of the same type as `output`; of the ties, one that deletes or replaces the least.

        A quote under a schema stays one quote, even where splitting it would take fewer edits. Raises
        `NoRepairError` if none of the nearest outputs passes the checks; `unchecked.repair` gives one even so.
        """
        return self._repairs(output)[0]

    def repairs(
        self, output: Output, limit: int = 16, prefer: Callable[[int], Iterable[str]] | None = None
    ) -> list[Repair[Any]]:
        """Up to `limit` distinct nearest outputs, spread over the ties, for a model to choose from.

        Where the spec leaves open which symbol to write before or at a position, `prefer(position)` lists symbols, best
        first. The list has just the one repair where ties are too many to search, or the budget ends.
        """
        if limit < 1:
            raise InputError(f"limit must be at least 1, not {limit}")
        symbols_preferred = prefer and (lambda position: filter(self._is_symbol, prefer(position)))
        found = self._repairs(output, limit, symbols_preferred)
        distinct = {tuple(repair.output): repair for repair in reversed(found)}
        return [repair for repair in found if distinct[tuple(repair.output)] is repair][:limit]

    def recover(self, text: str, *, question: str | None = None) -> Recovery:
        """The answer that the writer of `text` meant, with its data unchanged. If there is none, `RecoveryError`.

        `question` is what the writer was asked. If it is given, a sentence that stands where a quote is due becomes
        the stretch of the passage that it points to.
        """
        if not isinstance(question, str | None):
            raise InputError(f"question must be a text, not {question!r:.60}")
        text = self._text(text)
        recovery = Recovery(text, None, (), False, text)
        if not self.unchecked.accepts(text):
            try:
                found = self._type.recoverer(self._subject(question), text).recover()
            except Invalid as invalid:
                [found] = invalid.args
                if not (self._guards and self._grammar.accepts(found.output)):  # else only its names are at fault
                    raise self._refusal(found.output) from None
            recovery = Recovery(found.output, None, tuple(found.with_surroundings(text)), found.answer.truncated, text)
        try:
            if self.may_dead_end and not self.accepts(recovery.output):
                raise self._refusal(recovery.output)
            return replace(recovery, value=self._type.value(recovery.output))
        except RecoveryError as error:
            error.recovery = recovery
            raise

    def holds_data(self, text: str) -> bool:
        """Whether `text` has any of what the spec declares as `%data`."""
        return holds_data(self._subject(), text)

    def prefix(self, symbols: Collection[str] | None = None) -> Prefix:
        """The empty start of an output, for decoding left to right; with only `symbols`, if they are given.

        It knows nothing of the checks of a whole output. See also `may_dead_end`.
        """
        whole = None if self._guards else self._whole
        if symbols is None:
            return whole.start() if whole else self._start
        at_hand = frozenset(filter(self._is_symbol, symbols))
        if whole:
            return whole.limited_to(at_hand).start()
        return product_start([it.limited_to(at_hand) for it in (*self._exact, *self._guards)], self._forms)

    def matcher(
        self,
        tokens: Iterable[bytes | None],
        stops: Iterable[int] = (),
        *,
        max_tokens: int | None = None,
        whitespace: int | None = None,
        strip_space: bool = False,
    ) -> Matcher:
        """Token masks for one output. `tokens` has each id's bytes, or None for a special token; `stops` end an output.

        With `max_tokens`, only tokens from which a valid output can be finished in that many, besides its stop. Under
        a schema, `whitespace` bounds each run of it, and 0 allows none. `strip_space` says that a space which opens
        the first token is the tokenizer's, and no part of the output.

        No mask bars a valid output. They know nothing of the checks of a whole output, and see also `may_dead_end`.

        Raises `InputError` if the tokens cannot write a valid output, or none within `max_tokens`.
        """
        most = None if max_tokens is None else _whole_number("max_tokens", max_tokens)
        spaces = None if whitespace is None else _whole_number("whitespace", whitespace)
        vocabulary, exact = vocabulary_of(tokens, stops), self._exact
        masks: MaskSource
        if whole := self._whole or (self._grammar if len(exact) == 1 else None):
            masks = Masks.of(whole.bound(whole.forms.offered(spaces)), vocabulary, only_written=most is not None)
        else:
            masks = ProductMasks(product_start(exact, self._forms) if self._guards else self._start, vocabulary)
        guards = guards_of(self._guards, vocabulary, bool(strip_space))
        return Matcher(masks, guards, most, bool(strip_space), lambda: split(self.prefix().completion(), self._unit))

    def lattice(self, vocab: Sequence[str], length: int) -> Lattice:
        """The valid outputs that are `length` entries of `vocab`, to sum or maximise a model's scores over.

        Raises `InputError` if the spec has a requirement that no machine can hold, such as `distinct`, names or a
        check.
        """
        length, grammar = _whole_number("a length", length), self._grammar
        if self._written_out:
            return self._written_out.lattice(vocab, length)
        for requirement in (*self._beside, *self._binding_checks):
            if (joined := requirement.joined(grammar)) is None:
                raise InputError(f"a spec with `{requirement.line}` has no lattice, as no machine can hold that line")
            grammar = joined
        return lattice_of(grammar.bound(self._forms.unrolled(length)), vocab, length)

    def sample(self, count: int = 1, *, seed: int = 0) -> list[str]:
        """`count` valid outputs, varied but not uniform, and distinct as far as a few tries allow. They follow from
        `seed` alone. Raises `NoRepairError` if checks refuse nearly all of them."""
        count, grammar = _whole_number("count", count), self._whole or self._grammar
        tries = count * (_TRIES_FOR_CHECKS if self._checks else 1)
        drawn = [text for it in self._beside for text in it.samples(tries, seed) if self.unchecked.accepts(text)]
        drawn = drawn or sample(grammar.bound(grammar.forms.exact()), tries, seed)
        valid = list(itertools.islice(filter(None, map(self._made_valid, drawn)), count))
        if count and not valid:
            raise NoRepairError(f"none of {len(drawn):,} random outputs passes the checks")
        return [join(split(text, self._unit), self._unit) for [text] in itertools.islice(itertools.cycle(valid), count)]

    def export(self, to: str = "gbnf", *, exact: bool = True, whitespace: int | None = None) -> str:
        """The valid outputs as a grammar in "gbnf" or "lark", for another engine. `whitespace` is `matcher`'s.

        Unless it is `exact`, the grammar is one to decode under, whose outputs you then check. It has only plain
        spellings, and if it is still too large it fixes the order of keys, and leaves out what makes it so. An exact
        one that would be too large, or would need names or a check, raises `LimitError`.
        """
        if exact and self._written_out:
            return self._written_out.export(to, whitespace=whitespace)
        if exact and (lost := [*self._guards, *self._binding_checks]):
            raise LimitError(f"`{lost[0].line}` cannot be exported exactly, as no grammar holds {_NOT_A_GRAMMAR}")
        notation = exporting.notation_named(to)
        style = Style(not exact, None if whitespace is None else _whole_number("whitespace", whitespace))
        shared_by = self if self._beside else self._binding  # examples with one binding have one language
        return memory.kept(shared_by, (notation, style), lambda: self._exported(notation, style), sys.getsizeof)

    @cached_property
    def _guards(self) -> list[Requirement[Any]]:
        """The requirements with a foresight. One that has an operand's checks has its names too."""
        guards = (it for it in (*self._beside, *self._checks) if it.has_foresight)
        return list({it.operand if isinstance(it, Names) else it: it for it in guards}.values())

    @property
    def _exact(self) -> list[Requirement[Any]]:
        """The requirements whose prefixes and masks have no dead ends."""
        return [self._grammar, *(it for it in self._beside if not it.has_foresight)]

    @property
    def _binding_checks(self) -> list[Requirement[Any]]:
        """The checks, unless they only make sure of what the grammar says."""
        return [] if all(check.is_implied for check in self._verdicts.checks) else self._checks

    @cached_property
    def _start(self) -> ProductPrefix:
        return product_start([*self._exact, *self._guards], self._forms)

    @cached_property
    def _without_checks(self) -> Language:
        return Language(self.constraint, self._plan, self._scope, Verdicts((), self._verdicts.record), self._sources)

    @cached_property
    def _written_out(self) -> Language | None:
        """If it has catalogues, the same language with those in its machine; or None if they do not fit there."""
        plan = self.constraint.plan
        if plan is self._plan or not plan.may_hold(self._scope):
            return None
        with suppress(LimitError):
            return Language(self.constraint, plan, self._scope, self._verdicts)
        return None

    def _failed_check(self, text: str) -> list[Requirement[Any]]:
        """The first one, for a text that the spec accepts. A check may rely on those before it."""
        return list(itertools.islice((check for check in self._checks if not check.accepts(text)), 1))

    def _faults(self, text: str) -> Iterator[Fault]:
        for requirement in (self._grammar, *self._beside, *self.requirements.joined):
            yield from () if requirement.accepts(text) else requirement.problems(text)

    def _refusal(self, answer: str) -> RecoveryError:
        reasons = "; ".join(problem.message for problem in self.explain(answer))
        return RecoveryError(f"the answer {quoted(answer)} is not valid: {reasons}")

    def _made_valid(self, text: str) -> list[str]:
        """A text of the main grammar, mended so as to meet the rest; or nothing."""
        if not self._whole:
            rewrite = rewritten(self.requirements, text)
            text = by_dropping(self.unchecked.prefix(), text) if rewrite is None else rewrite
        return [] if self._failed_check(text) else [text]

    def _nearest(self, output: Output, wish: Wish) -> list[Found]:
        """Under the spec alone."""
        if self._beside and not self.unchecked.accepts(output) and self._written_out:
            with suppress(LimitError):
                return self._written_out._nearest(output, wish)
        return self.unchecked._job(output, wish).run(self._type.strategies)

    def _job(self, output: Output, wish: Wish) -> Job:
        def kinds() -> list[Ranges]:
            return [tuple(ranges) for ranges in self._start.product.kinds]

        return Job(self, self._symbols(output), wish, self._type.first_arrangement, kinds)

    def _repairs(self, output: Output, limit: int = 1, prefer: Prefer | None = None) -> list[Repair[Any]]:
        found = self._nearest(output, Wish(limit, prefer, self._type.keeps_quotes))
        if self._checks:
            found = [it for it in found if self.accepts(it.script.result())] or self._past_checks(output, found[0])
        return [self._as_repair(output, each) for each in found]

    def _past_checks(self, output: Output, nearest: Found) -> list[Found]:
        """For an output whose nearest one under the spec fails a check: a tie that passes, or a mended text."""
        job = self._job(output, Wish(_TRIES_FOR_CHECKS))
        job.offer(
            [it for it in self._nearest(output, job.wish) if self.accepts(it.script.result())], nearest.lower_bound
        )
        text = join(nearest.script.result(), self._unit)
        mended = None if job.best else rewritten(self.requirements._replace(beside=self._beside + self._checks), text)
        if not job.best and mended is None and self._guards:
            with suppress(LimitError, EmptyLanguageError):
                mended = by_dropping(self.prefix(), text)
        if mended is not None and self.accepts(mended):
            job.offer_text(mended)
        if not job.best:
            raise NoRepairError(f"no repair was found that passes the checks: {self.explain(text)[0].message}")
        return job.run(())

    def _as_repair(self, output: Output, found: Found) -> Repair[Any]:
        script, cost, lower_bound = found
        result: Any = script.result()
        if not isinstance(output, str):
            output = list(output)
        elif self._unit == "words":
            result = join(result, "words") if cost else output
        return Repair(result, cost, script, cost == lower_bound, lower_bound, cast(Any, output), self._unit)

    def _exported(self, notation: Notation, style: Style) -> str:
        forms = self._forms
        try:
            return exporting.text_of(self._productions(style), notation, forms.limits)
        except LimitError:
            if not style.plain:
                raise
        binding = self._grammar.bound(forms.styled(forms.unrolled(0), style))
        return exporting.text_of(exporting.productions(binding, style, may_loosen=True), notation, forms.limits)

    def _productions(self, style: Style) -> Productions[Ranges]:
        if self._whole:
            return self._whole.productions(style)
        if self._guards:
            return self._grammar.productions(style)
        if not all(requirement.joined(self._grammar) for requirement in self._beside):
            return product_productions(self._start, self._forms.limits)
        try:
            return CompiledGrammar(self._plan.exportable, self._scope).productions(style)
        except LimitError:
            raise self._forms.limits.exceeded("productions", "the exported grammar") from None

    def _explainer(self, text: str) -> Explainer:
        return self._type.explainer(self._type.recoverer(self._subject(), text))

    def _subject(self, question: str | None = None) -> Subject:
        return Subject(
            self._forms,
            self._grammar.scope,
            self.unchecked.accepts,
            self.constraint.thinking,
            question,
            self.unchecked.prefix if self._guards else None,
        )

    def _valid_text(self, output: Output, wanted: str) -> str:
        text = self._text(output)
        if not self.accepts(text):
            raise InputError(f"only a valid output has {wanted}, and {quoted(text)} is not; explain() says why")
        return text

    def _text(self, output: Output) -> str:
        symbols = self._symbols(output)
        return output if isinstance(output, str) else join(symbols, self._unit)

    def _is_symbol(self, text: object) -> bool:
        return self._are_symbols([text])

    def _are_symbols(self, items: list[Any]) -> bool:
        try:
            return split(join(items, self._unit), self._unit) == items
        except TypeError:
            return False

    def _symbols(self, output: Output) -> Sequence[str]:
        if isinstance(output, str):
            symbols = symbols_of(output, self._unit)
        elif isinstance(output, list | tuple):
            symbols = list(output)
            if not self._are_symbols(symbols):
                wanted = "character" if self._unit == "chars" else "word"
                wrong = next(itertools.filterfalse(self._is_symbol, symbols))
                raise InputError(f"each symbol of a list must be one {wanted} under this spec, not {wrong!r:.60}")
        else:
            raise InputError(f"an output is a string or a list of symbols, not {type(output).__name__}")
        self._forms.limits.check("output_length", len(symbols), f"an output of {len(symbols):,} symbols")
        return symbols


def _restore(constraint: Constraint, record: Mapping[str, Any], is_unchecked: bool, sources: Sources) -> Language:
    language = constraint._bound(record["input"], {name: record[name] for name in constraint.params}, record, sources)
    return language.unchecked if is_unchecked else language


def fixes_of_form(language: Language, text: str) -> list[Fix]:
    """What recovery would do to set the final answer apart and mend its form, whether or not it is then valid."""
    return language._explainer(text).fixes()


def _whole_number(name: str, value: object) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 0:
        raise InputError(f"{name} must be a whole number, at least 0, not {value!r:.60}")
    return int(value)

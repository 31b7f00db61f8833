"""The valid outputs of one example: the product of its requirements."""

from __future__ import annotations

import itertools
import sys
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING, Any, cast, overload

from lark import Token, Tree

from grammarc import memory
from grammarc.compiler.expressions import Style
from grammarc.compiler.values import Scope
from grammarc.errors import InexactWarning, InputError, LimitError, RecoveryError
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
from grammarc.output_type import Citation, OutputType
from grammarc.parsing.trees import tree_of
from grammarc.recovery.recovering import Invalid, Subject, holds_data
from grammarc.recovery.result import Fix, Recovery, quoted
from grammarc.repair.dropping import by_dropping
from grammarc.repair.nearest import Found, Prefer, Wish
from grammarc.repair.result import Repair
from grammarc.repair.strategies import Job
from grammarc.requirements.grammar import CompiledGrammar
from grammarc.requirements.plan import Plan
from grammarc.requirements.product.exporting import product_productions
from grammarc.requirements.product.masks import ProductMasks
from grammarc.requirements.product.prefix import ProductPrefix, product_start
from grammarc.units import Ranges, join, split, symbols_of

if TYPE_CHECKING:
    from grammarc.constraint import Constraint

Output = str | Sequence[str]


class Language:
    """The valid outputs of one example. `Constraint.bind` makes it. It pickles, and threads may share it.

    An *output* is a string, or a list of symbols: characters or words, as the spec says. A method that takes one raises
    `InputError` for anything else, and `LimitError` if it is longer than `Limits.output_length`. A method that needs
    some valid output raises `EmptyLanguageError` if there is none.
    """

    def __init__(self, constraint: Constraint, plan: Plan, output_type: OutputType, scope: Scope) -> None:
        self.constraint, self.requirements = constraint, plan.requirements(scope)
        self._plan, self._type, self._scope = plan, output_type, scope
        self._grammar, self._beside, _, self._whole = self.requirements
        self._forms, self._unit = plan.forms, constraint.output_unit
        self._binding = self._grammar.bound(self._forms.first)  # at once, so that an empty language is refused early

    def __reduce__(self) -> tuple[Any, ...]:
        return self.constraint.bind_example, ({name: self._scope[name] for name in ("input", *self.constraint.params)},)

    def __repr__(self) -> str:
        return f"<Language of {self.constraint.name} for {self._scope['input']!r:.60}>"

    def accepts(self, output: Output) -> bool:
        """Whether `output` is valid."""
        text = self._text(output)
        return self._grammar.accepts(text) and all(requirement.accepts(text) for requirement in self._beside)

    def broken(self, output: Output) -> tuple[str, ...]:
        """The `require` lines, as they are written, that `output` breaks."""
        text = self._text(output)
        failed = {line for requirement in (self._grammar, *self._beside) for line in requirement.broken_lines(text)}
        return tuple(line.text for line in self._forms.spec.requires if line.text in failed)

    def explain(self, output: Output) -> list[Problem]:
        """Each independent fault of `output`, in the order of their places; none if it is valid."""
        text = self._text(output)
        return [] if self.accepts(text) else self._explainer(text).problems(self._faults)

    def parse(self, output: Output) -> Tree[Token]:
        """The parse tree of a valid `output`, by the spec's own rule names. Raises `InputError` if it is not valid.

        The text between a node's subtrees is in `lark.Token`s, and `meta.start_pos` and `meta.end_pos` are offsets into
        the output. Under an ambiguous grammar it is one of the trees.
        """
        return tree_of(self._forms, self._grammar.scope, self._valid_text(output, "a parse tree"))

    def citations(self, output: str) -> list[Citation]:
        """Where each quote of `output` stands in its passage, in order. Raises `InputError` if it is not valid."""
        return self._type.citations(self._grammar.scope, self._valid_text(output, "citations"))

    def distance(self, output: Output) -> int:
        """g: the least cost of edits that make `output` valid.

        If `Limits.work` runs out first, it is an upper bound, and comes with an `InexactWarning`.
        """
        _, cost, lower_bound = self._nearest(output, Wish())[0]
        if cost > lower_bound:
            message = f"the work budget ended with g between {lower_bound} and {cost}; see Limits.work"
            warnings.warn(message, InexactWarning, stacklevel=2)
        return cost

    @overload
    def repair(self, output: str) -> Repair[str]: ...  # type: ignore[overload-overlap]
    @overload
    def repair(self, output: Sequence[str]) -> Repair[list[str]]: ...
    def repair(self, output: Output) -> Repair[Any]:
        """A nearest valid output, of the same type as `output`; of the ties, one that deletes or replaces the least.

        A quote under a schema stays one quote, even where splitting it would take fewer edits.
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
        if self.accepts(text):
            return Recovery(text, self._type.value(text), (), False, text)
        try:
            found = self._type.recoverer(self._subject(question), text).recover()
        except Invalid as invalid:
            [answer] = invalid.args
            reasons = "; ".join(problem.message for problem in self.explain(answer))
            raise RecoveryError(f"the answer {quoted(answer)} is not valid: {reasons}") from None
        recovery = Recovery(found.output, None, tuple(found.with_surroundings(text)), found.answer.truncated, text)
        try:
            return replace(recovery, value=self._type.value(found.output))
        except RecoveryError as error:
            error.recovery = recovery
            raise

    def holds_data(self, text: str) -> bool:
        """Whether `text` has any of what the spec declares as `%data`."""
        return holds_data(self._subject(), text)

    def prefix(self, symbols: Collection[str] | None = None) -> Prefix:
        """The empty start of an output, for decoding left to right; with only `symbols`, if they are given."""
        if symbols is None:
            return self._whole.start() if self._whole else self._start
        at_hand = frozenset(filter(self._is_symbol, symbols))
        if self._whole:
            return self._whole.limited_to(at_hand).start()
        return product_start([it.limited_to(at_hand) for it in (self._grammar, *self._beside)], self._forms)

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

        Raises `InputError` if the tokens cannot write a valid output, or none within `max_tokens`.
        """
        most = None if max_tokens is None else _whole_number("max_tokens", max_tokens)
        spaces = None if whitespace is None else _whole_number("whitespace", whitespace)
        vocabulary, whole = vocabulary_of(tokens, stops), self._whole
        masks: MaskSource
        if whole:
            masks = Masks.of(whole.bound(whole.forms.offered(spaces)), vocabulary, only_written=most is not None)
        else:
            masks = ProductMasks(self._start, vocabulary)
        return Matcher(masks, most, bool(strip_space), lambda: split(self.prefix().completion(), self._unit))

    def lattice(self, vocab: Sequence[str], length: int) -> Lattice:
        """The valid outputs that are `length` entries of `vocab`, to sum or maximise a model's scores over.

        Raises `InputError` if the spec has a requirement that no machine can hold, such as `distinct`.
        """
        length, grammar = _whole_number("a length", length), self._grammar
        for requirement in self._beside:
            if (joined := requirement.joined(grammar)) is None:
                raise InputError(f"a spec with `{requirement.line}` has no lattice, as no machine can hold that line")
            grammar = joined
        return lattice_of(grammar.bound(self._forms.unrolled(length)), vocab, length)

    def sample(self, count: int = 1, *, seed: int = 0) -> list[str]:
        """`count` valid outputs, varied but not uniform, and distinct as far as a few tries allow. They follow from
        `seed` alone."""
        count, grammar = _whole_number("count", count), self._whole or self._grammar
        texts = sample(grammar.bound(grammar.forms.exact()), count, seed)
        if self._whole:
            return texts
        return [join(split(by_dropping(self._start, text), self._unit), self._unit) for text in texts]

    def export(self, to: str = "gbnf", *, exact: bool = True, whitespace: int | None = None) -> str:
        """The valid outputs as a grammar in "gbnf" or "lark", for another engine. `whitespace` is `matcher`'s.

        Unless it is `exact`, the grammar is one to decode under, whose outputs you then check. It has only plain
        spellings, and if it is still too large it fixes the order of keys, and leaves out what makes it so. An exact
        one that would be too large raises `LimitError`.
        """
        notation = exporting.notation_named(to)
        style = Style(not exact, None if whitespace is None else _whole_number("whitespace", whitespace))
        shared_by = self if self._beside else self._binding  # examples with one binding have one language
        return memory.kept(shared_by, (notation, style), lambda: self._exported(notation, style), sys.getsizeof)

    @cached_property
    def _start(self) -> ProductPrefix:
        return product_start([self._grammar, *self._beside], self._forms)

    def _faults(self, text: str) -> Iterator[Fault]:
        for requirement in (self._grammar, *self._beside, *self.requirements.joined):
            yield from () if requirement.accepts(text) else requirement.problems(text)

    def _nearest(self, output: Output, wish: Wish) -> list[Found]:
        return Job(self, self._symbols(output), wish, self._type.first_arrangement).run(self._type.strategies)

    def _repairs(self, output: Output, limit: int = 1, prefer: Prefer | None = None) -> list[Repair[Any]]:
        found = self._nearest(output, Wish(limit, prefer, self._type.keeps_quotes))
        return [self._as_repair(output, each) for each in found]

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
        if not all(requirement.joined(self._grammar) for requirement in self._beside):
            return product_productions(self._start, self._forms.limits)
        try:
            return CompiledGrammar(self._plan.exportable, self._scope).productions(style)
        except LimitError:
            raise self._forms.limits.exceeded("productions", "the exported grammar") from None

    def _explainer(self, text: str) -> Explainer:
        return self._type.explainer(self._type.recoverer(self._subject(), text))

    def _subject(self, question: str | None = None) -> Subject:
        return Subject(self._forms, self._grammar.scope, self.accepts, self.constraint.thinking, question)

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


def fixes_of_form(language: Language, text: str) -> list[Fix]:
    """What recovery would do to set the final answer apart and mend its form, whether or not it is then valid."""
    return language._explainer(text).fixes()


def _whole_number(name: str, value: object) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 0:
        raise InputError(f"{name} must be a whole number, at least 0, not {value!r:.60}")
    return int(value)

"""The valid outputs of one example."""

from __future__ import annotations

import itertools
import sys
import warnings
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from numbers import Integral
from typing import TYPE_CHECKING, Any, cast, overload

from grammarc import memory
from grammarc.automata.escapes import plainly_spelled
from grammarc.compiler.binding import Binding
from grammarc.compiler.expressions import Style
from grammarc.compiler.forms import Form, Forms
from grammarc.compiler.values import Scope
from grammarc.errors import InexactWarning, InputError, LimitError, RecoveryError
from grammarc.explanation.citations import Citation, citations
from grammarc.explanation.explaining import explain, explainer_of
from grammarc.explanation.problem import Problem
from grammarc.export import exporting
from grammarc.export.notations import Notation
from grammarc.export.productions import Productions
from grammarc.json.recovering import JsonRecoverer, is_grounded, is_json
from grammarc.json.values import value_of
from grammarc.lattice.lattice import Lattice, lattice_of
from grammarc.matching.emptiness import emptiness
from grammarc.matching.masks import Masks, MaskSource
from grammarc.matching.matcher import Matcher
from grammarc.matching.parsing import parses
from grammarc.matching.prefix import Prefix, empty_prefix
from grammarc.matching.sampling import sample
from grammarc.matching.vocabulary import TokenTrie, vocabulary_of
from grammarc.recovery.recovering import Invalid, Recoverer, Subject, holds_data
from grammarc.recovery.result import Fix, Recovery, quoted
from grammarc.repair import search
from grammarc.repair.faults import item_by_item
from grammarc.repair.refining import LOOSEST, refined
from grammarc.repair.repairing import ANY_NEAREST, Found, Prefer, Wish, nearest
from grammarc.repair.result import Repair, Script
from grammarc.units import Ranges, join, split, symbols_of

if TYPE_CHECKING:
    from grammarc.constraint import Constraint


class Language:
    """Made by `Constraint.bind`. An output is a string or a list of symbols."""

    def __init__(self, constraint: Constraint, forms: Forms, scope: Scope) -> None:
        self.constraint = constraint
        self._forms, self._scope = forms, scope
        self._unit = forms.spec.output_unit
        self._bindings = {forms.first: forms.bind(forms.first, scope)}

    def __reduce__(self) -> tuple[Any, ...]:
        return self.constraint.bind_example, ({name: self._scope[name] for name in ("input", *self.constraint.params)},)

    def __repr__(self) -> str:
        return f"<Language of {self.constraint.name} for {self._scope['input']!r:.60}>"

    def accepts(self, output: str | Sequence[str]) -> bool:
        return self._accepts(self._symbols(output))

    def distance(self, output: str | Sequence[str]) -> int:
        """g: the least cost of edits that make `output` valid. Past the work budget, an upper bound, with a warning."""
        [(_, cost, lower_bound)] = self._nearest(self._symbols(output))
        if cost > lower_bound:
            message = f"the work budget ended with g between {lower_bound} and {cost}; see Limits.work"
            warnings.warn(message, InexactWarning, stacklevel=2)
        return cost

    @overload
    def repair(self, output: str) -> Repair[str]: ...  # type: ignore[overload-overlap]
    @overload
    def repair(self, output: Sequence[str]) -> Repair[list[str]]: ...
    def repair(self, output: str | Sequence[str]) -> Repair[Any]:
        """A nearest valid output; among those, one that deletes or replaces the fewest symbols.

        A quote under a schema stays one quote, even where splitting it would take fewer edits.
        """
        return self._repairs(output)[0]

    def repairs(
        self, output: str | Sequence[str], limit: int = 16, prefer: Callable[[int], Iterable[str]] | None = None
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

    def broken(self, output: str | Sequence[str]) -> tuple[str, ...]:
        """The `require` lines, as written, that `output` breaks."""
        symbols = self._symbols(output)
        if self._forms.spec.counts:
            return () if self._accepts(symbols) else (self._forms.spec.requires[0].text,)
        binding = self._bound(self._forms.unrolled(len(symbols)))
        classes = binding.alphabet.classify(symbols)
        failed = [
            require
            for number, operand in enumerate(binding.program.operands)
            if not search.accepts(binding.only([number]), classes)
            for require in operand.requires
        ]
        return tuple(require.text for require in binding.program.spec.requires if require in failed)

    def recover(self, text: str, *, question: str | None = None) -> Recovery:
        """The answer that the writer of `text` meant, with its data unchanged. If there is none, `RecoveryError`.

        `question` is what the writer was asked. If it is given, a sentence that stands where a quote is due becomes
        the stretch of the passage that it points to.
        """
        if not isinstance(question, str | None):
            raise InputError(f"question must be a text, not {question!r:.60}")
        text, spec = self._text(text), self._forms.spec
        if self.accepts(text):
            return Recovery(text, value_of(spec, text, self.constraint.model), (), False, text)
        try:
            found = (JsonRecoverer if is_json(spec) else Recoverer)(self._subject(question), text).recover()
        except Invalid as invalid:
            [answer] = invalid.args
            reasons = "; ".join(problem.message for problem in self.explain(answer))
            raise RecoveryError(f"the answer {quoted(answer)} is not valid: {reasons}") from None
        recovery = Recovery(found.output, None, tuple(found.with_surroundings(text)), found.answer.truncated, text)
        try:
            return replace(recovery, value=value_of(spec, found.output, self.constraint.model))
        except RecoveryError as error:
            error.recovery = recovery
            raise

    def explain(self, output: str | Sequence[str]) -> list[Problem]:
        """Each independent fault of `output`, in the order of their places; none if it is valid."""
        text = self._text(output)
        return [] if self.accepts(text) else explain(self._subject(), text)

    def citations(self, output: str) -> list[Citation]:
        """Where each quote of a valid output stands in its passage, in the output's order."""
        text = self._text(output)
        if not self.accepts(text):
            raise InputError(f"only a valid output has citations, and {quoted(text)} is not; explain() says why")
        return citations(self._subject(), text)

    def holds_data(self, text: str) -> bool:
        """Whether `text` has any of what the spec declares as `%data`."""
        return holds_data(self._subject(), text)

    def prefix(self, symbols: Collection[str] | None = None) -> Prefix:
        """The empty start of an output, for decoding left to right; with only `symbols`, if they are given."""
        at_hand = None if symbols is None else frozenset(filter(self._is_symbol, symbols))
        return empty_prefix(self._bound(self._forms.exact()), at_hand)

    def matcher(
        self,
        tokens: Iterable[bytes | None],
        stops: Iterable[int] = (),
        *,
        max_tokens: int | None = None,
        whitespace: int | None = None,
        strip_space: bool = False,
    ) -> Matcher:
        """Token masks. `tokens` has each id's bytes, or None for a special token; `stops` end an output.

        With `max_tokens`, only tokens from which a valid output can be finished in that many, besides its stop. Under
        a schema, `whitespace` bounds each run of it, and 0 gives compact JSON. `strip_space` says that a space which
        opens the first token is the tokenizer's, and no part of the output.
        """
        most = None if max_tokens is None else _whole_number("max_tokens", max_tokens)
        spaces = None if whitespace is None else _whole_number("whitespace", whitespace)
        masks = self._masks(vocabulary_of(tokens, stops), spaces, only_written=most is not None)
        return Matcher(masks, most, bool(strip_space), lambda: split(self.prefix().completion(), self._unit))

    def lattice(self, vocab: Sequence[str], length: int) -> Lattice:
        """The valid outputs that are `length` entries of `vocab`, to sum or maximise a model's scores over."""
        length = _whole_number("a length", length)
        return lattice_of(self._bound(self._forms.unrolled(length)), vocab, length)

    def sample(self, count: int = 1, *, seed: int = 0) -> list[str]:
        """`count` valid outputs, varied but not uniform; distinct as far as a few tries allow."""
        if not isinstance(count, int) or count < 0:
            raise InputError(f"count must be a whole number, not {count!r}")
        return sample(self._bound(self._forms.exact()), count, seed)

    def export(self, to: str = "gbnf", *, exact: bool = True, whitespace: int | None = None) -> str:
        """The valid outputs as a grammar in "gbnf" or "lark", for another engine. `whitespace` is `matcher`'s.

        Unless it is `exact`, the grammar is one to decode under, whose outputs you then check. It has only plain
        spellings, and if it is still too large it fixes the order of keys, and leaves out what makes it so.
        """
        notation = exporting.notation_named(to)
        style = Style(not exact, None if whitespace is None else _whole_number("whitespace", whitespace))
        return memory.kept(self._identity, (notation, style), lambda: self._exported(notation, style), sys.getsizeof)

    @property
    def _identity(self) -> object:
        """What examples with the same language share."""
        return self._bound(self._forms.first)

    def _exported(self, notation: Notation, style: Style) -> str:
        try:
            return exporting.text_of(self._productions(style), notation, self._forms.limits)
        except LimitError:
            if not style.plain:
                raise
        binding = self._bound(self._forms.styled(self._forms.unrolled(0), style))
        return exporting.text_of(exporting.productions(binding, style, may_loosen=True), notation, self._forms.limits)

    def _productions(self, style: Style) -> Productions[Ranges]:
        return exporting.productions(self._bound(self._forms.styled(self._forms.exact(), style)), style)

    def _masks(self, vocabulary: TokenTrie, whitespace: int | None, only_written: bool) -> MaskSource:
        return Masks.of(self._bound(self._forms.offered(whitespace)), vocabulary, only_written)

    def _bound(self, form: Form) -> Binding:
        if form not in self._bindings:
            self._bindings[form] = self._forms.bind(form, self._scope)
        return self._bindings[form]

    def _subject(self, question: str | None = None) -> Subject:
        return Subject(self._forms, self._scope, self.accepts, self.constraint.thinking, question)

    def _text(self, output: str | Sequence[str]) -> str:
        symbols = self._symbols(output)
        return output if isinstance(output, str) else join(symbols, self._unit)

    def _is_symbol(self, text: object) -> bool:
        return self._are_symbols([text])

    def _are_symbols(self, items: list[Any]) -> bool:
        try:
            return split(join(items, self._unit), self._unit) == items
        except TypeError:
            return False

    def _symbols(self, output: str | Sequence[str]) -> Sequence[str]:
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

    def _accepts(self, symbols: Sequence[str]) -> bool:
        """The sweep is the faster, but is not worth building a machine for."""
        form = self._forms.unrolled(len(symbols))
        if is_grounded(self._forms):  # a passage in every spelling is six times as large
            binding = self._bound(self._forms.first)
            return parses(binding.language, binding.alphabet.classify(plainly_spelled("".join(symbols))))
        if self._forms.spec.counts and not self._forms.is_built(form):
            binding = self._bound(self._forms.exact())
            return parses(binding.language, binding.alphabet.classify(symbols))
        binding = self._bound(form)
        return search.accepts(binding.language, binding.alphabet.classify(symbols))

    def _nearest(self, symbols: Sequence[str], wish: Wish = ANY_NEAREST) -> list[Found]:
        found = self._searched(symbols, wish)
        if found[0].cost == found[0].lower_bound or not is_grounded(self._forms):
            return found
        one = Wish(keeps_quotes=wish.keeps_quotes)
        return [item_by_item(found[0], self._bound(LOOSEST), lambda text: self._searched(text, one)[0], self._accepts)]

    def _searched(self, symbols: Sequence[str], wish: Wish) -> list[Found]:
        forms = self._forms
        if not forms.is_built(forms.unrolled(0)) and self._accepts(symbols):
            return [Found(Script(symbols, ()), 0, 0)]

        def search_in(form: Form) -> list[Found]:
            binding = forms.bind(form, self._scope) if form.arrangement.orders else self._bound(form)
            found = nearest(binding, symbols, wish)
            if found is None:
                raise emptiness(binding)
            return found

        return refined(forms, len(symbols), search_in, self._accepts)

    def _repairs(self, output: str | Sequence[str], limit: int = 1, prefer: Prefer | None = None) -> list[Repair[Any]]:
        wish = Wish(limit, prefer, keeps_quotes=is_grounded(self._forms))
        return [self._as_repair(output, found) for found in self._nearest(self._symbols(output), wish)]

    def _as_repair(self, output: str | Sequence[str], found: Found) -> Repair[Any]:
        script, cost, lower_bound = found
        result: Any = script.result()
        if not isinstance(output, str):
            output = list(output)
        elif self._unit == "words":
            result = join(result, "words") if cost else output
        return Repair(result, cost, script, cost == lower_bound, lower_bound, cast(Any, output), self._unit)


def fixes_of_form(language: Language, text: str) -> list[Fix]:
    """What recovery would do to set the final answer apart and mend its form, whether or not it is then valid."""
    return explainer_of(language._subject(), text).fixes()


def _whole_number(name: str, value: object) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 0:
        raise InputError(f"{name} must be a whole number, at least 0, not {value!r:.60}")
    return int(value)

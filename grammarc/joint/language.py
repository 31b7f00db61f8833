"""The language of an example whose spec has parts beside its machine."""

from __future__ import annotations

import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from grammarc.compiler.expressions import Style
from grammarc.compiler.forms import Forms
from grammarc.compiler.values import Scope
from grammarc.errors import EmptyLanguageError, InputError, LimitError
from grammarc.explanation.problem import Problem, problem
from grammarc.explanation.syntax import Fault, faults
from grammarc.export.productions import Productions
from grammarc.joint.distinct import Stretches
from grammarc.joint.exporting import productions
from grammarc.joint.masks import JointMasks
from grammarc.joint.mending import mended
from grammarc.joint.plan import MOST_MULTIPLIED, Plan, with_lists
from grammarc.joint.prefix import Family, JointPrefix
from grammarc.language import Language
from grammarc.lattice.lattice import Lattice
from grammarc.matching.masks import MaskSource
from grammarc.matching.prefix import Prefix
from grammarc.matching.vocabulary import TokenTrie
from grammarc.recovery.result import quoted
from grammarc.repair.align import align
from grammarc.repair.repairing import ANY_NEAREST, Found, Wish
from grammarc.repair.result import Script
from grammarc.spec import tree
from grammarc.spec.builtins import items_of
from grammarc.units import Ranges, join, symbols_of

if TYPE_CHECKING:
    from grammarc.constraint import Constraint

_MOST_REFINED = 6  # items of long lists that a repair takes into its machine, as it finds them to be broken


class _Item(NamedTuple):
    """One item of the `all` with this number."""

    number: int
    value: tree.Item
    language: Language


def language_of(constraint: Constraint, plan: Plan, forms: Forms, scope: Scope) -> Language:
    """`forms` are those of the plan's loose spec."""
    value = forms.program.values.value
    lists = [tuple(dict.fromkeys(items_of(value(it.body.items, scope)))) for it in plan.alls]  # type: ignore[attr-defined]
    if plan.distincts or plan.orders or sum(map(len, lists)) > MOST_MULTIPLIED:
        return JointLanguage(constraint, plan, forms, scope, lists)
    return Language(constraint, forms, scope)


class JointLanguage(Language):
    """What it inherits is about the loose language, less the items of long lists."""

    def __init__(
        self, constraint: Constraint, plan: Plan, forms: Forms, scope: Scope, lists: list[tuple[tree.Item, ...]]
    ) -> None:
        self._plan, self._unsplit = plan, (forms, scope)
        is_long = sum(map(len, lists)) > MOST_MULTIPLIED
        self._long_lists = lists if is_long else []
        if is_long:
            forms, scope = plan.listed, with_lists(scope, [() for _ in lists])
        super().__init__(constraint, forms, scope)
        self._loose = Language(constraint, forms, scope)
        self._value = lambda node: forms.program.values.value(node, scope)
        orders = (plan.in_order(operand, self._value) for operand in plan.orders)
        self._orders = [Language(constraint, order, scope) for order in orders]

    def broken(self, output: str | Sequence[str]) -> tuple[str, ...]:
        text, plan = self._text(output), self._plan
        lines = [plan.alls[item.number].line for item in self._missing(text)]
        lines += [it.line for it, order in zip(plan.orders, self._orders, strict=True) if not order.accepts(text)]
        lines += [it.line for it, start in zip(plan.distincts, self._stretches, strict=True) if _repeat(start, text)]
        failed = {*self._loose.broken(text), *(line.text for line in lines)}
        return tuple(line.text for line in plan.spec.requires if line.text in failed)

    def explain(self, output: str | Sequence[str]) -> list[Problem]:
        text, plan = self._text(output), self._plan
        found = self._loose.explain(text)
        for operand, order in zip(plan.orders, self._orders, strict=True):
            if not (found or order.accepts(text)):
                [(_, items), *others] = plan.items(operand, self._value)
                miscounted = [] if others else list(_miscounted(items, text))
                found = [problem(text, *fault) for fault in miscounted or faults(order.prefix(), text, self._unit)]
        for item in self._missing(text):
            body, line = plan.alls[item.number]
            assert isinstance(body, tree.Each)
            what = f"it fails for {body.variable} = {quoted(str(item.value))} ({' '.join(line.text.split())})"
            found.append(problem(text, len(text), what, [str(item.value)]))
        for (_, line), start in zip(plan.distincts, self._stretches, strict=True):
            if repeat := _repeat(start, text):
                found.append(problem(text, repeat[0], f"{quoted(repeat[1])} comes twice ({line.text})"))
        return sorted(found, key=lambda it: it.position)

    def prefix(self, symbols: Collection[str] | None = None) -> Prefix:
        return self._start if symbols is None else self._joint_prefix(symbols)

    def lattice(self, vocab: Sequence[str], length: int) -> Lattice:
        if self._plan.distincts or self._plan.orders:
            raise InputError(
                "a spec with distinct or permutation has no lattice: it would need a state for each subset"
            )
        return Language(self.constraint, *self._unsplit).lattice(vocab, length)

    def sample(self, count: int = 1, *, seed: int = 0) -> list[str]:
        if self._only_order:
            return self._only_order.sample(count, seed=seed)
        return [self._mended(text) for text in self._loose.sample(count, seed=seed)]

    @property
    def _identity(self) -> object:
        return self

    def _productions(self, style: Style) -> Productions[Ranges]:
        if self._only_order:
            return self._only_order._productions(style)
        if not (self._plan.distincts or self._plan.orders):
            try:
                return Language(self.constraint, self._plan.exportable, self._unsplit[1])._productions(style)
            except LimitError:
                raise self._forms.limits.exceeded("productions", "the exported grammar") from None
        assert isinstance(self._start, JointPrefix)
        return productions(self._start, self._forms.limits)

    def _masks(self, vocabulary: TokenTrie, whitespace: int | None, only_written: bool) -> MaskSource:
        if self._only_order:
            return self._only_order._masks(vocabulary, whitespace, only_written)
        assert isinstance(self._start, JointPrefix)
        return JointMasks(self._start, vocabulary)

    def _accepts(self, symbols: Sequence[str]) -> bool:
        text = join(symbols, self._unit)
        if not all(part.accepts(text) for part in (self._loose, *self._orders)):
            return False
        return not any(self._missing(text)) and not any(_repeat(start, text) for start in self._stretches)

    def _nearest(self, symbols: Sequence[str], wish: Wish = ANY_NEAREST) -> list[Found]:
        """The nearest output of a looser language is the nearest of all, if it is valid. Otherwise it is mended."""
        if self._accepts(symbols):
            return [Found(Script(symbols, ()), 0, 0)]
        language, taken = self._loose, list[_Item]()
        while True:
            found = language._nearest(symbols, wish)
            if valid := [each for each in found if self._accepts(each.script.result())]:
                return valid
            text = join(found[0].script.result(), self._unit)
            missing = list(self._missing(text))
            taken += missing
            if not missing or len(taken) > _MOST_REFINED:
                return [self._scripted(symbols, self._mended(text), max(found[0].lower_bound, 1))]
            lists = [tuple(it.value for it in taken if it.number == number) for number in range(len(self._long_lists))]
            language = Language(self.constraint, self._forms, with_lists(self._scope, lists))

    def _mended(self, text: str) -> str:
        return join(symbols_of(mended(self._start, text), self._unit), self._unit)

    def _scripted(self, symbols: Sequence[str], text: str, lower_bound: int) -> Found:
        binding, after = self._bound(self._forms.unrolled(0)), symbols_of(text, self._unit)
        aligned = align(symbols, after, binding.alphabet, binding.language)
        if aligned is None:
            raise self._forms.limits.exceeded("work", "listing the edits of this repair")
        return Found(Script(symbols, aligned[1]), aligned[0], lower_bound)

    def _missing(self, text: str) -> Iterator[_Item]:
        return (item for item in self._items if not item.language.accepts(text))

    @cached_property
    def _items(self) -> list[_Item]:
        def alone(number: int, item: tree.Item) -> Language:
            scope = with_lists(self._scope, [(item,)] * len(self._long_lists))
            return Language(self.constraint, self._plan.each_all[number], scope)

        return [_Item(i, item, alone(i, item)) for i, items in enumerate(self._long_lists) for item in items]

    @cached_property
    def _stretches(self) -> list[Stretches]:
        scope = with_lists(self._scope, [() for _ in self._plan.alls])
        patterns = (Language(self.constraint, forms, scope) for forms in self._plan.patterns)
        return [Stretches(pattern.prefix(), " " * (self._unit == "words")) for pattern in patterns]

    @property
    def _only_order(self) -> Language | None:
        """The operand with a permutation, if the spec has no other: it is then the whole language, and is compiled."""
        return self._orders[0] if len(self._plan.operands) == len(self._orders) == 1 else None

    @cached_property
    def _start(self) -> Prefix:
        return self._joint_prefix(None)

    def _joint_prefix(self, symbols: Collection[str] | None) -> Prefix:
        if self._only_order:
            return self._only_order.prefix(symbols)
        languages: Iterable[Language] = itertools.chain(
            [self._loose], self._orders, (it.language for it in self._items)
        )
        start = Family((*(it.prefix(symbols) for it in languages), *self._stretches), self._forms.limits).start()
        if start is None:
            lines = " together with ".join(f"`{line.text}`" for line in self._plan.spec.requires)
            raise EmptyLanguageError(f"no output satisfies {lines} for this example")
        return start


def _miscounted(items: Sequence[str], text: str) -> Iterator[Fault]:
    """The items of a permutation that come too often, and those that are missing."""
    left = Counter(items)
    for found in re.finditer("|".join(map(re.escape, sorted(filter(None, left), key=len, reverse=True))), text):
        left[found[0]] -= 1
        if left[found[0]] < 0:
            yield Fault(found.start(), f"{quoted(found[0])} has come already", [])
    yield from (Fault(len(text), f"{quoted(item)} is missing", [repr(item)]) for item in +left)


def _repeat(start: Stretches, text: str) -> tuple[int, str] | None:
    """Where the first stretch that comes twice starts, and that stretch."""
    stretches = start
    for position, char in enumerate(text):
        if (after := stretches.extend(char)) is None:
            repeat = stretches.repeat_at(char) or ""
            return max(0, text.rfind(repeat, 0, position)), repeat
        stretches = after
    return (max(0, text.rfind(last)), last) if (last := stretches.repeat) else None

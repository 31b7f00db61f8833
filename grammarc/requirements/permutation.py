"""`permutation(v, SEP)`: each item once, in any order.

A machine would need a state for each subset of the items. So the main grammar allows any list of them, and the operand
that has the permutation is compiled a second time, with the counters that a schema uses for the keys of an object.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from rapidfuzz import fuzz

from grammarc.compiler.arrangements import MOST_SUBSET_MEMBERS
from grammarc.compiler.forms import Forms
from grammarc.compiler.rules import RuleGraph, regular_operands
from grammarc.errors import SpecError
from grammarc.explanation.problem import Fault
from grammarc.explanation.syntax import faults
from grammarc.recovery.result import quoted
from grammarc.requirements.grammar import CompiledGrammar
from grammarc.spec import tree
from grammarc.spec.syntax.build import NOTHING, optional, reachable, repeat, seq

Items = tuple[tuple[tree.Permutation, tuple[str, ...]], ...]
"""Each permutation of one operand, with its items for one example."""
_ALIKE = 60  # percent; `{Name}` is 83 like `{name}`, and a word of running text is seldom above 50


class Permutations(CompiledGrammar):
    """An operand that has permutations. `forms` come from `with_counters`, and `loose` is the main grammar."""

    def __init__(self, forms: Forms, items: Items, loose: CompiledGrammar) -> None:
        super().__init__(forms, loose.scope, forms.spec.requires[0].text)
        self._items, self._loose = items, loose

    def problems(self, text: str) -> Iterable[Fault]:
        if not self._loose.accepts(text):  # which then tells what is wrong with the form
            return []
        miscounted = list(_miscounted(self._items[0][1], text)) if len(self._items) == 1 else []
        return miscounted or faults(self.start(), text, self.forms.spec.output_unit)

    def alone(self) -> CompiledGrammar | None:
        return self if sum(len(items) for _, items in self._items) <= MOST_SUBSET_MEMBERS else None

    def rewrites(self, text: str) -> Iterator[str]:
        """With each missing item in place of a stretch that is much like it, and is no other item."""
        items = self._items[0][1]
        others = _finder(items).sub(lambda found: "\0" * len(found[0]), text)
        for item in (Counter(filter(None, items)) - Counter(_finder(items).findall(text))).elements():
            near = fuzz.partial_ratio_alignment(item, others, score_cutoff=_ALIKE)
            if near and "\0" not in others[near.dest_start : near.dest_end]:
                text = text[: near.dest_start] + item + text[near.dest_end :]
                others = others[: near.dest_start] + "\0" * len(item) + others[near.dest_end :]
        yield text


def permutations_in(root: tree.Node, spec: tree.Spec) -> list[tree.Permutation]:
    """Those that `root` has, itself or in the rules that it uses."""
    return sorted((node for node in reachable([root], spec.rules) if isinstance(node, tree.Permutation)), key=id)


def any_list(node: tree.Permutation) -> tree.Expr:
    """What stands for a permutation in the main grammar."""
    item = tree.FromText("one_of", node.items, at=node.at)
    return optional(seq(item, repeat(seq(node.separator, item))))


def with_counters(spec: tree.Spec, operand: tree.Require, items: Mapping[tree.Permutation, Sequence[str]]) -> tree.Spec:
    """A spec that requires only `operand`, with a set of members in place of each of its permutations."""

    def counted(node: tree.Expr) -> tree.Expr:
        if not isinstance(node, tree.Permutation):
            return node
        if node not in items:
            return any_list(node)
        once = tuple(map(tree.Literal, items[node]))
        return tree.Members(NOTHING, node.separator, 0, None, once, (True,) * len(once))

    return tree.rewritten(replace(spec, requires=(operand,), lenient=None, counts=True, is_json=False), counted)


def check_permutations(spec: tree.Spec, operands: Sequence[tree.Expr], rules: RuleGraph) -> None:
    """Raises `SpecError` where the counting form of an operand could not be built. `rules` are the main grammar's."""
    for node in tree.walk(*(rule.body for rule in spec.rules), *operands, *spec.lets, *spec.costs):
        if _is_one_automaton(node) and (inside := permutations_in(node, spec)):
            message = "permutation cannot stand inside &, ~, a call or a count that depends on the example"
            raise SpecError(message, inside[0].at)
    for operand in operands:
        used = reachable([operand], spec.rules) if permutations_in(operand, spec) else ()
        for node in filter(_is_one_automaton, used):
            if found := rules.irregularity(node):
                raise SpecError(f"beside a permutation this must be regular, but {found[1]}", found[0].at)


def _is_one_automaton(node: tree.Node) -> bool:
    """Whether the counting form builds it as one automaton, which can call no rule."""
    if isinstance(node, tree.Repeat):
        return isinstance(node.low, tree.Value) or isinstance(node.high, tree.Value)
    return regular_operands(node) or isinstance(
        node, tree.Each | tree.Token | tree.Tally | tree.Beside | tree.Value | tree.Cost
    )


def _finder(items: Sequence[str]) -> re.Pattern[str]:
    return re.compile("|".join(map(re.escape, sorted(filter(None, set(items)), key=len, reverse=True))))


def _miscounted(items: Sequence[str], text: str) -> Iterator[Fault]:
    """The items that come too often, and those that are missing."""
    left = Counter(items)
    for found in _finder(items).finditer(text):
        left[found[0]] -= 1
        if left[found[0]] < 0:
            yield Fault(found.start(), f"{quoted(found[0])} has come already")
    yield from (Fault(len(text), f"{quoted(item)} is missing", [repr(item)]) for item in +left)

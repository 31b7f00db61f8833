"""Splits a spec into its requirements: one main grammar, and those that would make its machine too large.

| In the spec                      | In the main grammar                 | The further requirement          |
| -------------------------------- | ----------------------------------- | -------------------------------- |
| a built-in such as `distinct(P)` | any text                            | the class that has this name     |
| `permutation(v, SEP)`            | any list of v's items               | its operand again, with counters |
| `require all(A for item in v)`   | every item if they are few, or none | one for each item                |
| `copy` or `one_of` of a name     | any text that could have got it     | its operand again, as `Names`    |
| `one_of(v)` of a catalogue       | any text                            | the same                         |
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, cached_property, lru_cache
from typing import Any, NamedTuple

from grammarc.compiler.binding import Binding
from grammarc.compiler.checks import operands
from grammarc.compiler.forms import Forms
from grammarc.compiler.rules import RuleGraph
from grammarc.compiler.values import Scope
from grammarc.errors import SpecError
from grammarc.limits import Limits
from grammarc.repair.strategies import MOST_JOINED
from grammarc.requirements import permutation, roles
from grammarc.requirements.checks import Verdicts, WholeCheck
from grammarc.requirements.grammar import CompiledGrammar
from grammarc.requirements.items import ListItem
from grammarc.requirements.names import Names, WordNames
from grammarc.requirements.protocol import KINDS, Requirement
from grammarc.spec import tree
from grammarc.spec.builtins import items_of, texts_of
from grammarc.spec.syntax.build import ANYTHING, alt, both, optional

_KEPT_PERMUTATIONS = 16  # compiled operands, for each constraint
_NO_CHECKS = Verdicts((), {})


class Requirements(NamedTuple):
    """Those of one example. An output is valid if `grammar` and all of `beside` accept it."""

    grammar: CompiledGrammar
    beside: list[Requirement[Any]]
    joined: list[Requirement[Any]]
    """These are built into `grammar`, and are asked only to explain an output."""
    whole: CompiledGrammar | None
    """The one that is the whole language by itself, if there is one."""


class Plan:
    """`forms` are those of the main grammar. `check` may refuse each new binding of it."""

    def __init__(self, spec: tree.Spec, limits: Limits, check: Callable[[Binding], None]) -> None:
        self._spec, self._limits = _with_named_values(spec), limits
        self._operands = [replace(line, body=body) for line in self._spec.requires for body in operands(line.body)]
        self._permuted: list[tree.Require] = []
        nodes = [] if spec.counts else list(tree.walk(*self._spec.rules, *self._spec.requires, *spec.lets, *spec.costs))
        loose = self._spec
        if any(isinstance(node, tree.Beside | tree.Permutation) for node in nodes):
            loose, bodies = tree.rewritten(self._spec, _loosened), [it.body for it in self._operands]
            if misplaced := next((it for it in nodes if isinstance(it, tree.Beside) and it not in bodies), None):
                message = f"{misplaced.function} must be a whole `require`, or an operand of its outermost &"
                raise SpecError(message, misplaced.at)
            permutation.check_permutations(self._spec, bodies, RuleGraph(loose))
            self._permuted = [it for it in self._operands if permutation.permutations_in(it.body, self._spec)]
        self.forms = Forms(loose, limits, check)
        self._loose_operands = [replace(line, body=body) for line in loose.requires for body in operands(line.body)]
        self._roles = {rule.head: rule.role for rule in loose.rules if rule.role}
        roles.check_places(self._spec, self._roles)
        self._may_be_catalogues = [] if spec.counts else roles.possible_catalogues(spec)
        self._with_catalogues = cache(lambda nodes: Plan(roles.with_catalogues(spec, nodes), limits, check))
        self._lists: list[tuple[Any, str]] = [(it.body, it.text) for it in self._operands if _is_list(it.body)]
        self._calls = [(it.body, it.text) for it in self._operands if isinstance(it.body, tree.Beside)]
        self._with_counters = lru_cache(_KEPT_PERMUTATIONS)(self._compile_with_counters)

    def for_example(self, scope: Scope) -> tuple[Plan, Scope]:
        """The plan and the values to use for an example: these, unless it has lists that are too long to compile."""
        values = self.forms.program.values
        lists = {node: values.value(node.value, scope) for node in self._may_be_catalogues}
        lists = {node: items for node, items in lists.items() if roles.is_catalogue(items, self._spec, self._limits)}
        if not lists:
            return self, scope
        return self._with_catalogues(tuple(lists)), {**scope, **{roles.list_name(it): lists[it] for it in lists}}

    def may_hold(self, scope: Scope) -> bool:
        """Whether the example's lists are short enough that the main grammar might hold them after all."""
        lists = (self.forms.program.values.value(node.value, scope) for node in self._may_be_catalogues)
        return sum(roles.size_of(items, self._spec.output_unit) for items in lists) <= self._limits.states

    def check_rule(self, name: str) -> None:
        """Raises `InputError` if there is no such rule, and `SpecError` if it stands where it can have no check."""
        roles.check_places(self._spec, roles.of_checks(self.forms.spec, [name]))

    def checks(self, grammar: CompiledGrammar, verdicts: Verdicts) -> list[Requirement[Any]]:
        """The requirements that hold the checks: those of rules, with any names of their operands; then the others."""
        checked = roles.of_checks(self.forms.spec, [check.rule for check in verdicts.checks if check.rule])
        of_rules = self._names(grammar, checked, verdicts)
        return [*of_rules, WholeCheck(verdicts)] if any(not it.rule for it in verdicts.checks) else [*of_rules]

    def _names(self, grammar: CompiledGrammar, wanted: roles.Roles, verdicts: Verdicts) -> Sequence[Names]:
        """One for each operand that has a rule of those `wanted`."""
        kind, graph = Names if self._spec.output_unit == "chars" else WordNames, self.forms.program.rules
        reached = ((it, graph.reachable([it.body])) for it in self._loose_operands) if wanted else ()
        return [
            kind(
                operand,
                {name: role for name, role in (self._roles | wanted).items() if name in used},
                grammar,
                verdicts,
            )
            for operand, used in reached
            if any(role.function != "filler" for name, role in wanted.items() if name in used)
        ]

    def requirements(self, scope: Scope) -> Requirements:
        """Those of the example that has these values."""
        items: list[Requirement[Any]] = [
            ListItem(each, item, self.forms, scope, line)
            for each, line in self._lists
            for item in dict.fromkeys(items_of(scope[each.items.name]))
        ]
        are_few = len(items) <= MOST_JOINED
        grammar = CompiledGrammar(self.forms, scope if are_few else self._without_items(scope))
        permuted = [self._permutations(operand, grammar) for operand in self._permuted]
        beside = [*permuted, *([] if are_few else items), *(self._built_in(*call, grammar) for call in self._calls)]
        beside += self._names(grammar, self._roles, _NO_CHECKS)
        is_lone = len(self._operands) == len(permuted) == len(beside) == 1
        whole = grammar if not beside else permuted[0] if is_lone else None
        return Requirements(grammar, beside, items if are_few else [], whole)

    def notes(self) -> dict[str, str]:
        """What a summary says of each line that the main grammar may not hold."""
        lists = {line: f"over {MOST_JOINED} items are checked beside the machine" for _, line in self._lists}
        others = [*(line for _, line in self._calls), *(operand.text for operand in self._permuted)]
        graph = self.forms.program.rules
        others += [it.text for it in self._loose_operands if self._roles.keys() & graph.reachable([it.body])]
        return lists | dict.fromkeys(others, "partly checked beside the machine")

    def _without_items(self, scope: Scope) -> Scope:
        return {**scope, **{each.items.name: () for each, _ in self._lists}}

    @cached_property
    def exportable(self) -> Forms:
        """The main grammar, under limits that stop it from multiplying a list out once that is too large to export."""
        return Forms(self.forms.spec, replace(self._limits, states=min(self._limits.states, self._limits.productions)))

    def _built_in(self, call: tree.Beside, line: str, grammar: CompiledGrammar) -> Requirement[Any]:
        argument: dict[str, Any] = {"scope": grammar.scope}
        if isinstance(call.argument, tree.Variable):
            argument["value"] = grammar.scope[call.argument.name]
        elif isinstance(call.argument, tree.Expr):  # with the empty text, so that no example leaves it with no string
            pattern = self.forms.requiring(optional(call.argument), key=call)
            argument["pattern"] = CompiledGrammar(pattern, grammar.scope).start()
        return KINDS[call.function](line, self._spec.output_unit, **argument)

    def _permutations(self, operand: tree.Require, loose: CompiledGrammar) -> CompiledGrammar:
        nodes, values = permutation.permutations_in(operand.body, self._spec), self.forms.program.values
        items = tuple((node, tuple(texts_of(values.value(node.items, loose.scope)))) for node in nodes)
        return permutation.Permutations(self._with_counters(operand, items), items, loose)

    def _compile_with_counters(self, operand: tree.Require, items: permutation.Items) -> Forms:
        return Forms(permutation.with_counters(self._spec, operand, dict(items)), self._limits)


def _is_list(node: tree.Node) -> bool:
    return isinstance(node, tree.Each) and node.function == "all"


def _with_named_values(spec: tree.Spec) -> tree.Spec:
    """Gives a `let` to the list of each outermost `all`, and to the value that a built-in requirement takes. So each
    example's scope has them, and a list can be shortened there."""
    lets: list[tree.Let] = []

    def named(value: tree.Value) -> tree.Variable:
        lets.append(tree.Let(f"argument {len(lets)}", value, at=value.at))  # no spec can spell this name
        return tree.Variable(lets[-1].name, at=value.at)

    def operand(node: tree.Expr) -> tree.Expr:
        match node:
            case tree.And():
                return tree.map_children(node, operand)
            case tree.Each("all", items=items):
                return replace(node, items=named(items))
            case tree.Beside(argument=tree.Value() as value):
                return replace(node, argument=named(value))
        return node

    requires = tuple(tree.map_children(line, operand) for line in spec.requires)
    if not lets:
        return spec
    lenient = spec.lenient and _with_named_values(spec.lenient)
    return replace(spec, requires=requires, lets=(*spec.lets, *lets), lenient=lenient)


def _loosened(node: tree.Expr) -> tree.Expr:
    match node:
        case tree.Beside(argument=tree.Expr() as pattern):  # it stays named, so that it is checked and counts as used
            return alt(ANYTHING, both(pattern, ANYTHING))
        case tree.Beside():
            return ANYTHING
        case tree.Permutation():
            return permutation.any_list(node)
    return node

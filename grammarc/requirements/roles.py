"""The roles that are not written in a spec: those for a check, and for a list that is too long to compile."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from grammarc.compiler.rules import regular_operands
from grammarc.errors import InputError, SpecError, did_you_mean
from grammarc.limits import Limits
from grammarc.spec import tree
from grammarc.spec.builtins import texts_of
from grammarc.spec.lists import derived
from grammarc.spec.syntax.build import ANYTHING, reachable
from grammarc.spec.syntax.module import FILLER
from grammarc.spec.tree import Role
from grammarc.units import join, symbols_of

Roles = dict[str, Role]
"""By the rule's head."""

_COPIES = 4  # a list's trie is written out wherever its rule is used, which is seldom more often than this


def of_checks(spec: tree.Spec, names: Collection[str]) -> Roles:
    """The roles that checks on these rules need. Filler has one too, so that a rule's text can end before it."""
    if not names:
        return {}
    known = {rule.node_name for rule in spec.rules if rule.node_name and not spec.counts}
    for name in set(names) - known:
        advice = did_you_mean(name, known) if known else "; leave out `rule`, and check the whole output"
        raise InputError(f"{spec.origin.name} has no rule named {name!r}{advice}")
    used = reachable(spec.requires, spec.rules)
    roles = {
        rule.head: Role("check", str(rule.node_name)) for rule in spec.rules if rule.node_name in names and rule in used
    }
    for name in set(names) - {role.name for role in roles.values()}:
        raise InputError(f"no `require` reaches the rule {name!r}, so its check would never be made")
    return roles | {FILLER.name: Role("filler")}


def check_places(spec: tree.Spec, roles: Roles) -> None:
    """Raises `SpecError` if one of these rules is a part of some automaton, in which it no longer begins or ends."""
    wanted = {head: role for head, role in roles.items() if role.function != "filler"}
    for node in _merged(spec) if wanted else ():
        for rule in reachable([node], spec.rules):
            if isinstance(rule, tree.Rule) and (role := wanted.get(rule.head)):
                what = f"a check on {role.name}" if role.function == "check" else f"{role.function}({role.name})"
                message = f"{what} cannot hold inside &, ~, all, ignoring, escaped, distinct or a value"
                raise SpecError(message, node.at)


def possible_catalogues(spec: tree.Spec) -> list[tree.FromText]:
    """Each `one_of` that could be a rule with a role."""
    lists = [
        it for it in tree.walk(*spec.rules, *spec.requires) if isinstance(it, tree.FromText) and it.function == "one_of"
    ]
    if not lists:
        return []
    inside_any = tree.walk(*(it for it in tree.walk(*spec.rules, *spec.requires) if isinstance(it, tree.Each)))
    unfit = {*reachable(_merged(spec), spec.rules), *inside_any}
    used = reachable(spec.requires, spec.rules)
    return [node for node in lists if node in used and node not in unfit]


def is_catalogue(items: tree.Data, spec: tree.Spec, limits: Limits) -> bool:
    """Whether the list may be too long for a machine."""
    return _COPIES * size_of(items, spec.output_unit) > max(limits.states, Limits.states)


def size_of(items: tree.Data, unit: tree.Unit) -> int:
    """In symbols."""
    return derived(items, (size_of, unit), lambda: len(symbols_of(join(texts_of(items), unit), unit)))


def list_name(node: tree.FromText) -> str:
    """For messages, and as the key under which an example's values have the list."""
    return node.value.name if isinstance(node.value, tree.Variable) else f"the list at {node.at}"


def with_catalogues(spec: tree.Spec, nodes: Sequence[tree.FromText]) -> tree.Spec:
    """`spec` with a rule that has any text in place of each of these lists."""
    rules = {
        it: tree.Rule(f"one_of({list_name(it)})", ANYTHING, True, role=Role("catalogue", list_name(it))) for it in nodes
    }
    changed = tree.rewritten(spec, lambda node: tree.Ref(rules[node].head) if node in rules else node)
    return replace(changed, rules=(*changed.rules, *rules.values()), lenient=None)


def _merged(spec: tree.Spec) -> Iterator[tree.Node]:
    """The nodes below which rules are merged into one automaton. The outermost & of a `require` is none."""

    def outermost(node: tree.Expr) -> Iterator[tree.Expr]:
        if isinstance(node, tree.And):
            yield node
            yield from (inner for item in node.items for inner in outermost(item))

    exempt = {node for line in spec.requires for node in outermost(line.body)}
    for node in reachable([*spec.requires, *spec.lets, *spec.costs], spec.rules):
        is_merged = regular_operands(node) or isinstance(node, tree.Beside | tree.Tally | tree.Value | tree.Cost)
        if is_merged and node not in exempt:
            yield node

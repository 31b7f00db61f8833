"""What the rule graph shows to be wrong or suspect in a spec."""

from __future__ import annotations

from dataclasses import replace
from itertools import chain

from grammarc.compiler.rules import RuleGraph, regular_operands
from grammarc.compiler.symbols import check_one_symbol
from grammarc.errors import SpecError
from grammarc.limits import Limits
from grammarc.spec import tree

MOST_COST = 1000
_OPERATORS = {tree.And: "`&`", tree.Not: "`~`", tree.Ignoring: "ignoring", tree.Escaped: "escaped", tree.Each: "all"}
_CHECKED = (tree.Escaped, tree.Cost, tree.Tally)


def operands(node: tree.Expr) -> list[tree.Expr]:
    """The parts of a `require`'s outermost intersection."""
    return [part for item in node.items for part in operands(item)] if isinstance(node, tree.And) else [node]


def check(rules: RuleGraph, limits: Limits) -> None:
    spec = rules.spec
    parts = [part for require in spec.requires for part in operands(require.body)]
    for node in chain(*rules.below.values(), tree.walk(*parts)):
        if type(node) in _OPERATORS and regular_operands(node) and (found := rules.irregularity(node)):
            ref, why = found
            if isinstance(node, tree.And):
                why += "; only `require A & B` may have a context-free operand"
            raise SpecError(f"{_OPERATORS[type(node)]} needs regular operands here, but {why}", ref.at or node.at)
    for node in (it for it in rules.nodes if isinstance(it, _CHECKED)):
        match node:
            case tree.Escaped() if spec.output_unit == "words":
                raise SpecError("escaped spells characters, so it needs `%output chars`", node.at)
            case tree.Cost(cost=cost) if not 1 <= cost <= MOST_COST:
                raise SpecError(f"a cost is from 1 to {MOST_COST}, not {cost}", node.at)
            case tree.Cost(pattern=tree.Expr() as pattern) if rules.is_dynamic(pattern):
                raise SpecError("the pattern of a %cost cannot depend on the example", pattern.at)
            case tree.Cost(pattern=tree.Expr() as pattern) | tree.Tally(pattern):
                check_one_symbol(pattern, spec.output_unit, rules, limits)


def check_recovery(spec: tree.Spec) -> None:
    """Error productions and `%data` are compiled when first used, but a name that is misspelt shows at once."""
    data = [tree.Require(spec.data, "%data")] if spec.data else []
    lenient = spec.lenient or spec
    RuleGraph(replace(lenient, requires=(*lenient.requires, *data)))


def warnings(rules: RuleGraph) -> list[str]:
    used = rules.reachable(rules.statements)
    productive: set[str] = set()

    def produces(node: tree.Expr) -> bool:
        match node:
            case tree.Ref(name):
                return name in productive
            case tree.Seq(items) | tree.And(items):
                return all(map(produces, items))
            case tree.Alt(items):
                return any(map(produces, items))
            case tree.Repeat(body, int(low) | tree.Constant(int(low))) if low > 0:
                return produces(body)
            case tree.Token(body) | tree.Escaped(body) | tree.Ignoring(_, body) | tree.Each("any", body):
                return produces(body)
        return True

    callers: dict[str, list[str]] = {name: [] for name in rules.graph}
    for caller, callees in rules.graph.items():
        for callee in callees:
            callers[callee].append(caller)
    waiting = [name for group in reversed(rules.groups) for name in group.names]
    while waiting:
        name = waiting.pop()
        if name not in productive and produces(rules.bodies[name]):
            productive.add(name)
            waiting += [caller for caller in callers[name] if rules.rank[caller] == rules.rank[name]]

    found = []
    for name, rule in rules.first.items():
        where = f"{rule.at}: " if rule.at else ""
        if name not in used and not rule.hidden:
            found.append(f"{where}rule {name!r} is unused: no `require` reaches it")
        if name not in productive and not rule.hidden:
            found.append(f"{where}rule {name!r} is unproductive: none of its alternatives ever ends")
    return found + _mixed_lengths(rules)


def _mixed_lengths(rules: RuleGraph) -> list[str]:
    """Where the output's length in characters is compared with the input's in words, only by default."""
    if rules.spec.output_unit != "chars" or rules.spec.names_input_unit:
        return []
    lengths = (it for it in rules.nodes if isinstance(it, tree.Tally) and isinstance(it.pattern, tree.AnySymbol))
    return [
        f"{node.at}: len(input) counts words; add `%input chars` for its characters, or else `%input words`"
        for length in lengths
        for node in tree.walk(length.bound)
        if isinstance(node, tree.Measure) and not node.pattern and getattr(node.subject, "name", "") == "input"
    ]

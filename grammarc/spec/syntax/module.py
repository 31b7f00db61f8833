"""What a reader returns, and the pass that folds `%ignore` into it.

Filler follows each token, and comes once more at the very start, so each gap has exactly one place for it: the pass
adds no ambiguity, and a left- or right-linear rule stays so. A rule used both inside and outside tokens gets a second,
bare copy for the inside.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any

from grammarc.spec import tree
from grammarc.spec.syntax.build import reachable
from grammarc.spec.tree import Expr, Node, NodeT, Ref, Rule, Seq, Spec

FILLER = Ref("%ignore")


@dataclass(frozen=True)
class Module:
    """A spec whose filler is not yet in its rules, since an importer may want other roots than its `require` lines."""

    spec: Spec
    filler: Expr | None = None

    def folded(self) -> Spec:
        if self.filler is None:
            return self.spec
        lenient = self.spec.lenient and _fold(self.spec.lenient, self.filler)
        return replace(_fold(self.spec, self.filler), lenient=lenient)


def rewrite(node: NodeT, names: dict[tuple[type, str], str]) -> NodeT:
    """`node` with its rule names (keyed by `Ref`) and free variables (keyed by `Variable`) replaced."""
    if isinstance(node, Ref | tree.Variable):
        renamed: Any = replace(node, name=names.get((type(node), node.name), node.name))
        return renamed  # type: ignore[no-any-return]
    changed: dict[str, Any] = {}
    for field, value in vars(node).items() if tree.children(node) else ():
        if isinstance(node, tree.Each) and field == "body" and (tree.Variable, node.variable) in names:
            changed[field] = rewrite(value, names | {(tree.Variable, node.variable): node.variable})
        elif isinstance(value, Node):
            changed[field] = rewrite(value, names)
        elif isinstance(value, tuple) and value and isinstance(value[0], Node):
            changed[field] = tuple(rewrite(item, names) for item in value)
    is_same = all(getattr(node, field) == value for field, value in changed.items())
    return node if is_same else replace(node, **changed)


def _split(expr: Expr, references: list[str], tokens: list[Node]) -> None:
    """Collects the rule names that stand outside tokens, and all else that may name a rule."""
    if isinstance(expr, Ref):
        references.append(expr.name)
    elif isinstance(expr, Seq | tree.Alt | tree.And | tree.Not | tree.Repeat | tree.Each):
        for child in tree.children(expr):
            if isinstance(child, Expr):
                _split(child, references, tokens)
            else:
                tokens.append(child)
    else:
        tokens.append(expr)


def _fold(spec: Spec, filler: Expr) -> Spec:
    bodies = defaultdict(list)
    for rule in spec.rules:
        bodies[rule.head].append(rule.body)
    pending: list[str] = []
    tokens: list[Node] = [filler, *spec.lets, *spec.costs, *filter(None, [spec.data])]
    for require in spec.requires:
        _split(require.body, pending, tokens)
    spaced = set()
    while pending:
        if (head := pending.pop()) not in spaced:
            spaced.add(head)
            for body in bodies[head]:
                _split(body, pending, tokens)
    bare = {node.head for node in reachable(tokens, spec.rules) if isinstance(node, Rule)}
    copies: dict[tuple[type, str], str] = {(Ref, head): f"token({head})" for head in bare & spaced}

    rules = []
    for rule in spec.rules:
        if rule.head in spaced:
            rules.append(replace(rule, body=_spaced(rule.body, copies)))
        if rule.head not in spaced:
            rules.append(rewrite(rule, copies))
        elif rule.head in bare:
            rules.append(replace(rewrite(rule, copies), head=copies[Ref, rule.head], hidden=True, label=rule.node_name))
    any_amount = tree.Repeat(rewrite(filler, copies), 0, None, at=filler.at)
    return replace(
        spec,
        rules=(*rules, Rule(FILLER.name, any_amount, hidden=True, at=filler.at)),
        requires=tuple(replace(require, body=_whole(require.body, copies)) for require in spec.requires),
        lets=tuple(rewrite(let, copies) for let in spec.lets),
        costs=tuple(rewrite(cost, copies) for cost in spec.costs),
        data=spec.data and rewrite(spec.data, copies),
    )


def _whole(expr: Expr, copies: dict[tuple[type, str], str]) -> Expr:
    """`expr` with filler at its start too. An outermost intersection stays outermost."""
    if isinstance(expr, tree.And) or (isinstance(expr, tree.Each) and expr.function == "all"):
        return _with_bare_values(tree.map_children(expr, lambda child: _whole(child, copies)), copies)
    if isinstance(expr, tree.Tally | tree.Beside):
        return rewrite(expr, copies)
    spaced = _spaced(expr, copies)
    return spaced if isinstance(expr, tree.Not) else Seq((FILLER, spaced), at=expr.at)


def _spaced(expr: Expr, copies: dict[tuple[type, str], str]) -> Expr:
    """`expr` with filler after each token."""
    if isinstance(expr, Ref) or (isinstance(expr, tree.Literal) and not expr.text):
        return expr
    if isinstance(expr, tree.Not):  # or else " a" would count as something other than "a"
        return replace(expr, body=_whole(expr.body, copies))
    if isinstance(expr, Seq | tree.Alt | tree.And | tree.Repeat | tree.Each):
        return _with_bare_values(tree.map_children(expr, lambda child: _spaced(child, copies)), copies)
    return Seq((rewrite(expr, copies), FILLER), at=expr.at)


def _with_bare_values(expr: Expr, copies: dict[tuple[type, str], str]) -> Expr:
    """A count may name a rule too, as in `{count(Vowel, input)}`."""
    values: dict[str, Any] = {k: rewrite(v, copies) for k, v in vars(expr).items() if isinstance(v, tree.Value)}
    return replace(expr, **values) if values else expr

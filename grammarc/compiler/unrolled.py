"""A spec with its counts and sets written out as plain rules, for the searches that need a finite machine.

Upper bounds past a horizon are left out. The language is then larger, but not in any text up to that length.
"""

from __future__ import annotations

import dataclasses

from grammarc.spec import tree
from grammarc.spec.syntax.build import EMPTY, NOTHING, alt, both, optional, repeat, seq
from grammarc.spec.tree import Expr


def upper_bound(node: tree.Node) -> int | None:
    """The count that `node` would have written out."""
    return node.high if isinstance(node, tree.Members) else node.longest if isinstance(node, tree.Lexeme) else None


def unrolled(spec: tree.Spec, horizon: int) -> tree.Spec:
    writer = _Writer(horizon)
    rules = [tree.map_children(rule, writer.rewrite) for rule in spec.rules]
    requires = tuple(tree.map_children(require, writer.rewrite) for require in spec.requires)
    return dataclasses.replace(spec, rules=(*rules, *writer.rules), requires=requires)


class _Writer:
    def __init__(self, horizon: int) -> None:
        self.horizon = horizon
        self.rules: list[tree.Rule] = []
        self._rewritten: dict[Expr, Expr] = {}
        self._defined: dict[Expr, Expr] = {}

    def rewrite(self, node: Expr) -> Expr:
        if node not in self._rewritten:
            bound = upper_bound(node)
            high = None if bound is None or bound > self.horizon else bound
            new = tree.map_children(node, self.rewrite)
            if isinstance(new, tree.Members):
                new = self._in_any_order(new) if new.once else self._repeated(new, high)
            elif isinstance(new, tree.Lexeme) and bound is not None:
                new = _at_most(new.body, high)
            self._rewritten[node] = new
        return self._rewritten[node]

    def _define(self, body: Expr) -> Expr:
        if body is NOTHING:
            return body
        if body not in self._defined:
            self.rules.append(tree.Rule(f"unrolled {len(self.rules)}", body, hidden=True))
            self._defined[body] = tree.Ref(self.rules[-1].head)
        return self._defined[body]

    def _repeated(self, node: tree.Members, high: int | None) -> Expr:
        member = self._define(node.repeated)
        if node.separator is EMPTY:
            return repeat(member, node.low, high)
        some = seq(
            member, repeat(seq(node.separator, member), max(node.low - 1, 0), None if high is None else high - 1)
        )
        return some if node.low else optional(some)

    def _in_any_order(self, node: tree.Members) -> Expr:
        """A rule for each subset of the members that come once."""
        assert node.high is None and node.low <= max(1, sum(node.required))
        once, free = [self._define(member) for member in node.once], self._define(node.repeated)
        leading = repeat(seq(free, node.separator))
        needed = sum(1 << index for index, required in enumerate(node.required) if required)
        more: dict[int, Expr] = {}  # one or more further members, by the set of those that have come
        for seen in reversed(range(1 << len(once))):
            ways = [free if seen & needed == needed else NOTHING]
            for index, member in enumerate(once):
                if (after := seen | 1 << index) != seen:
                    rest = seq(node.separator, more[after])
                    ways.append(seq(member, optional(rest) if after & needed == needed else rest))
            more[seen] = self._define(seq(leading, alt(*ways)))
        return more[0] if needed or node.low else optional(more[0])


def _at_most(string: Expr, longest: int | None) -> Expr:
    assert isinstance(string, tree.Escaped)
    if longest is None:
        return tree.Lexeme(string)
    return tree.Escaped(both(string.body, repeat(tree.AnySymbol(), 0, longest)))

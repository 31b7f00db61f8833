"""A spec with its counts and sets written out as plain rules, for the searches that need a finite machine.

Upper bounds past a horizon are left out. The language is then larger, but not in any text up to that length. Large
sets are written as `arrangements.py` says.
"""

from __future__ import annotations

import dataclasses
from itertools import product

from grammarc.compiler.arrangements import Arrangement, Layout, layouts_of
from grammarc.limits import Limits
from grammarc.spec import tree
from grammarc.spec.grounded import Grounded
from grammarc.spec.syntax.build import EMPTY, NOTHING, alt, both, optional, repeat, seq
from grammarc.spec.tree import Expr

_RULE_STATES = 10  # about what one rule of a set takes


def upper_bound(node: tree.Node) -> int | None:
    """The count that `node` would have written out."""
    return node.high if isinstance(node, tree.Members) else node.longest if isinstance(node, tree.Lexeme) else None


def unrolled(spec: tree.Spec, horizon: int, arrangement: Arrangement, limits: Limits) -> tree.Spec:
    writer = _Writer(horizon, arrangement, limits)
    rules = [tree.map_children(rule, writer.rewrite) for rule in spec.rules]
    requires = tuple(tree.map_children(require, writer.rewrite) for require in spec.requires)
    return dataclasses.replace(spec, rules=(*rules, *writer.rules), requires=requires)


class _Writer:
    def __init__(self, horizon: int, arrangement: Arrangement, limits: Limits) -> None:
        self.horizon, self.arrangement, self.limits = horizon, arrangement, limits
        self.rules: list[tree.Rule] = []
        self._rewritten: dict[Expr, Expr] = {}
        self._defined: dict[Expr, Expr] = {}

    def rewrite(self, node: Expr) -> Expr:
        if node not in self._rewritten:
            bound = upper_bound(node)
            high = None if bound is None or bound > self.horizon else bound
            new = tree.map_children(node, self.rewrite)
            if isinstance(new, tree.Members) and new.once:
                members = dataclasses.replace(new, high=high, once=tuple(map(self._define, new.once)))
                new = alt(*(self._following(layout, members) for layout in layouts_of(members, self.arrangement)))
            elif isinstance(new, tree.Members):
                new = self._repeated(new, high)
            elif isinstance(new, tree.Lexeme) and bound is not None:
                new = _at_most(new.body, high)
            elif isinstance(new, Grounded) and new.longest is not None and not self.arrangement.bounds_quotes:
                new = dataclasses.replace(new, enforced=False)
            self._rewritten[node] = new
        return self._rewritten[node]

    def _define(self, body: Expr) -> Expr:
        if body is NOTHING or isinstance(body, tree.Ref):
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

    def _following(self, layout: Layout, node: tree.Members) -> Expr:
        """A rule for each state: a place in the chain, the subset of the floating members that have come, and a count.
        The count stops once it has nothing more to tell."""
        chain, floating = ([self._define(slot.member) for slot in slots] for slots in (layout.chain, layout.floating))
        free, low, high = self._define(layout.repeated), node.low, node.high
        needed = sum(1 << index for index, slot in enumerate(layout.floating) if slot.is_required)
        last_needed = max((place for place, slot in enumerate(layout.chain) if slot.is_required), default=-1)
        is_implied = low <= max(1, sum(slot.is_required for slot in (*layout.chain, *layout.floating)))
        top = high if high is not None else 0 if is_implied else low
        states = (len(chain) + 1 << len(floating)) * (top + 1)
        self.limits.check("states", _RULE_STATES * (len(self.rules) + states), "a set of members, written out,")
        more: dict[tuple[int, int, int], Expr] = {}  # one or more further members, by the state before them

        def may_end(place: int, seen: int, count: int) -> bool:
            return place > last_needed and seen & needed == needed and (is_implied or count >= low)

        def leading_to(member: Expr, *state: int) -> Expr:
            rest = seq(node.separator, more[state[0], state[1], state[2]])
            return seq(member, optional(rest) if may_end(*state) else rest)

        for state in reversed(list(product(range(len(chain) + 1), range(1 << len(floating)), range(top + 1)))):
            place, seen, count = state
            if count == high:
                more[state] = NOTHING
                continue
            after = min(count + 1, top)
            ways = [leading_to(free, place, seen, after) if after > count else free if may_end(*state) else NOTHING]
            for index, member in enumerate(floating):
                if not seen >> index & 1:
                    ways.append(leading_to(member, place, seen | 1 << index, after))
            if place < len(chain):
                ways.append(leading_to(chain[place], place + 1, seen, after))
                ways.append(NOTHING if layout.chain[place].is_required else more[place + 1, seen, count])
            leading = EMPTY if after > count else repeat(seq(free, node.separator))
            more[state] = self._define(seq(leading, alt(*ways)))
        return optional(more[0, 0, 0]) if not low and may_end(0, 0, 0) else more[0, 0, 0]


def _at_most(string: Expr, longest: int | None) -> Expr:
    assert isinstance(string, tree.Escaped)
    if longest is None:
        return tree.Lexeme(string)
    return tree.Escaped(both(string.body, repeat(tree.AnySymbol(), 0, longest)))

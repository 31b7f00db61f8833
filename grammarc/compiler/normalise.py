"""Passes that leave a grammar's language alone and its search smaller. Each rule is an automaton with calls.

Recursion at either end of a rule becomes a loop: X → α | Xβ | γX | XδX is γ*αβ*(δγ*αβ*)*. A rule that no longer calls
itself is built into its callers where it is small. What remains is the true nesting: shift-reduce programs become one
rule with one call, and so does JSON with two.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping

import numpy as np

from grammarc.automata import nfa, recursion
from grammarc.automata.dfa import reduce
from grammarc.automata.labels import Labels
from grammarc.automata.nfa import Nfa
from grammarc.engine import CALL, EPSILON, Flags
from grammarc.limits import Limits

Rules = dict[int, Nfa]

_MOST_GROWTH = 1_500  # edges that the copies of one rule may add to the grammar
_MOST_EDGES = 4_000  # of a rule that takes in others
_MOST_EFFORT = 30_000  # edges taken in and made minimal again, in all; after that only small rules are
_SMALL = 16
_LARGEST_GROUP = 40  # beyond this, a tangle of rules stays as it is


def _last(body: Nfa) -> Flags:
    """The edges after which the rule can only end."""
    leaves = np.bincount(body.edges[:, 0], minlength=body.states) > 0
    last: Flags = (body.final & ~leaves)[body.edges[:, 2]]
    return last


def absorb_tails(rules: Rules, labels: Labels) -> Rules:
    """Rules that are only ever called last become part of their callers, one copy in each.

    A rule per subset of an object's keys would otherwise leave a different stack for each order of the keys.
    """
    tails = set(rules) - {0}
    for body in rules.values():
        tails.difference_update(Nfa(body.edges[~_last(body)], body.final).calls())
    tails &= {callee for body in rules.values() for callee in body.calls()}
    room = _MOST_EDGES + 2 * sum(len(body.edges) for body in rules.values())
    absorbed = dict(rules)
    for head in rules.keys() - tails:
        members = {head: 0}
        waiting = [head]
        while waiting and room >= 0:
            for callee in tails.intersection(rules[waiting.pop()].calls()).difference(members):
                members[callee] = len(members)
                waiting.append(callee)
                room -= len(rules[callee].edges)
        if len(members) > 1 and room >= 0:
            parts, starts = nfa.side_by_side([rules[member] for member in members])
            edges = np.concatenate(parts)
            jumps = np.isin(edges[:, 1] - CALL, list(members)[1:])
            edges[jumps, 2] = [starts[members[label - CALL]] for label in edges[jumps, 1].tolist()]
            edges[jumps, 1] = EPSILON
            absorbed[head] = reduce(Nfa(edges, np.concatenate([rules[member].final for member in members])), labels)
    return absorbed


def unloop(rule: int, body: Nfa, labels: Labels) -> Nfa:
    """`body` with its calls of itself at either end turned into loops."""
    if rule not in body.calls():
        return body
    edges, final = nfa.with_fresh_start(body, bool(body.final[0]))
    own = edges[:, 1] == CALL + rule
    left, right = own & (edges[:, 0] == 0), own & _last(Nfa(edges, final))
    loops = [
        nfa.links(final.nonzero()[0][:, None], EPSILON, edges[left & ~right, 2]),
        nfa.links(edges[right & ~left, 0], EPSILON, 0),
    ]
    return reduce(Nfa(np.concatenate([edges[~(left | right)], *loops]), final), labels)


def _call_graph(rules: Mapping[int, Nfa]) -> dict[int, list[int]]:
    return {rule: [callee for callee in body.calls() if callee in rules] for rule, body in rules.items()}


def normalise(rules: Rules, roots: Collection[int], labels: Labels, limits: Limits) -> Rules:
    """The rules that `roots` still need afterwards. Calls of numbers that `rules` lacks are left as they are."""
    rules = reachable(absorb_tails(rules, labels), roots)
    uses = Counter(callee for body in rules.values() for callee in body.calls())
    cheap: set[int] = set()
    effort = 0

    def inline(caller: int, callees: Collection[int]) -> None:
        nonlocal effort
        room, chosen = _MOST_EDGES - len(rules[caller].edges), {}
        for callee, times in sorted(Counter(it for it in rules[caller].calls() if it in callees).items()):
            growth = times * (len(rules[callee].edges) - 1)
            if growth <= max(room, 0) and (effort < _MOST_EFFORT or growth <= _SMALL):
                effort += growth
                room -= growth
                chosen[CALL + callee] = rules[callee]
        if chosen:
            rules[caller] = reduce(nfa.splice(rules[caller], chosen, limits), labels)

    def settle(rule: int) -> bool:
        body = rules[rule] = unloop(rule, rules[rule], labels)
        return rule not in body.calls() and (len(body.edges) - 1) * (uses[rule] - 1) <= _MOST_GROWTH

    for group in recursion.components(_call_graph(rules)):
        for rule in group:
            inline(rule, cheap)
        tangled = len(group) > _LARGEST_GROUP
        for rule in sorted(group, key=lambda it: (uses[it], -it)):
            if settle(rule) and not tangled:
                for caller in group:
                    inline(caller, [rule])
        if not tangled:
            cheap.update(filter(settle, group))
    return reachable(rules, roots)


def reachable(rules: Rules, roots: Collection[int]) -> Rules:
    """The rules that `roots` use, themselves included, in order."""
    return {rule: rules[rule] for rule in sorted(nfa.reachable(_call_graph(rules), roots))}


def is_left_recursive(rules: Mapping[int, Nfa]) -> bool:
    """Whether a rule can call itself before it reads a symbol. A rule that `rules` lacks is taken to read one."""
    silent: dict[int, dict[int, list[tuple[int, int]]]] = {rule: {} for rule in rules}
    for rule, body in rules.items():
        labels = body.edges[:, 1]
        for source, label, target in body.edges[(labels >= CALL) | (labels == EPSILON)].tolist():
            silent[rule].setdefault(source, []).append((label, target))
    first_callers: dict[int, set[int]] = {}
    nullable: set[int] = set()
    waiting = list(rules)
    while waiting:
        rule = waiting.pop()
        reached, stack = {0}, [0]
        while stack:
            for label, target in silent[rule].get(stack.pop(), ()):
                if label != EPSILON:
                    first_callers.setdefault(label - CALL, set()).add(rule)
                if target not in reached and (label == EPSILON or label - CALL in nullable):
                    reached.add(target)
                    stack.append(target)
        if rule not in nullable and rules[rule].final[list(reached)].any():
            nullable.add(rule)
            waiting += first_callers.get(rule, ())
    return recursion.find_cycle(first_callers) is not None

"""Passes that leave a grammar's language alone and its search smaller. Each rule is an automaton with calls.

Recursion at either end of a rule becomes a loop: X → α | Xβ | γX | XδX is γ*αβ*(δγ*αβ*)*. A rule that no longer calls
itself is built into its callers where it is small. What remains is the true nesting: shift-reduce programs become one
rule with one call, and so does JSON with two.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Mapping

import networkx as nx
import numpy as np

from grammarc.automata import nfa
from grammarc.automata.dfa import reduce
from grammarc.automata.labels import CALL, EPSILON, Labels
from grammarc.automata.nfa import Nfa
from grammarc.compiler.rules import components
from grammarc.limits import Limits

Rules = dict[int, Nfa]

_MOST_GROWTH = 1_500  # edges that the copies of one rule may add to the grammar
_MOST_EDGES = 4_000  # of a rule that takes in others
_LARGEST_GROUP = 40  # beyond this, a tangle of rules stays as it is


def unloop(rule: int, body: Nfa, labels: Labels) -> Nfa:
    """`body` with its calls of itself at either end turned into loops."""
    if rule not in body.calls():
        return body
    edges, final = nfa.with_fresh_start(body, bool(body.final[0]))
    own = edges[:, 1] == CALL + rule
    leaves = np.bincount(edges[:, 0], minlength=len(final)) > 0
    left, right = own & (edges[:, 0] == 0), own & final[edges[:, 2]] & ~leaves[edges[:, 2]]
    loops = [
        nfa.links(final.nonzero()[0][:, None], EPSILON, edges[left & ~right, 2]),
        nfa.links(edges[right & ~left, 0], EPSILON, 0),
    ]
    return reduce(Nfa(np.concatenate([edges[~(left | right)], *loops]), final), labels)


def _call_graph(rules: Mapping[int, Nfa]) -> nx.DiGraph:
    graph = nx.DiGraph()
    graph.add_nodes_from(rules)
    graph.add_edges_from((rule, callee) for rule, body in rules.items() for callee in body.calls() if callee in rules)
    return graph


def normalise(rules: Rules, labels: Labels, limits: Limits) -> Rules:
    """Calls of numbers that `rules` lacks are left as they are."""
    rules = dict(rules)
    uses = Counter(callee for body in rules.values() for callee in body.calls())
    cheap: set[int] = set()

    def inline(caller: int, callees: Collection[int]) -> None:
        room, chosen = _MOST_EDGES - len(rules[caller].edges), {}
        for callee, times in sorted(Counter(it for it in rules[caller].calls() if it in callees).items()):
            growth = times * (len(rules[callee].edges) - 1)
            if growth <= max(room, 0):
                room -= growth
                chosen[CALL + callee] = rules[callee]
        if chosen:
            rules[caller] = reduce(nfa.splice(rules[caller], chosen, limits), labels)

    def settle(rule: int) -> bool:
        body = rules[rule] = unloop(rule, rules[rule], labels)
        return rule not in body.calls() and (len(body.edges) - 1) * (uses[rule] - 1) <= _MOST_GROWTH

    group: list[int]
    for group in components(_call_graph(rules)):
        for rule in group:
            inline(rule, cheap)
        tangled = len(group) > _LARGEST_GROUP
        for rule in sorted(group, key=lambda it: (uses[it], -it)):
            if settle(rule) and not tangled:
                for caller in group:
                    inline(caller, [rule])
        if not tangled:
            cheap.update(filter(settle, group))
    return rules


def reachable(rules: Mapping[int, Nfa], roots: Iterable[int]) -> list[int]:
    """The rules that `roots` use, themselves included, in order."""
    return sorted(rule for layer in nx.bfs_layers(_call_graph(rules), list(set(roots))) for rule in layer)


def is_left_recursive(rules: Mapping[int, Nfa]) -> bool:
    """Whether a rule can call itself before it reads a symbol. A rule that `rules` lacks is taken to read one."""
    silent: dict[int, dict[int, list[tuple[int, int]]]] = {rule: {} for rule in rules}
    for rule, body in rules.items():
        labels = body.edges[:, 1]
        for source, label, target in body.edges[(labels >= CALL) | (labels == EPSILON)].tolist():
            silent[rule].setdefault(source, []).append((label, target))
    first_calls = nx.DiGraph()
    nullable: set[int] = set()
    waiting = list(rules)
    while waiting:
        rule = waiting.pop()
        reached, stack = {0}, [0]
        while stack:
            for label, target in silent[rule].get(stack.pop(), ()):
                if label != EPSILON:
                    first_calls.add_edge(rule, label - CALL)
                if target not in reached and (label == EPSILON or label - CALL in nullable):
                    reached.add(target)
                    stack.append(target)
        if rule not in nullable and rules[rule].final[list(reached)].any():
            nullable.add(rule)
            waiting += first_calls.pred.get(rule, ())
    return not nx.is_directed_acyclic_graph(first_calls)

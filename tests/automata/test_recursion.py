import itertools
import os
import subprocess
import sys

from hypothesis import given
from hypothesis import strategies as st

from grammarc.automata import nfa, recursion

NODES = range(6)


@given(st.lists(st.lists(st.sampled_from(NODES), max_size=3), min_size=6, max_size=6))
def test_components_and_cycles_agree_with_the_transitive_closure(successors):
    graph = dict(enumerate(successors))
    paths = {(a, b) for a in graph for b in graph[a]}
    for via, a, b in itertools.product(NODES, repeat=3):
        paths |= {(a, b)} if {(a, via), (via, b)} <= paths else set()
    rank = {node: number for number, group in enumerate(recursion.components(graph)) for node in group}
    for a, b in itertools.permutations(NODES, 2):
        assert (rank[a] == rank[b]) == ({(a, b), (b, a)} <= paths)
        assert (a, b) not in paths or rank[b] <= rank[a]
        assert (b in nfa.reachable(graph, [a])) == ((a, b) in paths)
    recursive = {node for group in recursion.recursive_groups(graph) for node in group}
    assert recursive == {node for node in NODES if (node, node) in paths}
    cycle = recursion.find_cycle(graph)
    assert bool(cycle) == any((node, node) in paths for node in NODES)
    assert not cycle or all(b in graph[a] for a, b in itertools.pairwise([*cycle, cycle[0]]))


TANGLED = """
import grammarc
from grammarc.automata.recursion import components

rules = [f"{a} -> '{a}' | {b} '+' {c}" for a, b, c in "ABD BCD CAG DEG EFJ FDJ GHG HIH IGI JKJ KJK".split()]
calls = {rule[0]: [rule[-7], rule[-1]] for rule in rules}
print(components(calls))
print(grammarc.compile("%output chars\\n" + "\\n".join(rules)).bind().export())
"""


def run(program, **environment):
    command = [sys.executable, "-c", program]
    return subprocess.run(command, env=os.environ | environment, stdout=subprocess.PIPE, text=True, check=True).stdout


def test_components_and_the_compiled_grammar_do_not_depend_on_the_hash_seed():
    [output] = {run(TANGLED, PYTHONHASHSEED=seed) for seed in "123"}
    assert "['D', 'E', 'F'], ['A', 'B', 'C']]" in output and "root ::=" in output


def test_an_ordinary_schema_does_not_wait_for_the_import_of_networkx():
    program = """
import sys, grammarc
language = grammarc.from_json_schema({"properties": {"tags": {"items": {"type": "string"}}}}).bind()
print(language.accepts('{"tags": ["a"], "more": [[{}]]}'), "networkx" in sys.modules)
"""
    assert run(program).split() == ["True", "False"]

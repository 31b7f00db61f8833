import itertools

from hypothesis import given
from hypothesis import strategies as st

from grammarc import graphs

NODES = range(6)


@given(st.lists(st.lists(st.sampled_from(NODES), max_size=3), min_size=6, max_size=6))
def test_components_and_cycles_agree_with_the_transitive_closure(successors):
    graph = dict(enumerate(successors))
    paths = {(a, b) for a in graph for b in graph[a]}
    for via, a, b in itertools.product(NODES, repeat=3):
        paths |= {(a, b)} if {(a, via), (via, b)} <= paths else set()
    rank = {node: number for number, group in enumerate(graphs.components(graph)) for node in group}
    for a, b in itertools.permutations(NODES, 2):
        assert (rank[a] == rank[b]) == ({(a, b), (b, a)} <= paths)
        assert (a, b) not in paths or rank[b] <= rank[a]
        assert (b in graphs.reachable(graph, [a])) == ((a, b) in paths)
    cycle = graphs.find_cycle(graph)
    assert bool(cycle) == any((node, node) in paths for node in NODES)
    assert not cycle or all(b in graph[a] for a, b in itertools.pairwise([*cycle, cycle[0]]))

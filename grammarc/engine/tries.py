"""A trie of tokens, flattened in depth-first order, so that a barred byte skips its subtree in one jump."""

from grammarc.engine.arrays import Flags, Ints, as_int32, ints_in
from grammarc.engine.dialect import Rows, View, byte, compiled, copied, grid, int32, nogil, record, step, view
from grammarc.engine.positions import NO_BYTE


@record
class TrieNode:
    """The byte `value` leads here, after `depth` others. `skip` is the first node after the subtree."""

    value: int32
    depth: int32
    skip: int32
    token: int32


@compiled
class _Trie:
    nodes: Rows[TrieNode]


def flat_trie(text: bytes, offsets: Ints, tokens: Ints, no_token: int) -> Ints:
    """The trie of `tokens`, which are sorted by their bytes, with a row for each `TrieNode`.

    Token t is `text[offsets[t]:offsets[t + 1]]`. A node where none ends has `no_token`.
    """
    offsets, tokens, trie = as_int32(offsets), as_int32(tokens), _Trie()
    written, starts, in_order = view[byte](text), view[int32](offsets), view[int32](tokens)
    with nogil:
        _flatten(trie, written, starts, in_order, no_token)
    return ints_in(copied(trie.nodes), 4)


@step
def _flatten(trie: _Trie, text: View[byte], offsets: View[int32], tokens: View[int32], no_token: int) -> None:
    path = Rows[int32](0)  # the nodes whose subtrees are still open
    for token in tokens:
        piece = text.part(offsets[token], offsets[token + 1])
        shared: int = 0
        while shared < min(path.size, piece.size) and trie.nodes[path[shared]].value == piece[shared]:
            shared += 1
        while path.size > shared:
            trie.nodes[path.pop()].skip = trie.nodes.size
        for depth in range(shared, max(piece.size, shared + 1)):
            path.add(trie.nodes.add(TrieNode(piece[depth] if depth < piece.size else NO_BYTE, depth, 0, no_token)))
        trie.nodes[trie.nodes.size - 1].token = token
    for node in path:
        trie.nodes[node].skip = trie.nodes.size


BARRED, ASKED = 0, 1
"""In a table of moves, what stands in place of a state: no token goes on so, or the table cannot tell."""
PASSED = 2


def follow_table(
    trie: Ints, columns: Ints, moves: Ints, known: Flags, path: Ints, marks: Ints, node: int, end: int
) -> int:
    """Runs an automaton over the nodes from `node` to `end`, and marks each that it reaches as ASKED or PASSED.

    `moves[state, columns[node]]` is the next state, and `path[depth]` the state before the latest node of that depth.
    Returns `end`, or else a node to call it with again, once the moves of the state before that node are `known`.
    """
    nodes, of_node, table = view[TrieNode](trie), view[int32](columns), grid[int32](moves)
    is_known, states, marked = view[byte](known), view[int32](path), view[byte](marks)
    while node < end and is_known[states[nodes[node].depth]]:
        state = table[states[nodes[node].depth]][of_node[node]]
        marked[node] = min(state, PASSED)
        states[nodes[node].depth + 1] = state
        node = node + 1 if state > ASKED else nodes[node].skip
    return node

"""The subset construction, and Hopcroft's (1971) minimisation. `automata/dfa.py` explains the atoms that they read.

A set of numbers is a path in a trie: its members in rising order, each node a `Pair` of its parent and a member.
Equal sets thus end at the same node, and node 0 is the empty set.
"""

from grammarc.engine.arrays import Flags, Ints, as_int32, flags_in, ints_in
from grammarc.engine.automata import EPSILON, Arc, Pair, sorted_arcs
from grammarc.engine.dialect import Numbering, Rows, View, byte, compiled, copied, int32, nogil, record, step, view


@record
class Single:
    value: int32


@record
class Block:
    """The states from `first` to `end` of `Partition.states`. The first `marked` of them may split off."""

    first: int32
    end: int32
    marked: int32


@compiled
class Subsets:
    """`arcs` are in the order of their sources, and then of their atoms. `members` pairs each state with each of the
    states that it stands for. `reached` is the subset that is being made."""

    arcs: Rows[Arc]
    final: Rows[byte]
    members: Rows[Pair]
    subsets: Numbering[Pair]
    states: Numbering[Single]
    atom_sets: Numbering[Pair]
    reached: Rows[Single]


@compiled
class Partition:
    states: Rows[int32]
    place_of: Rows[int32]
    block_of: Rows[int32]
    blocks: Rows[Block]
    waiting: Rows[int32]
    touched: Rows[int32]


def determinise(
    edges: Ints, final: Flags, atoms: Ints, calls: int, allowance: int, minimal: bool
) -> tuple[Ints, Flags, Ints, Ints] | None:
    """The edges, the final flags, the trie of the sets of atoms that label the edges, and `Subsets.members`. None if
    that takes more than `allowance` steps.

    `atoms` pairs each label with each of its atoms, label by label. The first `calls` atoms never share an edge. To be
    made `minimal`, the automaton must have no state from which nothing is accepted, and it then has no members.
    """
    edges, atoms, dfa, partition = as_int32(edges), as_int32(atoms), Subsets(), Partition()
    arcs, flags, pairs = view[Arc](edges), view[byte](final), view[Pair](atoms)
    with nogil:
        is_small = _subsets(arcs, flags, pairs, allowance, dfa)
        if is_small and minimal:
            _refine(dfa, partition)
            _merge_blocks(dfa, partition)
        if is_small:
            _join_arcs(dfa, calls)
    if not is_small:
        return None
    sets, members = ints_in(copied(dfa.atom_sets), 2), ints_in(copied(dfa.members), 2)
    return ints_in(copied(dfa.arcs), 3), flags_in(copied(dfa.final)), sets, members


@step
def _subsets(arcs: View[Arc], final: View[byte], atoms: View[Pair], allowance: int, dfa: Subsets) -> bool:
    labels, first_atom = Numbering[Single](), Rows[int32](1)
    for index in range(atoms.size):
        if labels.number(Single(atoms[index].left)) == first_atom.size:
            first_atom.add(index)
    first_atom.add(atoms.size)
    first, is_reached = Rows[int32](final.size + 2), Rows[byte](final.size)
    leaving, moves = sorted_arcs(arcs, first, False), Rows[Pair](0)
    dfa.reached.add(Single(0))
    _close(dfa, leaving, first, is_reached)
    _state_for(final, dfa)
    member = 0
    while member < dfa.members.size:
        source = dfa.members[member].left
        moves.resize(0)
        while member < dfa.members.size and dfa.members[member].left == source:
            state = dfa.members[member].right
            member += 1
            for arc in leaving.part(first[state], first[state + 1]):
                label = labels.find(Single(arc.label))
                for atom in atoms.part(first_atom[label], first_atom[label + 1]):  # EPSILON has none
                    moves.add(Pair(atom.right, arc.target))
        moves.sort()
        for index in range(moves.size):
            dfa.reached.add(Single(moves[index].right))
            if index + 1 == moves.size or moves[index + 1].left != moves[index].left:
                _close(dfa, leaving, first, is_reached)
                allowance -= dfa.reached.size
                if allowance < 0:
                    return False
                target = _state_for(final, dfa)
                dfa.arcs.add(Arc(source, moves[index].left, target))
    return True


@step
def _close(dfa: Subsets, leaving: View[Arc], first: View[int32], is_reached: View[byte]) -> None:
    """Leaves in `reached` the states that ε-edges lead to from it, each once and in order. `is_reached` is scratch."""
    kept, index = 0, 0
    while index < dfa.reached.size:
        state = dfa.reached[index].value
        index += 1
        if not is_reached[state]:
            is_reached[state] = True
            dfa.reached[kept].value = state
            kept += 1
            for arc in leaving.part(first[state], first[state + 1]):
                if arc.label == EPSILON:
                    dfa.reached.add(Single(arc.target))
    dfa.reached.resize(kept)
    dfa.reached.sort()
    for member in dfa.reached:
        is_reached[member.value] = False


@step
def _state_for(final: View[byte], dfa: Subsets) -> int:
    """The state that stands for `reached`, which is emptied."""
    node = 0
    for member in dfa.reached:
        node = dfa.subsets.number(Pair(node, member.value))
    state = dfa.states.number(Single(node)) - 1
    if state == dfa.final.size:
        dfa.final.add(False)
        for member in dfa.reached:
            dfa.members.add(Pair(state, member.value))
            dfa.final[state] |= final[member.value]
    dfa.reached.resize(0)
    return state


@step
def _refine(dfa: Subsets, partition: Partition) -> None:
    """Splits the states into blocks of equivalent ones. A missing move counts as different from any move."""
    count, sources = dfa.final.size, Rows[Pair](0)
    for state in range(count):
        partition.states.add(state)
        partition.place_of.add(state)
    partition.block_of.resize(count)
    partition.waiting.add(partition.blocks.add(Block(0, count, 0)))
    for state in range(count):
        if dfa.final[state]:
            _mark(partition, state)
    _split_blocks(partition)
    first = Rows[int32](count + 2)
    entering = sorted_arcs(dfa.arcs, first, True)
    while partition.waiting.size:
        splitter = partition.blocks[partition.waiting.pop()]
        sources.resize(0)
        for target in partition.states.part(splitter.first, splitter.end):
            for arc in entering.part(first[target], first[target + 1]):
                sources.add(Pair(arc.label, arc.source))
        sources.sort()
        for index in range(sources.size):
            _mark(partition, sources[index].right)
            if index + 1 == sources.size or sources[index + 1].left != sources[index].left:
                _split_blocks(partition)


@step
def _mark(partition: Partition, state: int) -> None:
    """Moves the state among the marked ones of its block."""
    number = partition.block_of[state]
    block = partition.blocks[number]
    if not block.marked:
        partition.touched.add(number)
    here, there = partition.place_of[state], block.first + block.marked
    other = partition.states[there]
    partition.states[here] = other
    partition.place_of[other] = here
    partition.states[there] = state
    partition.place_of[state] = there
    partition.blocks[number].marked += 1


@step
def _split_blocks(partition: Partition) -> None:
    """Parts the marked states of each block from the others. The smaller part is a new block, and waits."""
    while partition.touched.size:
        number = partition.touched.pop()
        block = partition.blocks[number]
        middle = block.first + block.marked
        smaller, larger = Block(block.first, middle, 0), Block(middle, block.end, 0)
        if 2 * block.marked > block.end - block.first:
            smaller = larger
            larger = Block(block.first, middle, 0)
        partition.blocks[number] = larger
        if smaller.first < smaller.end:
            number = partition.blocks.add(smaller)
            partition.waiting.add(number)
            for state in partition.states.part(smaller.first, smaller.end):
                partition.block_of[state] = number


@step
def _merge_blocks(dfa: Subsets, partition: Partition) -> None:
    """Leaves the first state of each block."""
    merged, is_first = Numbering[Single](), Rows[byte](dfa.final.size)
    for state in range(is_first.size):
        count = merged.size
        is_first[state] = merged.number(Single(partition.block_of[state])) == count
        if is_first[state]:
            dfa.final[count - 1] = dfa.final[state]
    dfa.final.resize(merged.size - 1)
    dfa.members.resize(0)
    kept = 0
    for arc in dfa.arcs:
        if is_first[arc.source]:
            source = merged.find(Single(partition.block_of[arc.source])) - 1
            dfa.arcs[kept] = Arc(source, arc.label, merged.find(Single(partition.block_of[arc.target])) - 1)
            kept += 1
    dfa.arcs.resize(kept)


@step
def _join_arcs(dfa: Subsets, calls: int) -> None:
    """Gives the atoms that lead from one state to one other a single arc, whose label is their set."""
    joined, kept = Numbering[Arc](), 0
    for arc in dfa.arcs:
        place = joined.number(Arc(arc.source, min(arc.label, calls), arc.target)) - 1
        if place == kept:
            dfa.arcs[place] = Arc(arc.source, 0, arc.target)
            kept += 1
        dfa.arcs[place].label = dfa.atom_sets.number(Pair(dfa.arcs[place].label, arc.label))
    dfa.arcs.resize(kept)

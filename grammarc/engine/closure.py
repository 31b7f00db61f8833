"""Earley's (1970) closure, over a grammar intersected with an automaton.

An *item* (p, q, context, register) says that the text so far takes the grammar to state p and the automaton to state
q. The context is one call of p's rule, and lists the callers that go on when it ends. The register is for rules that
count (`counters.py`). `close` turns a column's *seeds* into all its items: it follows ε-edges, predicts calls and
completes rules. `scan` makes the next column's seeds.

Parsing, prefixes, token masks and lattices are all loops around these two. They differ in what they keep:

- An *open* context, numbered -1, -2, ..., belongs to the column that made it. A parse keeps them as they are.
- A recogniser replaces each by a *shared* one, numbered 1, 2, ..., which stands for every equal list of callers.
- A lattice or a parse tree has each way into each item recorded, as a derivation. There an item is a *node*.

A call that ends its rule is a jump, so right recursion does not deepen the stack.
"""

from grammarc.engine.automata import CALL, EPSILON, Pair
from grammarc.engine.counters import BARRED, Registers, enter, may_end
from grammarc.engine.dialect import Grid, Numbering, Rows, byte, compiled, int32, interrupt, record, step
from grammarc.engine.machines import DEAD, MachineTables, PriceList, Tables, edges_from, reads

ROOT = 0
"""The context of the whole output."""
DONE = -1
"""The grammar's state in an item that stands for a finished call."""
ONE = 0
"""The node whose value is one, for a factor of a derivation that adds nothing."""


@record
class Item:
    p: int32
    q: int32
    context: int32
    register: int32


@record
class Seed:
    """An item, and the two nodes that it derives from."""

    item: Item
    left: int32
    right: int32


@record
class Derivation:
    node: int32
    left: int32
    right: int32


@record
class Cell:
    """A cell of a list of items. A caller is the item that it resumes as, with its node in place of q."""

    item: Item
    next: int32


@record
class OpenContext:
    """The lists of its callers and of its returns in its own column, and its shared twin."""

    callers: int32 = 0
    returns: int32 = 0
    shared: int32 = 0


@record
class SharedContext:
    """`rest` is the least length that finishes the output once it returns."""

    callers: int32
    rest: int32


@compiled
class Chart:
    """With `most_derivations`, it records derivations, and is interrupted when it has more."""

    grammar: Tables
    automaton: Tables
    member: Grid[byte]
    registers: Registers
    items: Numbering[Item]  # of this column
    seeds: Rows[Seed]
    calls: Rows[OpenContext]
    new_calls: Numbering[Pair]  # this column's, by the rule's entry and q; number 1 is the call `first_call`
    first_call: int
    links: Rows[Cell]  # the lists of open contexts
    contexts: Rows[SharedContext]
    lists: Numbering[Cell]  # all other lists
    derivations: Rows[Derivation]
    most_derivations: int
    first_node: int  # an item's node is this plus its number
    work: int
    _owners: object

    def __init__(
        self, grammar: MachineTables, automaton: MachineTables, costs: PriceList, most_derivations: int = 0
    ) -> None:
        self._owners, self.registers, self.most_derivations = (grammar, automaton, costs), Registers(), most_derivations
        self.grammar, self.automaton, self.member = grammar.tables, automaton.tables, costs.prices.member


@step
def restart(chart: Chart) -> None:
    """Forgets the seeds and the open contexts."""
    chart.seeds.resize(0)
    chart.calls.resize(1)
    chart.links.resize(1)


@step
def seed(chart: Chart, item: Item, left: int, right: int) -> None:
    chart.seeds.add(Seed(item, left, right))


@step
def close(chart: Chart) -> None:
    """Replaces the items by those that the seeds lead to, and uses the seeds up."""
    chart.items.clear()
    chart.new_calls.clear()
    chart.first_call = chart.calls.size
    while chart.seeds.size:
        number = _take_seed(chart)
        if number and chart.items[number].p == DONE:
            _complete(chart, chart.items[number], chart.first_node + number)
        elif number:
            _expand(chart, chart.items[number], chart.first_node + number)


@step
def scan(chart: Chart, item: Item, node: int, symbol: int) -> None:
    """Seeds the next column with what the item becomes on reading a symbol of this class."""
    for edge in edges_from(chart.grammar, item.p):
        if reads(chart.member, edge.label, symbol):
            for move in edges_from(chart.automaton, item.q):
                if reads(chart.member, move.label, symbol):
                    seed(chart, Item(edge.target, move.target, item.context, item.register), node, ONE)


@step
def can_read(chart: Chart, item: Item) -> bool:
    return item.p != DONE and chart.grammar.states[item.p].reads != 0 and chart.automaton.states[item.q].reads != 0


@step
def is_goal(chart: Chart, item: Item) -> bool:
    """Whether the item says that the text so far is valid."""
    return item.p == DONE and item.context == ROOT and chart.automaton.states[item.q].final != 0


@step
def derive(chart: Chart, node: int, left: int, right: int) -> None:
    if chart.derivations.add(Derivation(node, left, right)) + chart.seeds.size > chart.most_derivations:
        interrupt()


@step
def _take_seed(chart: Chart) -> int:
    """The number of the new item that the last seed makes; 0 if that is known, or can never finish."""
    chart.work += 1
    taken = chart.seeds.pop()
    item = taken.item
    if item.p != DONE:
        item.register = enter(chart.grammar, chart.registers, item.p, item.register)
    if item.register == BARRED or chart.automaton.states[item.q].finish == DEAD:
        return 0
    first_new = chart.items.size
    number = chart.items.number(item)
    if chart.most_derivations:
        derive(chart, chart.first_node + number, taken.left, taken.right)
    return 0 if number < first_new else number


@step
def _expand(chart: Chart, item: Item, node: int) -> None:
    if may_end(chart.grammar, chart.registers, item.p, item.register):
        seed(chart, Item(DONE, item.q, item.context, 0), node, ONE)
    for move in edges_from(chart.automaton, item.q):
        if move.label == EPSILON:
            seed(chart, Item(item.p, move.target, item.context, item.register), node, ONE)
    for edge in edges_from(chart.grammar, item.p):
        if edge.label == EPSILON:
            seed(chart, Item(edge.target, item.q, item.context, item.register), node, ONE)
        elif edge.label >= CALL and _can_only_end(chart, edge.target):
            seed(chart, Item(edge.entry, item.q, item.context, 0), node, ONE)
        elif edge.label >= CALL and chart.grammar.states[edge.target].finish < DEAD:
            _predict(chart, edge.entry, item.q, Item(edge.target, node, item.context, item.register))


@step
def _can_only_end(chart: Chart, p: int) -> bool:
    state = chart.grammar.states[p]
    return state.final != 0 and state.first == state.end and not state.loop


@step
def _predict(chart: Chart, entry: int, q: int, caller: Item) -> None:
    """The caller joins this column's call of the rule at `entry`, and takes the returns that it has missed."""
    call = chart.first_call + chart.new_calls.number(Pair(entry, q)) - 1
    if call == chart.calls.size:
        chart.calls.add(OpenContext())
        seed(chart, Item(entry, q, -call, 0), ONE, ONE)
    chart.calls[call].callers = chart.links.add(Cell(caller, chart.calls[call].callers))
    cell = chart.calls[call].returns
    while cell:
        done = chart.links[cell].item.q
        _resume(chart, caller, chart.items[done - chart.first_node].q, done)
        cell = chart.links[cell].next


@step
def _complete(chart: Chart, done: Item, node: int) -> None:
    """Moves every caller of a finished call on."""
    call = -done.context
    if call >= chart.first_call:  # it read nothing, so more callers may come
        chart.calls[call].returns = chart.links.add(Cell(Item(DONE, node, 0, 0), chart.calls[call].returns))
    cell = chart.calls[call].callers if call > 0 else chart.contexts[done.context].callers if call else 0
    cells = chart.links.whole() if call > 0 else chart.lists.whole()
    while cell:
        caller = cells[cell]
        _resume(chart, caller.item, done.q, node)
        cell = caller.next


@step
def _resume(chart: Chart, caller: Item, q: int, done: int) -> None:
    seed(chart, Item(caller.p, q, caller.context, caller.register), caller.q, done)

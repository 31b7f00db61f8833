"""The memory of one sweep: its items, the moves that wait to become items, and the queue that orders them."""

from grammarc.engine.dialect import Grid, Numbering, Rows, View, compiled, int16, int32, record, step
from grammarc.engine.machines import Prices, Tables

FREE, RETURN, PREDICT = 3, 4, 5
"""How an item was reached, if not by one of the three edits: at no cost, by the end of a call, or as a prediction."""
GOAL = -1
"""In place of an item, for the ways into the end of the search."""
MOST_ITEMS = 1 << 27

# A queue key is, from its high bits down: the estimate, the symbols lost, and the item, newest first.
_ITEM_BITS, _LOST_BITS = 28, 9
_LAST_ITEM, _MOST_LOST = (1 << _ITEM_BITS) - 1, (1 << _LOST_BITS) - 1
_EXPANDED = -1  # the key of an item that has left the queue, which nothing can improve on
_LARGEST_KEY = (1 << 63) - 1


@record
class Place:
    """The states of the grammar and of the automaton. A prediction's `context` is ~(its abstract context)."""

    p: int32
    q: int32
    context: int32


@record
class Way:
    """A way from the item `previous`. `lost` counts the output's symbols that have been deleted or replaced.

    | `how`   | `x`                            | `y`                     |
    | ------- | ------------------------------ | ----------------------- |
    | an edit | the grammar's label            | the automaton's label   |
    | RETURN  | the item that ended the call   |                         |
    | PREDICT | the state to resume at; or, in an item, the list of its callers | in an item, the list of its returns |
    """

    cost: int32
    lost: int32
    previous: int32
    how: int32
    x: int32 = 0
    y: int32 = 0


@record
class Move:
    place: Place
    way: Way


@record
class Reached:
    """An item: a place at a `position` in the output, with the best way there."""

    place: Place
    way: Way
    position: int32


@record
class Tie:
    """One of the cheapest ways into an item, or into GOAL."""

    item: int32
    way: Way


@record
class Frame:
    """A stack. Stacks form a tree, so equal ones get one number. `rest` is the cheapest insertions that finish it."""

    resume: int32 = 0
    parent: int32 = 0
    site: int32 = 0
    abstract: int32 = 0
    rest: int32 = 0
    child: int32 = 0
    sibling: int32 = 0


@record
class Link:
    """A cell of a prediction's list of callers, which `resume` at some state, or of its returns. -1 ends a list."""

    item: int32
    next: int32
    resume: int32 = 0


@record
class GuideStep:
    row: int32
    offset: int32


@record
class GuideBase:
    states: int32
    sites: int32


@record
class GuideTables:
    """A `repair.guides.Guide`. It is absent if its path is empty."""

    columns: Grid[int16]
    path: View[GuideStep]
    push: View[int32]
    bases: View[GuideBase]
    stride: int


@record
class Task:
    """`frozen` allows no edit but insertions at the end. A positive `width` makes the sweep a beam search, which proves
    nothing. It stops after `allowance` steps, or once it has `most_items`."""

    grammar: Tables
    automaton: Tables
    prices: Prices
    output: View[int32]
    earley: bool
    rule_guide: GuideTables
    automaton_guide: GuideTables
    frozen: bool
    width: int
    bound: int
    allowance: int
    most_items: int
    keeps_ties: bool


@compiled
class SweepChart:
    """It keeps its memory from one sweep to the next. `dropped` is the least estimate that was over the bound."""

    task: Task
    items: Rows[Reached]
    keys: Rows[int]  # each item's best key in the queue
    places: Numbering[Place]  # of this column's items; number 1 is the item `first`
    first: int
    here: Rows[Move]
    ahead: Rows[Move]  # for the next column
    queue: Rows[int]
    frames: Rows[Frame]
    links: Rows[Link]
    ties: Rows[Tie]
    work: int
    dropped: int
    goal: int  # the first item that ends the search, or -1

    def size(self) -> int:
        return self.items.size

    def last_position(self) -> int:
        """That of the last item."""
        return self.items[self.items.size - 1].position if self.items.size else 0


@step
def clear_chart(chart: SweepChart) -> None:
    """Leaves one frame, the empty stack."""
    chart.items.resize(0)
    chart.keys.resize(0)
    chart.places.shrink()
    chart.here.resize(0)
    chart.ahead.resize(0)
    chart.frames.resize(0)
    chart.frames.add(Frame())
    chart.links.resize(0)
    chart.ties.resize(0)
    chart.work, chart.goal = 0, -1


@step
def is_spent(chart: SweepChart) -> bool:
    waiting = max(chart.here.size + chart.ahead.size, chart.queue.size, chart.links.size, chart.ties.size)
    return chart.work > chart.task.allowance or max(chart.items.size, waiting) > chart.task.most_items


@step
def find_item(chart: SweepChart, place: Place, position: int) -> int:
    """The item of this column; a new one if there is none."""
    item = chart.first + chart.places.number(place) - 1
    if item == chart.items.size:
        chart.items.add(Reached(place, Way(0, 0, 0, 0, -1, -1), position))
        chart.keys.add(_LARGEST_KEY)
    return item


@step
def enqueue(chart: SweepChart, item: int, estimate: int, lost: int) -> bool:
    """Queues the item, unless it has been reached in a way that is as good."""
    key = (estimate << _LOST_BITS | min(lost, _MOST_LOST)) << _ITEM_BITS | (_LAST_ITEM - item)
    if key >= chart.keys[item]:
        return False
    chart.keys[item] = key
    chart.queue.push_heap(key)
    return True


@step
def dequeue(chart: SweepChart) -> int:
    """The best queued item; or -1 if the best entry is one that a better way has replaced."""
    key = chart.queue.pop_heap()
    item = _LAST_ITEM - (key & _LAST_ITEM)
    if chart.keys[item] != key:
        return -1
    chart.keys[item] = _EXPANDED
    return item

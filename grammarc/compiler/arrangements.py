"""Stand-ins for a set with too many members to have a rule for each subset.

Each is a `Layout`: a few members *float*, and the others follow a *chain*. A chain of the members themselves gives a
smaller language than the set's, and so valid repairs. A chain of slots that any member may fill, or no chain, gives a
larger one, and so lower bounds.
"""

from __future__ import annotations

import enum
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from grammarc.spec import tree
from grammarc.spec.sets import Name, NamedMembers
from grammarc.spec.syntax.build import alt

MOST_SUBSET_MEMBERS = 8
"""Up to this many members that come once, there is a rule for each subset."""

Order = tuple[Name, ...]


class Kind(enum.Enum):
    ORDERED = enum.auto()  # smaller: the members come in the schema's order, or in one of `orders`
    COUNTED = enum.auto()  # larger: the right number of required ones come, with those that `orders` lack or repeat
    LOOSE = enum.auto()  # larger still: any members come


_MOST_FLOATING = {Kind.ORDERED: 2, Kind.COUNTED: 4}  # each doubles the rules, and there is a chain for each order


class Arrangement(NamedTuple):
    """`orders` are those of the keys of a text's objects, and of the items of its arrays. Without
    `bounds_quotes`, a string that depends on the example may lack its bound on the length."""

    kind: Kind = Kind.ORDERED
    orders: tuple[Order, ...] = ()
    bounds_quotes: bool = True


class Slot(NamedTuple):
    member: tree.Expr
    is_required: bool


class Layout(NamedTuple):
    chain: Sequence[Slot]
    floating: Sequence[Slot]
    repeated: tree.Expr


def is_large(node: tree.Node) -> bool:
    return isinstance(node, tree.Members) and len(node.once) > MOST_SUBSET_MEMBERS


def layouts_of(node: tree.Members, arrangement: Arrangement) -> list[Layout]:
    """Their union stands for `node`, exactly unless it `is_large`."""
    slots = [Slot(*each) for each in zip(node.once, node.required, strict=True)]
    if not is_large(node):
        return [Layout((), slots, node.repeated)]
    if arrangement.kind is Kind.LOOSE:
        return [Layout((), (), alt(node.repeated, *node.once))]
    orders, most = list(_orders(node, arrangement.orders)), _MOST_FLOATING[arrangement.kind]
    if arrangement.kind is Kind.COUNTED:
        faults = sorted((_faults(node, order) for order in orders), key=len)
        return [_counted(node, slots, list(dict.fromkeys(index for each in faults for index in each))[:most])]
    layouts = {(tuple(range(len(slots))), tuple[int, ...]()): None}
    for order in orders:
        wrong = _faults(node, order)
        floating = tuple(wrong) if len(wrong) <= most else ()
        layouts[tuple(index for index in _completed(node, order) if index not in floating), floating] = None
    return [Layout([slots[it] for it in chain], [slots[it] for it in loose], node.repeated) for chain, loose in layouts]


def _orders(node: tree.Members, orders: Sequence[Order]) -> Iterator[list[int]]:
    """Those that have any of the node's members, as indices into `once`."""
    indices = {name: index for index, name in enumerate(node.names)} if isinstance(node, NamedMembers) else {}
    return filter(None, ([indices[name] for name in order if name in indices] for order in orders))


def _faults(node: tree.Members, order: Sequence[int]) -> list[int]:
    """The members that are missing, or come twice."""
    times = Counter(order)
    return [index for index, required in enumerate(node.required) if times[index] > 1 or times[index] < required]


def _completed(node: tree.Members, order: Sequence[int]) -> list[int]:
    """Every member once. A missing one follows its predecessor in the schema if it is required, or else goes last."""
    chain = list(dict.fromkeys(order))
    for index, required in enumerate(node.required):
        if index not in chain:
            chain.insert(len(chain) if not required else chain.index(index - 1) + 1 if index else 0, index)
    return chain


def _counted(node: tree.Members, slots: Sequence[Slot], floating: Sequence[int]) -> Layout:
    others = [slot for index, slot in enumerate(slots) if index not in floating]
    required = [slot.member for slot in others if slot.is_required]
    repeated = alt(node.repeated, *(slot.member for slot in others if not slot.is_required))
    return Layout([Slot(alt(*required), True)] * len(required), [slots[index] for index in floating], repeated)

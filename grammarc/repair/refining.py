"""Repairs for a spec whose finite machines only come near its language, and are refined until they agree with it.

A repair from a larger language bounds g from below, and is a nearest output if it is valid. Three things make a
schema's machine larger: long counts that are left out, likewise the lengths of quotes, and large sets whose members are
not tracked. For the sets, the last resort is a smaller language, with the members in the orders that the text has.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any

from grammarc.compiler.arrangements import Arrangement, Kind, Order
from grammarc.compiler.forms import Form, Forms
from grammarc.repair.repairing import Found
from grammarc.spec.sets import SCALAR_TYPES

# The last stage's language is within that of the one before, but its search is likelier to end within the budget.
_STAGES = (Kind.LOOSE, False), (Kind.COUNTED, True), (Kind.ORDERED, True), (Kind.ORDERED, False)
LOOSEST = Form(0, arrangement=Arrangement(Kind.LOOSE, bounds_quotes=False))
"""It holds every valid text, and counts no items."""


def refined(
    forms: Forms, length: int, search: Callable[[Form], list[Found]], accepts: Callable[[Sequence[str]], bool]
) -> list[Found]:
    """Nearest outputs for a text of `length` symbols. `search` finds them in one form, and `accepts` is exact."""

    if forms.spec.counts and any(node.longest is not None for node in forms.program.builder.grounded):
        found = _refined(forms, length, search, accepts, bounds_quotes=False)
        if found := [each for each in found if accepts(each.script.result())]:
            return found
    return _refined(forms, length, search, accepts, bounds_quotes=True)


def _refined(
    forms: Forms,
    length: int,
    search: Callable[[Form], list[Found]],
    accepts: Callable[[Sequence[str]], bool],
    *,
    bounds_quotes: bool,
) -> list[Found]:
    def within_counts(arrangement: Arrangement) -> list[Found]:
        arrangement = arrangement._replace(bounds_quotes=bounds_quotes)
        form = forms.unrolled(0, arrangement)
        while True:
            found = search(form)
            needed = forms.unrolled(length + max(len(each.script.changes) for each in found), arrangement)
            is_enough = (needed.horizon or 0) <= (form.horizon or 0)
            if is_enough or all(accepts(each.script.result()) for each in found):
                return found
            form = needed

    if not forms.has_large_sets:
        return within_counts(Arrangement())
    orders: tuple[Order, ...] = ()
    lower_bound, repairs = 0, list[list[Found]]()
    for kind, follows_text in _STAGES:
        found = within_counts(Arrangement(kind, orders if follows_text else ()))
        if kind is not Kind.ORDERED:
            lower_bound = max(lower_bound, found[0].lower_bound)
            orders = tuple(dict.fromkeys([*orders, *_orders_in("".join(found[0].script.result()), forms)]))
        if valid := [each for each in found if accepts(each.script.result())]:
            repairs.append(valid)
            is_mended = kind is Kind.COUNTED and bool(forms.program.builder.grounded)  # with no help from a beam
            if valid[0].cost == lower_bound or is_mended:
                break
    cheapest = min(repairs, key=lambda ties: ties[0].cost, default=[])
    return [each._replace(lower_bound=lower_bound) for each in cheapest]


def _orders_in(text: str, forms: Forms) -> list[Order]:
    """The keys of each object and the scalars of each array, as far as they belong to large sets."""

    def as_keys(pairs: list[tuple[str, Any]]) -> list[Any]:
        return [[key for key, _ in pairs], *([value] for _, value in pairs if isinstance(value, list))]

    try:
        lists = [[json.loads(text, object_pairs_hook=as_keys, parse_int=Decimal, parse_float=Decimal)]]
    except (RecursionError, ArithmeticError):  # too deep, or a huge exponent: the schema's order has to do
        return []
    for items in lists:
        lists += [item for item in items if isinstance(item, list)]
    names = (((SCALAR_TYPES[type(it)], it) for it in items if not isinstance(it, list)) for items in lists)
    return list(filter(None, (tuple(name for name in each if name in forms.large_set_names) for each in names)))

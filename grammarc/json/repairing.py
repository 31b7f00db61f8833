"""The strategies of repair that a schema adds to those of `repair/strategies.py`.

The first search leaves out the lengths of quotes, and does not track the members of large sets, since either would make
its machine huge. If its result is not valid, these put back what is needed.
"""

from __future__ import annotations

import json
from decimal import Decimal
from typing import Any

from grammarc.compiler.arrangements import Arrangement, Kind, Order
from grammarc.compiler.forms import Form, Forms
from grammarc.json.items import item_by_item
from grammarc.repair.nearest import Found, Wish
from grammarc.repair.strategies import Job, least_edits, repairing
from grammarc.spec.sets import SCALAR_TYPES

_LOOSEST = Form(0, arrangement=Arrangement(Kind.LOOSE, bounds_quotes=False))
"""It holds every valid text, and counts no items."""


def first_arrangement(forms: Forms) -> Arrangement:
    """That of the first search."""
    has_bounded_quotes = any(node.longest is not None for node in forms.program.builder.grounded)
    return Arrangement(Kind.LOOSE if forms.has_large_sets else Kind.ORDERED, bounds_quotes=not has_bounded_quotes)


def counted_members(job: Job) -> None:
    """A larger language in which a large set has the right number of required members, those at fault among them."""
    _search_sets(job, Kind.COUNTED, follows_text=True)


def members_in_their_order(job: Job) -> None:
    """A smaller language, in which a large set has its members in the orders of the latest result."""
    _search_sets(job, Kind.ORDERED, follows_text=True)


def members_in_the_schemas_order(job: Job) -> None:
    """A smaller language still, whose search is likelier to end within the budget."""
    _search_sets(job, Kind.ORDERED, follows_text=False)


def with_bounded_quotes(job: Job) -> None:
    """If nothing valid has been found, a quote must be too long. The searches start again, and count its characters."""
    if not job.best and not job.arrangement.bounds_quotes:
        job.arrangement = job.arrangement._replace(bounds_quotes=True)
        job.run([least_edits, *_LARGE_SETS])


def each_item_alone(job: Job) -> None:
    """Improves the inexact repair of a long list of quotes, by repairing each faulty item in a short text."""
    grammar = job.language.requirements.grammar
    if not (job.best and grammar.forms.program.builder.grounded):
        return

    def repair(text: str) -> Found:
        wish = Wish(keeps_quotes=job.wish.keeps_quotes)
        shorter = Job(job.language, text, wish, first_arrangement(grammar.forms), job.kinds)
        return shorter.run(repairing(*_LARGE_SETS, with_bounded_quotes))[0]

    job.best = [item_by_item(job.best[0], grammar.bound(_LOOSEST), repair, job.language.accepts)]


_LARGE_SETS = counted_members, members_in_their_order, members_in_the_schemas_order
STRATEGIES = repairing(*_LARGE_SETS, with_bounded_quotes, each_item_alone)


def _search_sets(job: Job, kind: Kind, *, follows_text: bool) -> None:
    grammar = job.language.requirements.grammar
    forms, is_larger = grammar.forms, kind is not Kind.ORDERED
    if not forms.has_large_sets or (job.best and forms.program.builder.grounded and not is_larger):
        return  # quotes are mended one by one, so a smaller language would give no better repair
    orders = tuple(dict.fromkeys(order for text in job.results for order in _orders_in("".join(text), forms)))
    job.search(grammar, job.arrangement._replace(kind=kind, orders=orders if follows_text else ()), is_larger=is_larger)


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

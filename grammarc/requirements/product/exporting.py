"""A product as productions: a rule for each of its prefixes, so it must have finitely many."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from grammarc.errors import LimitError
from grammarc.export.productions import Body, Naming, Productions, check_size, generated
from grammarc.limits import Limits
from grammarc.requirements.product.prefix import ProductPrefix
from grammarc.spec.syntax import charsets
from grammarc.units import Ranges


def product_productions(start: ProductPrefix, limits: Limits) -> Productions[Ranges]:
    """Raises `LimitError` if there are too many, or if a requirement does not say which characters it tells apart."""
    if unknown := next((it for it in start.product.requirements if it.symbol_classes() is None), None):
        raise LimitError(f"`{unknown.line}` cannot be exported exactly; with exact=False it is left out")
    tried = 0

    def bodies(prefix: ProductPrefix, name: Naming[ProductPrefix]) -> Iterator[Body[Ranges]]:
        nonlocal tried
        ways: dict[ProductPrefix, list[tuple[int, int]]] = defaultdict(list)
        for ranges, after in prefix.moves():
            tried += 1
            check_size(tried, limits)
            if after is not None:
                ways[after] += ranges
        yield from ((charsets.merged(ranges), name(after)) for after, ranges in ways.items())
        if prefix.valid:
            yield ()

    return generated(start, bodies, limits)

"""Short ways to write syntax trees, and to follow the names in them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from grammarc.errors import Position
from grammarc.spec.tree import Alt, And, AnySymbol, Expr, Let, Literal, Node, Ref, Repeat, Rule, Seq, Variable, walk

EMPTY = Seq(())
NOTHING = Alt(())
ANYTHING = Repeat(AnySymbol(), 0, None)


def _expr(item: Expr | str) -> Expr:
    return Literal(item) if isinstance(item, str) else item


def seq(*items: Expr | str, at: Position | None = None) -> Expr:
    """A text among the items is a literal, here and below."""
    parts = tuple([_expr(item) for item in items if item is not EMPTY])
    if NOTHING in parts:
        return NOTHING
    if not parts:
        return EMPTY
    return parts[0] if len(parts) == 1 else Seq(parts, at=at or parts[0].at)


def alt(*items: Expr | str, at: Position | None = None) -> Expr:
    parts = tuple(_expr(item) for item in items if item is not NOTHING)
    if not parts:
        return NOTHING
    return parts[0] if len(parts) == 1 else Alt(parts, at=at or parts[0].at)


def both(*items: Expr) -> Expr:
    if NOTHING in items:
        return NOTHING
    return items[0] if len(items) == 1 else And(items, at=items[0].at)


def repeat(body: Expr | str, low: int = 0, high: int | None = None, at: Position | None = None) -> Expr:
    if high is not None and high < low:
        return NOTHING
    if body is NOTHING or high == 0:
        return NOTHING if low else EMPTY
    return Repeat(_expr(body), low, high, at=at or _expr(body).at)


def optional(body: Expr | str) -> Expr:
    return repeat(body, 0, 1)


def quantified(body: Expr, operator: str, at: Position | None) -> Expr:
    """`body?`, `body*` or `body+`."""
    return Repeat(body, int(operator == "+"), 1 if operator == "?" else None, at=at)


def reachable(roots: Iterable[Node], rules: Iterable[Rule], lets: Iterable[Let] = ()) -> set[Node]:
    """Every node that `roots` use, directly or through rules and `let` lines, those lines included."""
    definitions: defaultdict[tuple[type, str], list[Node]] = defaultdict(list)
    for rule in rules:
        definitions[Ref, rule.head].append(rule)
    for let in lets:
        definitions[Variable, let.name].append(let)
    found: set[Node] = set()
    pending = list(roots)
    while pending:
        for node in walk(pending.pop()):
            found.add(node)
            if isinstance(node, Ref | Variable):
                pending += definitions.pop((type(node), node.name), ())
    return found
